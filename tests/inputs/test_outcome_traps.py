"""Input that could be misread in silence: guessed columns, shell globs, odd values, and designs that drop out."""

import json
from pathlib import Path

import polars as pl
import pytest

from bakeoff.analysis.tables import Settings
from bakeoff.cli.power import Goal, from_pilot
from bakeoff.comparison.gate import run_gate
from bakeoff.comparison.logs.log import Choice
from bakeoff.comparison.outcomes import read_outcomes, what_was_read
from bakeoff.comparison.parts import Given
from bakeoff.comparison.waves import replay
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import AnalysisPlan


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content.replace("|", "\n") if isinstance(content, str) else json.dumps(content))
    return path


def job(name, rewards, **first):
    save(f"{name}/result.json", {"id": name, "n_total_trials": len(rewards), "stats": {}})
    save(f"{name}/config.json", {})
    save(f"{name}/job.log", "started")
    for n, reward in enumerate(rewards):
        trial = {"task_name": f"t{n}", "verifier_result": {"reward": reward}, "agent_result": {"cost_usd": 2}}
        save(f"{name}/t{n}__x/result.json", trial | (first if n == 0 else {}))
    return name


def read(*paths, columns=(), by=(), metrics=(), **choice):
    return read_outcomes(list(map(Given.parse, paths)), dict(columns), by, Choice(**choice), metrics)


def means(found):
    return dict(found.table.group_by("design").agg(pl.mean(found.metric)).rows())


def settings(**plan):
    return Settings(AnalysisPlan(**plan), frozenset(), [], {}, 0)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*", (0.5, 0.75)), ("*/", (0.5, 0.75)), ("*/result.json", (0.5, 0.75)), ("t[01]*", (1, 0.5))],
)
def test_what_a_glob_finds_in_a_job_is_that_job(pattern, expected):
    job("a", [1, 1, 0, 0]), job("b", [1, 0, 1, 1])
    found = read(*sorted(Path().glob(f"?/{pattern}")))
    assert means(found) == dict(zip("ab", expected, strict=True))
    assert found.table["repeat"].max() == 0


@pytest.mark.parametrize("cost", [float("nan"), float("inf"), -5, 10**30])
def test_a_cost_that_cannot_be_is_left_out_with_a_warning(cost):
    found = read(job("a", [1, 0], agent_result={"cost_usd": cost}))
    assert found.table["money"].to_list() == [None, 2]
    assert "is left out (first: t0)" in found.warnings[0]


def test_an_error_keeps_no_key_address_or_folder():
    said = r"sk-abcdefgh1234 at https://me:pw@host/v1 in /home/me/run.py, C:\Users\me\a.py; 3/4 of org/model/v2"
    found = read(job("a", [None, 1], exception_info={"exception_type": "ApiError", "exception_message": said}))
    left = "ApiError: [key] at [address] in [folder]/run.py, [folder]/a.py; 3/4 of org/model/v2"
    assert left in found.warnings[0]
    assert found.parts[0].log.episodes[0].error == left


def test_a_given_name_does_not_swallow_another_design():
    with pytest.raises(BakeoffError, match='"b" is a name that you gave'):
        read(f"b={job('a', [1])}", job("b", [0]))


def test_tables_of_one_name_are_repeats_unless_they_are_one_file():
    save("1.csv", "question_id,correct|q,1"), save("2.csv", "question_id,correct|q,0")
    assert means(read("a=1.csv", "a=2.csv")) == {"a": 0.5}
    with pytest.raises(BakeoffError, match="duplicate"):
        read("a=1.csv", "a=1.csv")


@pytest.mark.parametrize("paths", [("main", "branch"), ("main=main", "branch=branch")])
def test_one_models_tasks_are_one_design_whatever_their_solvers(paths):
    for side, value in [("main", "C"), ("branch", "I")]:
        for task in ("sums", "maps"):
            sample = {"id": 1, "input": task, "scores": {"match": {"value": value}}}
            spec = {"task": task, "model": "m", "solver": f"for_{task}"}
            save(f"{side}/{task}.json", {"status": "success", "eval": spec, "samples": [sample]})
    assert means(read(*paths)) == {"main": 1, "branch": 0}


@pytest.mark.parametrize("cell", ["", "error"])
def test_a_column_with_no_scores_keeps_the_gate_from_passing(cell):
    def outcome(last):
        rows = "|".join(f"{n},1,1,{last}" for n in range(150))
        found = read(save("t.csv", f"id,main,small,large|{rows}"))
        return run_gate(found, "main", settings()).record["outcome"]

    assert (outcome(1), outcome(cell)) == ("passed", "undecided")


@pytest.mark.parametrize("name", ["c.eval", "c.json"])
def test_an_empty_log_in_a_folder_is_skipped_and_not_passed_over(name):
    job("runs/a", [1]), job("runs/b", [1]), save(f"runs/{name}", "")
    assert read("runs").skipped == [name]


def test_a_folder_says_which_tables_it_did_not_read():
    for name in "ab":
        save(f"runs/{name}.csv", "question_id,correct|t0,1")
    save("runs/config.json", {"seed": 1})
    assert (means(read("runs")), read("runs").skipped) == ({"a": 1, "b": 1}, ["config.json"])
    job("runs/c", [1])
    assert read("runs").warnings[0].endswith("left out: a.csv, b.csv")


def test_a_question_that_every_column_lacks_is_missing():
    assert read(save("t.csv", "id,a,b|1,1,0|2,,")).missing["design"].to_list() == ["a", "b"]


def test_a_column_of_scores_that_is_taken_for_no_design_is_named():
    found = read(save("t.csv", "id,a,b,a_cost,low_cost|1,1,0,0.1,1"))
    assert "by their names: low_cost;" in found.warnings[0]


def test_one_models_metrics_are_not_designs():
    with pytest.raises(BakeoffError, match="--metric"):
        read(save("t.csv", "id,model,faithful,relevant|1,m,1,0"))


def test_inspects_data_frame_is_paired_by_id_and_its_errors_are_missing():
    rows = "u1,e1,1,x,C,|u2,e1,2,x,,timeout|u3,e2,1,y,I,|u4,e2,2,y,C,"
    found = read(save("t.csv", f"sample_id,eval_id,id,model,score_match,error|{rows}"))
    assert means(found) == {"x": 1, "y": 0}
    assert found.missing.select("design", "question_id").rows() == [("x", "2")]


def test_a_plans_metric_chooses_the_column_of_scores():
    save("t.csv", "design,id,acc,f1|a,1,1,0.25")
    assert means(read("t.csv", metrics=["f1"])) == {"a": 0.25}


def test_a_column_called_score_is_not_overwritten_by_partial_credit():
    with pytest.raises(BakeoffError, match="rename"):
        read(save("t.csv", "design,id,correct,score|a,1,0.5,0.1"), metrics=["score"])


def test_the_total_that_was_read_counts_partial_credit():
    assert what_was_read(read(save("t.csv", "design,id,correct|a,1,0.5|a,2,1")).parts)[0]["total"] == 1.5


def test_tables_that_are_read_by_different_columns_get_a_warning():
    found = read(save("a.csv", "id,f1|1,0.5"), save("b.csv", "id,em|1,0"))
    assert "a.csv by f1 and b.csv by em are not scored alike" in found.warnings[0]


def test_a_cost_in_words_groups_questions():
    assert read(save("t.csv", "design,id,correct,cost|a,1,1,low|a,2,0,high")).breakdowns == ["cost"]


def test_our_own_columns_outweigh_a_harnesss():
    rows = [{"design": name, "question_id": 1, "correct": 1, "doc_id": 1, "filtered_resps": []} for name in "ab"]
    assert means(read(save("t.json", rows))) == {"a": 1, "b": 1}


def test_the_column_of_scores_is_a_logs_metric_and_other_columns_get_a_warning():
    save("a.jsonl", {"doc_id": 0, "filtered_resps": ["x"], "acc": 0, "acc_norm": 1})
    found = read("a.jsonl", columns={"correct": "acc_norm", "item_id": "topic"})
    assert (means(found), found.warnings) == ({"a": 1}, ["--item-id is for tables, and is not used for logs"])


def test_a_log_and_a_table_share_a_metric_of_ours():
    save("a.jsonl", {"doc_id": 0, "filtered_resps": ["x"], "exact_match": 1})
    save("b.csv", "id,exact_match|0,0")
    assert means(read("a.jsonl", "b.csv", metric="exact_match")) == {"a": 1, "b": 0}


def test_a_pilot_of_shares_is_planned_on_them():
    def answer(high, low):
        rows = "|".join(f"{n},{high},{low}" if n % 2 else f"{n},{low},{high}" for n in range(40))
        line = list(from_pilot(Path(save("t.csv", f"id,a,b|{rows}")), Goal(0.05, None, 0.05, 0.8, None)))[1]
        return int(line.split()[3].replace(",", ""))

    # The normal approximation: (2.8 * 0.5 / 0.05) ** 2.
    assert answer(0.75, 0.25) == pytest.approx(784, rel=0.1)


def test_logs_that_ended_early_are_not_taken_for_a_study_in_waves():
    for name, ran in [("a", 80), ("b", 40)]:
        ids = [f"q{n}" for n in range(80)]
        save(f"{name}.json", {"submitted_ids": ids, "resolved_ids": ids[:10], "pending_ids": ids[ran:]})
    found = read("a.json", "b.json")
    assert replay(found, settings()) is None
    cut = replay(found, settings(stopping="waves", max_items=20)).outcomes
    assert set(cut.missing["item_id"]) == set(cut.left_out["item_id"]) < set(found.missing["item_id"])


def test_a_fault_in_a_table_with_guessed_columns_is_not_blamed_on_its_columns():
    with pytest.raises(BakeoffError, match="row 4"):
        read(save("t.csv", "id,a,b|1,1,0|2,0,1|Total,1,1"))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("/home/me/tuned", "tuned"),
        ("hf//home/me/tuned", "hf/tuned"),
        ("C:\\Users\\me\\tuned", "tuned"),
        ("https://me:pw@host/v1?key=abc", "https://host/v1"),
        ("hf/org/model", "hf/org/model"),
    ],
)
def test_a_designs_name_keeps_no_folder_or_key(model, name):
    sample = {"id": 1, "input": "q", "scores": {"match": {"value": "C"}}}
    save("a.json", {"status": "success", "eval": {"task": "t", "model": model}, "samples": [sample]})
    assert means(read("a.json")) == {name: 1}
