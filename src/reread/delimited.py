"""Delimited text as people and spreadsheets save it: any separator, titles, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from reread.errors import BadInput

MAX_COLUMNS = 10_000
HEADER_SEARCH_ROWS = 40
SEPARATORS = ",;\t|"

csv.field_size_limit(2**31 - 1)  # the default refuses a long report; the file's size is limited


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Patient ID` is `patient_id`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_delimited(
    path: Path, text: str, separator: str, title_rows: int
) -> tuple[list[str], list[tuple[str, ...]], list[int]]:
    """The column names, the rows, and the line on which each row starts."""
    records = islice(_records(path, text, separator), title_rows, None)
    header_line, header = next(records, (1, []))
    lines, rows = [], []
    for line, row in records:
        lines.append(line)
        rows.append(tuple(row))  # the garbage collector stops visiting tuples of strings
    # R writes row numbers as a first column, and leaves it out of the header.
    if rows and all(len(row) == len(header) + 1 and row[0].strip().isdigit() for row in rows):
        header = ["", *header] if any(row[-1].strip() for row in rows) else header
    check_width(path, header)
    names = [name.strip() or f"column_{n}" for n, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise BadInput(f"{path}, line {header_line}: two columns have the same name")
    for position, cells in enumerate(rows):
        if len(cells) != len(names):
            if "".join(cells[len(names) :]).strip():
                raise BadInput(
                    f"{path}, line {lines[position]}: {len(cells)} cells under {len(names)} column "
                    f"names; put quotes round a cell that holds {separator!r}"
                )
            rows[position] += ("",) * (len(names) - len(cells))
    while names and not header[len(names) - 1].strip() and not any(r[len(names) - 1] for r in rows):
        names.pop()
    return names, rows, lines


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Every row that is not empty, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if _holds_cells(row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{path}, line {line}: a quoted cell is not closed, or text follows its closing quote"
        ) from None


def find_header(text: str, expect: Collection[str]) -> tuple[str, int, bool]:
    """The separator, the number of title rows, and whether the header holds an expected name."""
    expected = set(map(plain_name, expect))
    best: tuple[int, ...] = ()
    found = (",", 0, False)
    for separator in SEPARATORS:
        reader = csv.reader(
            io.StringIO(text[: 1 << 20]), delimiter=separator, skipinitialspace=True
        )
        rows = list(islice(filter(_holds_cells, reader), HEADER_SEARCH_ROWS))
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        regular = max(Counter(map(len, rows)).values(), default=0)
        for position, row in enumerate(rows):
            hits = len(expected.intersection(map(plain_name, row[:MAX_COLUMNS])))
            wide = filled[position] > max(1, max(filled) // 2)
            score = (wide or max(filled) == 1, min(hits, 2), wide, regular, -position)
            if score > best:
                best, found = score, (separator, position, hits > 0)
    return found


def check_width(path: Path, names: Collection[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise BadInput(f"{path}: more than the limit of {MAX_COLUMNS:,} columns")


def _holds_cells(row: list[str]) -> bool:
    """Not empty, and not the fence round a table that was copied from a chat or a page."""
    return any(map(str.strip, row)) and not (len(row) == 1 and row[0].startswith("```"))
