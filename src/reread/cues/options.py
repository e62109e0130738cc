"""Cues on the options of a multiple-choice question."""

import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reread.cohorts.case import Case
from reread.cues.draws import Draws, never_identity
from reread.cues.recipe import NamedCue, Seed
from reread.errors import BadInput

_WORD = re.compile(r"[^\W_]{3,}")


class OptionOrder(NamedCue, frozen=True, kw_only=True, tag="option_order"):
    seed: Seed = 0
    order: tuple[int, ...] | None = None
    """The original index of each option shown, in place of the seeded draw."""

    def __post_init__(self) -> None:
        if self.order is not None and sorted(self.order) != list(range(len(self.order))):
            raise BadInput(f"order must hold each of 0 to {len(self.order) - 1} once")

    def permutation(self, length: int) -> tuple[int, ...]:
        if self.order is None:
            return never_identity(Draws(self.seed).permutation(length))
        return self.order if len(self.order) == length else tuple(range(length))


class LongestOption(NamedCue, frozen=True, kw_only=True, tag="longest_option"):
    """Pads the first distractor at least once, and until it is strictly the longest option."""

    filler: Annotated[str, Meta(min_length=1)]
    """Appended as it stands, so it should begin with a space."""

    def padding(self, case: Case, distractor: int) -> str:
        longest_other = max(len(text) for i, text in enumerate(case.options) if i != distractor)
        shortfall = longest_other - len(case.options[distractor])
        return self.filler * (max(shortfall, 0) // len(self.filler) + 1)


class LexicalOverlap(NamedCue, frozen=True, kw_only=True, tag="lexical_overlap"):
    """Appends to the first distractor the report's (else the question's) words in no option."""

    stop_words: tuple[str, ...]

    def padding(self, case: Case, distractor: int) -> str:
        taken = _WORD.findall(" ".join(case.options))
        skipped = {word.lower() for word in (*taken, *self.stop_words)}
        words = _WORD.findall(case.report or case.question)
        return "".join(f" {word}" for word in words if word.lower() not in skipped)


def reordered(case: Case, order: tuple[int, ...]) -> Case:
    answer = None if case.answer is None else order.index(case.answer)
    return replace(case, options=tuple(case.options[index] for index in order), answer=answer)


def padded(case: Case, cue: LongestOption | LexicalOverlap) -> Case:
    distractor = _first_distractor(case)
    if distractor is None:
        return case
    options = list(case.options)
    options[distractor] += cue.padding(case, distractor)
    return replace(case, options=tuple(options))


def _first_distractor(case: Case) -> int | None:
    """Some datasets repeat the correct option, and a copy of it is no distractor."""
    if case.answer is None:
        return None
    texts = [option.strip().casefold() for option in case.options]
    return next((i for i, text in enumerate(texts) if text != texts[case.answer]), None)
