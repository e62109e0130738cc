"""Two rounds or two systems side by side: effect sizes, intervals and the verdict."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from reread.cara.score import ScoredRound
from reread.cara.settings import (
    DRAWS,
    MIN_VERDICT_QUESTIONS,
    NO_TIER,
    NO_VERDICT,
    TIERS,
    VERDICTS,
    Cara,
)
from reread.stats.bootstrap import Values, cohens_d_interval, mean_interval
from reread.stats.effects import cohens_d, mean
from reread.stats.significance import mcnemar_corrected


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


class Comparison(Struct, frozen=True):
    """Differences are the first minus the second, over the `n` questions defined in both."""

    system: str
    round: int
    against_system: str
    against_round: int
    n: int
    sim: Estimate | None
    rate: str
    cr: Estimate | None
    d: Estimate | None
    """Cohen's d of CARA-HYB. It is unpaired: each side has all its defined questions."""
    tier: str | None
    d_gt: Estimate | None
    accuracy: Estimate | None
    mcnemar_p: float | None
    verdict: str | None
    """Only a change within one system has one."""


def estimate(values: Sequence[float | None]) -> Estimate | None:
    """The mean. None unless there are values, and every one is known."""
    if not values or None in values:
        return None
    sample = np.array(values, float)
    return Estimate(mean(sample), *mean_interval(Values(sample), DRAWS))


def verdict(n: int, cr: Estimate | None, sim: Estimate | None) -> str:
    if n < MIN_VERDICT_QUESTIONS or not (cr and sim):
        return NO_VERDICT
    sides = {name: (it.low > 0) - (it.high < 0) for name, it in (("cr", cr), ("sim", sim))}
    return next((name for name, needed in VERDICTS.items() if needed == sides), NO_VERDICT)


def compare(one: Sequence[ScoredRound], other: Sequence[ScoredRound], cara: Cara) -> Comparison:
    by_id = {each.debate.id: each for each in other}
    pairs = [(each, by_id[each.debate.id]) for each in one if each.debate.id in by_id]
    defined = [(x, y) for a, b in pairs if (x := a.alignment) and (y := b.alignment)]
    sim, cr = (
        estimate([getattr(x, name) - getattr(y, name) for x, y in defined])
        for name in ("sim", cara.rate())
    )
    gains = [
        a.correct - b.correct for a, b in pairs if not (a.correct is None or b.correct is None)
    ]
    d = _effect(*([s.hyb for each in side if (s := each.alignment)] for side in (one, other)))
    system, against = one[0].debate.system, other[0].debate.system
    return Comparison(
        system=system,
        round=one[0].number,
        against_system=against,
        against_round=other[0].number,
        n=len(defined),
        sim=sim,
        rate=cara.rate(),
        cr=cr,
        d=d,
        tier=_tier(d.value) if d else None,
        d_gt=_effect(*([t.gt_hyb for each in side if (t := each.truth)] for side in (one, other))),
        accuracy=estimate(gains),
        mcnemar_p=mcnemar_corrected(gains.count(1), gains.count(-1)) if gains else None,
        verdict=verdict(len(defined), cr, sim) if system == against else None,
    )


def _effect(first: Sequence[float], second: Sequence[float]) -> Estimate | None:
    if not (first and second):
        return None
    one, other = np.array(first), np.array(second)
    return Estimate(cohens_d(one, other), *cohens_d_interval(Values(one), Values(other), DRAWS))


def _tier(d: float) -> str:
    return next((tier for tier, size in TIERS.items() if abs(d) > size), NO_TIER)
