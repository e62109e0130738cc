"""Two-sided tests on counts, and corrections over a family of them.

scipy.stats takes half a second to import, so only Fisher's test, which is rare, asks for it.
"""

from collections.abc import Sequence
from itertools import accumulate

lazy from scipy import stats
lazy from scipy.special import betainc, chdtrc

ALPHA = 0.05


def mcnemar_exact(first_only: int, second_only: int) -> float:
    fewer, more = sorted((first_only, second_only))
    if more - fewer <= 1:
        return 1.0
    return 2 * float(betainc(more, fewer + 1, 0.5))  # the binomial tail P(X <= fewer)


def mcnemar_corrected(first_only: int, second_only: int) -> float:
    """Chi-squared with continuity correction. 1 when no pair is discordant."""
    discordant = first_only + second_only
    if not discordant:
        return 1.0
    return float(chdtrc(1, (abs(first_only - second_only) - 1) ** 2 / discordant))


def fisher_exact(hits: int, total: int, other_hits: int, other_total: int) -> float:
    table = [[hits, total - hits], [other_hits, other_total - other_hits]]
    return float(stats.fisher_exact(table).pvalue)


def benjamini_hochberg(pvalues: Sequence[float]) -> list[float]:
    falling = sorted(pvalues, reverse=True)
    size = len(falling)
    scaled = (p * (size / (size - index)) for index, p in enumerate(falling))
    adjusted = dict(zip(falling, accumulate(scaled, min), strict=True))
    return [adjusted[p] for p in pvalues]


def holm(pvalues: Sequence[float]) -> list[float]:
    rising = sorted(pvalues)
    scaled = (min(1.0, p * (len(rising) - index)) for index, p in enumerate(rising))
    adjusted = dict(zip(rising, accumulate(scaled, max), strict=True))
    return [adjusted[p] for p in pvalues]
