from itertools import product

import numpy as np
import polars as pl
import pytest

import bakeoff
from bakeoff.analysis.factors import factor_rows
from bakeoff.analysis.panel import Panel
from bakeoff.core.errors import BakeoffError
from bakeoff.report.terminal import print_summary
from bakeoff.study.analysis_plan import AnalysisPlan

TWO = {"model": ["small", "big"], "prompt": ["short", "long"]}
THREE = {"model": ["small", "medium", "big"], "prompt": ["short", "plain", "long"], "turns": ["3", "6"]}


def table(accuracy, levels=TWO, items=400):
    """`accuracy` takes a design's levels, and gives None for one that did not run. Big costs six times as much."""
    random, frames = np.random.default_rng(0), []
    hardness, length = random.random(items), random.lognormal(0, 0.5, items)
    for values in product(*levels.values()):
        if (share := accuracy(*values)) is not None:
            own = np.where(random.random(items) < 0.1, random.random(items), hardness)
            columns = {"question_id": [f"q{n:04}" for n in range(items)], "correct": own < share}
            money = length * (6 if values[0] == "big" else 1) / 1000
            frames.append(pl.DataFrame(columns | {"money": money} | dict(zip(levels, values, strict=True))))
    return pl.concat(frames)


def by_model(model, *_):
    return 0.7 if model == "big" else 0.55


def rows_of(frame, levels=TWO):
    frame = frame.with_columns(design=pl.concat_str(list(levels), separator="-"), tokens=None, seconds=None)
    frame = frame if "item_id" in frame else frame.with_columns(item_id="question_id")
    designs = {row.pop("design"): row for row in frame.select("design", *levels).unique(maintain_order=True).to_dicts()}
    found = factor_rows(Panel(frame, "design", 0), {"s": designs}, AnalysisPlan())
    return {row["factor"]: row for row in found}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch, request):
    if "screen" not in request.node.name:
        monkeypatch.setattr("bakeoff.api.compare.draw_all", lambda out: None)


def said(frame, factors=tuple(TWO), **options):
    results = bakeoff.compare(frame, factors=factors, **options)
    return results._verdict.points["Factors"], results.table("factors")


def test_a_change_and_its_interval_agree_with_a_regression_clustered_by_item():
    from statsmodels.regression.linear_model import OLS

    frame = table(by_model, items=3000).with_columns(item_id=pl.col("question_id").str.slice(0, 4))
    twins = pl.concat([frame, frame.with_columns(pl.col("question_id") + " again")])
    x = twins.select(one=1.0, big=pl.col("model") == "big", long=pl.col("prompt") == "long").cast(float).to_numpy()
    groups = twins["item_id"].rank("dense").cast(int).to_numpy()
    fit = OLS(twins["correct"].cast(float).to_numpy(), x).fit(cov_type="cluster", cov_kwds={"groups": groups})
    # Two factors and their interaction share alpha.
    (low, high), row = fit.conf_int(0.05 / 3)[1], rows_of(twins)["model"]
    assert row["difference"] == pytest.approx(fit.params[1])
    # The bound's pseudo-items and its term for continuity only widen it.
    assert low - 0.015 < row["difference_low"] < low < high < row["difference_high"] < high + 0.015
    assert row["money_ratio"] == pytest.approx(6)


def test_a_missing_combination_does_not_credit_the_prompt_with_the_models_gain():
    rows = rows_of(table(lambda model, prompt: None if (model, prompt) == ("small", "long") else by_model(model)))
    assert (rows["model"]["verdict"], rows["prompt"]["pairs"]) == ("better", 1)
    # The plain means of the two prompts are 7.5 points apart.
    assert rows["prompt"]["difference"] == pytest.approx(0, abs=0.03)


def test_factors_that_always_change_together_are_not_told_apart():
    text, found = said(table(lambda model, prompt: by_model(model) if (model == "big") == (prompt == "long") else None))
    assert found["verdict"].to_list() == ["confounded"] * 2
    assert "Cannot tell for model: no two designs differ in it alone." in text


def test_few_items_cannot_tell_and_one_level_is_no_factor():
    levels = TWO | {"turns": ["3"]}
    text, found = said(table(by_model, levels, items=20), list(levels))
    assert "Cannot tell for prompt (up to" in text and "does not matter" not in text
    assert found["factor"].to_list() == ["model", "prompt"]


def test_an_average_of_nothing_is_not_said_not_to_matter_where_factors_interact():
    text, found = said(table(lambda model, prompt: 0.7 if (model == "big") == (prompt == "long") else 0.5))
    row = found.row(1, named=True)
    assert (row["depends_on"], row["most_at"], row["least_at"]) == ("model", "big", "small")
    assert (row["most"], row["least"]) == pytest.approx((0.2, -0.2), abs=0.06)
    assert "What prompt does depends on model" in text and "does not matter" not in text


def test_labels_take_back_what_a_judge_gave_to_long_prompts():
    frame = table(lambda *_: 0.5).with_columns(human=pl.when(pl.col("question_id") < "q0200").then("correct"))
    liked = (pl.col("prompt") == "long") & pl.col("question_id").str.contains("[02468]$")
    frame = frame.with_columns(correct=pl.col("correct") | liked)
    assert rows_of(frame)["prompt"]["difference"] > 0.2
    row = said(frame)[1].row(1, named=True)
    assert row["labelled"] == 200 and row["difference_low"] < 0 < row["difference_high"] < 0.1


def test_a_cost_that_one_design_lacks_gives_no_ratio():
    unknown = (pl.col("model") == "big") & (pl.col("prompt") == "long")
    row = rows_of(table(by_model).with_columns(money=pl.when(~unknown).then("money")))["model"]
    assert row["verdict"] == "better" and "money_ratio" not in row


def test_waves_use_the_items_that_all_designs_ran():
    results = bakeoff.compare(table(lambda m, _: 0.8 if m == "big" else 0.3), factors=list(TWO), stopping="waves")
    ran, row = results.summary["items"], results.table("factors").row(0, named=True)
    assert row["items"] == ran.min() < ran.max()
    outcomes = results.table("outcomes").filter(pl.len().over("item_id") == 4)
    big, small = (outcomes.filter(model=name)["correct"].mean() for name in ("big", "small"))
    assert row["difference"] == pytest.approx(big - small)


@pytest.mark.parametrize(
    ("factors", "error"),
    [
        (["model"], "add a --factor for the column"),
        (["model", "promt"], "promt"),
        (["model", "money"], "one value for each design"),
    ],
)
def test_columns_that_are_not_the_designs_factors_are_refused(factors, error):
    with pytest.raises(BakeoffError, match=error):
        said(table(by_model, items=5).with_columns(design=pl.col("model") + pl.col("prompt")), factors)


@pytest.mark.full
def test_the_verdict_of_18_designs_names_the_factor_and_fits_one_screen(tmp_path, capsys):
    frame = table(by_model, THREE, items=300).with_columns(tokens=100, seconds=1.0)
    bakeoff.compare(frame, tmp_path / "out", factors=list(THREE), stopping="waves")
    print_summary(tmp_path / "out")
    text = capsys.readouterr().out
    assert "Factor model matters (big over" in text and "at 6 times the cost" in text and text.count(" matters") == 1
    assert sum(-(-len(line) // 100) or 1 for line in text.splitlines()) <= 30
    assert (tmp_path / "out/figures/factors.svg").exists()


@pytest.mark.full
@pytest.mark.parametrize(("accuracy", "stopping"), [(by_model, "waves"), (by_model, "fixed"), (lambda *_: 0, "fixed")])
def test_a_sweep_with_no_pick_stays_brief_and_none_that_is_ruled_out_leads(tmp_path, capsys, accuracy, stopping):
    frame = table(accuracy, THREE, items=100).with_columns(tokens=100, seconds=pl.col("money") * 2000)
    bakeoff.compare(frame, tmp_path / "out", factors=list(THREE), stopping=stopping, require={"seconds_p95": 8})
    print_summary(tmp_path / "out")
    text = capsys.readouterr().out
    assert "Ruled out: big" in text and "big" not in "".join(text.split("\nDesign ")[1].splitlines()[:5])
    assert sum(-(-len(line) // 100) or 1 for line in text.splitlines()) <= 30
