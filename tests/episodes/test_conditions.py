import hashlib

import polars as pl

from bakeoff.study.config import MOST_DISTRACTORS
from bakeoff.tools.calling import distractors
from scripted import Say, ScriptedModel, call, diligent


def test_the_same_call_fails_for_every_design_and_replay_reproduces_it(study):
    conditions = {"flaky": {"tool_failure": 0.5}, "down": {"tool_failure": 1.0}}
    study.set(designs=["react", "supervisor"], conditions=conditions, questions={"generate": {"test": 3}})
    calls = study.run("analyse_scores").table("tool_calls").with_columns(failed=pl.col("result") == "No evidence found")
    shares = dict(calls.group_by("condition").agg(pl.col("failed").mean()).rows())
    assert (shares["base"], shares["down"]) == (0, 1)
    assert 0.25 < shares["flaky"] < 0.75
    same_call = calls.group_by("condition", "question_id", "args").agg(pl.col("design", "failed").n_unique())
    assert (same_call["design"].max(), same_call["failed"].max()) == (2, 1)
    assert study.table("replay")["matches"].all(ignore_nulls=False)
    base = study.table("summary").filter(condition="base", design="react")["accuracy"].item()
    assert base > 0
    assert study.table("effects").filter(condition="down", design="react")["difference"].item() == round(-base, 12)


def test_calls_to_extra_tools_are_counted(study, model):
    def tempted(request):
        if len(request["tools"]) == 3:
            return diligent(request)
        return (
            call(request["tools"][-1]["function"]["name"], query="猫")
            if len(request["messages"]) == 2
            else Say("第1条")
        )

    model.script = tempted
    study.set(conditions={"crowded": {"extra_tools": 5}}).run()
    assert {len(request["tools"]) for request in model.requests} == {3, 8}
    counts = study.table("episodes").group_by("condition").agg(pl.col("distractor_calls").sum())
    assert dict(counts.rows()) == {"base": 0, "crowded": 6}
    assert "tool_misuse" in study.table("scores").filter(condition="crowded")["error_kind"]
    assert study.table("replay")["matches"].all(ignore_nulls=False)


def test_a_condition_overrides_only_the_keys_that_it_gives(study, model):
    conditions = {"tight": {"budget": {"calls": 1}}, "other": {"model": {"name": "other:test"}}}
    study.set(conditions=conditions, model={"max_output": 55}, prices={"input": 1, "output": 2}).run("analyse_scores")
    assert study.table("episodes").filter(condition="tight")["status"].to_list() == ["budget_exhausted"] * 6
    assert [r["options"]["num_predict"] for r in model.requests if r["model"] == "other:test"] == [55] * 18
    priced = study.table("summary").drop_nulls("money_mean")["condition"].to_list()
    assert priced == ["base", "tight"]


def test_a_condition_on_another_server_has_its_own_digest_and_does_not_get_the_key(study, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    with ScriptedModel() as other:
        other.digest = "sha256:other"
        study.set(model={"api_key_env": "MY_KEY"}, conditions={"there": {"model": {"url": other.url}}}).run()
    assert (model.authorization, other.authorization, len(other.requests)) == ("Bearer secret", None, 18)


def test_the_distractors_are_worded_as_released():
    """Their words are in requests, so an edit makes studies pay again."""
    told = "\n".join(f"{tool.name}: {tool.description}" for tool in distractors(MOST_DISTRACTORS, ()))
    assert hashlib.sha256(told.encode()).hexdigest()[:16] == "adde36159e630b0f"
