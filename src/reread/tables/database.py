"""Rows as SQL tables, each loaded when a query first names it."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from reread.errors import BadInput
from reread.schema import not_one_of
from reread.tables.sandbox import SANDBOX, OverLimit, Result
from reread.tables.spec import quoted
from reread.tables.sql_check import sources_read

BEYOND_64_BITS = re.compile(r": ?\d{19}")  # such as a hashed id, which must not load as NULL

ROWS_PER_PIECE = 2000
"""As one parameter, 100 MB of rows overran the limits of the SQL process."""
INCOMING = '" incoming rows"'
SPLIT = """from_json($1, '["JSON"]')"""

ReadSource = Callable[[str], str]
"""From a source's name to its rows, as a JSON array of objects."""


class Database:
    def __init__(self, read: ReadSource) -> None:
        self._read = read
        self._columns: dict[str, list[str]] = {}
        self._unreadable: dict[str, BadInput] = {}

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
        """The result, and the sources read. With no rows in one, there are none in the result."""
        sources = sources_read(sql)
        columns = [self.columns(name) for name in sources]
        try:
            return (SANDBOX.execute(sql) if all(columns) else Result()), sources
        except BadInput as error:
            raise about(sources, error) from None

    def _load(self, name: str) -> list[str]:
        rows = self._read(name)
        try:
            SANDBOX.execute(f"CREATE OR REPLACE TABLE {INCOMING} (text JSON)")
            for piece in _pieces(rows):
                SANDBOX.execute(f"INSERT INTO {INCOMING} SELECT unnest({SPLIT})", piece)
            found = SANDBOX.execute(f"SELECT json_group_structure(text) FROM {INCOMING}").rows[0][0]
            shape = json.loads(found) if found else "NULL"
        except OverLimit:
            raise
        except BadInput:
            shape = None
        if shape == "NULL":
            return []
        if not isinstance(shape, dict):
            raise BadInput(f"{name}: every row must be a JSON object")
        if len({column.lower() for column in shape}) < len(shape):
            raise BadInput(f"{name}: two columns have names that differ only in letter case")
        create = (
            f"CREATE TABLE {quoted(name)} AS "
            f"SELECT unnest(from_json(text, $1), max_depth := 1) FROM {INCOMING}"
        )
        integer = "HUGEINT" if BEYOND_64_BITS.search(rows) else "BIGINT"
        SANDBOX.execute(create, json.dumps(_signed(shape, integer)))
        SANDBOX.execute(f"DROP TABLE {INCOMING}")
        return list(shape)

    def drop_all(self) -> None:
        if self.loaded:
            SANDBOX.execute("".join(f"DROP TABLE IF EXISTS {quoted(n)};" for n in self.loaded))


def about(sources: Collection[str], error: BadInput) -> BadInput:
    return type(error)(f"{' and '.join(sources)}: {error}") if sources else error


def _pieces(rows: str) -> Iterator[str]:
    try:
        each = msgspec.json.decode(rows, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        yield rows  # DuckDB also reads NaN, and refuses what is no JSON at all.
        return
    for start in range(0, len(each), ROWS_PER_PIECE):
        yield msgspec.json.encode(each[start : start + ROWS_PER_PIECE]).decode()


def _signed(shape: Any, integer: str) -> Any:
    """DuckDB takes 0 and 1 for unsigned, and then cannot subtract one from the other."""
    if isinstance(shape, dict):
        return {name: _signed(inner, integer) for name, inner in shape.items()}
    if isinstance(shape, list):
        return [_signed(inner, integer) for inner in shape]
    return integer if shape in ("UBIGINT", "HUGEINT") else shape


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

    def read(name: str) -> str:
        if name not in sources:
            raise BadInput(f"the source {not_one_of(name, sources)}")
        try:
            return (b"[" + b",".join(sources[name].read_bytes().splitlines()) + b"]").decode()
        except UnicodeDecodeError:
            raise BadInput(f"{sources[name]}: not UTF-8") from None

    return read
