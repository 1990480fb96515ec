"""`bakeoff compare --waves`."""

import hashlib
import json
import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli.commands import app
from bakeoff.core.tables import QUESTIONS

pytestmark = pytest.mark.usefixtures("no_figures")

ITEMS = sorted((f"q{n}" for n in range(200)), key=lambda item: hashlib.sha256(f"3 {item}".encode()).hexdigest())
WAVES = {"stopping": "waves", "seed": 3}


def table(items=ITEMS):
    """As in the tests of the analysis: `poor` stops after 20 items, and `cheap` is cleared after 120."""
    return pl.DataFrame(
        {"design": design, "question_id": item, "correct": design != "poor" and (n < 20 or n % 2 == 1), "tokens": cost}
        for n, item in enumerate(items)
        for design, cost in (("cheap", 10), ("dear", 100), ("poor", 5 if n < 20 else 6))
    )


def manifest(results):
    return json.loads((results.folder / "manifest.json").read_text())


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    return bakeoff.compare(table().reverse(), tmp_path_factory.mktemp("waves"), **WAVES)


def test_the_table_is_cut_and_the_full_cost_is_the_true_one(replayed):
    assert replayed.table("stopping").select("design", "items", "cost_spent", "cost_full").rows() == [
        ("cheap", 120, 1200, 2000),
        ("dear", 120, 12000, 20000),
        ("poor", 20, 100, 100 + 180 * 6),
    ]
    assert set(replayed.table("outcomes").filter(design="poor")["item_id"]) == set(ITEMS[:20])
    assert replayed.recommendation.select("design", "established").row(0) == ("cheap", True)
    assert manifest(replayed)["replayed_in_waves"] is True


def test_the_flag_takes_a_maximum_and_a_later_fixed_size_leaves_no_waves(tmp_path):
    table().write_csv(file := tmp_path / "t.csv")
    command = ["compare", str(file), "--out", str(out := tmp_path / "out")]
    assert CliRunner().invoke(app, [*command, "--waves", "--max-items", "60", "--seed", "3"]).exit_code == 0
    assert bakeoff.load(out).table("stopping").select("max_items", "episodes_full").unique().rows() == [(60, 60)]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert not {"stopping", "looks"} & {path.stem for path in out.iterdir()}


@pytest.mark.parametrize("kept", ["in its folder", "as CSV", "in its folder, with no mark"])
def test_a_table_that_ran_in_waves_gives_its_looks_again(replayed, tmp_path, kept):
    file = shutil.copytree(replayed.folder, tmp_path / "results") / "outcomes.parquet"
    if kept == "as CSV":
        pl.read_parquet(file).write_csv(file := tmp_path / "copy.csv")
    elif "no mark" in kept:
        pl.read_parquet(file).drop("stopping").write_parquet(file)
    asked, unasked = bakeoff.compare(file, **WAVES), bakeoff.compare(file)
    for again in (asked, unasked):
        assert again.table("looks").equals(replayed.table("looks"))
        assert again.recommendation.equals(replayed.recommendation)
        assert again.table("outcomes")["stopping"].unique().to_list() == ["waves seed=3 max_items=200"]
        assert manifest(again)["replayed_in_waves"] is False
    assert [warning[:27] for warning in manifest(asked)["warnings"]] == ["the 80 items that never ran"]
    assert "study in waves" in unasked.verdict
    with pytest.raises(bakeoff.BakeoffError, match="--seed"):
        bakeoff.compare(file, stopping="waves")


def test_a_table_that_ran_in_waves_never_gets_the_tests_of_a_fixed_size(replayed):
    outcomes = replayed.table("outcomes")
    with pytest.raises(bakeoff.BakeoffError, match=r"its --plan\. As it is, look"):
        bakeoff.compare(outcomes.filter(pl.col("item_id").is_in(ITEMS[:100])))
    fixed = outcomes.filter(design="dear").with_columns(design=pl.lit("other"), stopping=None)
    with pytest.raises(bakeoff.BakeoffError, match="cannot be set against other episodes"):
        bakeoff.compare(pl.concat([outcomes, fixed]))


def test_a_gap_is_missing_only_before_the_stop():
    gaps = (pl.col("design") == "poor") & pl.col("question_id").is_in([ITEMS[5], ITEMS[100]])
    results = bakeoff.compare(table().filter(~gaps), **WAVES)
    assert results.table("health").select("design", "kind", "episodes").rows() == [("poor", "missing", 1)]
    assert results.table("stopping")["max_items"][0] == 198


def test_large_items_that_never_ran_count_as_they_did_in_the_study(tmp_path):
    late = pl.DataFrame({"item_id": ITEMS[-1], "part": range(30)})
    frame = table().filter(pl.col("design") != "dear").with_columns(item_id="question_id")
    frame = frame.join(late, on="item_id", how="left").with_columns(pl.col("part").fill_null(0))
    frame = frame.with_columns(question_id=pl.format("{}-{}", "item_id", "part")).drop("part")
    first = bakeoff.compare(frame, tmp_path, **WAVES)
    assert 20 < first.table("stopping")["items"][0] < 200
    QUESTIONS.write(QUESTIONS.filled(frame.lazy().with_columns(split=pl.lit("test"))), tmp_path)
    again = bakeoff.compare(tmp_path / "outcomes.parquet", **WAVES)
    assert (again.table("looks").equals(first.table("looks")), manifest(again)["warnings"]) == (True, [])


def test_prices_rank_the_designs():
    """`dear` has more tokens, but of the cheap kind."""
    is_dear = pl.col("design") == "dear"
    frame = table().with_columns(tokens_in=is_dear * pl.col("tokens"), tokens_out=~is_dear * pl.col("tokens"))
    results = bakeoff.compare(frame, prices=(1, 100), **WAVES)
    assert results.recommendation.select("design", "cost").row(0) == ("dear", "money")


def test_a_few_items_without_costs_make_one_wave():
    results = bakeoff.compare(table(ITEMS[:12]).drop("tokens"), **WAVES)
    assert results.table("stopping").select("items", "looks", "cost_full").unique().rows() == [(12, 1, None)]
    assert "a single wave" in results.verdict


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table().filter(design="cheap"), "at least two"),
        (table().with_columns(split=pl.lit("dev")), "the table has none"),
        (table().with_columns(condition=pl.lit("noisy")), 'under the condition "base"'),
    ],
)
def test_a_table_that_cannot_run_in_waves_is_refused(frame, message):
    with pytest.raises(bakeoff.BakeoffError, match=message):
        bakeoff.compare(frame, **WAVES)


def test_gsm8k_is_settled_with_a_quarter_of_the_episodes(shared):
    results = bakeoff.compare(shared / "outcomes/gsm8k_verifier.csv", stopping="waves")
    assert results.recommendation.select("design", "established").row(0) == ("175b_verification", True)
    assert results.table("stopping")["episodes"].sum() <= 1319
