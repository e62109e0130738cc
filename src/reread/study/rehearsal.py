"""Walks a study with no model: counts the calls to make, and finds mistakes before any is paid."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from reread.errors import mistakes_in
from reread.protocols.ask import Row
from reread.study.job import Job, Result, Wanted
from reread.study.manifests import json_lines
lazy from reread.tables.build import build_tables

SAMPLE_ROWS = 3


class ModelPlan(Struct):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class Plan(Struct):
    study: str
    gated: bool
    recorded: int = 0
    to_make: int = 0
    uncertain: int = 0
    """Those of `to_make` that come after another, whose reply may change or spare them."""
    needs_scorers: bool = False
    models: dict[str, ModelPlan] = {}
    conflicts: int = 0


class Rehearsal:
    def __init__(self, job: Job, results: Iterable[Result]) -> None:
        self.plan = Plan(job.study.name, job.gated)
        self.conflicts: dict[str, tuple[Result, Wanted]] = {}
        self.served: dict[str, str] = {}
        self._job = job
        self._prices = {spec.name: spec.price for spec in job.study.spec.models.values()}
        self._samples: dict[str, list[Row]] = {arm: [] for arm in job.study.spec.arms}
        self._planned: set[str] = set()
        for result in results:
            self._add(result)
        self.plan.conflicts = len(self.conflicts)

    @property
    def is_complete(self) -> bool:
        return not (self.plan.to_make or self.plan.needs_scorers)

    def check_tables(self) -> None:
        """Builds the study's tables from a few stand-in rows, for the errors alone."""
        study = self._job.study
        if not (study.tables and study.spec.tables and all(self._samples.values())):
            return
        with TemporaryDirectory() as folder, mistakes_in(f"{study.path}: tables"):
            sources = {arm: Path(folder, f"{arm}.jsonl") for arm in self._samples}
            for arm, rows in self._samples.items():
                sources[arm].write_bytes(json_lines(map(self._without_gated_text, rows)))
            build_tables(study.tables, sources)

    def _add(self, result: Result) -> None:
        self.served |= result.served
        self.plan.recorded += len({step.key for step in result.steps})
        self.plan.needs_scorers |= result.needs_scorers
        for wanted in result.wanted:
            self.conflicts.setdefault(wanted.key, (result, wanted))
        for arm, row in result.rows.items():
            if len(self._samples[arm]) < SAMPLE_ROWS:
                self._samples[arm].append(row)
        for key, call in result.planned.items():
            if key in self._planned:
                continue
            self._planned.add(key)
            self.plan.to_make += 1
            self.plan.uncertain += call.follows_a_stand_in
            model = self.plan.models.setdefault(call.model, ModelPlan())
            model.calls += 1
            model.input_tokens += call.usage.input
            model.output_tokens += call.usage.output
            if price := self._prices.get(call.model):
                model.cost = (model.cost or 0) + price.of(call.usage)

    def _without_gated_text(self, row: Row) -> Row:
        if not self._job.gated:
            return row
        return {name: "0" if isinstance(value, str) else value for name, value in row.items()}
