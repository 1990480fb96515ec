"""The tables of a study in waves. Where each design stops is worked out from the scores that a test gives it."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from bakeoff.core.errors import BakeoffError

ORDER = [f"q{n:04}" for n in range(200)]
WAVES = {"stopping": "waves"}
# At the first of ten looks, a spending of t³ has used a thousandth of the level.
FIRST_TAIL = 0.025 / 1000


@pytest.fixture
def waves(analysed):
    return lambda *frames, **plan: analysed(*frames, plan=WAVES | plan, order=ORDER)


@pytest.fixture
def staggered(episodes):
    """`poor` loses all of the first 20 items. The others always agree, and `cheap` is cleared after `n` items.

    The bound for ties is 2 q / sqrt((n + 3)(n + 4)) + (0.7 / n), with q near 2.9 at the fifth look and 2.7 at the
    sixth: 0.063 at 100 items and 0.049 at 120.
    """

    def make(n=120, **columns):
        scores = [q < 20 or q % 2 for q in range(n)]
        return [
            episodes("cheap", scores, tokens=[10 if q < 20 else 45 for q in range(n)], **columns),
            episodes("dear", scores, tokens=100, **columns),
            episodes("poor", [0] * 20, tokens=5, **columns),
        ]

    return make


def pair(found, a, b, table="comparisons", condition="base"):
    return found[table].filter(design_a=a, design_b=b, condition=condition).row(0, named=True)


def test_each_design_is_described_on_its_own_items(waves, staggered):
    found = waves(*staggered())
    assert found["summary"].select("items", "accuracy").rows() == [(120, 70 / 120), (120, 70 / 120), (20, 0)]
    assert found["summary"]["accuracy_high"][2] == pytest.approx(1 - FIRST_TAIL ** (1 / 20), abs=1e-6)
    assert found["summary"]["accuracy_cp_low"].is_null().all()
    assert found["health"].is_empty()
    columns = "design", "items", "reason", "episodes", "episodes_full", "cost", "cost_spent", "cost_full"
    assert found["stopping"].select(columns).rows() == [
        ("cheap", 120, "picked", 120, 200, "tokens", 4700, pytest.approx(4700 * 200 / 120)),
        ("dear", 120, "costlier", 120, 200, "tokens", 12000, 20000),
        ("poor", 20, "hopeless", 20, 200, "tokens", 100, 1000),
    ]


def test_a_pair_is_compared_on_the_items_that_both_ran(waves, staggered):
    found = waves(*staggered())
    row = pair(found, "cheap", "poor")
    assert (row["items"], row["difference"], row["cost_ratio"], row["verdict"]) == (20, -1, 0.5, "a_better")
    deviation = np.std([-1] * 22 + [1] * 2, ddof=1)
    high = -1 + stats.t.isf(FIRST_TAIL, 23) * deviation / np.sqrt(24) + 0.7 / 20
    assert row["difference_high"] == pytest.approx(high, abs=1e-6)
    assert pair(found, "cheap", "dear")["verdict"] == "equivalent"
    fixed_size = found["comparisons"].select("^p_.*$", "lead_needed", "items_needed")
    assert set(fixed_size.null_count().row(0)) == {3}


def test_the_pick_may_lose_the_bound_that_cleared_it(waves, staggered):
    found = waves(*staggered())
    row = found["recommendation"].row(0, named=True)
    assert (row["design"], row["established"], row["loss_against"], row["robust"]) == ("cheap", True, "dear", True)
    assert row["max_loss"] == found["looks"].filter(design="cheap", rival="dear", look=6)["bound"].item()
    assert row["max_loss"] == pytest.approx(0.049, abs=0.001)


def test_with_no_pick_the_most_accurate_is_named_and_no_design_is_worse(analysed, episodes):
    """They disagree on every item, so neither is near the margin, and a lead of 22 to 18 shows nothing."""
    scores = [1, 0] * 18 + [1] * 4
    cheap, dear = episodes("cheap", [1 - s for s in scores], tokens=1), episodes("dear", scores, tokens=9)
    found = analysed(cheap, dear, plan=WAVES, order=ORDER[:40])
    assert found["recommendation"].select("design", "established", "runner_up").row(0) == ("dear", False, "cheap")
    assert found["comparisons"]["verdict"].item() == "inconclusive"


def test_a_pair_that_stopped_with_no_verdict_refutes_no_hypothesis(waves, episodes):
    """`cheap` loses 11 of 40. That clears `dear`, but 2^-11 is above the second look's level of about 0.025 * 0.007."""
    cheap, dear = episodes("cheap", [0] * 8 + [1] * 29 + [0] * 3, tokens=1), episodes("dear", [1] * 40, tokens=9)
    checks = [{"better": ["dear", "cheap"]}, {"significant_pairs": True, "at_most": 0}]
    found = waves(cheap, dear, margin=0.1, hypotheses=[{"name": str(c), "all": [c]} for c in checks])
    assert found["stopping"]["reason"].to_list() == ["hopeless", "picked"]
    assert found["comparisons"]["verdict"].item() == "inconclusive"
    assert found["hypotheses"]["held"].to_list() == [None, None]


def test_other_metrics_and_conditions_establish_nothing(waves, staggered):
    frames = [frame.with_columns(exact_match="correct") for frame in staggered()]
    found = waves(*frames, *(frame.with_columns(condition=pl.lit("noisy")) for frame in frames))
    assert found["secondary"].select("metric", "verdict", "p_item").unique().rows() == [("exact_match", None, None)]
    assert found["recommendation"].select("condition", "established").rows() == [("base", True), ("noisy", False)]
    effects = found["effects"].select("design", "items", "verdict", "p_adjusted").rows()
    assert effects[1:] == [("dear", 120, "equivalent", None), ("poor", 20, "inconclusive", None)]
    assert found["stopping"]["episodes"].to_list() == [240, 240, 40]


@pytest.mark.parametrize(("right", "verdict"), [(16, "inconclusive"), (17, "b_better")])
def test_the_floor_is_tested_at_the_level_of_the_look(waves, staggered, episodes, right, verdict):
    """With three pairs, the first look's one-sided level is 0.05 / 6,000, which lies between 2^-16 and 2^-17."""
    found = waves(*staggered(), episodes("retrieval", [q < right for q in range(120)]))
    row = pair(found, "poor", "retrieval")
    assert (row["items"], row["verdict"], row["family"]) == (20, verdict, "secondary")


@pytest.mark.parametrize(("n", "message"), [(100, "look 6 .* first 120 items"), (160, "after the first 120 items")])
def test_data_that_the_looks_would_not_have_given_get_no_verdict(waves, staggered, n, message):
    with pytest.raises(BakeoffError, match=message):
        waves(*staggered(n))


def test_large_items_that_are_yet_to_come_hold_the_stop_back(analysed, staggered):
    with pytest.raises(BakeoffError, match="needs the first"):
        analysed(*staggered(), plan=WAVES, order=ORDER, item_sizes=[1] * 196 + [50] * 4)


def test_a_condition_must_have_the_items_of_base(waves, staggered):
    with pytest.raises(BakeoffError, match="100 items under noisy"):
        waves(*staggered(), *staggered(100, condition="noisy"))


def test_a_design_that_was_dropped_for_its_failures_leaves_the_pick_in_doubt(waves, staggered):
    cheap, dear, poor = staggered()
    row = waves(cheap, dear, poor.with_columns(status=pl.lit("design_error")))["recommendation"].row(0, named=True)
    assert (row["design"], row["robust"], row["doubt"]) == ("cheap", False, "spoiled")


def test_a_failure_that_could_not_have_changed_a_look_leaves_the_pick_robust(waves, staggered):
    cheap, dear, poor = staggered()
    poor = poor.with_columns(status=pl.when(question_id="q0000").then(pl.lit("design_error")))
    assert waves(cheap, dear, poor)["recommendation"]["robust"].item()


def test_the_dev_split_is_of_a_fixed_size(waves, analysed, episodes, staggered):
    dev = [episodes("cheap", [1, 0] * 15, split="dev"), episodes("dear", [1, 1] * 15, split="dev")]
    fixed, alone, beside = analysed(*dev), waves(*dev), waves(*dev, *staggered())
    assert alone.keys() == fixed.keys()
    for name in ("summary", "comparisons", "recommendation"):
        assert alone[name].equals(fixed[name])
        assert beside[name].filter(split="dev").equals(fixed[name])


def test_hypotheses_compare_on_shared_items(waves, staggered):
    checks = {
        "gap": {"difference": ["cheap", "poor"], "at_least": 1},
        "own": {"designs": ["cheap"], "below": 0.6},
        "better": {"better": ["cheap", "poor"]},
        "other metric": {"better": ["cheap", "poor"], "measure": "exact_match"},
    }
    frames = [frame.with_columns(exact_match="correct") for frame in staggered()]
    found = waves(*frames, hypotheses=[{"name": name, "all": [check]} for name, check in checks.items()])["hypotheses"]
    assert found["held"].to_list() == [True, True, True, None]
    assert "on the 20 items that all of these ran" in found["evidence"][0][0]


@pytest.mark.parametrize("condition", ["base", "other"])
def test_with_no_pick_a_tie_in_accuracy_goes_to_the_cheaper(analysed, episodes, condition):
    frames = [
        episodes(design, [1] * 20, tokens=tokens, condition=under)
        for under in ("base", "other")
        for design, tokens in {"dear": 30, "thrifty": 10}.items()
    ]
    named = analysed(*frames, plan=WAVES, order=ORDER[:20])["recommendation"].filter(condition=condition)
    assert named.select("design", "established", "runner_up").row(0) == ("thrifty", False, "dear")
