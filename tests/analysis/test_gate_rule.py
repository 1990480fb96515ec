"""The gate's rule, and a quick part of benchmarks/gate.py."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from bakeoff.analysis.gate import judge, most_loss
from bakeoff.analysis.intervals import Moments, upper_bound
from bakeoff.analysis.summary import examine
from bakeoff.core.tables import OUTCOMES
from bakeoff.study.analysis_plan import AnalysisPlan
from study_folder import ROOT

simulation = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "gate.py")))


def episodes(design, scores, items=None, mishaps=None):
    """`scores` has a row a question and a column a repeat, with NaN for an episode that is not there."""
    scores = np.array(scores, dtype=float).reshape(len(scores), -1)
    return [
        {"split": "test", "condition": "base", "design": design, "question_id": f"q{q}", "repeat": repeat}
        | {"item_id": f"i{q if items is None else items[q]}", "correct": bool(score == 1), "f1": score}
        | {"mishaps": (mishaps or {}).get(q)}
        for (q, repeat), score in np.ndenumerate(scores)
        if not np.isnan(score)
    ]


def gate(old, new, changes=1, **plan):
    table = OUTCOMES.from_rows([*old, *new])
    return judge(examine(table, table.clear(), "f1", frozenset()), "old", "new", AnalysisPlan(**plan), changes)


def right(count, of=400):
    return (np.arange(of) < count).astype(float)


@pytest.mark.parametrize("side", [0, 1], ids=["baseline", "change"])
def test_deleting_rows_never_lowers_the_bound_on_the_loss_nor_makes_a_pass_or_a_failure(side):
    random, seen = np.random.default_rng(side), set()
    for _ in range(16):
        questions, repeats, steps = random.choice([20, 60, 150]), random.integers(1, 4), random.choice([1, 1, 4])
        items = np.minimum(np.arange(questions) // random.integers(1, 3), random.choice([questions // 2, questions]))
        old = random.binomial(steps, random.choice([0.5, 0.9]), (questions, repeats)) / steps
        redrawn = random.random(old.shape) < random.choice([0.05, 0.3, 0.8])
        scores = np.array([old, np.where(redrawn, random.random(old.shape) < random.random(), old)])
        mishaps = [{q: random.choice(["cut_short", "fallback"]) for q in random.integers(8, size=3)} for _ in scores]
        plan = {"margin": random.choice([0.05, 0.2]), "alpha": random.choice([0.01, 0.05])}
        before = None
        for share in (0, 0.03, 0.1, 0.9):
            lead = scores[side] - scores[1 - side]
            chosen = [lead < 0, lead > 0, True, np.arange(repeats) == repeats - 1][random.integers(4)]
            scores[side][chosen & (random.random(old.shape) < share)] = np.nan
            after = gate(
                episodes("old", scores[0], items, mishaps[0]), episodes("new", scores[1], items, mishaps[1]), **plan
            )
            if before:
                assert after["outcome"] in (before["outcome"], "undecided")
                assert after["difference_low"] <= before["difference_low"] + 1e-9
                seen.add((before["outcome"], after["outcome"]))
            before = after
    assert seen >= {("passed", "passed"), ("passed", "undecided"), ("failed", "undecided"), ("failed", "failed")}


def test_losing_the_rows_of_a_large_item_that_the_change_won_does_not_help_it():
    sizes, losses = np.array([50.0] + [1] * 200), np.array([-50.0] + [0] * 200)
    plain = [upper_bound(Moments.of(np.r_[first, losses[1:]], sizes), 0.01) for first in (-50, -40)]
    assert plain[1] < plain[0], "the worst scores alone would lower the bound"
    assert most_loss(losses, np.r_[-40, losses[1:]], sizes, 0.01) >= most_loss(losses, losses, sizes, 0.01)


def test_a_change_that_keeps_only_its_best_repeat_of_each_question_does_not_pass():
    old, new = np.random.default_rng(0).random((2, 400, 3)) < np.array([0.7, 0.5])[:, None, None]
    assert gate(episodes("old", old), episodes("new", new))["outcome"] == "failed"
    row = gate(episodes("old", old), episodes("new", new.max(axis=1)))
    assert row["difference"] > 0.1
    assert (row["outcome"], row["causes"], row["missing"]) == ("undecided", ["missing", "repeats"], 800)


def test_a_baseline_that_keeps_only_its_worst_repeat_of_each_question_lets_no_change_pass():
    old, new = np.random.default_rng(0).random((2, 400, 3)) < np.array([0.7, 0.5])[:, None, None]
    row = gate(episodes("old", old.min(axis=1)), episodes("new", new))
    assert (row["outcome"], row["baseline_missing"]) == ("undecided", 800)


def test_easy_questions_that_only_the_change_has_do_not_water_its_loss_down():
    padded = np.r_[right(40, 100), np.ones(1900)]
    assert gate(episodes("old", right(80, 100)), episodes("new", padded))["outcome"] == "undecided"


def test_a_few_missing_rows_stop_neither_a_pass_nor_a_failure():
    for count, outcome in ((300, "passed"), (150, "failed")):
        new = right(count)
        new[:2] = np.nan
        assert gate(episodes("old", right(300)), episodes("new", new))["outcome"] == outcome


@pytest.mark.parametrize(
    ("new_right", "old_mishap", "new_mishap", "questions", "outcome", "causes"),
    [
        (300, "cut_short", None, range(300, 340), "undecided", ["spoiled"]),
        (300, "cut_short", None, range(40), "passed", []),
        (300, "cut_short", "cut_short", range(300, 340), "passed", []),
        (300, "cut_short", "design_error", range(300, 340), "undecided", ["spoiled"]),
        (300, "budget_exhausted", None, range(300, 340), "passed", []),
        (300, None, "fallback", range(40), "undecided", ["spoiled"]),
        (300, "fallback", "fallback", range(400), "passed", []),
        (300, "doubtful_failure", "doubtful_failure", range(300, 340), "undecided", ["missing"]),
        (200, None, "no_extraction", range(200, 300), "failed", []),
        (200, None, "missing", range(200, 300), "undecided", ["missing"]),
    ],
)
def test_mishaps_never_flatter_a_change(new_right, old_mishap, new_mishap, questions, outcome, causes):
    old = episodes("old", right(300), mishaps=dict.fromkeys(questions, old_mishap))
    row = gate(old, episodes("new", right(new_right), mishaps=dict.fromkeys(questions, new_mishap)))
    assert (row["outcome"], row["causes"]) == (outcome, causes)


def test_several_changes_make_it_harder_to_fail_but_not_to_pass():
    old = episodes("old", right(300))
    alone, among = ([gate(old, episodes("new", right(n)), k)["outcome"] for n in (290, 269)] for k in (1, 10))
    assert (alone, among) == (["passed", "failed"], ["passed", "undecided"])


def test_questions_of_one_item_count_as_one():
    items = np.arange(400) // 20
    row = gate(episodes("old", right(300), items), episodes("new", right(300), items))
    assert (row["outcome"], row["causes"], row["items"]) == ("undecided", ["items"], 20)


def test_the_items_that_it_asks_for_are_just_enough_for_a_change_that_never_differs():
    def same(items):
        return gate(episodes("old", right(10, items)), episodes("new", right(10, items)))

    needed = same(20)["items_needed"]
    assert (same(needed - 1)["outcome"], same(needed)["outcome"]) == ("undecided", "passed")


@pytest.mark.parametrize("layout", simulation.LAYOUTS)
def test_a_change_that_is_a_margin_behind_seldom_passes_and_seldom_fails(layout):
    studies = 1000
    for world, accuracy in (("independent", 0.6), ("close", 0.95), ("slips", 0.95)):
        rates = simulation.rates(simulation.LAYOUTS[layout], world, accuracy, 0.05, studies, (20, 100, 300))
        assert rates.max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / studies)


def test_by_enumeration_a_change_that_is_a_margin_behind_passes_in_at_most_one_study_of_twenty():
    chances = [simulation.exact_pass(items, 0.05, gains) for items in range(20, 300, 9) for gains in (0, 0.05)]
    chances += [simulation.exact_pass_never_level(items, 0.05, 1) for items in range(20, 200)]
    assert 0.04 < max(chances) <= 0.05


def test_an_equal_change_mostly_passes_given_enough_items():
    assert simulation.rates(simulation.Layout(), "close", 0.6, 0, 300, [500])[0, 0] > 0.9


@pytest.mark.parametrize("layout", [{"pattern": (1, 2, 5), "hides_wrong": 0.05}, {"hides_right": 0.3}])
def test_the_simulation_decides_as_the_gate_does_on_the_same_rows(layout):
    seen = set()
    for gap in (0, 0.2):
        batch = next(simulation.batches(simulation.Layout(**layout), "close", 0.7, gap, 10, 200))
        items = np.repeat(np.arange(200), batch.sizes.astype(int))
        place = np.arange(len(items)) - np.searchsorted(items, items)
        totals, missing = batch.totals[..., items], batch.missing[..., items]
        scores = np.where(place < totals, 1, np.where(place < totals + missing, np.nan, 0))
        for old, new, passes, fails in zip(*scores, *batch.outcomes(200), strict=True):
            seen.add(outcome := gate(episodes("old", old, items), episodes("new", new, items))["outcome"])
            assert outcome == ("passed" if passes else "failed" if fails else "undecided")
    assert len(seen) == 3
