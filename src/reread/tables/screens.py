"""The validity screens over a whole rows file, whether or not a table reads the column.

They stay out of a table's files: a release that keeps fewer columns must give the same tables.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from reread.stats.effects import Floats
from reread.tables.database import Database, open_database, rows_files
from reread.tables.marks import MIN_ROWS, are_duplicates, is_constant
from reread.tables.result import Screen
from reread.tables.samples import Mask
from reread.tables.spec import quoted

Columns = Mapping[str, Sequence[Any]]

MAX_ARMS = 12
IDENTITIES = ("case", "patient", "case_id", "patient_id")


class Hit(Struct, frozen=True):
    source: str
    screen: Screen
    columns: tuple[str, ...]
    reason: str


def screen_rows(sources: Mapping[str, Path]) -> list[Hit]:
    with open_database(rows_files(sources)) as database:
        return [hit for name in sources for hit in screen_source(database, name)]


def screen_source(database: Database, name: str) -> list[Hit]:
    result, _ = database.query(f"SELECT * FROM {quoted(name)}")
    if not result.rows:
        return [Hit(name, "empty", (), "there are no rows")]
    columns = _flattened(dict(zip(result.columns, zip(*result.rows, strict=True), strict=True)))
    if len(result.rows) < MIN_ROWS:
        return []
    hits = [
        Hit(name, "empty", (column,), f"{column} is always null")
        for column, values in columns.items()
        if not _types(values)
    ]
    flags = {key: np.array(values, float) for key, values in columns.items() if _is_flag(values)}
    duplicates = list(_duplicates(name, flags, ""))
    overall = {hit.columns for hit in duplicates}
    for arm, rows in _arms(columns).items():
        within = {column: values[rows] for column, values in flags.items()}
        found = _duplicates(name, within, f" where arm is {arm}")
        duplicates += [hit for hit in found if hit.columns not in overall]
    return [*hits, *_constants(name, flags), *duplicates, *_identical_reads(name, columns)]


def _arms(columns: Columns) -> dict[str, Mask]:
    """A flag can restate another within one arm, and hide behind the other arm's rows."""
    arms = columns.get("arm", ())
    if _types(arms) != {str} or len(set(arms)) > MAX_ARMS:
        return {}
    return {arm: np.array(arms) == arm for arm in sorted(set(arms) - {None})}


def _flattened(columns: Columns) -> dict[str, Sequence[Any]]:
    flat: dict[str, Sequence[Any]] = {}
    for name, values in columns.items():
        if first := next((value for value in values if isinstance(value, dict)), None):
            flat |= _flattened({f"{name}.{k}": [v and v[k] for v in values] for k in first})
        else:
            flat[name] = values
    return flat


def _types(values: Sequence[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _is_flag(values: Sequence[Any]) -> bool:
    return (
        bool(_types(values))
        and _types(values) <= {bool, int, float}
        and set(values) <= {0, 1, None}
    )


def _constants(source: str, flags: Mapping[str, Floats]) -> Iterator[Hit]:
    for name, values in flags.items():
        if is_constant(answered := values[~np.isnan(values)]):
            yield Hit(source, "constant", (name,), f"{name} is always {answered[0]:.0f}")


def _duplicates(source: str, flags: Mapping[str, Floats], scope: str) -> Iterator[Hit]:
    rest = dict(flags)
    while rest:
        first = rest.pop(name := next(iter(rest)))
        twins = {}
        for other, second in rest.items():
            both = ~np.isnan(first + second)
            if are_duplicates(first[both], second[both]):
                twins[other] = other if first[both][0] == second[both][0] else f"not {other}"
        if twins:
            rest = {other: values for other, values in rest.items() if other not in twins}
            reason = " = ".join([name, *twins.values()]) + scope
            yield Hit(source, "duplicate", (name, *twins), reason)


def _identical_reads(source: str, columns: Columns) -> Iterator[Hit]:
    """Answers that agree on every row may be one call, stored twice."""
    alike: dict[tuple[str | None, ...], list[str]] = {}
    for name, values in columns.items():
        if name not in IDENTITIES and _types(values) == {str} and len(set(values) - {None}) > 1:
            alike.setdefault(tuple(values), []).append(name)
    for names in alike.values():
        if len(names) > 1:
            yield Hit(source, "identical_reads", tuple(names), " = ".join(names))
