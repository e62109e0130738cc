"""Who works on the cases: this process, its threads, a pool of processes, or a cluster."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

from msgspec.structs import replace

from reread.models.cost import Spent, total_spent
from reread.parallel import Workers, batched, ordered_map
from reread.study.job import Job, Result, Task
from reread.study.work import open_caller, work_on

CASES_PER_BATCH = 64
CASES_AHEAD_PER_THREAD = 64
"""So that one call that is being retried does not leave the other threads idle."""


def worth_processes(cases_times_arms: int, images: bool) -> bool:
    """Starting a pool takes about as long as 1,000 text cases, or 100 images, do."""
    return cases_times_arms > (300 if images else 3000)


class Crew:
    """Results come in the order of the tasks, whoever made them."""

    def __init__(self, job: Job, workers: Workers | None = None) -> None:
        self._job, self._workers = job, workers
        self._resources = ExitStack()
        self._caller = self._resources.enter_context(open_caller(job))
        self._spent_elsewhere = Spent()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Calls in flight finish and are stored before the writer closes. No new one starts.
        self._caller.stop()
        self._resources.close()

    @property
    def spent(self) -> Spent:
        return total_spent([self._caller.spent, self._spent_elsewhere])

    def results(self, tasks: Iterable[Task]) -> Iterator[Result]:
        if self._workers:
            return self._from_workers(self._workers, tasks)
        work = partial(work_on, self._job, self._caller)
        if self._job.live is None:
            return map(work, tasks)
        threads = ThreadPoolExecutor(self._job.live.concurrency)
        self._resources.callback(threads.shutdown, cancel_futures=True)
        ahead = self._job.live.concurrency * CASES_AHEAD_PER_THREAD
        return ordered_map(threads, work, tasks, ahead)

    def _from_workers(self, workers: Workers, tasks: Iterable[Task]) -> Iterator[Result]:
        live = self._job.live
        # Each batch in flight holds an equal share of the run's limits.
        at_once = min(workers.size, live.concurrency) if live else 2 * workers.size
        orders = ((self._share(at_once), batch) for batch in batched(tasks, CASES_PER_BATCH))
        for results, spent in ordered_map(workers.executor, _work_on_batch, orders, at_once):
            self._spent_elsewhere = total_spent([self._spent_elsewhere, spent])
            yield from results

    def _share(self, parts: int) -> Job:
        live = self._job.live
        if live is None:
            return self._job
        left = None if live.budget is None else (live.budget - (self.spent.cost or 0)) / parts
        return replace(
            self._job, live=replace(live, concurrency=live.concurrency // parts, budget=left)
        )


def _work_on_batch(order: tuple[Job, list[Task]]) -> tuple[list[Result], Spent]:
    job, tasks = order
    with Crew(job) as crew:
        return list(crew.results(tasks)), crew.spent
