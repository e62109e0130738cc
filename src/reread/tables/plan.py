"""Spreads a table's columns over its rows: one statistic, with its SQL filled in, per cell."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from reread.errors import BadInput
from reread.schema import not_one_of
from reread.tables.spec import (
    AnyStatistic,
    CohensD,
    DetectorScore,
    Formula,
    Group,
    OverRows,
    TableSpec,
)

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
REFERENCE = re.compile(r"\b(value|low|high|numerator|denominator|bh|holm)\('([^']+)'\)")
MAX_CELLS = 20_000


class Selection(NamedTuple):
    source: str
    where: str
    cluster: str | None


class Projection(NamedTuple):
    """Expressions that are read side by side, from the same rows."""

    selection: Selection
    expressions: tuple[str, ...]


class PlannedCell(NamedTuple):
    id: str
    table: str
    row: str
    column: str
    statistic: AnyStatistic
    projections: tuple[Projection, ...]
    """One; two for an unpaired comparison; none for a cell derived from others."""
    scopes: tuple[str, ...]
    """What a formula's ids are relative to, innermost first."""
    draws: int


def row_values(spec: TableSpec) -> dict[str, dict[str, str]]:
    rows = spec.rows if isinstance(spec.rows, dict) else {name: {} for name in spec.rows}
    return {
        name: {"row": name, "label": name, **spec.defaults, **own}
        for name, own in (rows or {"": {}}).items()
    }


def plan_cells(specs: Mapping[str, TableSpec]) -> list[PlannedCell]:
    if sum(len(spec.rows or [""]) * len(spec.columns) for spec in specs.values()) > MAX_CELLS:
        raise BadInput(f"the tables have more than the limit of {MAX_CELLS:,} cells")
    cells: dict[str, PlannedCell] = {}
    for name, spec in specs.items():
        for cell in _plan_table(name, spec):
            if cells.setdefault(cell.id, cell) is not cell:
                raise BadInput(f"tables.{name}: another cell already has the id {cell.id!r}")
    return list(cells.values())


def _plan_table(name: str, spec: TableSpec) -> Iterator[PlannedCell]:
    rows = row_values(spec)
    known = dict.fromkeys(key for values in rows.values() for key in values)
    prefix = name if spec.prefix is None else spec.prefix
    for row, values in rows.items():
        scopes = (dotted(prefix, row), prefix, "")
        left_out: set[str] = set()
        for column, template in spec.columns.items():
            place = f"tables.{name}.columns.{column}"
            try:
                filled = _fill(msgspec.to_builtins(template), values)
                statistic = msgspec.convert(filled, type(template))
                projections = _projections(statistic, spec, values)
            except KeyError as error:
                if (key := error.args[0]) not in known:
                    raise BadInput(f"{place}: the placeholder {not_one_of(key, known)}") from None
                left_out.add(column)
                continue
            if not all(projection.selection.source for projection in projections):
                raise BadInput(f"{place}: `from` is missing; name the rows to read")
            if _is_void(statistic, left_out):
                left_out.add(column)
            else:
                id_ = dotted(prefix, row, column)
                yield PlannedCell(
                    id_, name, row, column, statistic, projections, scopes, spec.draws
                )


def _is_void(statistic: AnyStatistic, left_out: set[str]) -> bool:
    """A level compared with itself, or a formula over a cell that its row lacks."""
    if isinstance(statistic, Formula):
        return any(name in left_out for _, name in REFERENCE.findall(statistic.of))
    return statistic.of == getattr(statistic, "against", None)


def _conjunct(condition: str) -> str:
    """Filters are printed with their numbers, so they get no brackets that they do not need."""
    return f"({condition}\n)" if re.search(r"(?i)\bor\b|--", condition) else condition


def dotted(*names: str) -> str:
    return ".".join(filter(None, names))


def _fill(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: _fill(inner, values) for key, inner in template.items()}
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda found: values[found[1]], template)
    return template


def _projections(
    statistic: AnyStatistic, spec: TableSpec, values: Mapping[str, str]
) -> tuple[Projection, ...]:
    if not isinstance(statistic, OverRows):
        return ()
    source = statistic.source or _fill(spec.source, values)

    def select(source: str, where: str) -> Selection:
        filters = [part for part in (_fill(spec.where, values), where) if part]
        both = " AND ".join(map(_conjunct, filters)) if len(filters) > 1 else "".join(filters)
        return Selection(source.strip(), both, _fill(spec.cluster, values))

    first = select(source, statistic.where)
    other = statistic.truth if isinstance(statistic, DetectorScore) else None
    other = getattr(statistic, "against", other)
    if isinstance(other, Group):
        second = select(other.source or source, other.where)
        return Projection(first, (statistic.of,)), Projection(second, (other.of or statistic.of,))
    if other is not None and isinstance(statistic, CohensD):
        return Projection(first, (statistic.of,)), Projection(first, (other,))
    return (Projection(first, (statistic.of,) if other is None else (statistic.of, other)),)
