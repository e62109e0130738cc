"""Builds tables from their definitions and rows, and lists the cases behind a cell."""

from collections.abc import Collection, Iterator, Mapping
from math import isnan
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from reread.errors import BadInput
from reread.tables.database import ReadSource, open_database, rows_files
from reread.tables.derived import sources_of
from reread.tables.evaluate import Evaluation, sampled_projections
from reread.tables.measure import tally
from reread.tables.plan import PlannedCell, plan_cells, row_values
from reread.tables.result import CaseBehind, Cell, Table
from reread.tables.samples import Sampler
from reread.tables.spec import Aggregate, TableSpec

NUMBERS = ("value", "numerator", "low", "high", "bh", "holm")


def build_tables(specs: Mapping[str, TableSpec], sources: Mapping[str, Path]) -> list[Table]:
    """Build together all the tables that share a family of tests."""
    planned = plan_cells(specs)
    with open_database(rows_files(sources)) as database:
        evaluation = Evaluation(planned, database)
    for id_, error in evaluation.failures.items():
        raise BadInput(f"cell {id_}: {error}")
    return assemble(specs, planned, evaluation.cells)


def assemble(
    specs: Mapping[str, TableSpec], planned: list[PlannedCell], cells: Mapping[str, Cell]
) -> list[Table]:
    by_table: dict[str, list[Cell]] = {name: [] for name in specs}
    for cell in planned:
        if cell.id in cells:
            by_table[cell.table].append(_fixed_cell(cells[cell.id]))
    return [
        Table(
            id=name,
            title=spec.title or name,
            note=spec.note,
            rows={row: values["label"] for row, values in row_values(spec).items()},
            columns={column: stat.label or column for column, stat in spec.columns.items()},
            cells=by_table[name],
            sources=sources_of(by_table[name]),
            digits=spec.digits,
        )
        for name, spec in specs.items()
    ]


def _fixed_cell(cell: Cell) -> Cell:
    numbers: dict[str, Any] = {name: _fixed(getattr(cell, name)) for name in NUMBERS}
    against = cell.against and (_fixed(cell.against[0]), cell.against[1])
    return replace(cell, against=against, **numbers)


def _fixed(number: float | None) -> float | None:
    """Ten significant digits, so that a tiny p-value survives and a library's last bits do not.

    Exact p-values often end on a 5 in the eleventh. Rounding to twelve first settles that tie.
    """
    return None if number is None else float(f"{float(f'{number:.12g}'):.10g}") + 0.0


def cases_behind(
    specs: Mapping[str, TableSpec],
    sources: Mapping[str, Path],
    cell_ids: Collection[str] | None = None,
) -> dict[str, list[CaseBehind]]:
    """By cell id, for all cells unless some are named. A derived cell has none of its own."""
    return cases_read(specs, rows_files(sources), cell_ids)


def cases_read(
    specs: Mapping[str, TableSpec], read: ReadSource, cell_ids: Collection[str] | None
) -> dict[str, list[CaseBehind]]:
    """The same, for rows that are not a study's own."""
    planned = [cell for cell in plan_cells(specs) if cell_ids is None or cell.id in cell_ids]
    with open_database(read) as database:
        sampler = Sampler(database, sampled_projections(planned), with_cases=True)
        return {cell.id: list(_cases(cell, sampler)) for cell in planned}


def _cases(cell: PlannedCell, sampler: Sampler) -> Iterator[CaseBehind]:
    for projection in () if isinstance(cell.statistic, Aggregate) else cell.projections:
        fetched, sample = sampler.fetch(projection), sampler.sample(projection)
        counted, moves = tally(cell.statistic, sample)
        abstained = sample.abstentions
        for index in (counted | abstained).nonzero()[0]:
            if (case := fetched.cases[sample.rows[index]]) is not None:
                values = (None if isnan(v) else v for v in sample.values[:, index].tolist())
                role: Any = "numerator" if moves[index] else "denominator"
                yield CaseBehind(
                    source=next(iter(fetched.sources), ""),
                    case=case,
                    role="abstained" if abstained[index] else role,
                    values=dict(zip(projection.expressions, values, strict=True)),
                )
