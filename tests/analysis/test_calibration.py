"""A quick part of benchmarks/calibration.py. Each bound is given three standard errors of its simulation."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from bakeoff.analysis.paired import sign_flip
from bakeoff.analysis.power import Pilot, items_needed
from study_folder import ROOT

calibration = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "calibration.py")))
Case, SIZES, WORLDS = calibration.Case, calibration.SIZES, list(calibration.WORLDS)


def at_most(share, studies):
    return share + 3 * np.sqrt(share * (1 - share) / studies)


@pytest.mark.parametrize("items", SIZES)
@pytest.mark.parametrize("world", ["correlated", "rare items"])
def test_four_equal_designs_seldom_yield_a_better_one(world, items):
    assert calibration.false_better(Case(world, items, 2, 200)) <= at_most(0.05, 200)


@pytest.mark.parametrize("items", SIZES)
@pytest.mark.parametrize("world", WORLDS)
def test_a_gap_of_the_margin_is_seldom_called_equivalent(world, items):
    assert calibration.false_equivalent(Case(world, items, 2, 600)) <= at_most(0.05, 600)


def test_a_design_a_margin_behind_is_seldom_established():
    assert calibration.false_recommendation(Case("close", 240, 2, 150)) <= at_most(0.05, 150)


@pytest.mark.parametrize("world", ["correlated", "rare items"])
@pytest.mark.parametrize("figure", ["accuracy_coverage", "difference_coverage"])
def test_intervals_of_accuracy_cover(figure, world):
    assert 1 - getattr(calibration, figure)(Case(world, 120, 2, 800)) <= at_most(0.06, 800)


@pytest.mark.parametrize("figure", ["token_coverage", "cost_ratio_coverage"])
def test_intervals_of_cost_cover(figure):
    assert 1 - getattr(calibration, figure)(Case("log-normal", 120, 2, 150)) <= at_most(0.06, 150)


@pytest.mark.parametrize(("world", "items"), [("correlated", 120), ("rare items", 40), ("close", 240)])
def test_power_agrees_with_simulated_power(world, items):
    assert calibration.power_error(Case(world, items, 2, 1000)) <= 0.05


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
