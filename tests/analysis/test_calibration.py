"""A quick part of benchmarks/calibration.py. Each bound is given three standard errors of its simulation."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from bakeoff.analysis.intervals import Moments
from bakeoff.analysis.paired import Pilot, items_needed, least_p, sign_flip
from study_folder import ROOT

calibration = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "calibration.py")))
Case, WORLDS, LAYOUTS = calibration.Case, list(calibration.WORLDS), list(calibration.LAYOUTS)


def at_most(share, studies):
    return share + 3 * np.sqrt(share * (1 - share) / studies)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("world", ["correlated", "rare items"])
def test_equal_designs_seldom_yield_a_better_one(world, layout):
    assert calibration.false_better(Case(world, layout, 150, (30, 120))).max() <= at_most(0.05, 150)


def test_one_repeat_against_ten_is_no_better_for_seldom_showing_a_rare_slip():
    """The sign-flip test alone says "better" in a fifth of these studies."""
    right = np.random.default_rng(0).random((300, 30, 11)) < 0.96
    leads = right[..., 0] - right[..., 1:].mean(axis=-1)
    assert np.mean([sign_flip(study) <= 0.05 for study in leads]) > 0.15
    assert np.mean([least_p(study, np.ones(30), equal_repeats=False) <= 0.05 for study in leads]) <= 0.05


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("world", WORLDS)
def test_a_gap_of_the_margin_is_seldom_called_equivalent(world, layout):
    assert calibration.false_equivalent(Case(world, layout, 600, (20, 120, 240))).max() <= at_most(0.05, 600)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_design_a_margin_behind_is_seldom_established(layout):
    assert calibration.wrong_pick(Case("rare items", layout, 300, (240, 2000))).max() <= at_most(0.05, 300)


@pytest.mark.parametrize(("world", "items"), [("correlated", 40), ("close", 240)])
def test_the_benchmarks_shortcut_counts_the_wrong_picks_that_the_rule_itself_makes(world, items):
    case = Case(world, "two", 150, (items,))
    batch = next(case.batches([0.55, 0.62, 0.56]))
    to_first = Moments.of(batch[:, :1] - batch[:, 1:], case.sizes)
    expected = sum(calibration.misleads(case, totals, case.sizes) for totals in batch)
    assert calibration.wrong_picks(case, batch, case.sizes, to_first) == expected > 0


@pytest.mark.parametrize("world", ["correlated", "rare items"])
@pytest.mark.parametrize("figure", ["accuracy_coverage", "difference_coverage"])
def test_intervals_of_accuracy_cover(figure, world):
    assert 1 - getattr(calibration, figure)(Case(world, "two", 800, (120,))).min() <= at_most(0.06, 800)


@pytest.mark.parametrize("world", WORLDS)
def test_the_interval_of_an_accuracy_covers_where_items_are_unequal(world):
    assert calibration.accuracy_coverage(Case(world, "unequal items", 4000, (120,))).min() >= 0.95


def test_the_advice_seldom_names_a_design_that_is_far_behind():
    percents, items, expected, expected_loss = calibration.ADVICE[0]
    shares, loss = calibration.named(percents, items, 500)
    assert shares == pytest.approx(expected, abs=7)
    assert loss == pytest.approx(expected_loss, abs=0.7)


@pytest.mark.parametrize("layout", ["one", "lopsided items"])
@pytest.mark.parametrize("figure", ["cost_coverage", "cost_ratio_coverage"])
def test_intervals_of_cost_cover(figure, layout):
    assert 1 - getattr(calibration, figure)(Case("log-normal", layout, 800, (6, 20, 120))).min() <= at_most(0.05, 800)


@pytest.mark.parametrize(("world", "items"), [("correlated", 120), ("rare items", 40), ("close", 240)])
def test_power_agrees_with_simulated_power(world, items):
    assert calibration.power_error(Case(world, "two", 1000, (items,))).max() <= 0.05


@pytest.mark.parametrize(
    "sizes",
    [np.repeat([0, 1, 2], [70, 20, 10]) / 1.983, np.array([0, 0, 0.137, 0.291, 0.443, 0.719, 0.871, 0.953])],
    ids=["unequal items", "few scores of F1"],
)
def test_the_items_needed_give_the_power_whatever_the_unit_of_the_differences(sizes):
    random, gap = np.random.default_rng(0), 0.1
    shape = (1000, items_needed(Pilot(sizes), gap, 0.05))
    signs = np.where(random.random(shape) < (1 + gap / sizes.mean()) / 2, 1, -1)
    steps = np.rint(random.choice(sizes, shape) / sizes.max() * 20) * signs
    assert np.mean([sign_flip(study) <= 0.05 for study in steps]) == pytest.approx(0.8, abs=0.05)
