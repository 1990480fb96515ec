import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bakeoff.analysis.intervals import clopper_pearson, difference_interval, equivalence_interval, korn_graubard

SIZES = np.tile([1.0, 2.0, 5.0], 20)
ITEMS = np.repeat(np.arange(60), SIZES.astype(int))


def clustered(values):
    return sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": ITEMS}, use_t=True)


@given(st.integers(0, 200), st.integers(0, 200))
def test_clopper_pearson_matches_scipy(right, wrong):
    if trials := right + wrong:
        assert clopper_pearson(right, trials) == pytest.approx(tuple(stats.binomtest(right, trials).proportion_ci()))


def test_with_one_question_an_item_the_interval_by_item_is_nearly_clopper_pearsons():
    expected = stats.binomtest(70, 120).proportion_ci()
    assert korn_graubard(np.repeat([1.0, 0.0], [70, 50]), np.ones(120)) == pytest.approx(tuple(expected), abs=0.001)


@pytest.mark.parametrize("right", [0, 70, 120])
def test_asking_each_item_twice_with_the_same_result_adds_nothing(right):
    sums = np.repeat([2.0, 0.0], [right, 120 - right])
    expected = stats.binomtest(right, 120).proportion_ci()
    assert korn_graubard(sums, np.full(120, 2.0)) == pytest.approx(tuple(expected), abs=0.001)


def test_accuracy_over_unequal_items_rests_on_the_cluster_robust_variance():
    random = np.random.default_rng(0)
    right = (random.random(len(ITEMS)) < random.random(60)[ITEMS]).astype(float)
    share = right.mean()
    effective = share * (1 - share) / clustered(right).bse[0] ** 2
    effective *= (stats.t.ppf(0.975, len(right) - 1) / stats.t.ppf(0.975, 59)) ** 2
    expected = sm.stats.proportion_confint(share * effective, effective, method="beta")
    assert korn_graubard(np.bincount(ITEMS, right), SIZES) == pytest.approx(expected)


def test_a_difference_over_unequal_items_has_the_cluster_robust_interval():
    differences = np.random.default_rng(0).integers(-1, 2, len(ITEMS)).astype(float)
    expected = clustered(differences).conf_int()[0]
    assert difference_interval(np.bincount(ITEMS, differences), SIZES) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("items", [1, 6, 120])
def test_no_disagreement_still_leaves_room_for_the_rate_that_it_cannot_rule_out(items):
    low, high = equivalence_interval(np.zeros(items), np.ones(items), 0.05)
    assert -low == high >= stats.binomtest(0, items, alternative="less").proportion_ci().high


@pytest.mark.parametrize(("margin", "most"), [(0.05, 0.05), (0.1, 0.053), (0.2, 0.053)])
def test_one_sided_disagreement_at_the_margin_is_seldom_called_equivalent_at_any_size(margin, most):
    for items in range(6, 250):
        wins = 0
        while equivalence_interval((np.arange(items) < wins).astype(float), np.ones(items), 0.05)[1] < margin:
            wins += 1
        assert stats.binom.cdf(wins - 1, items, margin) <= most, items
