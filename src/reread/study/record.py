"""`run` and `rescore`: rehearse, make the missing calls, then write rows, tables and lock."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from msgspec import Struct
from msgspec.structs import replace

from reread.errors import Conflict, Miss
from reread.models.cost import Spent
from reread.models.live import Live
from reread.parallel.choose import check_cluster, open_workers
from reread.parallel.workers import Workers
from reread.store.archive import Archive
from reread.store.canonical import reply_digest
from reread.store.records import Reply
from reread.study.crew import open_crew, worth_processes
from reread.study.data import select_cases
from reread.study.job import Job, Result, Wanted
from reread.study.lock import ArmLock, find_lock
from reread.study.locking import Locking
from reread.study.places import Places
from reread.study.rehearsal import Plan, Rehearsal
from reread.study.schedule import Schedule
from reread.study.staging import finish_killed_run, staging
from reread.study.study import decide_gated, read_study
from reread.study.tabulate import moved_cells, published_tables
from reread.tables.result import Table


class Terms(Struct, frozen=True, kw_only=True):
    """What the person running a study decides. None of it changes a result."""

    places: Places = Places()
    gated: bool | None = None
    attested: bool = False
    concurrency: int = 8
    budget: float | None = None
    scheduler: str | None = None
    cluster_attested: bool = False
    show_gated: bool = False
    rescore: bool = False
    may_call: bool = True


class Recorded(Struct, frozen=True, kw_only=True):
    study: str
    gated: bool
    spent: Spent
    arms: dict[str, ArmLock]
    cohort_exclusions: dict[str, dict[str, int]]
    disputed_readings: int
    moved_cells: dict[str, str]
    """Since the last run."""
    tables: list[Table]


Choose = Callable[[str, Wanted], Reply]
"""Given where a conflict is and the call, gives the reply to use, or raises Conflict."""

Progress = Callable[[int, Spent], None]


class Recording:
    """Creating one reads the study and its data, and writes nothing."""

    def __init__(self, archive: Archive, name: str, terms: Terms) -> None:
        self._archive, self._terms = archive, terms
        self.study = read_study(archive.root.absolute(), name)
        self._earlier = find_lock(archive, name)
        gated = decide_gated(archive, self.study, self._earlier, terms.gated)
        check_cluster(gated, terms.scheduler, terms.cluster_attested)
        terms.places.check(self.study.spec.cohorts)
        self.cohorts = {
            cohort: select_cases(self.study, cohort, terms.places, gated, self._earlier)
            for cohort in self.study.arms_by_cohort
        }
        if not gated and terms.gated is None and any(c.is_new for c in self.cohorts.values()):
            archive.store_for(None)  # An earlier --public was said of other data.
        self._schedule = Schedule(self.study, lambda each: self.cohorts[each].cases, self._earlier)
        self._job = Job(
            study=self.study,
            gated=gated,
            mode="rehearse",
            folders={name: cohort.folder for name, cohort in self.cohorts.items()},
            fresh_readings=terms.rescore,
        )

    @property
    def case_count(self) -> int:
        """Cases that some arm looks at, at most."""
        return sum(
            max(_reach(arm.first, arm.hard, len(self.cohorts[name].cases)) for arm in arms.values())
            for name, arms in self.study.arms_by_cohort.items()
        )

    def plan(self) -> Plan:
        with self._workers(offline=True) as workers:
            return self._rehearse(workers).plan

    def run(self, choose: Choose, progress: Progress) -> Recorded:
        if self._earlier:
            # Many edits need no new call, and then there is nothing to rehearse.
            with suppress(Miss, Conflict):
                return self._record(self._live({}, may_call=False), progress)
        with self._workers(offline=True) as workers:
            while (rehearsal := self._rehearse(workers)).conflicts:
                self._settle(rehearsal, choose)
        if not (rehearsal.is_complete or self._terms.may_call):
            raise Miss(
                f"with today's readings the study needs calls that were never made ("
                f"{rehearsal.plan.to_make:,} "
                f"by estimate). `reread run {self.study.name} --rescore` makes them."
            )
        return self._record(self._live(rehearsal.served, not rehearsal.is_complete), progress)

    def _record(self, live: Live, progress: Progress) -> Recorded:
        store = self._archive.store_for(self._job.gated)
        store.prepare()
        # Before the first call, so that an unfinished run shows its tier.
        (store.root / self.study.layout.folder).mkdir(parents=True, exist_ok=True)
        job = replace(self._job, mode="record", live=live)
        # An open writer keeps `prune` away until the lock names the new calls.
        with store.writer(), staging(store.root, self.study.name) as area:
            locking, disputed = Locking(job, self.cohorts, area), 0
            with (
                self._workers(offline=not live.may_call) as workers,
                open_crew(job, workers) as crew,
            ):
                for done, result in enumerate(self._schedule.results(crew), 1):
                    self._refuse_gaps(result)
                    locking.add(result)
                    disputed += len(result.disputes)
                    progress(done, crew.spent)
            tables = locking.tabulate()
            before = published_tables(self._earlier) if self._earlier else tables
            terms = self._terms
            lock = locking.commit(
                self._archive, self._earlier, terms.attested, terms.cluster_attested
            )
        return Recorded(
            study=self.study.name,
            gated=job.gated,
            spent=crew.spent,
            arms=lock.arms,
            cohort_exclusions={name: cohort.exclusions for name, cohort in lock.cohorts.items()},
            disputed_readings=disputed,
            moved_cells=dict(moved_cells(before, tables)),
            tables=tables,
        )

    def _rehearse(self, workers: Workers | None) -> Rehearsal:
        with open_crew(self._job, workers) as crew:
            rehearsal = Rehearsal(self._job, self._schedule.results(crew))
        if not rehearsal.is_complete:
            rehearsal.check_tables()
        return rehearsal

    def _settle(self, rehearsal: Rehearsal, choose: Choose) -> None:
        chosen = dict(self._job.chosen)
        for key, (result, wanted) in rehearsal.conflicts.items():
            chosen[key] = reply_digest(choose(self._place(result, wanted), wanted))
        self._job = replace(self._job, chosen=chosen)

    def _refuse_gaps(self, result: Result) -> None:
        for wanted in result.wanted:
            place = self._place(result, wanted)
            if wanted.conflicting:
                raise Conflict(f"{place}: has several replies. Run again to choose between them.")
            raise Miss(f"{place}: its reply is no longer in the archive. Run `reread verify`.")

    def _place(self, result: Result, wanted: Wanted) -> str:
        return f"{result.label(self.hides_cases)}, arm {wanted.arm}, step {wanted.step}"

    @property
    def hides_cases(self) -> bool:
        return self._job.gated and not self._terms.show_gated

    def _live(self, served: dict[str, str], may_call: bool) -> Live:
        models = self.study.spec.models.values()
        return Live(
            providers={(model.name, model.deployment): model.provider for model in models},
            may_call=may_call,
            concurrency=self._terms.concurrency,
            prices={model.name: model.price for model in models if model.price},
            budget=self._terms.budget,
            gated=self._job.gated,
            attested=self._terms.attested,
            served=served,
        )

    def _workers(self, offline: bool) -> AbstractContextManager[Workers | None]:
        """Without a cluster, live calls stay in this process, which can stop them at once."""
        load = self.case_count * len(self.study.spec.arms)
        images = any(case.image for cohort in self.cohorts.values() for case in cohort.cases[:1])
        heavy = offline and worth_processes(load, images)
        return open_workers(self._terms.scheduler, heavy, self._job.needs)


def start_recording(archive: Archive, name: str, terms: Terms) -> Recording:
    """First completes what a killed run had decided to write."""
    for store in archive.stores:
        finish_killed_run(store.root, name)
    return Recording(archive, name, terms)


def _reach(first: int | None, hard: tuple[str, ...], cases: int) -> int:
    return cases if hard or first is None else min(first, cases)
