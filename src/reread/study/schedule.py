"""Decides which arms each case goes through, and gives it what the lock holds about it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from reread.cohorts.case import Case
from reread.study.crew import Crew, SpreadCrew
from reread.study.job import Result, Task
from reread.study.lock import Locked
from reread.study.manifests import ByCase, Step, drawings_by_case
from reread.study.study import Study
from reread.study.work import NOT_HARD

Cases = Callable[[str], Iterable[Case]]
"""Gives a cohort's cases from the start, each time that it is called."""


class Schedule:
    def __init__(self, study: Study, cases: Cases, locked: Locked | None) -> None:
        self._study, self._cases = study, cases
        self._steps = locked and ByCase(locked.file(locked.layout.calls), Step)
        self._drawings = locked and drawings_by_case(locked)

    def results(self, crew: Crew | SpreadCrew) -> Iterator[Result]:
        for cohort, arms in self._study.arms_by_cohort.items():
            reach = {name: self._reach(cohort, name, crew) for name in arms}
            yield from crew.results(self._tasks(cohort, reach))

    def locked_steps(self, cohort: str, case: str) -> list[Step]:
        return self._steps.of(cohort, case) if self._steps else []

    def _reach(self, cohort: str, name: str, crew: Crew | SpreadCrew) -> int | None:
        """How many of the cohort's cases the arm looks at. None: all of them."""
        arm = self._study.spec.arms[name]
        if not arm.hard or arm.first is None:
            return arm.first
        tasks = self._tasks(cohort, {name: None}, screen_only=True)
        seen, needed = 0, arm.first
        # No wave is larger than what is still needed, so no call is made in vain.
        while needed and (wave := list(islice(tasks, needed))):
            seen += len(wave)
            needed -= sum(each.exclusions.get(name) != NOT_HARD for each in crew.results(wave))
        return seen

    def _tasks(
        self, cohort: str, reach: dict[str, int | None], screen_only: bool = False
    ) -> Iterator[Task]:
        for number, case in enumerate(self._cases(cohort), 1):
            arms = tuple(name for name, last in reach.items() if last is None or number <= last)
            if not arms:
                return
            yield Task(
                cohort=cohort,
                number=number,
                case=case,
                arms=arms,
                screen_only=screen_only,
                steps=self.locked_steps(cohort, case.id),
                drawings=self._drawings.of(cohort, case.id) if self._drawings else [],
            )
