"""A debate in the one form that CARA scores, and its vote."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct


class Turn(Struct, frozen=True):
    agent: str
    text: str
    answer: str | None
    """None where no answer could be read. Such a turn does not vote."""


class Debate(Struct, frozen=True):
    id: str
    rounds: list[list[Turn]]
    """Each round's turns, in agent order. A round is empty where its number is not in use."""
    correct: str | None = None
    scoring_points: tuple[str, ...] = ()
    system: str = ""


class Vote(Struct, frozen=True):
    answer: str | None
    tie: bool
    agreeing: list[Turn]
    """The agreement set."""


def vote(turns: Sequence[Turn]) -> Vote:
    """The most frequent answer. A tie goes to the one that comes first in agent order."""
    leading = Counter(turn.answer for turn in turns if turn.answer is not None).most_common(2)
    if not leading:
        return Vote(None, False, [])
    answer, votes = leading[0]
    tie = len(leading) == 2 and leading[1][1] == votes
    return Vote(answer, tie, [turn for turn in turns if turn.answer == answer])
