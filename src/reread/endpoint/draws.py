"""Numbers the repeats of each request within a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from heapq import heappop, heappush


class Draws:
    """Not thread-safe: the server's event loop owns it."""

    def __init__(self) -> None:
        self._handed_out: Counter[str] = Counter()
        self._returned: defaultdict[str, list[int]] = defaultdict(list)

    @contextmanager
    def next(self, identity: str) -> Iterator[int]:
        """A draw that ends in an error is handed out again: a retry is no repeat."""
        if self._returned.get(identity):
            draw = heappop(self._returned[identity])
        else:
            draw = self._handed_out[identity]
            self._handed_out[identity] += 1
        try:
            yield draw
        except BaseException:
            heappush(self._returned[identity], draw)
            raise
