"""Rows as SQL tables, each loaded when a query first names it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reread.errors import BadInput
from reread.parallel.streams import batched_by_size, in_order
from reread.schema import not_one_of
from reread.tables.sandbox import SANDBOX, OverLimit, Result
from reread.tables.spec import quoted
from reread.tables.sql_check import sources_read

PIECE_BYTES = 2 << 20
"""Rows travel this much at a time, so that no limit of the SQL process bears on their number."""
_BEYOND_64_BITS = re.compile(r": ?\d{19}")  # such as a hashed id, which must not load as NULL
_EACH_ROW = """(SELECT unnest(from_json($1, '["JSON"]')) AS text)"""
_NUMBERS = ("UBIGINT", "BIGINT", "HUGEINT", "DOUBLE")
"""Each holds those before it."""

Shape = Any
"""As DuckDB's from_json takes it: a type's name, or an object or a list of shapes."""


class Source(NamedTuple):
    rows: Callable[[], Iterable[bytes]]
    """Each a JSON object. They are read once more to find their shape, unless that is given."""
    shape: Shape = None


ReadSource = Callable[[str], Source]


class NoRows(BadInput):
    """A query names a column of a source that has no rows, and so no known columns."""


class Database:
    def __init__(self, read: ReadSource) -> None:
        self._read = read
        self._columns: dict[str, list[str]] = {}
        self._unreadable: dict[str, BadInput] = {}
        self._tables: list[str] = []

    @property
    def loaded(self) -> list[str]:
        return [name for name, columns in self._columns.items() if columns]

    def columns(self, name: str) -> list[str]:
        """Empty for a source without rows."""
        if name in self._unreadable:
            raise self._unreadable[name]
        if name not in self._columns:
            try:
                self._columns[name] = self._load(name)
            except BadInput as error:
                self._unreadable[name] = error
                raise
        return self._columns[name]

    def query(self, sql: str) -> tuple[Result, list[str]]:
        """The result, and the sources read."""
        sources = sources_read(sql)
        empty = [name for name in sources if not self.columns(name)]
        try:
            return SANDBOX.execute(sql), sources
        except BadInput as error:
            if empty and not isinstance(error, OverLimit):
                raise NoRows(f"{empty[0]} has no rows, so its columns are not known") from None
            raise about(sources, error) from None

    def _load(self, name: str) -> list[str]:
        source = self._read(name)
        shape = source.shape or _shape_of(name, source)
        typed = f"SELECT unnest(from_json(text, $2), max_depth := 1) FROM {_EACH_ROW}"
        spelt = json.dumps(shape or {"case": "VARCHAR"})
        SANDBOX.execute(f"CREATE OR REPLACE TABLE {quoted(name)} AS {typed}", "[]", spelt)
        self._tables.append(quoted(name))
        insert = partial(SANDBOX.execute, f"INSERT INTO {quoted(name)} {typed}")
        # One piece is read here while the last is inserted there.
        with ThreadPoolExecutor(1) as sender:
            sent = (sender.submit(insert, piece, spelt) for piece in _pieces(name, source))
            for _ in in_order(sent, 2):
                pass
        return list(shape)

    def drop_all(self) -> None:
        if self._tables:
            SANDBOX.execute("".join(f"DROP TABLE IF EXISTS {table};" for table in self._tables))


def about(sources: Collection[str], error: BadInput) -> BadInput:
    return type(error)(f"{' and '.join(sources)}: {error}") if sources else error


def _pieces(name: str, source: Source) -> Iterator[str]:
    """JSON arrays."""
    for rows in batched_by_size(source.rows(), len, PIECE_BYTES):
        try:
            yield f"[{b','.join(rows).decode()}]"
        except UnicodeDecodeError:
            raise BadInput(f"{name}: not UTF-8") from None


def _shape_of(name: str, source: Source) -> dict[str, Shape]:
    shape, integer = "NULL", "BIGINT"
    for piece in _pieces(name, source):
        try:
            found = SANDBOX.execute(f"SELECT json_group_structure(text) FROM {_EACH_ROW}", piece)
        except OverLimit:
            raise
        except BadInput:
            raise BadInput(f"{name}: every row must be a JSON object") from None
        shape = _widest(shape, json.loads(found.rows[0][0] or '"NULL"'))
        integer = "HUGEINT" if _BEYOND_64_BITS.search(piece) else integer
    if shape == "NULL":
        return {}
    if not isinstance(shape, dict):
        raise BadInput(f"{name}: every row must be a JSON object")
    if len({column.lower() for column in shape}) < len(shape):
        raise BadInput(f"{name}: two columns have names that differ only in letter case")
    return {column: _signed(inner, integer) for column, inner in shape.items()}


def _widest(one: Shape, other: Shape) -> Shape:
    """What DuckDB would have found in two pieces together."""
    if "NULL" in (one, other) or one == other:
        return other if one == "NULL" else one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _widest(one.get(key, "NULL"), other.get(key, "NULL")) for key in one | other}
    if isinstance(one, list) and isinstance(other, list):
        return [_widest(one[0], other[0])]
    return max(one, other, key=_NUMBERS.index) if one in _NUMBERS and other in _NUMBERS else "JSON"


def _signed(shape: Shape, integer: str) -> Shape:
    """DuckDB takes 0 and 1 for unsigned, and then cannot subtract one from the other."""
    if isinstance(shape, dict):
        return {name: _signed(inner, integer) for name, inner in shape.items()}
    if isinstance(shape, list):
        return [_signed(inner, integer) for inner in shape]
    return integer if shape in ("UBIGINT", "BIGINT", "HUGEINT") else shape


@contextmanager
def open_database(read: ReadSource) -> Iterator[Database]:
    with SANDBOX.lock:
        database = Database(read)
        try:
            yield database
        except BaseException:  # the process may be gone, or still at work
            SANDBOX.stop()
            raise
        database.drop_all()


def rows_files(sources: Mapping[str, Path]) -> ReadSource:
    """For a study's own rows, which are JSON lines."""

    def read(name: str) -> Source:
        if name not in sources:
            raise BadInput(f"the source {not_one_of(name, sources)}")
        return Source(partial(_lines, sources[name]))

    return read


def in_memory(rows: Iterable[Mapping[str, Any]]) -> Source:
    return Source([json.dumps(row).encode() for row in rows].__iter__)


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from file
