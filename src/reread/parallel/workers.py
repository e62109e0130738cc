"""Other processes, here or on a cluster. They see the same files at the same paths."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from reread.parallel.streams import in_order


class Workers(NamedTuple):
    size: int
    submit: Callable[[Callable[[], Any]], Future[Any]]
    everywhere: Callable[[Callable[[], None]], None]
    """Does something once in every process, and waits for it."""

    def map[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return in_order((self.submit(partial(work, item)) for item in items), 2 * self.size)
