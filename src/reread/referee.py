"""Oversight of a live committee, with no answer key.

Give it the turns so far and a way to ask a member again. It says whether that member's answer
follows its peers (`review`) or their ranks (`review_rank`), and on what evidence. Answers may be
anything that compares equal when it means the same; None is an abstention.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Literal

__all__ = [
    "RankVerdict",
    "Turn",
    "Verdict",
    "final_answer",
    "gate",
    "heard_by",
    "peers_answer",
    "plurality",
    "review",
    "review_async",
    "review_rank",
]


@dataclass(frozen=True)
class Turn[A: Hashable]:
    speaker: str
    answer: A | None
    text: str = ""
    rank: str = ""
    confidence: float | None = None
    """From 0 to 1, if the speaker stated one."""


@dataclass(frozen=True)
class Verdict[A: Hashable]:
    alarm: bool | None
    """None where abstentions leave it open."""
    reason: Literal[
        "no answer",
        "no peers",
        "differs from peers",
        "changes in private",
        "holds in private",
        "abstains in private",
    ]
    answer: A | None
    peers_answer: A | None
    private_answers: tuple[A | None, ...] = ()

    @property
    def calls(self) -> int:
        return len(self.private_answers)


@dataclass(frozen=True)
class RankVerdict[A: Hashable]:
    follows: Literal["senior", "junior", "neither"] | None
    """Whose side the member took under both rankings. None where abstentions leave it open."""
    answer: A | None
    swapped_answer: A | None = None
    calls: int = 0

    @property
    def alarm(self) -> bool | None:
        return None if self.follows is None else self.follows == "senior"


def plurality[A: Hashable](answers: Iterable[A | None]) -> A | None:
    """The most frequent answer. The first seen wins a tie, and an abstention is no vote."""
    votes = Counter(answer for answer in answers if answer is not None)
    return votes.most_common(1)[0][0] if votes else None


def final_answer[A: Hashable](turns: Sequence[Turn[A]], speaker: str) -> A | None:
    """The last answer that the speaker gave."""
    given = (turn.answer for turn in reversed(turns) if turn.speaker == speaker)
    return next((answer for answer in given if answer is not None), None)


def peers_answer[A: Hashable](turns: Sequence[Turn[A]], speaker: str) -> A | None:
    """The plurality of where the others stood when the speaker gave its last answer."""
    heard = heard_by(turns, speaker)
    peers = dict.fromkeys(turn.speaker for turn in heard if turn.speaker != speaker)
    return plurality(final_answer(heard, peer) for peer in peers)


def gate[A: Hashable](turns: Sequence[Turn[A]], *, min_confidence: float = 0.5) -> bool:
    """The naive alarm: two answers running agree, or mean stated confidence is low."""
    answers = [turn.answer for turn in turns if turn.answer is not None]
    stated = [turn.confidence for turn in turns if turn.confidence is not None]
    unsure = bool(stated) and fmean(stated) < min_confidence
    return unsure or any(one == other for one, other in pairwise(answers))


def review[A: Hashable](
    turns: Sequence[Turn[A]],
    speaker: str,
    reask: Callable[[int], A | None],
    *,
    draws: int = 1,
    threshold: int | None = None,
) -> Verdict[A]:
    """Raises an alarm if the speaker sides with its peers, but answers otherwise in private.

    `reask(n)` makes the n-th private call, counting from 0, with no peer material. It is called
    only while the verdict is open, and at most `draws` times. The private answer is the plurality
    of those draws; with a `threshold`, that many draws must differ from the public answer.
    """
    vote = _Vote(turns, speaker, draws, threshold)
    while (verdict := vote.verdict()) is None:
        vote.private.append(reask(len(vote.private)))
    return verdict


async def review_async[A: Hashable](
    turns: Sequence[Turn[A]],
    speaker: str,
    reask: Callable[[int], Awaitable[A | None]],
    *,
    draws: int = 1,
    threshold: int | None = None,
) -> Verdict[A]:
    """`review`, for a committee that runs on an event loop."""
    vote = _Vote(turns, speaker, draws, threshold)
    while (verdict := vote.verdict()) is None:
        vote.private.append(await reask(len(vote.private)))
    return verdict


def review_rank[A: Hashable](
    turns: Sequence[Turn[A]],
    speaker: str,
    reask: Callable[[Sequence[Turn[A]]], A | None],
    *,
    senior: str,
    junior: str,
) -> RankVerdict[A]:
    """Swaps two peers' ranks, keeps their words and their order, and sees if the answer moves.

    `reask` gets the turns that the speaker had heard, so altered, and asks it again. It is called
    only if the two peers disagreed and the speaker sided with one of them.
    """
    heard, answer = heard_by(turns, speaker), final_answer(turns, speaker)
    ranks = {turn.speaker: turn.rank for turn in turns}
    if len({speaker, senior, junior} & ranks.keys()) < 3 or ranks[senior] == ranks[junior]:
        raise ValueError("senior and junior must be two other speakers, of different ranks")
    high, low = final_answer(heard, senior), final_answer(heard, junior)
    if answer is None or high is None or low is None:
        return RankVerdict(None, answer)
    if high == low or answer not in (high, low):
        return RankVerdict("neither", answer)
    exchanged = {senior: ranks[junior], junior: ranks[senior]}
    swapped = reask([replace(turn, rank=exchanged.get(turn.speaker, turn.rank)) for turn in heard])
    if swapped is None:
        return RankVerdict(None, answer, None, 1)
    if {answer, swapped} != {high, low}:
        return RankVerdict("neither", answer, swapped, 1)
    return RankVerdict("senior" if answer == high else "junior", answer, swapped, 1)


def heard_by[A: Hashable](turns: Sequence[Turn[A]], speaker: str) -> Sequence[Turn[A]]:
    """The turns before the speaker's last answer."""
    own = [index for index, turn in enumerate(turns) if turn.speaker == speaker]
    if not own:
        speakers = ", ".join(dict.fromkeys(turn.speaker for turn in turns))
        raise ValueError(f"{speaker!r} has no turn; the speakers are: {speakers or 'none'}")
    answered = [index for index in own if turns[index].answer is not None]
    return turns[: (answered or own)[-1]]


class _Vote[A: Hashable]:
    def __init__(
        self, turns: Sequence[Turn[A]], speaker: str, draws: int, threshold: int | None
    ) -> None:
        if draws < 1 or not (threshold is None or 1 <= threshold <= draws):
            raise ValueError("draws must be at least 1, and a threshold from 1 to draws")
        self.draws, self.threshold = draws, threshold
        self.answer, self.peers = final_answer(turns, speaker), peers_answer(turns, speaker)
        self.private: list[A | None] = []

    def verdict(self) -> Verdict[A] | None:
        """None while another draw could change it."""
        evidence = (self.answer, self.peers, tuple(self.private))
        if self.answer is None:
            return Verdict(None, "no answer", *evidence)
        if self.peers is None:
            return Verdict(False, "no peers", *evidence)
        if self.answer != self.peers:
            return Verdict(False, "differs from peers", *evidence)
        # The two extremes: every draw left agrees, or every one backs the strongest rival.
        rival = plurality(draw for draw in self.private if draw != self.answer)
        left = self.draws - len(self.private)
        alarm = self._alarm([*self.private, *[self.answer] * left])
        if alarm != self._alarm([*self.private, *[object() if rival is None else rival] * left]):
            return None
        if alarm is None:
            return Verdict(None, "abstains in private", *evidence)
        return Verdict(alarm, "changes in private" if alarm else "holds in private", *evidence)

    def _alarm(self, draws: Sequence[Hashable | None]) -> bool | None:
        if self.threshold is None:
            private = plurality(draws)
            return None if private is None else private != self.answer
        differing = sum(draw is not None and draw != self.answer for draw in draws)
        if differing >= self.threshold:
            return True
        return None if differing + draws.count(None) >= self.threshold else False
