"""Ad-hoc SQL over an archive, in the sandbox that builds the tables."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from reread.errors import BadInput
from reread.evidence.records import COLUMNS, Records
from reread.evidence.transcript import compact
from reread.tables.database import Source, open_database
from reread.tables.sandbox import Result
from reread.tables.terminal import grid, page_width, wrapped

MAX_TABLE_BYTES = 1 << 30
MIN_COLUMN_WIDTH = 16
_SQL_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE"}


def run_query(records: Records, sql: str) -> Result:
    """Columns that share a name, as after a join, are numbered apart."""
    with open_database(partial(_source, records)) as database:
        result, _ = database.query(sql)
    seen: Counter[str] = Counter()
    names = []
    for name in result.columns:
        names.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return Result(names, result.rows)


def _source(records: Records, name: str) -> Source:
    columns = COLUMNS.get(records.full_name(name), {})
    shape = {column: _SQL_TYPES[kind] for column, kind in columns.items()}
    return Source(partial(_as_json, records, name), shape)


def _as_json(records: Records, name: str) -> Iterator[bytes]:
    size = 0
    for row in map(msgspec.json.encode, records.read(name)):
        size += len(row)
        if size > MAX_TABLE_BYTES:
            raise BadInput(
                f"{name}: over SQL's limit of {MAX_TABLE_BYTES >> 20:,} MiB. "
                "Narrow it with --study, or read it in Python with reread.Frames."
            )
        yield row


def columns_by_table(records: Records) -> dict[str, list[str]]:
    return {
        name: list(COLUMNS.get(name) or dict.fromkeys(c for row in records.read(name) for c in row))
        for name in records.names
    }


def result_lines(result: Result) -> Iterator[str]:
    """Long values are wrapped, and their line ends become spaces. JSON has them exactly."""
    columns = [
        list(map(_text, values)) for values in zip(result.columns, *result.rows, strict=True)
    ]
    width = _widest_that_fits([max(map(len, column)) for column in columns])
    if columns:
        yield from grid([[wrapped(text, width) or [""] for text in column] for column in columns])


def _widest_that_fits(needed: list[int]) -> int:
    room = page_width() - 3 * (len(needed) - 1)
    widths = range(page_width(), MIN_COLUMN_WIDTH, -1)
    return next((w for w in widths if sum(min(w, n) for n in needed) <= room), MIN_COLUMN_WIDTH)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)
