"""Cells that come from other cells: corrections over a family of tests, and formulas."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from reread.errors import BadInput
from reread.schema import not_one_of
from reread.stats.significance import ALPHA, benjamini_hochberg, holm
from reread.tables.database import Database
from reread.tables.estimates import Fields
from reread.tables.plan import REFERENCE, PlannedCell, dotted
from reread.tables.result import Cell
from reread.tables.spec import Family


def corrected(tests: Sequence[Cell]) -> list[Cell]:
    """A test that lacks rows counts as p = 1, so that the family stays as it was declared."""
    pvalues = [1.0 if cell.value is None else cell.value for cell in tests]
    adjusted = zip(tests, benjamini_hochberg(pvalues), holm(pvalues), strict=True)
    return [
        replace(cell, bh=by_bh, holm=by_holm)
        for cell, by_bh, by_holm in adjusted
        if cell.value is not None
    ]


def family_fields(statistic: Family, tests: Sequence[Cell]) -> Fields:
    count = len(tests)
    if statistic.count != "tests":
        adjusted = (getattr(cell, statistic.count) for cell in tests)
        count = sum(p is not None and p <= ALPHA for p in adjusted)
    fields = {"value": float(count), "numerator": float(count), "denominator": len(tests)}
    return fields | {"n": len(tests), "sources": sources_of(tests)}


def references(cell: PlannedCell, ids: Mapping[str, object]) -> dict[str, str]:
    """The full id of each cell that a formula names."""
    found = {}
    for _, name in REFERENCE.findall(cell.statistic.of):
        candidates = [dotted(scope, name) for scope in cell.scopes]
        if not (full := next((id_ for id_ in candidates if id_ in ids), None)):
            near = [id_ for id_ in ids if id_.startswith(cell.scopes[1]) and id_ != cell.id]
            raise BadInput(f"the cell {not_one_of(name, near[:20])}")
        found[name] = full
    return found


def formula_fields(formula: str, inputs: Mapping[str, Cell], database: Database) -> Fields:
    def literal(found: re.Match[str]) -> str:
        number = getattr(inputs[found[2]], found[1])
        return "NULL::DOUBLE" if number is None else f"'{float(number)!r}'::DOUBLE"

    result, read = database.query(f"SELECT ({REFERENCE.sub(literal, formula)}\n)")
    if read:
        raise BadInput('a formula reads cells, not rows; use stat = "aggregate" for rows')
    value = result.rows[0][0] if result.rows else None
    if isinstance(value, list | dict):
        raise BadInput("a formula must give one number or one text")
    cells = list(inputs.values())
    ends = [inputs[name] for part, name in REFERENCE.findall(formula) if part in ("low", "high")]
    marks = tuple(dict.fromkeys(mark for cell in cells for mark in cell.marks))
    return {
        "text": value if isinstance(value, str) else None,
        "value": None if isinstance(value, str | None) else float(value),
        "filter": "; ".join(dict.fromkeys(cell.filter for cell in cells if cell.filter)),
        "sources": sources_of(cells),
        "clustered": any(c.clustered for c in cells if c in ends or c.stat == "formula"),
        "marks": marks if all(cell.marks for cell in cells) else (),
    }


def sources_of(cells: Sequence[Cell]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(source for cell in cells for source in cell.sources))
