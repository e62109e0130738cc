"""Column totals of bootstrap resamples, from the raw PCG64 stream.

numpy promises that stream and no distribution built on it, so all sampling is done here, with
arithmetic that IEEE 754 fixes.

Picking n units one at a time is slow. Instead the units are split into strata, and each stratum
gets a Poisson number of picks. Given their total, such counts are exactly multinomial, so a draw
that falls short of n is completed with single picks, and one that overshoots is thrown away. A
stratum of equal units needs no picks at all; any other is sampled two units per table look-up.
"""

from math import isqrt, sqrt

import numpy as np
from numpy.typing import NDArray

from reread.stats.effects import Floats

Counts = NDArray[np.int64]

BLOCK = 256  # units that one random byte chooses among
COMMON = 16  # a unit that occurs this often is a stratum of its own
PICKS_AT_ONCE = 1 << 15  # keeps the working arrays in the processor's cache
COUNTS_AT_ONCE = 1 << 21  # bounds the memory that the Poisson counts take


def resampled_totals(units: Floats, draws: int, stream: int = 0) -> Floats:
    """`draws` rows, each the sum of len(units) rows of `units` picked with replacement.

    The result depends on the set of rows, not on their order. Pass whole numbers, whose sums are
    exact in any order. Different `stream`s are independent.
    """
    units = units[np.lexsort(units.T)]
    totals: Floats = np.tile(units[0] * len(units), (draws, 1))
    varying = (units != units[0]).any(axis=0)
    if varying.any():
        units, bits = units[:, varying], np.random.PCG64(stream)
        strata = _strata(units)
        step = max(1, COUNTS_AT_ONCE // len(strata))
        for start in range(0, draws, step):
            size = min(step, draws - start)
            totals[start : start + size, varying] = _resample(units, strata, size, bits).T
    return totals


def _strata(units: Floats) -> list[Floats]:
    """Runs of equal units, then the rest in blocks whose sizes divide BLOCK."""
    starts = np.flatnonzero(np.r_[True, (units[1:] != units[:-1]).any(axis=1)])
    lengths = np.diff(starts, append=len(units))
    common = lengths >= COMMON
    strata = [units[at : at + n] for at, n in zip(starts[common], lengths[common], strict=True)]
    rest = units[~np.repeat(common, lengths)]
    while len(rest):
        size = min(BLOCK, 1 << (len(rest).bit_length() - 1))
        strata.append(rest[:size])
        rest = rest[size:]
    return strata


def _resample(units: Floats, strata: list[Floats], draws: int, bits: np.random.PCG64) -> Floats:
    counts = _picks_per_stratum([len(stratum) for stratum in strata], draws, bits)
    totals = _sum_single_picks(units, len(units) - counts.sum(axis=0), bits)
    for stratum, picks in zip(strata, counts, strict=True):
        if (stratum == stratum[0]).all():
            totals += np.outer(stratum[0], picks)
        else:
            totals += _sum_block_picks(stratum, picks, bits)
    return totals


def _picks_per_stratum(sizes: list[int], draws: int, bits: np.random.PCG64) -> Counts:
    """Poisson counts, a column per draw, that add up to no more than the number of units."""
    n = sum(sizes)
    rate = 1 - 1 / sqrt(n)  # one standard deviation short, so that five draws in six are kept
    kept = np.empty((len(sizes), 0), np.int64)
    while (missing := draws - kept.shape[1]) > 0:
        counts = np.array([_poisson(size * rate, missing * 5 // 4 + 16, bits) for size in sizes])
        kept = np.hstack([kept, counts[:, counts.sum(axis=0) <= n]])
    return kept[:, :draws]


def _poisson(mean: float, size: int, bits: np.random.PCG64) -> Counts:
    """By inversion. The weights are ratios to the lowest count, so no logarithm is needed."""
    reach = 8 * isqrt(int(mean) + 1) + 16
    lowest = max(0, int(mean) - reach)
    weights = np.cumprod(np.r_[1.0, mean / np.arange(lowest + 1, int(mean) + reach)]).cumsum()
    uniform = _random(bits, size, "<u4") * (weights[-1] / 2**32)
    counts: Counts = lowest + np.searchsorted(weights, uniform, side="right")
    return counts


def _sum_single_picks(units: Floats, picks: Counts, bits: np.random.PCG64) -> Floats:
    columns = np.ascontiguousarray(units.T)
    totals = np.zeros((len(columns), len(picks)))
    for draws, starts, size in _batches(picks):
        chosen = _random(bits, size, "<u4").astype(np.int64)
        chosen *= len(units)
        chosen >>= 32
        for total, column in zip(totals, columns, strict=True):
            total[draws] = np.add.reduceat(column.take(chosen), starts)
    return totals


def _sum_block_picks(block: Floats, picks: Counts, bits: np.random.PCG64) -> Floats:
    columns = np.tile(block.T, BLOCK // len(block))
    pairs = [np.add.outer(column, column).ravel() for column in columns]
    totals: Floats = columns[:, _random(bits, len(picks), "u1")] * (picks & 1)
    for draws, starts, size in _batches(picks >> 1):
        chosen = _random(bits, size, "<u2").astype(np.intp)
        for total, table in zip(totals, pairs, strict=True):
            total[draws] += np.add.reduceat(table.take(chosen, mode="wrap"), starts)
    return totals


def _batches(picks: Counts) -> list[tuple[NDArray[np.intp], Counts, int]]:
    """Draws that pick anything, some at a time: which, where each one's picks start, how many."""
    draws = np.flatnonzero(picks)
    starts = np.r_[0, picks[draws].cumsum()]
    step = max(1, PICKS_AT_ONCE * len(draws) // max(1, int(starts[-1])))
    edges = [(at, min(at + step, len(draws))) for at in range(0, len(draws), step)]
    return [(draws[a:b], starts[a:b] - starts[a], int(starts[b] - starts[a])) for a, b in edges]


def _random(bits: np.random.PCG64, size: int, dtype: str) -> NDArray[np.unsignedinteger]:
    words = bits.random_raw(size * np.dtype(dtype).itemsize // 8 + 1)
    return words.astype("<u8", copy=False).view(dtype)[:size]
