"""`bakeoff compare --gate`, from the files to the exit code and what is written."""

import json
import shutil
import subprocess
import sys

import polars as pl
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import wave_order

pytestmark = pytest.mark.usefixtures("no_figures")


def design(name, right=150, questions=range(200), **columns):
    return [{"design": name, "question_id": f"q{q}", "correct": q < right, **columns} for q in questions]


def table(*designs):
    return pl.DataFrame([row for rows in designs for row in rows], infer_schema_length=None)


def gate(*designs, baseline="old", **options):
    return bakeoff.compare(table(*designs), baseline=baseline, gate=True, **options)


def outcomes(results):
    return {row["design"]: row["outcome"] for row in results.gate["designs"]}


def summary(results):
    return (results.folder / "gate.md").read_text()


def saved(path, *designs):
    path.parent.mkdir(parents=True, exist_ok=True)
    table(*designs).write_csv(path)
    return path


@pytest.mark.parametrize(
    ("change", "code", "outcome"),
    [({}, 0, "passed"), ({"right": 70}, 3, "failed"), ({"questions": range(100)}, 4, "undecided")],
    ids=["equal", "worse", "half missing"],
)
def test_the_command_exits_by_the_outcome_and_tells_it_first_in_each_file(tmp_path, change, code, outcome):
    file, out = saved(tmp_path / "o.csv", design("old"), design("new", **change)), tmp_path / "out"
    ran = CliRunner().invoke(app, ["compare", str(file), "--baseline", "old", "--gate", "--out", str(out)])
    assert ran.exit_code == code
    assert ran.output.splitlines()[-1].startswith(f"Gate {outcome}: new is ")
    assert (out / "gate.md").read_text().startswith(f"**Gate {outcome}: new is ")
    stored = json.loads((out / "verdict.json").read_text())
    assert (stored["gate"]["outcome"], stored["gate"]["exit_code"]) == (outcome, code)
    assert bakeoff.load(out).gate == stored["gate"]
    for text in ((out / "report.md").read_text(), (out / "report.html").read_text(), repr(bakeoff.load(out))):
        assert text.index(f"Gate {outcome}") < text.index(stored["headline"])


def test_the_process_itself_ends_with_the_gates_code(tmp_path):
    saved(tmp_path / "o.csv", design("old"), design("new", 70))
    command = [sys.executable, "-c", "from bakeoff.cli import main; main()", "compare", "o.csv", "--gate"]
    codes = [subprocess.run([*command, *more], cwd=tmp_path).returncode for more in (["--baseline", "old"], [])]
    assert codes == [3, 1]


def test_the_summary_has_the_scores_the_cost_and_the_questions_that_broke():
    results = gate(design("old", tokens=200), design("new", 148, tokens=150))
    assert "| new | passed | 74.0% | 75.0% | −1.0 | " in summary(results)
    assert "| −25.0% tokens | 0 | 0 |" in summary(results)
    assert "better on 0 questions, and worse on 2: q148 and q149." in summary(results)
    assert results.table("gate")["broke"].to_list() == [["q148", "q149"]]


def test_an_undecided_gate_says_what_would_settle_it():
    few = summary(gate(design("old", 20, range(30)), design("new", 20, range(30))))
    assert "too few items" in few and "Run the missing" not in few
    half = summary(gate(design("old"), design("new", questions=range(100))))
    assert "new lacks 100 of 200 episodes" in half and "too few items" not in half


@pytest.mark.parametrize("short", ["old", "new"])
@pytest.mark.parametrize("kept", [range(100), range(100, 200), range(0, 200, 2)])
def test_half_of_either_sides_rows_missing_is_undecided_whichever_half(short, kept):
    designs = [design(name, 100, kept if name == short else range(200)) for name in ("old", "new")]
    assert gate(*designs).gate["exit_code"] == 4


def test_every_change_must_pass_and_one_that_fails_is_enough():
    assert gate(design("old"), design("same"), design("near", 140)).gate["outcome"] == "undecided"
    results = gate(design("old"), design("same"), design("near", 140), design("bad", 70))
    assert results.gate["outcome"] == "failed"
    assert outcomes(results) == {"same": "passed", "near": "undecided", "bad": "failed"}


def test_what_one_change_lacks_does_not_hide_the_loss_of_another():
    results = gate(design("old"), design("bad", 70), design("short", questions=range(70)))
    assert outcomes(results) == {"bad": "failed", "short": "undecided"}


def test_the_gate_names_the_splits_and_conditions_that_it_leaves_out():
    rows = [design(name, condition=condition) for name in ("old", "new") for condition in ("flaky", "base")]
    results = gate(*rows[:2], design("new", 0, condition="flaky"), rows[3])
    assert results.gate["outcome"] == "passed"
    assert "test split, base condition" in summary(results) and "does not cover test/flaky" in summary(results)


def test_a_change_with_no_rows_in_the_test_split_is_undecided():
    results = gate(design("old", split="test"), design("old", split="dev"), design("new", split="dev"))
    assert (results.gate["outcome"], results.gate["designs"][0]["missing"]) == ("undecided", 200)


def tau_log(path, errors=(), right=150):
    """A tau-bench log, where an episode that raised has an error and no conversation."""
    failed = {"reward": 0.0, "info": {"error": "Connection error.", "traceback": ""}, "traj": []}
    episodes = [
        {"task_id": q, "trial": 0, "reward": float(q < right), "info": {}, "traj": [{"role": "user", "content": "Hi"}]}
        | (failed if q in errors else {})
        for q in range(200)
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(episodes))


def test_errors_of_the_infrastructure_count_as_missing_even_where_both_have_them(tmp_path):
    for name in ("old", "new"):
        tau_log(tmp_path / f"{name}.json", errors=range(20))
    results = bakeoff.compare({n: tmp_path / f"{n}.json" for n in ("old", "new")}, baseline="old", gate=True)
    row = results.gate["designs"][0]
    assert (row["outcome"], row["missing"], row["baseline_missing"]) == ("undecided", 20, 20)


def test_a_skipped_log_keeps_the_gate_from_passing(tmp_path):
    for name in ("old", "new", "crashed"):
        tau_log(tmp_path / f"{name}.json", errors=range(200 * (name == "crashed")))
    results = bakeoff.compare(tmp_path, baseline="old", gate=True)
    assert (results.gate["outcome"], outcomes(results)) == ("undecided", {"new": "passed"})
    assert "crashed.json" in summary(results)


def two_paths(tmp_path, main, branch, **options):
    paths = {name: saved(tmp_path / f"{name}.csv", *own) for name, own in {"main": main, "branch": branch}.items()}
    return bakeoff.compare(paths, baseline="main", **options)


def test_under_a_prefix_each_design_meets_its_namesake_and_a_new_one_is_ungated(tmp_path):
    both = [design("react"), design("rewoo", 60)]
    results = two_paths(tmp_path, both, [*both, design("vote", 0)], gate=True)
    assert results.gate["outcome"] == "passed"
    assert outcomes(results) == {"branch/react": "passed", "branch/rewoo": "passed", "branch/vote": "ungated"}
    assert "branch/vote is new, and so is not gated" in summary(results)


def test_without_the_gate_the_namesakes_are_the_planned_pairs(tmp_path):
    both = [design("react"), design("rewoo", 60)]
    planned = two_paths(tmp_path, both, both).comparisons.filter(family="primary").select("design_a", "design_b")
    assert planned.rows() == [("main/react", "branch/react"), ("main/rewoo", "branch/rewoo")]


def test_a_design_that_the_branch_dropped_does_not_pass(tmp_path):
    both = [design("react"), design("rewoo")]
    results = two_paths(tmp_path, [*both, design("vote")], both, gate=True)
    assert results.gate["outcome"] == "undecided"
    assert "There is no branch/vote to set against main/vote" in summary(results)


@pytest.mark.parametrize(("side", "outcome"), [("main", "undecided"), ("branch", "passed")])
def test_a_log_that_only_one_folder_has_belongs_to_that_folder(tmp_path, side, outcome):
    for name in ("main/react", "branch/react", f"{side}/vote"):
        tau_log(tmp_path / f"{name}.json")
    results = bakeoff.compare([tmp_path / "main", tmp_path / "branch"], baseline="main", gate=True)
    assert (results.gate["outcome"], outcomes(results)["branch/react"]) == (outcome, "passed")


def test_names_stay_text_in_a_pull_request():
    name, question = "@team <img src=x> | #12 :tada:", "[a](http://b.c) GH-3 `x`\n# @you"
    broken = [{"design": n, "question_id": question, "correct": n == "old"} for n in ("old", name)]
    results = gate(design("old"), design(name), broken)
    shown = MarkdownIt("commonmark").enable("table").render(summary(results))
    assert not [
        live for live in ("@team", "@you", "#12", "GH-3", ":tada:", "<img", "<a ", "<code", "<h1") if live in shown
    ]
    assert "<td>@team &lt;img src=x&gt; | #12 :tada:</td>" in shown.replace("\u2060", "")
    assert "<img src=x>" not in (results.folder / "report.html").read_text() + results._repr_html_()


def test_a_rerun_without_the_gate_leaves_nothing_of_it(tmp_path):
    gate(design("old"), design("new"), out=tmp_path)
    assert bakeoff.compare(table(design("old"), design("new")), tmp_path).gate is None
    assert not list(tmp_path.glob("gate*"))
    assert "gate" not in json.loads((tmp_path / "verdict.json").read_text())


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["old", "new"], {"baseline": None}, "--gate needs --baseline"),
        (["old"], {}, "which is the only one"),
        (["old", "new"], {"baseline": "odl"}, 'did you mean "old"'),
        (["old/a", "new/b"], {}, "give --baseline one design, such as old/a"),
        (["old", "new"], {"stopping": "waves"}, "does not go with waves"),
    ],
)
def test_what_cannot_be_gated_is_bad_input(names, options, message):
    with pytest.raises(BakeoffError, match=message):
        gate(*map(design, names), **options)


def test_a_table_from_a_study_in_waves_is_refused(tmp_path):
    bakeoff.compare(table(design("old"), design("new")), tmp_path, stopping="waves")
    with pytest.raises(BakeoffError, match="is from a study in waves"):
        bakeoff.compare(tmp_path / "outcomes.parquet", baseline="old", gate=True)
    pl.read_parquet(tmp_path / "outcomes.parquet").write_csv(tmp_path / "exported.csv")
    with pytest.raises(BakeoffError, match="is from a study in waves"):
        bakeoff.compare(tmp_path / "exported.csv", baseline="old", gate=True)


def test_a_branch_that_adds_questions_is_not_taken_for_waves():
    """Even where the baseline's are just those that waves would take first."""
    first = [int(item[1:]) for item in wave_order([f"q{q}" for q in range(200)], 0)[:180]]
    results = gate(design("old", questions=first), design("new"))
    assert (results.gate["outcome"], results.gate["designs"][0]["baseline_missing"]) == ("undecided", 20)
    assert "waves" not in results.verdict


def with_errors(name, right, error):
    """`right` of each ten are right, but for the last 80 of 400, which are 0 if there is an `error`."""
    return [
        {"design": name, "question_id": f"q{q}", "correct": q % 10 < right and not failed, "error": failed or None}
        for q in range(400)
        for failed in [q >= 320 and error]
    ]


@pytest.mark.parametrize(
    ("old", "new", "missing"),
    [
        ("HTTP 429", None, 80),
        ("HTTP 429", "KeyError: 'plan'", 80),
        ("something went wrong", "something went wrong", 80),
        ("KeyError: 'choices'", None, 0),
    ],
)
def test_a_baseline_that_errors_pulled_down_lets_no_worse_change_pass(old, new, missing):
    row = gate(with_errors("old", 9, old), with_errors("new", 9 if new else 8, new)).gate["designs"][0]
    assert (row["outcome"], row["baseline_missing"]) == ("undecided", missing)


@pytest.mark.parametrize(("error", "outcome"), [("KeyError: 'plan'", "failed"), ("HTTP 503", "undecided")])
def test_a_changes_own_crashes_count_against_it(error, outcome):
    assert gate(with_errors("old", 9, None), with_errors("new", 9, error)).gate["outcome"] == outcome


@pytest.mark.parametrize(("old", "new", "code"), [(0, 0, 4), (1, 0, 4), (150, 0, 3), (0, 150, 0)])
def test_nothing_right_passes_no_gate(old, new, code):
    results = gate(design("old", old), design("new", new))
    assert results.gate["exit_code"] == code
    assert summary(results).startswith("**Gate undecided: new is right on no question") == (code == 4)


def test_rounding_dust_breaks_no_question():
    rows = [design(name, correct=score) for name, score in (("old", 0.5), ("new", 0.4999999))]
    row = gate(*rows).gate["designs"][0]
    assert (row["outcome"], row["broke"], row["difference"]) == ("passed", [], 0)


def test_two_studies_results_are_gated_design_by_design(study, tmp_path):
    study.set(designs=["react", "direct"])
    study.run("write_report")
    shutil.copytree(study.folder, tmp_path / "branch")
    paths = [f"main={study.folder / 'results'}", f"branch={tmp_path / 'branch' / 'results'}"]
    results = bakeoff.compare(paths, baseline="main", gate=True)
    rows = results.table("gate").select("baseline", "design", "difference", "causes").rows()
    causes = {"react": "items", "direct": "nothing_right"}
    assert rows == [(f"main/{name}", f"branch/{name}", 0, [cause]) for name, cause in causes.items()]
    wide = bakeoff.compare(paths, baseline="main", gate=True, margin=0.99)
    assert outcomes(wide) == {"branch/react": "passed", "branch/direct": "undecided"}
