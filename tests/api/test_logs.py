"""From another harness's log to the report."""

import json
import re

import polars as pl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli import app


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(no_figures, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def tau_bench(path, rewards):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    said = [
        {"role": "user", "content": "My order broke \ud83d"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "name": "refund", "content": "refunded"},
        {"role": "assistant", "content": "It is refunded."},
    ]
    entries = [
        {"task_id": n, "trial": 0, "reward": reward or 0, "traj": said, "info": info}
        for n, reward in enumerate(rewards)
        for info in [{"error": "503"} if reward is None else {"task": {"instruction": f"Return order {n}."}}]
    ]
    path.write_text(json.dumps(entries))
    return path


def explorer(folder):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', (folder / "report.html").read_text(), re.DOTALL)[1])


def test_the_command_needs_no_flags_and_says_what_it_read(tmp_path):
    tau_bench(tmp_path / "react.json", [1, 1, 0, None])
    tau_bench(tmp_path / "act.json", [1, 0, 0, 1])
    assert "Scores were read from reward of tau-bench." in CliRunner().invoke(app, ["compare", "."]).output
    printed = CliRunner().invoke(app, ["compare", ".", "--details"], catch_exceptions=False).output
    assert re.search(r"react +tau-bench +reward +4 +1 +2 of 3 +1\n", printed)
    assert "| act | tau-bench | reward | 4 | 1 | 2 of 4 |" in (tmp_path / "comparison/report.md").read_text()
    health = bakeoff.load("comparison").table("health")
    assert health.select("design", "kind", "episodes", "share").rows() == [("react", "missing", 1, 0.25)]


def test_an_error_that_every_design_met_shows_in_health(tmp_path):
    found = bakeoff.compare({name: tau_bench(tmp_path / f"{name}.json", [1, 0, None]) for name in "ab"})
    assert found.table("health").select("design", "episodes").rows() == [("a", 1), ("b", 1)]


def test_questions_and_conversations_reach_the_explorer_and_leave_it_with_their_log(tmp_path):
    out = bakeoff.compare([tau_bench(tmp_path / f"{name}.json", [1, 0]) for name in "ab"], "out").folder
    data = explorer(out)
    question, texts = data["questions"][1], data["texts"]
    episode = question["episodes"][0]
    assert texts[question["text"]] == "Return order 1."
    assert [(texts[turn["user"]], texts[turn["answer"]]) for turn in episode["turns"]] == [
        ("My order broke ?", "It is refunded.")
    ]
    assert [(call["tool"], texts[call["result"]]) for call in episode["calls"] if "tool" in call] == [
        ("refund", "refunded")
    ]
    (tmp_path / "t.csv").write_text("design,question_id,correct\na,1,1\nb,1,0\n")
    assert explorer(bakeoff.compare("t.csv", "out").folder)["texts"] == []


def test_each_reply_of_a_log_has_the_messages_before_it_as_its_request(tmp_path):
    logs = [tau_bench(tmp_path / f"{name}.json", [1]) for name in "ab"]
    entries = json.loads(logs[0].read_text())
    entries[0]["traj"].insert(0, {"role": "system", "content": "Be kind."})
    logs[0].write_text(json.dumps(entries))
    traces = bakeoff.compare(logs, "out").folder / "traces"
    requests, calls = (pl.read_parquet(traces / f"{t}.parquet").filter(design="a") for t in ("requests", "model_calls"))
    assert requests.select("step", "after", "kept").rows() == [(2, None, 0), (4, 2, 2)]
    assert calls["step"].to_list() == [2, 4]
    assert [[(m["role"], m["text"]) for m in added] for added in requests["added"].to_list()] == [
        [("system", "Be kind."), ("user", "My order broke ?")],
        [("assistant", 'refund({"order": 7})'), ("tool", "refunded")],
    ]


def test_a_metric_of_the_tables_own_decides_the_verdict(tmp_path):
    rows = [f"{design},{n},1,{recall + n % 5 / 50}" for design, recall in (("a", 0.2), ("b", 0.9)) for n in range(60)]
    (tmp_path / "t.csv").write_text("\n".join(["design,question_id,correct,recall", *rows]))
    pair = bakeoff.compare("t.csv", metric="recall").comparisons.row(0, named=True)
    assert (pair["metric"], pair["difference"], pair["verdict"]) == ("recall", pytest.approx(0.7), "b_better")


def test_the_cost_of_a_correct_answer_goes_by_correct_answers_whatever_the_metric(tmp_path):
    rows = [f"{design},{n},{n % 2},1,100" for design in "ab" for n in range(4)]
    (tmp_path / "t.csv").write_text("\n".join(["design,question_id,correct,recall,tokens", *rows]))
    assert bakeoff.compare("t.csv", metric="recall").summary["tokens_per_correct"].to_list() == [200, 200]


def test_the_design_that_is_cheapest_by_money_is_named_although_it_takes_more_tokens(shared):
    found = bakeoff.compare(shared / "outcomes/humaneval_scaffolds.csv")
    assert found.recommendation["cost"].item() == "money"
    said = (found.folder / "report.md").read_text().replace("\\", "")
    assert "escalation is the cheapest, although it takes more tokens than zero_shot" in said
