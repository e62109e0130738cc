"""Which table cells a public release may show, and whether its rows bear them out.

A cell goes out only if it can be computed from what is allowed to leave. So no filter on a withheld
column yields a small cell, directly or by subtraction.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reread.errors import BadInput
from reread.release.columns import SMALLEST_GROUP
from reread.release.material import PATIENT, Sources
from reread.schema import not_one_of
from reread.study.tabulate import NUMBERS, cells_by_id
from reread.tables.build import assemble
from reread.tables.database import Source, in_memory, open_database
from reread.tables.derived import references
from reread.tables.evaluate import Evaluation
from reread.tables.plan import plan_cells
from reread.tables.result import Cell, Table
from reread.tables.spec import Family, Formula, TableSpec

Definitions = Mapping[str, TableSpec]

NEEDS_GROUPING = "need the patient grouping, which is not released"
NEEDS_SCORES = "rest on scores, which are not released"
NEEDS_ROWS = "need the rows, which are not released"
_INTERVAL = ("low", "high")
_CORRECTION = ("bh", "holm")
_ESTIMATE = (*(name for name in NUMBERS if name not in _INTERVAL + _CORRECTION), "n", "against")


class Comparison(Struct):
    matched: int
    mismatches: dict[str, str]
    unchecked: dict[str, list[str]]
    """Cell ids, by what could not be checked and why."""


def computed(definitions: Definitions, sources: Sources, strict: bool = False) -> list[Table]:
    """Without `strict`, a cell that cannot be computed is left out."""

    def read(name: str) -> Source:
        if name not in sources:
            raise BadInput(f"the source {not_one_of(name, sources)}")
        return in_memory(sources[name])

    if not any(PATIENT in row for rows in sources.values() for row in rows):
        definitions = {
            name: replace(spec, cluster="") if spec.cluster == PATIENT else spec
            for name, spec in definitions.items()
        }
    planned = plan_cells(definitions)
    with open_database(read) as database:
        evaluation = Evaluation(planned, database)
    for id_, error in evaluation.failures.items() if strict else ():
        # The database's own words may quote a value.
        cause = str(error) if "not found" in str(error) or "not known" in str(error) else ""
        raise BadInput(f"cell {id_} cannot be computed. {cause}".strip())
    return assemble(definitions, planned, evaluation.cells)


def publishable(
    definitions: Definitions,
    true: list[Table],
    released: Sources,
    scored: Sources,
    grouped: Sources,
) -> list[Table]:
    """`released` are the public rows. `scored` adds scores, and `grouped` patients too."""
    tables = computed(definitions, grouped)
    as_published = cells_by_id(true)
    by_score = cells_by_id(tables if scored == grouped else computed(definitions, scored))
    by_flag = by_score if released == scored else cells_by_id(computed(definitions, released))

    def may_go(cell: Cell) -> bool:
        if (
            _differing(cell, as_published[cell.id], _ESTIMATE + _INTERVAL)
            or cell.id not in by_score
        ):
            return False
        if _differing(cell, by_score[cell.id], _checkable(cell, grouping=False)):
            return False  # it reads the patient column itself, as a count of films would
        if cell.id in by_flag:
            return not _differing(by_flag[cell.id], by_score[cell.id], _ESTIMATE)
        derived = cell.stat in ("formula", "family")
        return derived or (cell.stat != "aggregate" and _smallest_side(cell) >= SMALLEST_GROUP)

    kept = _without_dependants(definitions, cells_by_id(tables), may_go)
    shown = [replace(t, cells=[kept[c.id] for c in t.cells if c.id in kept]) for t in tables]
    return [table for table in shown if table.cells]


def compare(published: list[Table], rebuilt: list[Table], grouping: bool) -> Comparison:
    result = Comparison(0, {}, {})
    again = cells_by_id(rebuilt)
    for id_, cell in cells_by_id(published).items():
        if id_ not in again:
            result.unchecked.setdefault(f"cells that {NEEDS_SCORES}", []).append(id_)
            continue
        names = _checkable(cell, grouping)
        if cell.clustered and not grouping:
            result.unchecked.setdefault(f"intervals that {NEEDS_GROUPING}", []).append(id_)
        if cell.bh is not None and again[id_].bh is None:
            result.unchecked.setdefault(f"corrections that {NEEDS_SCORES}", []).append(id_)
        elif cell.bh is not None:
            names += _CORRECTION
        if changes := _differing(cell, again[id_], names):
            result.mismatches[id_] = ", ".join(changes)
        elif "value" in names:
            result.matched += 1
    return result


def _checkable(cell: Cell, grouping: bool) -> tuple[str, ...]:
    if grouping or not cell.clustered:
        return _ESTIMATE + _INTERVAL
    return () if cell.stat == "formula" else _ESTIMATE


def _differing(one: Cell, other: Cell, names: tuple[str, ...]) -> list[str]:
    pairs: list[tuple[str, Any, Any]] = [(n, getattr(one, n), getattr(other, n)) for n in names]
    return [f"{name} is given as {a} and comes to {b}" for name, a, b in pairs if a != b]


def _smallest_side(cell: Cell) -> int:
    return min(cell.n - cell.against[1], cell.against[1]) if cell.against else cell.n


def _without_dependants(
    definitions: Definitions, cells: Mapping[str, Cell], may_go: Callable[[Cell], bool]
) -> dict[str, Cell]:
    """A formula, or a correction over a family of tests, would give away a cell that it reads."""
    planned = {cell.id: cell for cell in plan_cells(definitions)}
    kept = {id_: cell for id_, cell in cells.items() if may_go(cell)}
    broken = {getattr(planned[id_].statistic, "family", "") for id_ in planned.keys() - kept}
    uncorrected = {id_ for id_, cell in kept.items() if cell.family in broken}
    for id_, cell in planned.items():
        statistic = cell.statistic
        if isinstance(statistic, Family) and statistic.of in broken:
            kept.pop(id_, None)
        elif isinstance(statistic, Formula) and id_ in kept:
            read = references(cell, planned).values()
            if not all(name in kept for name in read):
                del kept[id_]
    return kept | {id_: replace(kept[id_], bh=None, holm=None) for id_ in uncorrected}
