"""One way to spread work, whether over threads, processes or a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from reread.errors import BadInput, Stopped

T = TypeVar("T")
R = TypeVar("R")

MAX_PROCESSES = 16
CONNECT_SECONDS = 30


class Workers(NamedTuple):
    """Other processes, here or on a cluster. They see the same files at the same paths."""

    executor: Executor
    size: int

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return ordered_map(self.executor, work, items, 2 * self.size)


def open_workers(scheduler: str | None, heavy: bool) -> AbstractContextManager[Workers | None]:
    """The cluster if one is named, else this machine's cores for heavy work, else nobody."""
    if scheduler:
        return _cluster(scheduler)
    count = min(os.cpu_count() or 1, MAX_PROCESSES)
    return _processes(count) if heavy and count > 1 else nullcontext()


def check_cluster(gated: bool, scheduler: str | None, attested: bool) -> None:
    if gated and scheduler and not attested:
        raise BadInput(
            "this data is gated, so none of it goes to a cluster until you attest, with "
            "--attest-cluster, that only people who may see it can reach the scheduler, the "
            "workers and the network between them"
        )


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Forking would copy the state of other threads' locks.
    with ProcessPoolExecutor(count, get_context("spawn")) as pool:
        yield Workers(pool, count)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput('--scheduler needs the cluster extra: pip install ".[cluster]"') from None
    try:
        client: Any = Client(scheduler, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BadInput(f"--scheduler {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise Stopped(f"--scheduler {scheduler}: it has no workers") from None
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))


def ordered_map(
    executor: Executor, work: Callable[[T], R], items: Iterable[T], window: int
) -> Iterator[R]:
    """Like `Executor.map`, but holds at most `window` items at a time."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            if len(pending) == window:
                yield pending.popleft().result()
            pending.append(executor.submit(work, item))
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
