"""95% percentile bootstrap intervals that depend on the values and their grouping alone.

Where `clusters` labels each value, whole clusters are drawn and their values pooled.
"""

from math import frexp
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reread.stats.effects import Floats, mean, standardised
from reread.stats.intervals import Interval
from reread.stats.resampling import resampled_totals

EXACT_BITS = 52


class Values(NamedTuple):
    values: Floats
    clusters: NDArray[Any] | None = None


def mean_interval(sample: Values, draws: int) -> Interval:
    """Paired, when the values are the differences within pairs."""
    return _percentiles(_resampled_means([sample.values], sample.clusters, draws, stream=0)[0])


def difference_interval(first: Values, second: Values, draws: int) -> Interval:
    one, other = (
        _resampled_means([side.values], side.clusters, draws, stream)[0]
        for stream, side in enumerate((first, second))
    )
    return _percentiles(one - other)


def cohens_d_interval(first: Values, second: Values, draws: int) -> Interval:
    means, variances = [], []
    for stream, side in enumerate((first, second)):
        centre = mean(side.values)
        centred = side.values - centre
        shift, square = _resampled_means([centred, centred**2], side.clusters, draws, stream)
        means.append(centre + shift)
        # A resample of equal values must have no variance, whatever rounding leaves of it.
        variances.append(np.where(square - shift**2 > square * 1e-9, square - shift**2, 0.0))
    return _percentiles(standardised(means[0] - means[1], *variances))


def _resampled_means(
    columns: list[Floats], clusters: NDArray[Any] | None, draws: int, stream: int
) -> list[Floats]:
    n = len(columns[0])
    members = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(members)
    # In fixed point every total is exact, so no order of summing can change a digit.
    room = EXACT_BITS - (len(sizes) * int(sizes.max())).bit_length()
    shifts = [room - frexp(np.abs(column).max())[1] for column in columns]
    sums = [
        np.bincount(members, np.rint(np.ldexp(column, shift)))
        for column, shift in zip(columns, shifts, strict=True)
    ]
    *totals, pooled = resampled_totals(np.column_stack([*sums, sizes]), draws, stream).T
    return [np.ldexp(total / pooled, -shift) for total, shift in zip(totals, shifts, strict=True)]


def _percentiles(estimates: Floats) -> Interval:
    """The order statistics that leave 2.5% of the draws outside on each side."""
    outside = len(estimates) // 40
    ordered = np.sort(estimates)
    return float(ordered[outside]), float(ordered[-1 - outside])
