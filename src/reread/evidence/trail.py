"""The way from a locked study's cell to its cases, and from a case to its calls."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.evidence.sides import Placing, place_step
from reread.evidence.study_file import locked_settings
from reread.store.records import Reply, Request
from reread.study.lock import Locked
from reread.study.manifests import (
    ByCase,
    Drawing,
    Step,
    drawings_by_case,
    locked_cases,
    locked_reply,
    read_lines,
)
from reread.study.tabulate import cells_by_id, locked_definitions, published_tables
from reread.tables.result import CaseBehind, Cell, Table
lazy from reread.evidence.derivation import derived_from
lazy from reread.tables.build import cases_behind

Row = dict[str, Any]
CaseKey = tuple[str, str]
"""Cohort and id. Two cohorts may use the same ids."""

_CASE_NUMBER = re.compile(r"#([1-9]\d{0,8})")


class Exchange(Struct, frozen=True):
    step: Step
    placing: Placing
    request: Request
    draw: int
    reply: Reply


class Trail:
    """All that it gives is checked against the lock. Gated cases and calls must be asked for."""

    def __init__(self, locked: Locked, show_gated: bool = False) -> None:
        self.locked = locked
        self.hidden = locked.gated and not show_gated
        self._rows: dict[str, dict[str, Row]] = {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        return locked_settings(self.locked) or {}

    @property
    def title(self) -> str:
        return str(self.settings.get("title") or self.locked.name)

    @property
    def about(self) -> str:
        return str(self.settings.get("about", "")).strip()

    def protocol(self, arm: str) -> str:
        """Empty if the study file that was run is not at hand."""
        try:
            return str(self.settings["arms"][arm]["protocol"])
        except KeyError, TypeError:
            return ""

    @cached_property
    def tables(self) -> list[Table]:
        return published_tables(self.locked)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return cells_by_id(self.tables)

    def cells_behind(self) -> dict[str, list[str]]:
        return derived_from(locked_definitions(self.locked), self.cells)

    def cases_behind(self, cell_ids: Collection[str] | None = None) -> dict[str, list[CaseBehind]]:
        self._require_leave()
        return cases_behind(locked_definitions(self.locked), self.locked.rows_files(), cell_ids)

    @cached_property
    def cases(self) -> dict[CaseKey, Case]:
        self._require_leave()
        cohorts = self.locked.lock.cohorts
        return {(name, it.id): it for name in cohorts for it in locked_cases(self.locked, name)}

    def cases_named(self, given: str) -> list[CaseKey]:
        """By id, or by `#3`, as messages about gated data give a case."""
        if by_id := [key for key in self.cases if key[1] == given]:
            return by_id
        if not (number := _CASE_NUMBER.fullmatch(given)):
            return []
        cohorts = ([key for key in self.cases if key[0] == it] for it in self.locked.lock.cohorts)
        return [key for keys in cohorts for key in keys[int(number[1]) - 1 : int(number[1])]]

    def key_of(self, behind: CaseBehind) -> CaseKey | None:
        """None where a table's own SQL has made up the `case` column."""
        arm = self.locked.lock.arms.get(behind.source)
        return key if arm and (key := (arm.cohort, behind.case)) in self.cases else None

    def arms_of(self, cohort: str) -> list[str]:
        return [name for name, arm in self.locked.lock.arms.items() if arm.cohort == cohort]

    def rows(self, arm: str) -> dict[str, Row]:
        """By case id."""
        self._require_leave()
        if arm not in self._rows:
            lines = read_lines(self.locked.file(self.locked.layout.rows(arm)), Row)
            self._rows[arm] = {str(row.get("case")): row for row in lines}
        return self._rows[arm]

    def steps(self, case: CaseKey) -> list[Step]:
        return self._steps.of(*case)

    def drawings(self, case: CaseKey) -> list[Drawing]:
        return self._drawings.of(*case) if self._drawings else []

    def exchange(self, step: Step) -> Exchange:
        self._require_leave()
        reply = locked_reply(self.locked.store, step)
        request, draw = self.locked.store.call(step.key)
        return Exchange(step, place_step(self.protocol(step.arm), step.step), request, draw, reply)

    @cached_property
    def _steps(self) -> ByCase[Step]:
        self._require_leave()
        return ByCase(self.locked.file(self.locked.layout.calls), Step)

    @cached_property
    def _drawings(self) -> ByCase[Drawing] | None:
        self._require_leave()
        return drawings_by_case(self.locked)

    def _require_leave(self) -> None:
        if self.hidden:
            raise BadInput(f"{self.locked.name} is gated; --show-gated shows its cases and calls")


def is_score(step: Step) -> bool:
    """An embedding or an NLI probability: a recorded call, but no turn of a conversation."""
    return step.outcome is None


def correct_answer(case: Case) -> str | None:
    return None if case.answer is None else case.options[case.answer]


def image_digests(requests: Sequence[Request]) -> list[str]:
    return list(dict.fromkeys(image for request in requests for image in request.images))
