"""Cells that read no rows: which other cells each of them comes from."""

from collections.abc import Mapping

from reread.tables.derived import references
from reread.tables.plan import plan_cells
from reread.tables.result import Cell
from reread.tables.spec import Family, Formula, TableSpec


def derived_from(specs: Mapping[str, TableSpec], cells: Mapping[str, Cell]) -> dict[str, list[str]]:
    planned = {cell.id: cell for cell in plan_cells(specs)}
    origins = {}
    for id_, cell in planned.items():
        if id_ in cells and isinstance(cell.statistic, Formula):
            named = dict.fromkeys(references(cell, planned).values())
            origins[id_] = [other for other in named if other in cells]
        elif id_ in cells and isinstance(cell.statistic, Family):
            origins[id_] = [test.id for test in cells.values() if test.family == cell.statistic.of]
    return origins
