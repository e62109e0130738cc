"""Computes every planned cell at full precision. One that fails takes only its dependants along."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from reread.errors import BadInput
from reread.schema import not_one_of
from reread.tables import derived, spec
from reread.tables.database import Database, about
from reread.tables.estimates import Fields
from reread.tables.marks import duplicate_rates
from reread.tables.measure import measure
from reread.tables.plan import PlannedCell, Projection
from reread.tables.result import Cell, Mark
from reread.tables.samples import Sample, Sampler
from reread.tables.sandbox import OverLimit


class Evaluation:
    def __init__(self, planned: Sequence[PlannedCell], database: Database) -> None:
        self.cells: dict[str, Cell] = {}
        self.failures: dict[str, BadInput] = {}
        self._planned = {cell.id: cell for cell in planned}
        self._database = database
        self._sampler = Sampler(database, sampled_projections(planned))
        self._rates: list[tuple[PlannedCell, Sample]] = []
        self._families: dict[str, list[str]] = {}
        for cell in planned:
            if isinstance(cell.statistic, spec.PValue) and cell.statistic.family:
                self._families.setdefault(cell.statistic.family, []).append(cell.id)

        self._compute(self._from_rows, (cell for cell in planned if cell.projections))
        for id_, mark in duplicate_rates(self._rates).items():
            self.cells[id_] = replace(self.cells[id_], marks=(*self.cells[id_].marks, mark))
        for ids in self._families.values():
            if not self.failures.keys() & ids:  # part of a family would be corrected too little
                self.cells |= {cell.id: cell for cell in derived.corrected(self._inputs(ids))}
        self._compute(self._from_cells, (cell for cell in planned if not cell.projections))

    def _compute(
        self, fields_of: Callable[[PlannedCell], Fields], cells: Iterable[PlannedCell]
    ) -> None:
        for cell in cells:
            try:
                self.cells[cell.id] = _cell(cell, fields_of(cell))
            except OverLimit as error:
                raise BadInput(f"cell {cell.id}: {error}") from None
            except BadInput as error:
                self.failures[cell.id] = error

    def _from_rows(self, cell: PlannedCell) -> Fields:
        if isinstance(cell.statistic, spec.Aggregate):
            value, n, abstained, sources = self._sampler.aggregate(cell.projections[0])
            return {"value": value, "n": n, "abstained": abstained, "sources": tuple(sources)}
        fetched = map(self._sampler.fetch, cell.projections)
        read = dict.fromkeys(name for each in fetched for name in each.sources)
        try:
            samples = [self._sampler.sample(projection) for projection in cell.projections]
            fields = measure(cell, samples)
        except BadInput as error:
            raise about(read, error) from None
        if isinstance(cell.statistic, spec.Rate):
            self._rates.append((cell, samples[0]))
        return fields | {"sources": tuple(read)}

    def _from_cells(self, cell: PlannedCell) -> Fields:
        statistic = cell.statistic
        if isinstance(statistic, spec.Family):
            if statistic.of not in self._families:
                raise BadInput(f"the family {not_one_of(statistic.of, self._families)}")
            return derived.family_fields(statistic, self._inputs(self._families[statistic.of]))
        named = derived.references(cell, self._planned)
        inputs = dict(zip(named, self._inputs(named.values()), strict=True))
        return derived.formula_fields(statistic.of, inputs, self._database)

    def _inputs(self, ids: Iterable[str]) -> list[Cell]:
        cells = []
        for id_ in ids:
            if id_ in self.failures:
                raise self.failures[id_]
            if id_ not in self.cells:
                raise BadInput(f"{id_!r} is itself derived, so it must be defined earlier")
            cells.append(self.cells[id_])
        return cells


def sampled_projections(planned: Iterable[PlannedCell]) -> list[Projection]:
    sampled = (cell for cell in planned if not isinstance(cell.statistic, spec.Aggregate))
    return [projection for cell in sampled for projection in cell.projections]


def _cell(cell: PlannedCell, fields: Fields) -> Cell:
    statistic = cell.statistic
    if statistic.by_construction:
        declared = Mark("by_construction", statistic.by_construction)
        fields["marks"] = (declared, *fields.get("marks", ()))
    if cell.projections:
        filters = dict.fromkeys(p.selection.where.replace("\n)", ")") for p in cell.projections)
        fields["filter"] = (
            " against ".join(where or "all rows" for where in filters) if any(filters) else ""
        )
    return Cell(
        id=cell.id,
        row=cell.row,
        column=cell.column,
        stat=str(statistic.__struct_config__.tag),
        family=getattr(statistic, "family", None) or None,
        definition=_definition(cell),
        **fields,
    )


def _definition(cell: PlannedCell) -> str:
    sides = (
        f"{' against '.join(projection.expressions)} from {projection.selection.source}"
        for projection in cell.projections
    )
    return " ".join((", against ".join(sides) or cell.statistic.of).split())
