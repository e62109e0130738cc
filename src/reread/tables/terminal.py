"""Tables for a terminal, as plain text. A table too wide for it continues underneath."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from reread.tables.display import cell_lines, footnotes, one_line
from reread.tables.result import Table

GAP = "   "
MAX_LABEL = 27
MAX_CELL = 30
MIN_HEADING = 16

Column = list[list[str]]
"""The lines of its heading, then those of each entry."""


def page_width() -> int:
    return max(60, min(100, shutil.get_terminal_size((100, 0)).columns))


def paragraph(text: str, indent: str = "", hanging: str = "  ") -> list[str]:
    return textwrap.wrap(
        one_line(text),
        page_width(),
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
    )


def wrapped(text: str, width: int) -> list[str]:
    """A long name widens its column, up to a point, before it is cut."""
    longest = min(max(map(len, text.split()), default=0), page_width() - MAX_CELL)
    return textwrap.wrap(one_line(text), max(width, longest), break_on_hyphens=False)


def grid(columns: Sequence[Column]) -> list[str]:
    widths = list(map(_width, columns))
    heading, *body = (_lines(entries, widths) for entries in zip(*columns, strict=True))
    rule = "─" * (sum(widths) + len(GAP) * (len(widths) - 1))
    return [*([rule, *heading] if heading else []), rule, *(x for row in body for x in row), rule]


def terminal_table(table: Table) -> str:
    lines = paragraph(table.title if table.title == table.id else f"{table.title} ({table.id})")
    if list(table.rows) == [""]:
        lines += _listing(table)
    else:
        labels = [[], *(wrapped(label, MAX_LABEL) for label in table.rows.values())]
        for block in _blocks(labels, [_column(table, name) for name in table.columns]):
            lines += grid(block)[1 if lines[-1].startswith("─") else 0 :]
    lines += [line for note in footnotes(table) for line in paragraph(note)]
    return "\n".join(lines) + "\n"


def _listing(table: Table) -> list[str]:
    """A table without rows reads better down the page."""
    labels = [wrapped(table.columns[c.column], page_width() // 2) for c in table.cells]
    room = page_width() - _width(labels) - len(GAP)
    values = [wrapped(" ".join(cell_lines(cell, table)), room) for cell in table.cells]
    return grid([[[], *labels], [[], *values]])


def _column(table: Table, name: str) -> Column:
    entries = [
        [
            part
            for line in cell_lines(table.cell(row, name), table)
            for part in wrapped(line, MAX_CELL)
        ]
        for row in table.rows
    ]
    return [wrapped(table.columns[name], max(MIN_HEADING, _width(entries))), *entries]


def _blocks(labels: Column, columns: list[Column]) -> list[list[Column]]:
    blocks = [[labels]]
    for column in columns:
        used = sum(_width(placed) + len(GAP) for placed in blocks[-1])
        if len(blocks[-1]) > 1 and used + _width(column) > page_width():
            blocks.append([labels])
        blocks[-1].append(column)
    return list(map(_without_empty_rows, blocks))


def _without_empty_rows(block: list[Column]) -> list[Column]:
    rows = range(1, len(block[0]))
    kept = [0, *(row for row in rows if any(column[row] for column in block[1:]))]
    return [[column[row] for row in kept] for column in block]


def _width(column: Column) -> int:
    return max((cell_len(line) for entry in column for line in entry), default=0)


def _lines(entries: Iterable[list[str]], widths: list[int]) -> list[str]:
    return [
        GAP.join(p + " " * (w - cell_len(p)) for p, w in zip(parts, widths, strict=True)).rstrip()
        for parts in zip_longest(*entries, fillvalue="")
    ]
