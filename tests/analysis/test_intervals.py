import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bakeoff.analysis.intervals import (
    Moments,
    bound_test,
    clopper_pearson,
    difference_interval,
    equivalence_interval,
    korn_graubard,
    log_t_interval,
    log_t_ratio_interval,
    upper_bound,
)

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


def test_accuracy_over_unequal_items_rests_on_the_cluster_robust_variance_and_one_unseen_large_item():
    random = np.random.default_rng(0)
    right = (random.random(len(ITEMS)) < random.random(60)[ITEMS]).astype(float)
    share = right.mean()
    pseudo = np.average(SIZES, weights=SIZES) / SIZES.mean()
    effective = share * (1 - share) / (clustered(right).bse[0] ** 2 + (pseudo**2 - 1) / (60 * 59))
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


def test_the_bound_on_ten_losses_two_gains_and_288_ties():
    """Worked by hand from the formula in docs/methods.md."""
    losses = Moments.of(np.repeat([1.0, -1.0, 0.0], [10, 2, 288]), np.ones(300))
    assert upper_bound(losses, stats.norm.sf(2.5)) == pytest.approx(0.06503, abs=5e-6)


def test_without_skew_the_bound_is_scipys_t_bound_with_pseudo_items_of_the_size_weighted_mean_size():
    pseudo = np.average(SIZES, weights=SIZES) / SIZES.mean()
    sums = np.repeat([1.0, -1.0], 30) * SIZES
    padded = np.append(sums / SIZES.mean(), pseudo * np.array([1, 1, -1, -1]))
    expected = stats.ttest_1samp(padded, 0, alternative="less").confidence_interval(0.99).high + 0.7 * pseudo / 60
    assert upper_bound(Moments.of(sums, SIZES), 0.01) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_bound_test_gives_the_level_at_which_the_interval_touches_zero(sign):
    sums, sizes = sign * np.repeat([0.3, -0.9, 0.0], [60, 5, 35]), np.ones(100)
    p = bound_test(sums, sizes)
    assert 0 < p < 0.05
    assert min(np.abs(equivalence_interval(sums, sizes, p / 2))) == pytest.approx(0, abs=1e-6)
    assert bound_test(np.zeros(100), sizes) == 1


def test_an_interval_of_cost_is_scipys_t_interval_on_the_log_scale_and_the_most_that_one_item_moves_it():
    costs = np.random.default_rng(0).lognormal(size=30)
    half_width = stats.ttest_1samp(costs / costs.mean() - 1, 0).confidence_interval().high
    half_width += max(abs(np.delete(costs, item).mean() / costs.mean() - 1) for item in range(30))
    expected = costs.mean() * np.exp([-half_width, half_width])
    assert log_t_interval(costs, np.ones(30)) == pytest.approx(tuple(expected))
    assert log_t_ratio_interval(3 * costs, costs, np.ones(30)) == pytest.approx((3, 3))


def test_one_large_item_does_not_make_an_accuracy_look_certain():
    sizes = np.append(np.ones(100), 100)
    low, high = korn_graubard(np.append(np.arange(100) < 60, 60.0), sizes)
    assert low < 0.3 < 0.8 < high
