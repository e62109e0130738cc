"""Work on a stream of items, holding only a few of them at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def in_order(futures: Iterable[Future[T]], window: int) -> Iterator[T]:
    """Their results. Given a generator that submits, at most `window` are under way at a time."""
    pending: deque[Future[T]] = deque()
    try:
        for future in futures:
            pending.append(future)
            while pending and (len(pending) == window or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def batched(items: Iterable[T], size: int, first: int | None = None) -> Iterator[list[T]]:
    """Batches that start at `first` items, if given, and double up to `size`."""
    remaining, count = iter(items), min(first or size, size)
    while batch := list(islice(remaining, count)):
        yield batch
        count = min(2 * count, size)
