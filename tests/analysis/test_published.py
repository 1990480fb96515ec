"""The Agent Shootout study by Raihan Sikder (CC BY 4.0): its published figures, from its own records."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bakeoff.analysis.paired import sign_flip
from bakeoff.analysis.recommendation import choose
from bakeoff.cli import app
from bakeoff.study.analysis_plan import AnalysisPlan
from study_folder import ROOT

DESIGNS = {
    "react": (143, 53.1, 65.8, 4663, 4118, 5219, 7826),
    "plan_execute": (148, 55.2, 67.8, 10535, 10101, 10994, 17084),
    "supervisor": (156, 58.6, 71.0, 7494, 6958, 8049, 11530),
    "draft_verify": (153, 57.3, 69.8, 4905, 4366, 5517, 7694),
}
# The last four were computed from the records, independently of this package.
PAIRS = {
    ("react", "plan_execute"): (25, 30, 0.5901, 0.5911, 2.08, -4.05, 8.22),
    ("react", "supervisor"): (18, 31, 0.0854, 0.0789, 5.42, -0.18, 11.01),
    ("react", "draft_verify"): (6, 16, 0.0525, 0.0636, 4.17, 0.18, 8.15),
    ("plan_execute", "supervisor"): (16, 24, 0.2682, 0.2302, 3.33, -1.46, 8.13),
    ("plan_execute", "draft_verify"): (21, 26, 0.5601, 0.5436, 2.08, -3.34, 7.50),
    ("supervisor", "draft_verify"): (22, 19, 0.7552, 0.7570, -1.25, -6.55, 4.05),
}


@pytest.fixture(scope="module")
def table(shared, tmp_path_factory):
    out, plan = tmp_path_factory.mktemp("published"), ROOT / "studies" / "japanese-law" / "preregistration.md"
    arguments = ["compare", shared / "study" / "outcomes.csv", "--out", out, "--plan", plan]
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    return lambda name: pl.read_parquet(out / f"{name}.parquet")


@pytest.mark.parametrize("design", DESIGNS)
def test_accuracy_and_cost(table, design):
    row = table("summary").filter(design=design).row(0, named=True)
    right, low, high, tokens, tokens_low, tokens_high, per_correct = DESIGNS[design]
    assert (row["n"], row["items"], row["accuracy"]) == (240, 120, pytest.approx(right / 240))
    assert [round(100 * row[f"accuracy_cp_{end}"], 1) for end in ("low", "high")] == [low, high]
    assert (round(row["tokens_mean"]), round(row["tokens_per_correct"])) == (tokens, per_correct)
    assert (row["tokens_question_low"], row["tokens_question_high"]) == pytest.approx((tokens_low, tokens_high), 0.02)
    assert (row["accuracy_high"] - row["accuracy_low"]) / 2 / 1.96 == pytest.approx(0.039, abs=0.004)


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_pairs(table, a, b):
    row = table("comparisons").filter(design_a=a, design_b=b).row(0, named=True)
    points = [round(100 * row[name], 2) for name in ("difference", "difference_low", "difference_high")]
    assert (row["only_a"], row["only_b"], round(row["p_mcnemar"], 4), round(row["p_item"], 4), *points) == PAIRS[a, b]
    assert row["verdict"] == "inconclusive"
    assert row["items_needed"] > 120


def test_leads(table):
    leads = dict(table("comparisons").select(pl.col("only_a") + pl.col("only_b"), "lead_needed").rows())
    assert (leads[22], leads[49], leads[55]) == (14, 21, 21)


def test_dominance(table):
    rows = table("comparisons").drop_nulls("dominant").select("design_a", "design_b", "dominant").rows()
    assert {(winner, b if winner == a else a) for a, b, winner in rows} == {
        ("react", "supervisor"),
        ("react", "plan_execute"),
        ("draft_verify", "supervisor"),
        ("draft_verify", "plan_execute"),
        ("supervisor", "plan_execute"),
    }


def test_no_design_is_established(table):
    choice = table("recommendation").row(0, named=True)
    assert (choice["design"], choice["established"], choice["loss_against"]) == ("draft_verify", False, "supervisor")
    assert 0.08 < choice["max_loss"] < 0.09
    assert (choice["runner_up"], choice["robust"]) == ("supervisor", True)
    chances = {"react": 0.34, "draft_verify": 0.88, "supervisor": 0.97, "plan_execute": 0.63}
    assert dict(table("summary").select("design", "chance").rows()) == pytest.approx(chances, abs=0.01)


def test_the_items_needed_establish_a_design_in_nine_of_ten_resampled_studies(table):
    needed = table("recommendation")["items_needed"].item()
    totals = table("outcomes").pivot("design", index="item_id", values="correct", aggregate_function="sum")
    random, sizes, pairs = np.random.default_rng(0), np.full(needed, 2.0), list(permutations(DESIGNS, 2))

    def is_established():
        drawn = totals[random.integers(120, size=needed)]
        own = {design: drawn[design].to_numpy().astype(float) for design in DESIGNS}
        wins = {(a, b) for a, b in pairs if own[a].sum() > own[b].sum() and sign_flip(own[a] - own[b]) <= 0.05 / 6}
        return choose(own, sizes, {}, wins, AnalysisPlan()).established

    assert np.mean([is_established() for _ in range(300)]) == pytest.approx(0.9, abs=0.06)


def test_hypotheses_come_out_as_published_where_the_records_have_the_columns(table):
    held = dict(table("hypotheses").select("name", "held").rows())
    assert held == {"H1": True, "H2": True, "H3": None, "H4a": True, "H4b": False, "H5": None}
