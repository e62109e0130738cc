import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from reread.stats import significance
from reread.stats.effects import cohens_d, onset
from reread.stats.intervals import UNROUNDED_Z, newcombe, phi_coefficient, wilson

counts = st.integers(0, 400)
shares = st.integers(1, 400).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
families = st.lists(st.floats(0, 1) | st.sampled_from([0.01, 0.05]), min_size=1, max_size=30)
ALPHA_OF_1_96 = 2 * stats.norm.sf(1.96)


@given(counts, counts)
def test_both_forms_of_mcnemar_agree_with_statsmodels(b, c):
    table = [[3, b], [c, 4]]
    assert significance.mcnemar_exact(b, c) == approx(mcnemar(table).pvalue, rel=1e-10, abs=0)
    expected = mcnemar(table, exact=False).pvalue if b + c else 1
    assert significance.mcnemar_corrected(b, c) == approx(expected, rel=1e-10, abs=0)


def test_a_tiny_p_value_keeps_its_digits():
    assert significance.mcnemar_exact(900, 0) == approx(2.0**-899, rel=1e-12, abs=0)


@given(shares, shares)
def test_fisher_sums_the_tables_that_are_no_likelier(first, second):
    (hits, n), (other_hits, other_n) = first, second
    chances = stats.hypergeom(n + other_n, hits + other_hits, n).pmf(np.arange(n + 1))
    expected = chances[chances <= chances[hits] * (1 + 1e-9)].sum()
    assert significance.fisher_exact(*first, *second) == approx(expected, rel=1e-6, abs=0)


@settings(max_examples=15)  # statsmodels collects garbage on every call
@given(families)
def test_corrections_agree_with_scipy_and_statsmodels(pvalues):
    assert significance.benjamini_hochberg(pvalues) == approx(
        stats.false_discovery_control(pvalues)
    )
    assert significance.holm(pvalues) == approx(multipletests(pvalues, method="holm")[1])


@given(shares)
def test_wilson_agrees_with_statsmodels_and_scipy(share):
    hits, n = share
    expected = proportion_confint(hits, n, ALPHA_OF_1_96, "wilson")
    assert wilson(hits / n, n) == approx(expected, abs=1e-12)
    exact_z = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert wilson(hits / n, n, UNROUNDED_Z) == approx(tuple(exact_z), abs=1e-12)


@given(shares, shares)
def test_unpaired_newcombe_agrees_with_statsmodels(first, second):
    expected = confint_proportions_2indep(*first, *second, method="newcomb", alpha=ALPHA_OF_1_96)
    ours = newcombe(first[0] / first[1], first[1], second[0] / second[1], second[1])
    assert ours == approx(expected, abs=1e-12)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=60))
def test_paired_newcombe_uses_the_correlation_and_holds_the_difference(pairs):
    a, b = np.array(pairs, int).T
    n = len(pairs)
    phi = phi_coefficient(int(a @ b), int(a.sum()), int(b.sum()), n)
    assert phi == approx(stats.pearsonr(a, b)[0] if a.std() and b.std() else 0, abs=1e-12)
    low, high = newcombe(a.mean(), n, b.mean(), n, phi)
    assert -1 - 1e-12 <= low <= a.mean() - b.mean() <= high <= 1 + 1e-12


def test_cohens_d_uses_population_variances():
    first, second = np.array([0.95, 0.93, 0.97, 0.91]), np.array([0.88, 0.92, 0.85])
    assert cohens_d(first, second) == approx(2.203893, abs=1e-6)
    assert cohens_d(np.full(3, 0.9), np.full(4, 0.1)) == 0


@given(st.lists(st.integers(0, 1), min_size=2, max_size=12).filter(lambda s: len(set(s)) == 2))
def test_onset_is_the_earliest_split_with_least_squared_error(series):
    splits = range(1, len(series))
    errors = [np.var(series[:k]) * k + np.var(series[k:]) * (len(series) - k) for k in splits]
    assert onset(series) == 1 + np.round(errors, 9).argmin()


@pytest.mark.parametrize("series", [[], [1], [0, 0, 0], [1, 1]])
def test_a_constant_series_has_no_onset(series):
    assert onset(series) is None
