"""A judge's grades, corrected by labels, and a quick part of benchmarks/judge.py."""

import runpy
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from bakeoff import BakeoffError
from bakeoff.analysis.correction import Correction, Grading
from bakeoff.analysis.gate import judge as gate
from bakeoff.analysis.summary import examine
from bakeoff.study.analysis_plan import AnalysisPlan, labelling_order
from study_folder import ROOT

benchmark = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "judge.py")))

# In each ten questions, verbose is right on 4 and passed on 9, and terse is right and passed on 7.
VERBOSE, PASSED, TERSE = ([q % 10 < right for q in range(300)] for right in (4, 9, 7))


@pytest.fixture
def judged(episodes):
    def make(labelled, **columns):
        def of(design, passed, right, tokens):
            human = [float(label) if q < labelled else None for q, label in enumerate(right)]
            return episodes(design, passed, human=human, graded_by="big", tokens=tokens, **columns)

        return pl.concat([of("verbose", PASSED, VERBOSE, 10), of("terse", TERSE, TERSE, 20)])

    return make


def pick(found, *columns):
    return found["recommendation"].select(columns).row(0)


def gated(table, batches=1):
    grading = Grading.of(table, "correct", batches, 1)
    return gate(examine(table, table.clear(), "correct", frozenset()), "terse", "verbose", AnalysisPlan(), 1, grading)


def test_the_order_of_labelling_never_changes():
    assert labelling_order((f"tq{n:04}" for n in range(800)), 0)[:3] == ["tq0492", "tq0191", "tq0435"]


def test_the_estimate_by_hand():
    # On the sample the person has 1/4 and the judge 1/2, with a covariance of 1/8 and a variance of 1/4.
    found = Correction(np.array([[1.0, 1, 0, 0, 1, 1, 1, 1]]), np.array([[1.0, 0, 0, 0, *[np.nan] * 4]]), np.ones(8))
    assert (found.weight, found.estimate.mean[0]) == (0.5, 0.25 + 0.5 * (0.75 - 0.5))


def test_a_judge_that_is_always_wrong_has_no_weight():
    right = np.array([VERBOSE, TERSE], dtype=float)
    assert Correction(1 - right, np.where(np.arange(300) < 50, right, np.nan), np.ones(300)).weight == 0


def test_without_labels_the_pick_is_the_judges_and_says_so(analysed, judged):
    found = analysed(judged(0), plan={"hypotheses": [{"name": "h", "all": [{"highest": "verbose"}]}]})
    assert pick(found, "design", "established", "robust", "doubt") == ("verbose", True, False, "judge_alone")
    assert 30 <= pick(found, "labels_needed")[0] <= 300
    assert found["judge"].select("labelled", "judge_accuracy", "accuracy").rows() == [(0, 0.9, None), (0, 0.7, None)]
    assert found["hypotheses"]["evidence"][0][0].endswith("(by the judge alone)")


def test_labels_overturn_a_biased_judge_in_every_table(analysed, judged):
    table = judged(100, type=["early" if q < 200 else "late" for q in range(300)])
    plan = {"hypotheses": [{"name": "h", "all": [{"difference": ["terse", "verbose"], "at_least": 0.3}]}]}
    found = analysed(table, plan=plan, breakdowns=["type"])
    assert pick(found, "design", "established", "robust", "judge_design") == ("terse", True, True, "verbose")
    summary = found["summary"].select("accuracy", "correct_mean", "tokens_per_correct", "labelled")
    assert summary.row(0) == pytest.approx((0.4, 0.4, 25, 100))
    assert found["comparisons"].select("difference", "verdict", "only_b").row(0) == (0.3, "b_better", 30)
    assert found["hypotheses"]["held"][0]
    assert found["breakdowns"]["value"].to_list() == ["early"] * 2
    assert found["breakdowns"]["accuracy"].to_list() == pytest.approx([0.4, 0.7])
    errors = found["judge"].row(0, named=True)
    assert [errors[name] for name in ("agreement", "false_passes", "false_fails")] == [0.5, 50, 0]
    assert 0.3 < errors["favour_low"] < errors["favour"] == pytest.approx(0.5)


def test_nothing_is_established_on_29_labelled_items(analysed, episodes):
    def found(labelled):
        return analysed(
            *(
                episodes(name, [right] * 60, human=[right if q < labelled else None for q in range(60)])
                for name, right in (("bad", 0.0), ("good", 1.0))
            )
        )

    assert pick(few := found(29), "established", "doubt", "labels_needed") == (False, "few_labels", 30)
    assert few["comparisons"]["verdict"][0] == "inconclusive"
    assert pick(found(30), "established", "doubt") == (True, None)


def test_with_every_item_labelled_the_judge_plays_no_part(analysed, judged):
    table = judged(300).with_columns(correct=pl.col("question_id") < "q0100")
    assert analysed(table)["summary"]["accuracy"].to_list() == pytest.approx([0.4, 0.7])


def test_batches_share_alpha_and_an_unplanned_one_is_a_doubt(analysed, judged):
    one, two = (analysed(judged(100), plan={"label_batches": 1}, batches=taken) for taken in (1, 2))
    planned = analysed(judged(100))
    ratios = [found["comparisons"]["p_adjusted"][0] / one["comparisons"]["p_item"][0] for found in (one, two, planned)]
    assert ratios == pytest.approx([1, 2, 3])
    assert [pick(found, "doubt")[0] for found in (one, two, planned)] == [None, "extra_batches", None]


def test_an_unlabelled_condition_is_marked_as_the_judges(analysed, judged):
    found = analysed(judged(100), judged(0, condition="noisy"))
    assert found["recommendation"].select("labelled", "doubt").rows() == [(100, None), (0, "judge_alone")]
    assert found["effects"].select("labelled", "difference").rows() == [(0, 0), (0, 0)]


def test_an_item_counts_only_when_all_its_repeats_are_labelled(analysed, judged):
    again = judged(50, repeat=1)
    found = analysed(judged(100), again)
    assert pick(found, "labelled") == (50,)
    assert found["noise"]["pairs"].to_list() == [50, 50]


@pytest.mark.parametrize(("metric", "labelled", "accuracy"), [("f1", 100, 0.4), ("grounded", 0, 1.0)])
def test_labels_correct_only_a_metric_that_grades_the_answer(analysed, judged, metric, labelled, accuracy):
    found = analysed(judged(100, f1=0.5, grounded=True), plan={"metric": metric})
    assert found["summary"].select("labelled", "accuracy").row(0) == (labelled, pytest.approx(accuracy))


def test_a_grade_that_failed_is_missing_and_not_wrong(analysed, judged):
    def without(questions):
        failed = (pl.col("design") == "terse") & (pl.col("question_id") < f"q{questions:04}")
        return judged(100).with_columns(
            pl.when(~failed).then(pl.col("correct", "human")), mishaps=pl.when(failed).then(pl.lit("missing"))
        )

    found = analysed(without(60))
    assert found["summary"].select("n", "labelled", "accuracy").row(1) == pytest.approx((240, 40, 0.7))
    assert found["health"].select("design", "kind", "episodes").rows() == [("terse", "missing", 60)]
    assert pick(found, "design", "doubt") == ("terse", "spoiled")
    with pytest.raises(BakeoffError, match='"terse" lacks 300'):
        analysed(without(300))


def test_the_gate_goes_by_the_labels(judged):
    rows = [gated(judged(labelled)) for labelled in (0, 29, 100)]
    assert [(row["outcome"], row["labelled"]) for row in rows] == [("passed", 0), ("undecided", 29), ("failed", 100)]
    assert rows[1]["causes"] == ["labels"]
    assert 30 <= rows[1]["labels_needed"] <= 100
    assert (rows[2]["score"], rows[2]["difference"]) == pytest.approx((0.4, -0.3))
    assert gated(judged(100), batches=3)["difference_high"] > rows[2]["difference_high"]


def test_missing_episodes_count_against_a_corrected_pass(judged):
    table = judged(200).with_columns(human=pl.when(pl.col("human").is_not_null()).then(1.0), correct=True)
    assert gated(table)["outcome"] == "passed"
    lost = pl.col("question_id").str.ends_with("0")
    for designs in (["verbose"], ["verbose", "terse"]):
        gone = lost & pl.col("design").is_in(designs)
        marked = table.with_columns(
            pl.when(~gone).then(pl.col("correct", "human")), mishaps=pl.when(gone).then(pl.lit("missing"))
        )
        row = gated(marked)
        assert (row["outcome"], row["causes"], row["difference_low"] < -0.1) == ("undecided", ["missing"], True)


def test_the_benchmarks_pick_is_the_analysiss(analysed, episodes):
    outcomes = set()
    for passed, right, sizes in benchmark.studies_of(benchmark.World(), 5):
        table = [
            episodes(str(row), passed[row], human=[*right[row, :100], *[None] * 500], seconds=1 + row) for row in (0, 1)
        ]
        own = benchmark.corrected_pick(passed, right, sizes, 100)
        found = analysed(*table, plan={"label_batches": 1, "cost": "seconds"})
        assert pick(found, "design", "established", "max_loss") == (own.design, own.established, own.max_loss)
        outcomes.add(own.established)
    assert outcomes == {True, False}


@pytest.mark.parametrize("case", ["items of 1, 2 and 5 questions", "a useless judge"])
def test_a_biased_judge_seldom_gets_its_favourite_picked(case):
    world = benchmark.HARD[case]
    picks = [benchmark.corrected_pick(*study, 300) for study in benchmark.studies_of(world, 200)]
    established, wrong = benchmark.rates(picks, world)
    assert wrong < 9
    assert established > 40
