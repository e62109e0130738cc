"""Work on a stream of items, holding only a few of them at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from math import inf
lazy from concurrent.futures import Future


def in_order[T](futures: Iterable[Future[T]], window: int) -> Iterator[T]:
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


def growing_batches[T](items: Iterable[T], first: int, size: int) -> Iterator[list[T]]:
    """Batches that start at `first` items and double up to `size`."""
    remaining, count = iter(items), min(first, size)
    while batch := list(islice(remaining, count)):
        yield batch
        count = min(2 * count, size)


def batched_by_size[T](
    items: Iterable[T], size_of: Callable[[T], int], most_size: int, most_items: float = inf
) -> Iterator[list[T]]:
    """A batch ends with the item that takes it to either bound."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= most_size or len(batch) >= most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
