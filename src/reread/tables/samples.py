"""Fetches the observations that cells read, with one query for all that share their rows."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reread.errors import BadInput
from reread.stats.effects import Floats
from reread.tables.database import Database, NoRows
from reread.tables.plan import Projection, Selection
from reread.tables.sandbox import OverLimit, Result
from reread.tables.spec import quoted
from reread.tables.sql_check import sources_read

MAX_ROWS = 2_000_000
MAX_MAGNITUDE = 1e100
PATIENT_COLUMNS = ("patient", "patient_id")
CASE_COLUMNS = ("case", "case_id", "case_index", "id")

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    values: Floats
    """A row per expression and a column per observation. NaN is an abstention."""
    rows: Indices
    """The row that each observation comes from."""
    positions: Indices
    """Its place in that row's list; 0 where expressions give single values."""
    patients: Indices

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def abstentions(self) -> Mask:
        return np.asarray(np.isnan(self.values).any(axis=0))

    def only(self, keep: Mask) -> Sample:
        return Sample(
            self.values[:, keep], self.rows[keep], self.positions[keep], self.patients[keep]
        )

    def with_values(self, values: Floats) -> Sample:
        return replace(self, values=values[np.newaxis])


class Fetched(NamedTuple):
    values: dict[str, Sequence[Any]]
    undecided: Mask
    """Rows whose filter is NULL."""
    patients: Indices
    cases: Sequence[Any]
    sources: list[str]


class Sampler:
    def __init__(
        self, database: Database, projections: Iterable[Projection], with_cases: bool = False
    ):
        self._database = database
        self._with_cases = with_cases
        self._wanted: dict[Selection, dict[str, None]] = {}
        self._fetched: dict[Selection | Projection, Fetched] = {}
        for selection, expressions in projections:
            self._wanted.setdefault(selection, {}).update(dict.fromkeys(expressions))

    def fetch(self, projection: Projection) -> Fetched:
        selection = projection.selection
        if wanted := self._wanted.pop(selection, None):
            try:
                self._fetched[selection] = self._query(selection, list(wanted))
            except OverLimit:
                raise
            except BadInput:
                pass  # each cell now asks alone, so that the mistake is laid at the right one
        if selection in self._fetched:
            return self._fetched[selection]
        if projection not in self._fetched:
            self._fetched[projection] = self._query(selection, projection.expressions)
        return self._fetched[projection]

    def sample(self, projection: Projection) -> Sample:
        fetched = self.fetch(projection)
        columns = [fetched.values[expression] for expression in projection.expressions]
        lengths = np.ones(len(fetched.patients), np.intp)
        if any(list in set(map(type, column)) for column in columns):
            columns, lengths = _unnest(columns)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        positions = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        values = np.array(list(map(_numbers, columns, projection.expressions, strict=True)))
        values[:, fetched.undecided[rows]] = np.nan
        return Sample(values, rows, positions, fetched.patients[rows])

    def aggregate(self, projection: Projection) -> tuple[float | None, int, int, list[str]]:
        """The value, how many rows passed the filter, how many it left undecided, the sources."""
        source, where, _ = projection.selection
        rows, where = _from_clause(source), _closed(where or "true")
        undecided = f"SELECT count(*) FROM {rows} WHERE {where} IS NULL"
        result, sources = self._result(
            f"SELECT {_closed(projection.expressions[0])}::DOUBLE, count(*), ({undecided}) "
            f"FROM {rows} WHERE {where}"
        )
        value, n, abstained = result.rows[0] if result.rows else (None, 0, 0)
        return value, n, abstained, sources

    def _query(self, selection: Selection, expressions: Sequence[str]) -> Fetched:
        source, where, cluster = selection
        rows, where = _from_clause(source), _closed(where or "true")
        present = {name.lower() for name in self._columns(source)}
        selected = [*map(_closed, expressions), f"{where} IS NULL", _closed(cluster or "NULL")]
        names = [quoted(f"#{index}") for index in range(len(selected))]
        inner = ", ".join(f"{sql} AS {name}" for sql, name in zip(selected, names, strict=True))
        # Read from outside, where a join's several `patient` and `case` columns are not ambiguous.
        if cluster is None:
            names[-1] = next((name for name in PATIENT_COLUMNS if name in present), "NULL")
        names[-1] += "::VARCHAR"
        case = next((quoted(name) for name in CASE_COLUMNS if name in present), "NULL")
        names.append(f"{case}::VARCHAR" if self._with_cases else "NULL")
        result, sources = self._result(
            f"SELECT {', '.join(names)} "
            f"FROM (SELECT {inner}, * FROM {rows} WHERE {where} IS NOT FALSE) LIMIT {MAX_ROWS + 1}"
        )
        if len(result.rows) > MAX_ROWS:
            raise OverLimit(f"it reads more than the limit of {MAX_ROWS:,} rows")
        columns = list(zip(*result.rows, strict=True)) or [()] * len(names)
        *values, undecided, patients, cases = columns
        by_expression: dict[str, Sequence[Any]] = dict(zip(expressions, values, strict=True))
        return Fetched(by_expression, np.array(undecided, bool), _codes(patients), cases, sources)

    def _result(self, sql: str) -> tuple[Result, list[str]]:
        try:
            return self._database.query(sql)
        except NoRows:  # An arm that excluded every case leaves its cells undefined.
            return Result(), sources_read(sql)

    def _columns(self, source: str) -> list[str]:
        if name := _name(source):
            return self._database.columns(name)
        return self._result(f"SELECT * FROM {_from_clause(source)} LIMIT 0")[0].columns


def _name(source: str) -> str | None:
    """If `from` is just a name, bare or quoted."""
    found = re.fullmatch(r'([\w./#+-]+)|"([^"]+)"', source)
    return (found[1] or found[2]) if found else None


def _from_clause(source: str) -> str:
    if name := _name(source):
        return quoted(name)
    is_query = re.match(r"(select|with|from|values|unpivot|pivot)\s", source, re.IGNORECASE)
    return _closed(source.rstrip(";")) if is_query else source + "\n"


def _closed(sql: str) -> str:
    return f"({sql}\n)"  # the line break ends any comment


def _codes(patients: Sequence[str | None]) -> Indices:
    """A number per patient. A row without one is a patient of its own."""
    first_row: dict[str, int] = {}
    codes = [first_row.setdefault(name, row) if name else row for row, name in enumerate(patients)]
    return np.array(codes, np.intp)


def _unnest(columns: list[Sequence[Any]]) -> tuple[list[Sequence[Any]], Indices]:
    """Lists are laid end to end, and a single value is repeated beside them."""
    sizes = np.array([[len(v) if type(v) is list else -1 for v in column] for column in columns])
    longest = sizes.max(axis=0)
    if ((sizes != longest) & (sizes >= 0)).any():
        raise BadInput("the lists that it compares differ in length")
    lengths = np.where(longest < 0, 1, longest).astype(np.intp)

    def flat(column: Sequence[Any]) -> list[Any]:
        rows = zip(column, lengths.tolist(), strict=True)
        return [*(v if type(v) is list else [v] * n) for v, n in rows]

    return list(map(flat, columns)), lengths


def _numbers(values: Sequence[Any], expression: str) -> Floats:
    if set(map(type, values)) <= {bool, int, float, type(None)}:
        with suppress(OverflowError):
            numbers = np.array(values, float)
            if not (np.abs(numbers) > MAX_MAGNITUDE).any():
                return numbers
        raise BadInput(f"`{expression}` gives a number beyond the limit of {MAX_MAGNITUDE}")
    raise BadInput(
        f"`{expression}` gives text or nested values, not flags or numbers; "
        "one stray word in a column makes all of it text. Compare words, as in read = 'yes'"
    )
