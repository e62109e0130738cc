"""Counts, lists and excerpts, as messages give them."""

from collections.abc import Sequence
from typing import Any


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def some_of(names: Sequence[str], shown: int | None = 8) -> str:
    """With `shown` as None, all of them."""
    first = names[:shown]
    more = f" and {len(names) - len(first):,} more" if len(first) < len(names) else ""
    return ", ".join(first) + more


def both_ends(text: str, length: int) -> str:
    half = length // 2
    return text if len(text) <= length else f"{text[:half]} … {text[-half:]}"


def shared_start(one: Sequence[Any], other: Sequence[Any]) -> int:
    """Where an excerpt of a difference should begin."""
    unequal = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(one), len(other)))
