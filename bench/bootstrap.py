"""A 20,000-draw percentile bootstrap of a paired difference, against scipy's vectorised one."""

from functools import partial

import numpy as np
from scipy import stats

from bench.timing import Result, best_seconds
from reread.stats.bootstrap import Values, mean_interval
from reread.stats.effects import Floats

DRAWS = 20_000
SMALL, LARGE = 834, 100_000
FILMS_PER_PATIENT = 1.4
PICKS_PER_BATCH = 1 << 18  # scipy is fastest when a batch stays in the processor's cache


def measure() -> list[Result]:
    return [
        compare(n, flags, clustered)
        for n in (SMALL, LARGE)
        for flags in (True, False)
        for clustered in (False, True)
    ]


def compare(n: int, flags: bool, clustered: bool) -> Result:
    random = np.random.default_rng(0)
    shared, isolated = random.random((2, n))
    differences = (shared < 0.9) - 1.0 * (isolated < 0.7) if flags else shared - isolated
    patients = random.permutation(n) // FILMS_PER_PATIENT if clustered else None
    sample = Values(differences, patients)
    ours, peer = partial(mean_interval, sample, DRAWS), partial(by_scipy, sample)
    repeats = 7 if n == SMALL else 1
    intervals: list[tuple[float, float]] = []
    seconds = [best_seconds(lambda f=f: intervals.append(f()), repeats) for f in (ours, peer)]
    (low, high), theirs = intervals[0], intervals[-1]
    if not np.allclose((low, high), theirs, rtol=0, atol=(high - low) / 20):
        raise AssertionError(f"the intervals disagree: {low, high} and {theirs}")
    kind = f"{'clustered' if clustered else 'paired'}, {'0/1' if flags else 'continuous'}"
    goal = 10 if flags and n == LARGE else 2
    return Result(
        f"Bootstrap, {kind}, n = {n:,}", seconds[0], "scipy.stats.bootstrap", seconds[1], "s", goal
    )


def by_scipy(sample: Values) -> tuple[float, float]:
    """Given its best case: differences taken, and patients summed, beforehand."""
    data, statistic = (sample.values,), np.mean
    if sample.clusters is not None:
        members = np.unique(sample.clusters, return_inverse=True)[1]
        data, statistic = (np.bincount(members, sample.values), np.bincount(members)), pooled_mean
    low, high = stats.bootstrap(
        data,
        statistic,
        n_resamples=DRAWS,
        batch=max(1, PICKS_PER_BATCH // len(data[0])),
        vectorized=True,
        paired=len(data) > 1,
        method="percentile",
    ).confidence_interval
    return low, high


def pooled_mean(sums: Floats, sizes: Floats, axis: int) -> Floats:
    return sums.sum(axis) / sizes.sum(axis)
