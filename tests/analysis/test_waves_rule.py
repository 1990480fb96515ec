import runpy
from dataclasses import replace
from itertools import pairwise, permutations, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from bakeoff.analysis.intervals import Moments, upper_bound
from bakeoff.analysis.paired import least_p, sign_flip
from bakeoff.analysis.recommendation import choose
from bakeoff.analysis.waves.rule import Rule, critical_values, follow
from bakeoff.analysis.waves.simulation import Sample
from bakeoff.study.analysis_plan import AnalysisPlan
from study_folder import ROOT

benchmark = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "waves.py")))
TEN_WAVES = [4.15, 3.67, 3.38, 3.15, 2.97, 2.80, 2.65, 2.51, 2.39, 2.27]


def sample(scores, costs=None, sizes=None, **more):
    """`costs` are by question, in the order of `scores`."""
    totals = np.array(list(scores.values()), dtype=float)
    sizes = np.ones(totals.shape[1]) if sizes is None else np.array(sizes, dtype=float)
    return Sample(tuple(scores), totals, sizes, np.outer(costs or [np.nan] * len(totals), sizes), **more)


def looks(evidence, **changes):
    return list(follow(replace(Rule(evidence.designs, len(evidence.sizes), 0.05, 0.05), **changes), evidence))


def wrong_on(items, count=1000):
    return ~np.isin(np.arange(count), items)


def drawn(seed):
    random = np.random.default_rng(seed)
    designs, items = random.integers(2, 6), random.choice([30, 83, 250, 900])
    sizes = random.choice([[1, 1], [1, 3]][seed % 2], items)
    slips = random.choice([0, 0.02, 0.06, 0.3], (designs, 1))
    right = (random.random(items) < 0.7) & (random.random((designs, items)) >= slips)
    costs = list(random.integers(1, 4, designs)) if seed % 3 else None
    return sample(dict(zip("abcde", right * sizes, strict=False)), costs, sizes)


def test_ten_equal_waves_have_the_specified_critical_values():
    assert critical_values(tuple(range(60, 601, 60)), 0.05 / 3) == pytest.approx(TEN_WAVES, abs=0.0051)


@pytest.mark.parametrize("level", [0.05, 0.05 / 12])
@pytest.mark.parametrize("sizes", [(30,), (21, 41), (21, 42, 63, 83), (20, 40, 60, 80, 100), (50, 100, 107)])
def test_each_look_spends_its_share_by_scipys_multivariate_normal(sizes, level):
    times, values = np.array(sizes) / sizes[-1], np.array(critical_values(sizes, level))
    correlation = np.sqrt(np.minimum.outer(times, times) / np.maximum.outer(times, times))
    for j, spent in enumerate(np.diff(level * times**3, prepend=0), start=1):
        # With the last sign turned, this is the chance of crossing first at look j.
        signs = np.array([*[1] * (j - 1), -1])
        normal = stats.multivariate_normal(
            cov=correlation[:j, :j] * np.outer(signs, signs), seed=0, abseps=spent / 2000
        )
        assert normal.cdf(values[:j] * signs) == pytest.approx(spent, rel=0.003)


def test_two_looks_have_the_published_power_and_expected_sizes():
    """Jennison and Turnbull's (2000) figures for rho = 3, as the tests of the R package gsDesign quote them.

    Two-sided at 0.05, 80% power takes 101.0% of the fixed size. The expected sizes are at 0 to 1.5 times the effect.
    """
    values = np.array(critical_values((1, 2), 0.025))
    drift = (stats.norm.isf(0.025) + stats.norm.isf(0.2)) * np.sqrt([0.505, 1.01])
    normal = stats.multivariate_normal(drift, [[1, 0.5**0.5], [0.5**0.5, 1]], seed=0)
    assert normal.cdf(values) == pytest.approx(0.2, abs=0.0005)
    means = drift[0] * np.array([0, 0.5, 1, 1.5])
    stops = stats.norm.sf(values[0] - means) + stats.norm.sf(values[0] + means)
    assert 101 * (1 - stops / 2) == pytest.approx([100.7, 98.9, 89.5, 70.7], abs=0.1)


def test_the_worked_bound():
    losses = np.array([1.0] * 10 + [-1] * 2 + [0] * 288)
    assert upper_bound(Moments.of(losses, np.ones(300)), stats.norm.sf(2.5)) == pytest.approx(0.06503, abs=5e-6)


def test_a_look_bounds_a_loss_at_its_own_critical_value():
    scores = {"a": wrong_on(range(10)), "b": wrong_on([10, 11]), "c": wrong_on([]), "d": wrong_on([])}
    losses = np.array([1.0] * 10 + [-1] * 2 + [0] * 88)
    padded, deviations, z = np.append(losses, [1, 1, -1, -1]), losses - 0.08, TEN_WAVES[0]
    width = stats.t.isf(stats.norm.sf(z), 103) * padded.std(ddof=1) / np.sqrt(104)
    skew = z**2 / 3 * (deviations**3).sum() / ((deviations**2).sum() + 4)
    assert looks(sample(scores))[0].bounds["a", "b"] == pytest.approx(0.08 + width + (0.7 + skew) / 100, abs=5e-4)


@pytest.mark.parametrize(("wins", "is_better"), [(15, False), (16, True)])
def test_better_takes_a_p_within_the_looks_tail(wins, is_better):
    """The first of ten looks spends 0.025 / 1000, which lies between 2 ** -16 and 2 ** -15."""
    first = looks(sample({"a": wrong_on([]), "b": wrong_on(range(wins))}))[0]
    assert first.better == ({("a", "b")} if is_better else set())


@pytest.mark.parametrize("steps", [[1], [1, 2], [1, 2, 3]])
def test_better_agrees_with_counting_every_choice_of_signs(steps):
    random, signs, found = np.random.default_rng(0), np.array(list(product([1, -1], repeat=12))), []
    for _ in range(100):
        leads = random.choice(steps, 12) * random.choice([1, -1], 12, p=[0.85, 0.15])
        (look,) = looks(sample({"a": leads.clip(0), "b": (-leads).clip(0)}, sizes=[3] * 12))
        found.append(("a", "b") in look.better)
        assert found[-1] == ((signs @ leads >= leads.sum()).mean() <= 0.025)
    assert 10 < sum(found) < 90


def test_unequal_repeats_need_the_bound_to_agree():
    scores = {"a": np.ones(30), "b": np.where(np.arange(30) < 10, 0.9, 1)}
    assert looks(sample(scores))[0].better == {("a", "b")}
    assert not looks(sample(scores, uneven=frozenset(permutations("ab"))))[0].better


def test_better_and_cleared_stand_when_later_items_speak_against_them():
    scores = {"a": wrong_on(range(100, 150)), "b": wrong_on(range(20)), "c": wrong_on(range(100, 150))}
    scores["d"] = wrong_on(range(20, 28))
    first, second, *_ = looks(sample(scores, [2, 1, 3, 4]))
    assert ("a", "b") in first.better & second.better
    assert second.bounds["a", "b"] > 0.05
    assert second.cleared["a", "b"] == 0


def test_of_designs_that_never_disagree_the_cheapest_is_picked_once_the_bound_allows():
    *before, last = looks(sample(dict.fromkeys("abcd", wrong_on([])), [3, 1, 2, 4]))
    # With no disagreement the bound is about (2 z + 0.7) / n: 0.09 at 100 items, and 0.04 at 200.
    assert (len(before), last.items, last.pick, last.running) == (1, 200, "b", ())
    assert last.cleared["b", "a"] == pytest.approx(0.04, abs=0.001)
    assert last.decided == {"b": (2, "picked"), **dict.fromkeys("acd", (2, "costlier"))}


def test_a_hopeless_design_stops_once_the_others_have_cleared_it():
    first = looks(sample({"a": wrong_on(range(0, 1000, 2)), "b": wrong_on([]), "c": wrong_on([])}, [1, 2, 3]))[0]
    assert (first.decided, first.running) == ({"a": (1, "hopeless")}, ("b", "c"))


@pytest.mark.parametrize(("losses", "is_hopeless"), [(9, False), (11, True)])
def test_hopeless_allows_for_two_deviations_of_luck(losses, is_hopeless):
    """P - 2 s sqrt(1/100 - 1/1000) is about 0.108 - 0.066 with nine losses, and 0.130 - 0.070 with eleven."""
    first = looks(sample({"a": wrong_on(range(losses)), "b": wrong_on([])}, [1, 2]))[0]
    assert (first.decided.get("a") == (1, "hopeless")) == is_hopeless


def test_a_dear_pick_runs_on_as_a_rival_until_a_cheaper_design_replaces_it():
    _, second, *_, last = looks(sample({"a": wrong_on(range(6)), "b": wrong_on([])}, [1, 2]))
    assert (second.pick, second.running) == ("b", ("a", "b"))
    assert (last.pick, last.decided["b"]) == ("a", (last.number, "costlier"))


def test_a_design_no_cheaper_than_the_pick_is_dropped_unsettled():
    last = looks(sample({"a": wrong_on(range(6)), "b": wrong_on([])}, [2, 1]))[-1]
    assert (last.number, last.pick, last.decided["a"]) == (2, "b", (2, "costlier"))
    assert ("a", "b") not in last.cleared


@pytest.mark.parametrize(("costs", "pick"), [(None, "b"), ([1, 1], "b"), ([1, 2], "a"), ([5, np.nan], "a")])
def test_accuracy_decides_only_where_cost_does_not(costs, pick):
    assert looks(sample({"a": wrong_on([0]), "b": wrong_on([])}, costs))[-1].pick == pick


def test_too_few_items_end_with_no_pick():
    (only,) = looks(sample(dict.fromkeys("ab", np.ones(39)), [1, 2]))
    assert (only.items, only.pick, only.running, only.decided) == (39, None, (), dict.fromkeys("ab", (1, "maximum")))


def test_no_pick_is_made_before_the_large_items_that_would_undo_it():
    sizes = np.array([1] * 200 + [50] * 4)
    evidence = sample({"a": sizes == 1, "b": sizes * wrong_on(range(0, 200, 2), 204)}, [1, 2], sizes)
    assert looks(evidence)[-1].pick == "a"
    assert not any(look.pick == "a" or look.better for look in looks(evidence, item_sizes=tuple(sizes)))


def test_a_look_waits_for_every_running_design():
    evidence, rule = sample(dict.fromkeys("ab", wrong_on([]))), Rule(("a", "b"), 1000, 0.05, 0.05)
    assert [look.items for look in follow(rule, evidence, {"a": 1000, "b": 199})] == [100]


@pytest.mark.parametrize("seed", range(40))
def test_designs_only_leave_and_findings_only_grow(seed):
    evidence = drawn(seed)
    course = looks(evidence)
    for before, after in pairwise(course):
        assert set(after.running) <= set(after.ran) == set(before.running)
        assert before.better <= after.better
        assert before.cleared.keys() <= after.cleared.keys()
        assert after.pick or not before.pick
    last = course[-1]
    assert (last.running, set(last.decided)) == ((), set(evidence.designs))
    assert not last.pick or all(last.cleared[last.pick, rival] < 0.05 for rival in set(evidence.designs) - {last.pick})


@pytest.mark.parametrize("seed", range(40))
def test_a_look_reads_nothing_that_has_not_run(seed):
    evidence = drawn(seed)
    course = looks(evidence)
    course = course[: seed % len(course) + 1]
    have = {name: look.items for look in course for name in look.ran}
    unseen = np.arange(len(evidence.sizes)) >= np.array([have[name] for name in evidence.designs])[:, None]
    changed = replace(evidence, scores=np.where(unseen, 0, evidence.scores), bills=evidence.bills * (1 + 99 * unseen))
    assert looks(changed)[: len(course)] == course


@pytest.mark.parametrize("seed", range(40))
def test_the_order_of_designs_decides_nothing(seed):
    evidence = drawn(seed)
    turned = looks(evidence, designs=evidence.designs[::-1])
    assert [replace(look, ran=look.ran[::-1], running=look.running[::-1]) for look in turned] == looks(evidence)


@pytest.mark.parametrize("seed", range(40))
def test_one_look_is_the_rule_of_a_fixed_size(seed):
    evidence = drawn(seed)
    totals, sizes = dict(zip(evidence.designs, evidence.scores, strict=True)), evidence.sizes
    leads = {(a, b): totals[a] - totals[b] for a, b in permutations(totals, 2)}
    p = {pair: max(sign_flip(lead), least_p(lead, sizes, True)) for pair, lead in leads.items() if lead.sum() > 0}
    wins = {pair for pair in p if p[pair] <= 0.05 / (len(leads) / 2)}
    fixed = choose(totals, sizes, evidence.costs(evidence.designs, len(sizes)), wins, AnalysisPlan())
    (look,) = looks(evidence, one_look=True)
    assert (look.better, look.pick) == (wins, fixed.design if fixed.established else None)


@pytest.mark.parametrize(
    "case", [*list(benchmark.reference(None))[2::3], *list(benchmark.hard(None))[1:4]], ids=lambda case: case.name
)
def test_a_quick_part_of_the_benchmark(case):
    """Each figure is given three standard errors of 200 studies."""
    found = benchmark.measure(case, 200)
    assert max(found["wrong"], found["false better"]) <= 5 + 4.6
    assert [found["used"], found["established"]][: len(case.expected)] == pytest.approx(case.expected[:2], abs=5.5)
