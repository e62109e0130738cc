"""Seeded draws, built on raw generator streams because only those are stable across releases."""

import random
from collections.abc import Callable, Iterator

lazy from numpy.random import PCG64


class Draws:
    """Gives what NumPy 2's `default_rng(seed)` does, from the PCG64 stream alone."""

    def __init__(self, seed: int) -> None:
        self._raw: Callable[[], int] = PCG64(seed).random_raw
        self._words = self._halves()

    def _halves(self) -> Iterator[int]:
        while True:
            high, low = divmod(self._raw(), 1 << 32)
            yield low
            yield high

    def between(self, low: int, high: int) -> int:
        """Both ends included. Lemire's method."""
        span = high - low + 1
        while True:
            offset, remainder = divmod(next(self._words) * span, 1 << 32)
            if remainder >= (1 << 32) % span:
                return low + offset

    def spread(self, limit: int) -> int:
        """From -limit to limit, rounded down from a 53-bit fraction."""
        return ((self._raw() >> 11) * 2 * limit >> 53) - limit

    def permutation(self, length: int) -> tuple[int, ...]:
        return _shuffle(length, lambda top: next(self._words) % (1 << top.bit_length()))


def twister_permutation(length: int, seed: int) -> tuple[int, ...]:
    """Gives what Python 3.11's `Random(seed).shuffle` does, from the Mersenne Twister's words."""
    stream = random.Random(seed)
    return _shuffle(length, lambda top: stream.getrandbits(32) >> (32 - (top + 1).bit_length()))


def _shuffle(length: int, propose: Callable[[int], int]) -> tuple[int, ...]:
    """Fisher-Yates. `propose(top)` may overshoot `top`, and is then asked again."""
    order = list(range(length))
    for top in range(length - 1, 0, -1):
        while (other := propose(top)) > top:
            pass
        order[top], order[other] = order[other], order[top]
    return tuple(order)


def never_identity(order: tuple[int, ...]) -> tuple[int, ...]:
    """A shuffle that moved nothing is rotated by one, so that short lists get a twin too."""
    return order[1:] + order[:1] if order == tuple(sorted(order)) else order
