"""Requirements in the pick, and margins on cost and time in the gate."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.analysis.tables import Settings, analyse
from bakeoff.api import compare as api
from bakeoff.cli import app
from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.provenance.setup import Setup
from bakeoff.study.analysis_plan import DECIDE_LOOKS, AnalysisPlan, wave_order
from bakeoff.study.folder import load_study

cost_gate = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "cost_gate.py")))


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(api, "draw_all", lambda out: None)


def design(name, right=0.8, tokens=100.0, seconds=2.0, items=200, **more):
    """A value may be a function of the question's number. Right answers are spread evenly, and nested."""
    values = {"tokens": tokens, "seconds": seconds, "status": "answered", **more}
    return [
        {"design": name, "question_id": f"q{n}", "correct": n % 10 < 10 * right}
        | {key: value(n) if callable(value) else value for key, value in values.items()}
        for n in range(items)
    ]


def frame(*designs):
    return pl.DataFrame([row for rows in designs for row in rows], infer_schema_length=None)


def analysed(*designs, **require):
    rows = frame(*designs).with_columns(split=pl.lit("test"), condition=pl.lit("base"), repeat=0)
    rows = rows if "item_id" in rows else rows.with_columns(item_id="question_id")
    outcomes = tables.OUTCOMES.conform(tables.OUTCOMES.filled(rows.lazy())).collect()
    found = dict(analyse(outcomes, Settings(AnalysisPlan(require=require), frozenset())))
    return found[tables.RECOMMENDATION].row(0, named=True), {r["design"]: r for r in found[tables.SUMMARY].to_dicts()}


def test_a_slow_design_is_ruled_out_and_the_verdict_gives_the_price(tmp_path):
    frame(design("slow", 0.9, seconds=12.0), design("fast"), design("dear", tokens=300.0)).write_csv(tmp_path / "a.csv")
    arguments = ["compare", str(tmp_path / "a.csv"), "--out", str(tmp_path / "out"), "--require", "seconds_p95=8"]
    shown = CliRunner().invoke(app, arguments).output
    assert "Pick fast." in shown
    assert "Ruled out: slow (seconds_p95 12). That costs 10.0 points of accuracy, the lead of slow over fast" in shown
    assert "| slow | 12: missed |" in (tmp_path / "out/report.md").read_text()


def test_a_requirement_that_seems_to_cost_nothing_has_an_interval_too(tmp_path):
    bakeoff.compare(frame(design("slow", seconds=12.0), design("fast")), tmp_path, require={"seconds_mean": 8})
    assert "costs no accuracy: the lead of slow over fast is 0.0 points (" in (tmp_path / "report.md").read_text()


def test_a_design_in_doubt_is_no_pick_and_stays_a_rival():
    borderline = design("best", 0.9, seconds=lambda n: 9.0 if n % 20 == 0 else 2.0)
    pick, summary = analysed(borderline, design("fast"), seconds_p95=8)
    assert (summary["best"]["misses"], summary["best"]["may_miss"]) == ([], ["seconds_p95"])
    assert not pick["established"]


@pytest.mark.parametrize(
    ("changes", "require"),
    [
        ({"tokens": lambda n: None if n == 7 else 10.0}, {"tokens_mean": 150}),
        ({"seconds": None}, {"seconds_p95": 8}),
        ({"item_id": lambda n: f"i{n // 10}"}, {"seconds_p95": 8}),
    ],
    ids=["one blank cost", "no times", "200 questions of 20 items"],
)
def test_what_is_not_known_meets_nothing(changes, require):
    shared = {key: value for key, value in changes.items() if key == "item_id"}
    pick, summary = analysed(design("a", **changes), design("b", **shared), **require)
    assert summary["a"]["may_miss"] == list(require)
    assert not (pick["established"] and pick["design"] == "a")


def test_crashes_do_not_bring_a_mean_under_its_limit():
    crashing = design(
        "a",
        tokens=lambda n: 1.0 if n % 10 > 7 else 100.0,
        status=lambda n: "design_error" if n % 10 > 7 else "answered",
    )
    assert analysed(crashing, design("b"), tokens_mean=95)[1]["a"]["may_miss"] == ["tokens_mean"]


@pytest.mark.parametrize("stopping", ["fixed", "waves"])
@pytest.mark.parametrize(
    ("seconds", "items", "headline"),
    [(20.0, 80, "No design meets the requirements."), (2.0, 40, "The data cannot tell whether any design meets")],
)
def test_the_verdict_says_when_none_is_shown_to_meet_them(seconds, items, headline, stopping):
    outcomes = frame(design("a", seconds=20.0, items=items), design("b", seconds=seconds, items=items))
    results = bakeoff.compare(outcomes, require={"seconds_p95": 8}, stopping=stopping)
    assert results.verdict.startswith(headline)
    assert not results.recommendation["established"][0]


def test_waves_stop_a_design_that_misses_and_run_the_last_until_it_is_shown_to_meet():
    outcomes = frame(design("slow", 1.0, seconds=12.0), design("fast"))
    results = bakeoff.compare(outcomes, require={"seconds_p95": 8}, stopping="waves")
    stops = {row["design"]: (row["reason"], row["items"]) for row in results.table("stopping").to_dicts()}
    assert stops["slow"] == ("ruled_out", 20)
    # 72 items show it at a fixed size, and a look is stricter.
    assert stops["fast"][0] == "picked" and 72 < stops["fast"][1] < 200
    assert results.verdict.startswith("Pick fast.")


def test_a_pick_of_the_waves_with_a_missing_episode_is_not_established():
    first = wave_order([f"q{n}" for n in range(200)], 0)[0]
    cheap = [row for row in design("cheap") if row["question_id"] != first]
    results = bakeoff.compare(
        frame(cheap, design("dear", tokens=200.0)), require={"tokens_mean": 900}, stopping="waves"
    )
    assert not results.recommendation["established"][0]
    assert "Pick" not in results.verdict


def test_requirements_enter_the_plans_hashes_only_when_set():
    assert "require" not in AnalysisPlan().model_dump(include=DECIDE_LOOKS)
    plan = AnalysisPlan(require={"money_mean": 0.02})
    assert plan.model_dump(include=DECIDE_LOOKS, exclude_defaults=True) == {"require": {"money_mean": 0.02}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": {"second_p95": 8}}, 'did you mean "seconds_p95"'),
        ({"require": {"money_mean": 1}}, "no episode has money; give prices"),
        ({"cost_margin": 0.2}, "goes with --gate"),
        ({"cost_margin": 20, "gate": True, "baseline": "a"}, "write 0.2 for 20%"),
        ({"time_margin": 0.2, "gate": True, "baseline": "a"}, "needs a column seconds"),
    ],
)
def test_a_limit_that_cannot_be_applied_is_refused(options, message):
    with pytest.raises(BakeoffError, match=message):
        bakeoff.compare(frame(design("a", items=5), design("b", items=5)).drop("seconds"), **options)


def crashes(n):
    return n % 10 > 7


GATED = {
    "alike": (design("new", tokens=105.0), 0, []),
    "dearer": (design("new", tokens=200.0), 3, []),
    "slower": (design("new", seconds=3.0), 3, []),
    "at the margin": (design("new", tokens=120.0), 4, ["cost_items"]),
    "a blank": (design("new", tokens=lambda n: None if n == 7 else 100.0), 4, ["cost_unknown"]),
    "a missing row": (design("new")[1:], 4, ["cost_unknown", "time_unknown"]),
    "cheap by crashing": (
        design(
            "new",
            tokens=lambda n: 1.0 if crashes(n) else 125.0,
            status=lambda n: "design_error" if crashes(n) else "answered",
        ),
        4,
        ["cost_crashes"],
    ),
    "another model": (design("new", model="large"), 4, ["cost_no_prices"]),
}


@pytest.mark.parametrize("case", GATED)
def test_the_gate_minds_cost_and_time(case, tmp_path):
    change, code, causes = GATED[case]
    outcomes = frame(design("main", model="small"), [{"model": "small"} | row for row in change])
    gate = bakeoff.compare(outcomes, tmp_path, baseline="main", gate=True, cost_margin=0.2, time_margin=0.2).gate
    assert (gate["exit_code"], gate["designs"][0]["causes"]) == (code, causes)
    page = (tmp_path / "gate.md").read_text()
    assert all(heading in page for heading in ("| Score |", "| Cost |", "| Time |"))
    if case == "dearer":
        assert "against main, new is shown to be more than 20% dearer" in page and "loses at least" not in page


def test_a_baseline_that_was_priced_otherwise_decides_no_cost(tmp_path):
    for name, price in (("main", 2.0), ("branch", 1.0)):
        (folder := tmp_path / name).mkdir()
        rows = frame(design("react", money=price, item_id=lambda n: f"q{n}", split="test", condition="base", repeat=0))
        tables.OUTCOMES.write(tables.OUTCOMES.filled(rows.lazy()), folder)
        models = {"model": {"model": {"name": "m"}, "prices": {"input": price, "output": price}}}
        (folder / "manifest.json").write_text(json.dumps({"format_version": api.FORMAT, "models": models}))
    studies = {name: tmp_path / name for name in ("main", "branch")}
    gate = bakeoff.compare(studies, baseline="main", gate=True, cost_margin=0.2).gate
    assert gate["designs"][0]["causes"] == ["cost_priced_otherwise"]


@pytest.mark.parametrize("in_two_files", [False, True])
def test_times_from_two_runs_are_said_to_be(in_two_files, tmp_path_factory, tmp_path):
    outcomes = frame(design("main", timed_in="monday"), design("new", timed_in="friday"))
    if in_two_files:
        outcomes = [tmp_path_factory.mktemp(name) / "a.csv" for name in ("main", "new")]
        for name, file in zip(("main", "new"), outcomes, strict=True):
            frame(design(name)).write_csv(file)
    results = bakeoff.compare(outcomes, tmp_path, baseline="main", gate=True, require={"seconds_mean": 8})
    assert "was timed in another run" in results.verdict
    assert "were not timed in one run" in (tmp_path / "gate.md").read_text()


def test_a_requirement_on_money_without_prices_is_refused_before_anything_runs(tmp_path):
    (tmp_path / "questions.csv").write_text("question,answer\nWhat is 2 + 2?,4\n")
    (tmp_path / "config.yaml").write_text(
        "task: qa\nquestions: {path: questions.csv}\nmodel: {name: m}\ndesigns: [react]"
    )
    (tmp_path / "preregistration.md").write_text("```yaml\nrequire: {money_mean: 0.02}\n```\n")
    with pytest.raises(BakeoffError, match="require has money_mean"):
        Setup(load_study(tmp_path))


@pytest.mark.parametrize(("world", "items"), [("long_tails", 60), ("runaways", 30), ("runaways", 120)])
def test_a_change_that_is_a_margin_dearer_seldom_passes(world, items):
    passes, fails = cost_gate.rates(getattr(cost_gate, world), items, 1.2, 2000, np.random.default_rng(0))
    assert max(passes, fails) <= 0.05


def test_a_change_that_is_no_dearer_can_pass():
    random = np.random.default_rng(0)
    costs = cost_gate.long_tails(random, 30)[0]
    assert cost_gate.cost_bounds(costs, costs, np.ones(30), 0.05)[1] < 1.2
    assert cost_gate.rates(cost_gate.long_tails, 120, 1.0, 500, random)[0] > 0.47


@pytest.mark.parametrize(
    ("seconds", "code", "words"),
    [
        (3.0, 0, "and meet the requirements"),
        (20.0, 3, "new is shown to miss a requirement"),
        (lambda n: 9.0 if n % 20 == 0 else 2.0, 4, "new may be over the limit on seconds_p95. More items"),
    ],
    ids=["met", "missed", "in doubt"],
)
def test_a_change_passes_the_gate_only_if_it_meets_the_requirements(seconds, code, words, tmp_path):
    outcomes = frame(design("main"), design("new", seconds=seconds))
    gate = bakeoff.compare(outcomes, tmp_path, baseline="main", gate=True, require={"seconds_p95": 8}).gate
    assert gate["exit_code"] == code
    assert words in (tmp_path / "gate.md").read_text().replace("\\", "")
