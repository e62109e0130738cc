"""From scored questions to the figures of each system and round."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from msgspec import Struct

from reread.cara.comparison import Comparison, Estimate, compare, estimate
from reread.cara.grounded import keeps_format, parse_grounded
from reread.cara.local import Model
from reread.cara.metrics import Alignment, Truth
from reread.cara.score import ScoredRound, failure_modes, least_aligned
from reread.cara.scorer import Scorer
from reread.cara.settings import UNDEFINED_CR, UNDEFINED_HYB, Cara

MAX_PAIRS_SHOWN = 3


class RoundSummary(Struct, frozen=True):
    system: str
    round: int
    n: int
    """The questions whose scores are defined. The means are over these."""
    hyb: float | None
    sim: float | None
    cr_best_match: float | None
    cr_published: float | None
    cr_all_pairs: float | None
    intervals: dict[str, tuple[float, float]]
    questions: int
    undefined: dict[str, int]
    survivorship: dict[str, float]
    steps_per_agent: float | None
    copied: float | None
    silent_agents: int
    accuracy: float | None
    ties: int
    replies: int
    unanswered: int
    grounded_format: float | None
    """The share of replies that keep to it. None where none has a grounded field."""
    gt: dict[str, float | None] | None
    failure_modes: dict[str, int] | None


class StepPair(Struct, frozen=True):
    agents: tuple[str, str]
    steps: tuple[str, str] | None
    sim: float
    contradiction: float
    flagged: bool


class Question(Struct, frozen=True):
    system: str
    id: str | None
    round: int
    hyb: float
    silent: list[str]
    pairs: list[StepPair]
    """The surest contradictions, or the weakest best match where none was flagged."""


class Summary(Struct, frozen=True):
    rounds: list[RoundSummary]
    changes: list[Comparison]
    """Each later round against the opening one."""
    comparisons: list[Comparison]
    """Each system's last round against that of the system before it."""
    least_aligned: list[Question]
    questions: list[dict[str, Any]] | None
    """Each question's scores in each round. None where ids are withheld."""
    settings: Cara
    scorers: dict[str, Model]
    nli_pairs: int


def summarise(
    scored: Sequence[ScoredRound], scorer: Scorer, *, modes: bool, shown: int, show_text: bool
) -> Summary:
    cara = scorer.cara
    systems: dict[str, dict[int, list[ScoredRound]]] = {}
    for each in scored:
        systems.setdefault(each.debate.system, {}).setdefault(each.number, []).append(each)
    by_system = [[rounds[number] for number in sorted(rounds)] for rounds in systems.values()]
    return Summary(
        rounds=[_round(group, scorer, modes) for rounds in by_system for group in rounds],
        changes=[compare(later, rounds[0], cara) for rounds in by_system for later in rounds[1:]],
        comparisons=[compare(one[-1], before[-1], cara) for before, one in pairwise(by_system)],
        least_aligned=[_question(each, show_text) for each in least_aligned(scored, shown)],
        questions=list(map(_row, scored)) if show_text else None,
        settings=cara,
        scorers=scorer.used,
        nli_pairs=len(scorer.probabilities),
    )


def _round(group: Sequence[ScoredRound], scorer: Scorer, modes: bool) -> RoundSummary:
    cara, number = scorer.cara, group[0].number
    defined = [scores for each in group if (scores := each.alignment)]
    means: dict[str, Estimate] = {
        name: mean
        for name in Alignment.__struct_fields__
        if (mean := estimate([getattr(scores, name) for scores in defined]))
    }
    values = {name: mean.value for name, mean in means.items()}
    turns = [turn for each in group for turn in each.turns]
    grounded = any(step.claim for turn in turns for step in parse_grounded(turn.text))
    revising = any(group[0].debate.rounds[:number])
    kept = (keeps_format(turn.text, stance=revising) for turn in turns)
    return RoundSummary(
        system=group[0].debate.system,
        round=number,
        n=len(defined),
        **{name: values.get(name) for name in Alignment.__struct_fields__},
        intervals={name: (mean.low, mean.high) for name, mean in means.items()},
        questions=len(group),
        undefined=dict(Counter(each.undefined for each in group if each.undefined)),
        survivorship={
            name: fmean([getattr(s, name) for s in defined] + [worst] * (len(group) - len(defined)))
            for name, worst in (("hyb", UNDEFINED_HYB), (cara.rate(), UNDEFINED_CR))
        },
        steps_per_agent=_mean(each.steps_per_agent for each in group),
        copied=_mean(each.copied for each in group),
        silent_agents=sum(len(each.silent) for each in group),
        accuracy=_mean(each.correct for each in group),
        ties=sum(each.vote.tie for each in group),
        replies=len(turns),
        unanswered=sum(turn.answer is None for turn in turns),
        grounded_format=fmean(kept) if grounded else None,
        gt=_truth(group),
        failure_modes=_modes(group, scorer) if modes else None,
    )


def _truth(group: Sequence[ScoredRound]) -> dict[str, float | None] | None:
    defined = [scores for each in group if (scores := each.truth)]
    means = {name: _mean(getattr(s, name) for s in defined) for name in Truth.__struct_fields__}
    return {"n": len(defined), **means} if defined else None


def _modes(group: Sequence[ScoredRound], scorer: Scorer) -> dict[str, int]:
    found = Counter(failure_modes(group, scorer))
    counts = {mode: found[mode] for mode in scorer.cara.modes()}
    return counts | ({"undefined": found[None]} if scorer.cara.low_similarity() is None else {})


def _row(scored: ScoredRound) -> dict[str, Any]:
    place = {"system": scored.debate.system, "id": scored.debate.id, "round": scored.number}
    vote = {"answer": scored.vote.answer, "correct": scored.correct, "agreeing": scored.members}
    return {**place, **vote, **scored.columns()}


def _question(scored: ScoredRound, show_text: bool) -> Question:
    pairs = list(_flagged_or_best_pairs(scored, show_text))
    flagged = sorted((pair for pair in pairs if pair.flagged), key=lambda p: -p.contradiction)
    assert scored.alignment is not None
    return Question(
        scored.debate.system,
        scored.debate.id if show_text else None,
        scored.number,
        scored.alignment.hyb,
        scored.silent,
        flagged[:MAX_PAIRS_SHOWN] or [min(pairs, key=lambda pair: pair.sim)],
    )


def _flagged_or_best_pairs(scored: ScoredRound, show_text: bool) -> Iterator[StepPair]:
    for agents, grid in scored.grids.items():
        best = set(grid.best_cells(grid.sim))
        for cell, probability in grid.judged.items():
            flagged = bool(grid.flagged[cell])
            if flagged or cell in best:
                steps = grid.pair(cell) if show_text else None
                yield StepPair(agents, steps, float(grid.sim[cell]), probability, flagged)


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
