"""The one reader of users' tables: CSV, TSV, JSON Lines, JSON and Parquet, compressed or not.

Messages name lines and columns but never a cell's content, because any table may be gated.
"""

import io
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any

lazy import polars as pl

from reread.delimited import check_width, find_header, read_delimited
from reread.delimited import plain_name as plain_name
from reread.errors import BadInput
from reread.unpack import DECOMPRESSORS, UNPACK_ERRORS

MAX_TABLE_BYTES = 1 << 30
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet")
MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "nan", "null"})
FLAG_WORDS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no", "n"), False
)
_COMMA_NUMBER = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?(?:[eE][-+]?\d+)?")


def cell_text(value: Any) -> str:
    """A cell as text, so that 7, 7.0 and " 7" from different formats agree."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def safe_names(names: Iterable[str]) -> list[str]:
    """Column names that a message may show. A wide table may have a column for each id."""
    return [name for name in names if not re.search(r"\d{4}|[0-9a-f]{8}", name)]


@dataclass(frozen=True)
class Sheet:
    """A table as written. Cells of delimited text are strings; others keep their types."""

    path: Path
    names: list[str]
    rows: Sequence[Sequence[Any]]
    lines: Sequence[int]
    unit: str = "line"
    separator: str | None = None
    header_is_certain: bool = True
    """Otherwise the names may be data, and a message shows only one like the name asked for."""

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column here, however it is spelt."""
        for name in names:
            if name in self.names:
                return name
            found = [own for own in self.names if plain_name(own) == plain_name(name)]
            if len(found) > 1:
                raise BadInput(f"{self.path}: more than one column could be {name!r}")
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        if found := self.find(*names):
            return found
        shown = safe_names(self.names)
        if not self.header_is_certain:
            shown = [own for name in names for own in get_close_matches(name, shown, n=1)]
        known = f"; it has {', '.join(shown)}" if shown else ""
        raise BadInput(f"{self.path}: no column named {' or '.join(map(repr, names))}{known}")

    def values(self, name: str) -> list[Any]:
        position = self.names.index(self.require(name))
        column = _column(self.rows, position)
        return [cell.strip() or None for cell in column] if self.separator else column

    def texts(self, name: str) -> list[str]:
        position = self.names.index(self.require(name))
        return list(map(str.strip if self.separator else cell_text, _column(self.rows, position)))

    def typed(self, name: str) -> list[Any]:
        """As `values`, but delimited text becomes flags or numbers where the whole column fits."""
        if not self.separator:
            return self.values(name)
        texts = self.texts(name)
        present = {text for text in set(texts) if text and text.lower() not in MISSING_WORDS}
        if not any(re.match(r"0\d|.*_", text) for text in present):  # 007 and 1_000 are labels
            for parse in (
                lambda text: {"true": True, "false": False}[text.lower()],
                int,
                lambda text: float(self.with_decimal_point(text)),
            ):
                with suppress(KeyError, ValueError):
                    return list(map({text: parse(text) for text in present}.get, texts))
        return [text or None for text in texts]

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def mistake(self, row: int, cause: str) -> BadInput:
        return BadInput(f"{self.path}, {self.place(row)}: {cause}")

    def with_decimal_point(self, text: str) -> str:
        """A number as written where cells are separated by semicolons: 1.234,5 is 1234.5."""
        if _COMMA_NUMBER.fullmatch(text) and self._has_decimal_commas:
            return text.replace(".", "").replace(",", ".")
        return text

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell.strip() for row in self.rows for cell in row if "," in cell)
        return self.separator == ";" and any(map(_COMMA_NUMBER.fullmatch, cells))


def read_sheet(path: Path, expect: Collection[str] = (), member: str | None = None) -> Sheet:
    """`expect`: likely column names, to find the header by. `member`: which table of a zip."""
    data, suffix = _unpacked(path, member)
    if data.startswith(b"PAR1"):
        return _from_parquet(path, data)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: not UTF-8; save the file as CSV UTF-8") from None
    if "\0" in text:
        raise BadInput(f"{path}: holds NUL bytes; save the file as CSV UTF-8")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r"\s*\[?\s*\{", text):
        sheet = _from_json(path, text)
    else:
        separator, title_rows, recognised = find_header(text, expect)
        names, rows, lines = read_delimited(path, text, separator, title_rows)
        sheet = Sheet(path, names, rows, lines, "line", separator, recognised)
    if not sheet.rows:
        raise BadInput(f"{path}: holds no rows")
    return sheet


def read_table(path: Path, expect: Collection[str] = ()) -> pl.DataFrame:
    """The table as a frame. Columns of delimited text become flags or numbers where all fit."""
    sheet = read_sheet(path, expect)
    columns = map(sheet.typed, sheet.names)
    rows = [dict(zip(sheet.names, row, strict=True)) for row in zip(*columns, strict=True)]
    try:
        return pl.from_dicts(rows, infer_schema_length=None, strict=False)
    except pl.exceptions.PolarsError, TypeError, ValueError, OverflowError:
        raise BadInput(f"{path}: a column holds values of kinds that do not mix") from None


def _column(rows: Iterable[Sequence[Any]], position: int) -> list[Any]:
    return list(map(itemgetter(position), rows))


def _unpacked(path: Path, member: str | None) -> tuple[bytes, str]:
    """The table's bytes, and the suffix of its name inside any compression."""
    name, suffix = PurePosixPath(path.name.lower()), path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise BadInput(f"{path}: a spreadsheet's own format is not read; save it as CSV UTF-8")
    with path.open("rb") as file:
        stream: Any = file
        try:
            if suffix == ".zip":
                archive = zipfile.ZipFile(file)
                chosen = _zip_member(path, archive.namelist(), member)
                stream, suffix = archive.open(chosen), PurePosixPath(chosen).suffix.lower()
            elif suffix in DECOMPRESSORS:
                stream, suffix = DECOMPRESSORS[suffix](file), name.with_suffix("").suffix
            chunks = list(
                islice(iter(lambda: stream.read(1 << 20), b""), (MAX_TABLE_BYTES >> 20) + 1)
            )
        except UNPACK_ERRORS:
            raise BadInput(f"{path}: cannot be unpacked; it is damaged or cut short") from None
    if len(chunks) > MAX_TABLE_BYTES >> 20:
        raise BadInput(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
    return b"".join(chunks), suffix


def _zip_member(path: Path, names: list[str], member: str | None) -> str:
    tables = [n for n in names if n.lower().endswith(TABLE_SUFFIXES) and "__MACOSX" not in n]
    if member and len(tables) > 1:
        tables = [name for name in tables if f"/{name}".endswith(f"/{member}")]
    if len(tables) != 1:
        wanted = f" named {member}" if member else ""
        raise BadInput(f"{path}: holds {len(tables)} tables{wanted}, where one is needed")
    return tables[0]


def _from_parquet(path: Path, data: bytes) -> Sheet:
    try:
        frame = pl.read_parquet(data)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise BadInput(f"{path}: not a sound Parquet file") from None
    if frame.is_empty():
        raise BadInput(f"{path}: holds no rows")
    return Sheet(path, frame.columns, frame.rows(), range(1, frame.height + 1), "row")


def _from_json(path: Path, text: str) -> Sheet:
    if re.match(r"\s*\[", text):
        unit, numbered = "item", list(enumerate(_parse_json(path, text, 1), 1))
    else:
        # Not splitlines(): U+2028 and U+0085 may stand unescaped inside a JSON string.
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        unit, numbered = "line", [(n, _parse_json(path, line, n)) for n, line in lines]
    names: dict[str, Any] = {}
    for number, record in numbered:
        if not isinstance(record, dict):
            raise BadInput(f"{path}, {unit} {number}: not a JSON object")
        names.update(record)
    check_width(path, names)
    rows = [list(map(record.get, names)) for _, record in numbered]
    # A single object may be keyed by id.
    return Sheet(path, list(names), rows, _column(numbered, 0), unit, None, len(rows) > 1)


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path}, line {first_line + error.lineno - 1}: not JSON ({error.msg}); "
            "give one object a line, or one array of objects"
        ) from None
    except RecursionError, ValueError:
        raise BadInput(f"{path}, line {first_line}: nested too deeply, or too long") from None
