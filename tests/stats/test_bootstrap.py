import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from reread.stats.bootstrap import Values, cohens_d_interval, difference_interval, mean_interval
from reread.stats.resampling import resampled_totals

DRAWS = 20_000
seeds = st.integers(0, 2**32)


def by_scipy(samples, statistic, **options):
    options |= {"n_resamples": 8000, "method": "percentile", "random_state": 0}
    return tuple(stats.bootstrap(samples, statistic, **options).confidence_interval)


@pytest.mark.parametrize(("n", "hits"), [(2, 1), (7, 2), (40, 15), (300, 9), (100_000, 30_000)])
def test_the_total_of_resampled_flags_is_binomial(n, hits):
    flags = (np.arange(n) < hits).astype(float)
    totals = np.sort(resampled_totals(flags[:, None], DRAWS)[:, 0])
    seen = np.unique(totals)
    gaps = np.searchsorted(totals, seen, "right") / DRAWS - stats.binom.cdf(seen, n, hits / n)
    assert np.abs(gaps).max() < 1.95 / DRAWS**0.5  # Kolmogorov's 0.1% point


def test_every_resample_has_as_many_picks_as_units_and_favours_none():
    n = 16 + 8 + 2 + 1
    picks = resampled_totals(np.eye(n), DRAWS)
    assert (picks.sum(axis=1) == n).all()
    assert np.cov(picks.T) == approx(np.eye(n) - 1 / n, abs=0.05)
    assert picks.mean(axis=0) == approx(1, abs=0.03)


@settings(max_examples=8)
@given(seeds, st.integers(20, 600))
def test_the_interval_of_a_mean_agrees_with_scipy(seed, n):
    values = np.random.default_rng(seed).exponential(size=n)
    low, high = by_scipy((values,), np.mean)
    assert mean_interval(Values(values), DRAWS) == approx((low, high), abs=(high - low) / 20)


@settings(max_examples=8)
@given(seeds, st.integers(30, 300))
def test_the_clustered_interval_agrees_with_scipy_over_patients(seed, patients):
    random = np.random.default_rng(seed)
    clusters = np.repeat(np.arange(patients), random.integers(1, 6, patients))
    values = 1.0 * (random.random(len(clusters)) < random.random(patients)[clusters])
    low, high = by_scipy(
        (np.bincount(clusters, values), np.bincount(clusters)),
        lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis),
        paired=True,
    )
    ours = mean_interval(Values(values, clusters), DRAWS)
    assert ours == approx((low, high), abs=(high - low) / 20)


@settings(max_examples=4)
@given(seeds)
def test_two_groups_are_resampled_independently(seed):
    first = np.random.default_rng(seed).normal(0.9, 0.03, 120)
    second = first[:90] - 0.02

    def d(a, b, axis):
        return (a.mean(axis) - b.mean(axis)) / np.sqrt((a.var(axis) + b.var(axis)) / 2)

    sides = Values(first), Values(second)
    assert cohens_d_interval(*sides, DRAWS) == approx(by_scipy((first, second), d), abs=0.03)
    expected = by_scipy((first, second), lambda a, b, axis: a.mean(axis) - b.mean(axis))
    assert difference_interval(*sides, DRAWS) == approx(expected, abs=0.001)


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(0, 9)), min_size=1, max_size=50), seeds)
def test_an_interval_depends_on_neither_row_order_nor_patient_ids(rows, seed):
    values, clusters = map(np.array, zip(*rows, strict=True))
    random = np.random.default_rng(seed)
    order, renamed = random.permutation(len(rows)), random.permutation(10)[clusters]
    interval = mean_interval(Values(values, clusters), 200)
    assert mean_interval(Values(values[order], renamed[order]), 200) == interval
    assert values.min() - 1e-5 <= interval[0] <= interval[1] <= values.max() + 1e-5
