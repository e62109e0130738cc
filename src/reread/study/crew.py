"""Who works on the cases: this process and its threads, or other processes that each do so."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple, Self

from reread.models.caller import Caller
from reread.models.cost import Spent, total_spent
from reread.models.versions import Versions
from reread.parallel.resident import Resident, residing
from reread.parallel.streams import growing_batches, in_order
from reread.parallel.workers import Workers
from reread.store.archive import Archive
from reread.store.sealing import seal_leftovers
from reread.store.store import Store
from reread.study.job import Job, Result, Task
from reread.study.work import work_on
lazy from reread.models.ledger import Ledger, open_ledger
lazy from reread.models.sharing import SharingCaller

CASES_PER_BATCH = 64
CASES_PER_THREAD_IN_A_BATCH = 8
"""A batch's threads fall idle one by one as it ends."""
CASES_AHEAD_PER_THREAD = 64
BATCHES_AHEAD_PER_LANE = 4
"""So that one call that is being retried does not leave the others idle."""


def worth_processes(cases_times_arms: int, images: bool) -> bool:
    """Starting a pool takes about as long as 1,000 text cases, or five radiographs, do."""
    return cases_times_arms > (50 if images else 3000)


def open_crew(job: Job, workers: Workers | None) -> Crew | SpreadCrew:
    return SpreadCrew(job, workers) if workers else Crew(job)


class Crew:
    """Works in this process. Results come in the order of the tasks."""

    def __init__(self, job: Job, ledger: Ledger | None = None) -> None:
        self._job = job
        self._resources = ExitStack()
        self._caller = self._resources.enter_context(_caller(job, ledger))
        self.name = os.urandom(8).hex()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Calls in flight finish and are stored before the writer closes. No new one starts.
        self.stop()
        self._resources.close()

    @property
    def spent(self) -> Spent:
        return self._caller.spent

    def stop(self) -> None:
        self._caller.stop()

    def results(self, tasks: Iterable[Task]) -> Iterator[Result]:
        return self.in_threads(tasks, _concurrency(self._job), self._resources)

    def in_threads(self, tasks: Iterable[Task], count: int, owner: ExitStack) -> Iterator[Result]:
        """Closing `owner` waits for the threads."""
        work = partial(work_on, self._job, self._caller)
        if not count:
            return map(work, tasks)
        threads = ThreadPoolExecutor(count)
        owner.callback(threads.shutdown, cancel_futures=True)
        futures = (threads.submit(work, task) for task in tasks)
        return in_order(futures, count * CASES_AHEAD_PER_THREAD)


class _Report(NamedTuple):
    results: list[Result]
    crew: str
    spent: Spent
    """By that crew so far."""


class SpreadCrew:
    """Hands batches to a Crew in each worker process. Results come in the order of the tasks."""

    def __init__(self, job: Job, workers: Workers) -> None:
        self._job, self._workers = job, workers
        self._versions = Versions({})
        self._spent: dict[str, Spent] = {}
        self.spent = Spent()

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            ledger = None
            if self._job.live:
                root = _store(self._job).root
                ledger = resources.enter_context(open_ledger(root, self._job.study.name))
                resources.callback(seal_leftovers, root)  # The log of a worker that was killed.
            crews = residing(self._workers, partial(Crew, self._job, ledger))
            self._crews = resources.enter_context(crews)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.__exit__(*failure)  # type: ignore[arg-type]

    def results(self, tasks: Iterable[Task]) -> Iterator[Result]:
        shares = _shares(_concurrency(self._job), self._workers.size)
        for report in in_order(
            self._submitted(tasks, shares), len(shares) * BATCHES_AHEAD_PER_LANE
        ):
            self._count(report)
            for result in report.results:
                for name, version in result.served.items():
                    self._versions.admit_version(name, version)
                yield result

    def _submitted(self, tasks: Iterable[Task], shares: list[int]) -> Iterator[Future[_Report]]:
        """A batch holds one share of the calls in flight, and hands it on when it ends."""
        free: SimpleQueue[int] = SimpleQueue()
        for share in shares:
            free.put(share)
        size = max(CASES_PER_BATCH, shares[0] * CASES_PER_THREAD_IN_A_BATCH)
        # Small batches come first, so that a small study reaches every worker too.
        for batch in growing_batches(tasks, shares[0] or 1, size):
            share = free.get()
            future = self._workers.submit(partial(_work_on_batch, self._crews, batch, share))
            future.add_done_callback(lambda _, share=share: free.put(share))  # type: ignore[misc]
            yield future

    def _count(self, report: _Report) -> None:
        # A crew's batches may end in another order than they are reported in.
        known = [self._spent.get(report.crew, Spent()), report.spent]
        self._spent[report.crew] = max(reversed(known), key=lambda each: each.made + each.reused)
        self.spent = total_spent(list(self._spent.values()))


def _work_on_batch(crews: Resident[Crew], tasks: list[Task], threads: int) -> _Report:
    with crews.here() as crew, ExitStack() as batch:
        results = list(crew.in_threads(tasks, threads, batch))
        return _Report(results, crew.name, total_spent([crew.spent]))


def _shares(concurrency: int, workers: int) -> list[int]:
    """The threads of each batch under way, most first. With no calls to wait for, none."""
    if not concurrency:
        return [0] * 2 * workers
    lanes = min(workers, concurrency)
    return [len(range(lane, concurrency, lanes)) for lane in range(lanes)]


def _concurrency(job: Job) -> int:
    return job.live.concurrency if job.live and job.live.may_call else 0


def _store(job: Job) -> Store:
    return Archive(job.study.root).store_for(job.gated)


def _caller(job: Job, ledger: Ledger | None) -> Caller:
    if job.live and ledger:
        return SharingCaller(_store(job), job.live, ledger)
    return Caller(_store(job), job.live)
