import json

import pytest

from bakeoff.gateway.retries import REPEATS
from scripted import Say, call, error, in_turn
from study_folder import one_episode

SEARCH = [("search_articles", {"query": "猫"})]


def test_ollama_gets_fixed_decoding_and_no_truncation(study, model):
    one_episode(study, model={"context": 2048, "max_output": 77})
    request = model.requests[0]
    assert (request["truncate"], request["shift"], request["think"]) == (False, False, False)
    assert request["options"] | {"seed": 0} == {"num_ctx": 2048, "num_predict": 77, "temperature": 0, "seed": 0}
    assert [tool["function"]["name"] for tool in request["tools"]] == [
        "search_articles",
        "get_article",
        "verify_citation",
    ]


def test_a_seed_follows_the_question_and_repeat_but_not_the_design(study, model):
    model.script = in_turn(Say("第1条"))
    study.set(designs=["react", {"name": "twin", "use": "react"}], repeats={"test": 2}).run()
    seeds = [request["options"]["seed"] for request in model.requests]
    assert len(seeds) == 24
    assert sorted(seeds[:12]) == sorted(set(seeds[12:]))


def test_output_is_capped_to_what_is_left_and_no_call_starts_after_that(study, model):
    model.script = in_turn(Say(calls=SEARCH, tokens=(400, 50)))
    episode = one_episode(study, budget={"tokens": 1000})
    assert [request["options"]["num_predict"] for request in model.requests] == [400, 400, 100]
    assert (episode["status"], episode["tokens"], episode["error_kind"]) == ("budget_exhausted", 1350, "token_excess")


def test_the_last_call_may_overshoot_and_its_answer_counts(study, model):
    model.script = in_turn(Say("第1条", tokens=(5000, 10)))
    episode = one_episode(study, budget={"tokens": 100})
    assert (episode["status"], episode["tokens_in"], episode["tokens_out"]) == ("answered", 5000, 10)


def test_the_number_of_calls_is_limited(study, model):
    model.script = in_turn(Say(calls=SEARCH))
    episode = one_episode(study, budget={"calls": 3})
    assert (episode["status"], episode["model_calls"], len(model.requests)) == ("budget_exhausted", 3, 3)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (error(400, "the input length exceeds the context length"), "context_overflow"),
        (error(500, "error parsing tool call: raw='{', err=unexpected end of JSON input"), "model_error"),
        (error(200, "XML syntax error on line 3: unexpected EOF"), "model_error"),
        (Say(calls=[("search_articles", "not an object")]), "model_error"),
        (Say("", tokens=(50, 0)), "no_answer"),
    ],
)
def test_the_models_own_failure_is_a_status(study, model, reply, status):
    model.script = in_turn(reply)
    episode = one_episode(study)
    tries = 1 if isinstance(reply, Say) else REPEATS
    assert (episode["status"], episode["correct"], len(model.requests)) == (status, False, tries)
    assert episode["tokens_estimated"] == (status == "model_error" and not isinstance(reply, Say))
    assert (episode["tokens"] > 0) == (status != "context_overflow")


def test_unknown_tools_and_bad_arguments_are_recorded_and_told_to_the_model(study, model):
    model.script = in_turn(call("google", q="x"), call("get_article", law="灯台猫法"), Say("第1条"))
    assert one_episode(study)["status"] == "answered"
    calls = study.table("tool_calls")
    assert calls.select("tool", "ok").rows() == [("google", False), ("get_article", False)]
    assert [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"] == calls["result"].to_list()
    assert study.table("replay")["matches"].all()


def test_half_a_surrogate_pair_does_not_stop_the_study(study, model):
    model.capabilities = ["completion"]
    search = {"tool": "search_articles", "arguments": {"query": "\ud83d"}}
    model.script = in_turn(Say(json.dumps(search)), Say(json.dumps({"answer": "第1条 \ud83d"})))
    assert one_episode(study)["answer"] == "第1条 ?"


def test_a_model_without_native_tools_gets_them_through_a_schema(study, model):
    model.capabilities = ["completion"]
    search = {"tool": "search_articles", "arguments": {"query": "猫", "law": "灯台猫法"}}
    model.script = in_turn(Say(json.dumps(search)), Say('{"answer": "第2条 is cut sh', done_reason="length"))
    episode = one_episode(study)
    first, second = model.requests
    assert not first.get("tools")
    # Each choice stands with a thought and without one.
    assert [choice["properties"]["tool"] for choice in first["format"]["anyOf"]] == [{"const": "search_articles"}] * 2
    assert len(second["format"]["anyOf"]) == 2 * 4
    assert (episode["answer"], episode["tool_calls"]) == ("第2条 is cut sh", 1)
    study.stages("write_manifest")
    assert json.loads((study.folder / "results/manifest.json").read_text())["model"]["protocol"] == "json_schema"


def test_half_a_tool_call_in_json_is_the_models_error(study, model):
    model.capabilities = ["completion"]
    model.script = in_turn(Say('{"tool": "search_articles", "arguments": {"query": "猫', done_reason="length"))
    episode = one_episode(study)
    assert (episode["status"], episode["tool_calls"]) == ("model_error", 0)
