"""Each shape of graph against a model that is always right, in one study."""

import json
import shutil

import pytest

from scripted import Say

# Model calls and tool calls, counted from each design's code.
RIGHT = {
    **dict.fromkeys(["plain", "inner_tool", "remembering", "step_limit", "retrying", "old_prebuilt"], (2, 1)),
    **dict.fromkeys(["async_tool", "middleware", "by_provider"], (2, 1)),
    **dict.fromkeys(["structured", "string_message", "answer_key", "streamed", "asynchronous", "own_state"], (1, 0)),
    **dict.fromkeys(["typed", "json_schema", "json_mode", "with_raw", "named_choice", "pydantic_state"], (1, 0)),
    **dict.fromkeys(["other_list", "wrapped", "warmer", "own_client", "two_answers"], (1, 0)),
    **dict.fromkeys(["branches", "async_branches", "gathered", "sent", "functional"], (3, 0)),
    "direct_tool": (1, 1),
    "vote": (5, 0),
    "no_model": (0, 0),
}


@pytest.fixture(scope="module")
def ran(shared_graphs):
    study = shared_graphs.using(*RIGHT, "ends_on_critique")
    return study.run(through="analyse_scores")


@pytest.mark.parametrize("name", RIGHT)
def test_it_has_the_right_score_calls_and_tokens(ran, name):
    episode, (model_calls, tool_calls) = ran.episodes()[name], RIGHT[name]
    assert (episode["status"], episode["correct"]) == ("answered", True)
    assert (episode["model_calls"], episode["tool_calls"]) == (model_calls, tool_calls)
    assert episode["tokens"] == (110 * model_calls or None)


def test_health_names_those_that_cannot_be_taken_at_their_word_and_no_others(ran):
    assert ran.health() == {
        ("own_client", "unmetered"),
        ("no_model", "unmetered"),
        ("warmer", "ignored_setting"),
        ("two_answers", "unclear_answer"),
        ("ends_on_critique", "no_answer"),
    }
    assert ran.episodes()["warmer"]["findings"] == ["ignored_setting: temperature"]


def test_a_tool_of_the_designs_own_is_recorded_and_not_replayed(ran):
    recorded = ran.table("tool_calls").filter(design="inner_tool").select("step", "node", "tool", "args", "result")
    assert recorded.rows() == [(1, "tools", "lookup", '{"name": "x"}', "36")]
    assert ran.table("replay").filter(design="inner_tool")["matches"].to_list() == [None]


def test_schemas_and_a_named_choice_reach_the_server(ran):
    formats = [request["response_format"] for request in ran.requests if "response_format" in request]
    assert sorted(found["type"] for found in formats) == ["json_object", *["json_schema"] * 4]
    schemas = [found["json_schema"]["schema"] for found in formats if found["type"] == "json_schema"]
    assert all(schema["required"] == ["answer"] for schema in schemas)
    assert {"type": "function", "function": {"name": "Final"}} in [r.get("tool_choice") for r in ran.requests]


def test_a_second_run_gives_the_same_tables_and_pays_nothing(ran):
    tables, paid = ran.timeless(), len(ran.requests)
    # Beside those: the call of ends_on_critique, and the one that own_client makes itself.
    assert paid == sum(calls for calls, _ in RIGHT.values()) + 2
    shutil.rmtree(ran.folder / "results")
    assert ran.run().timeless() == tables
    assert len(ran.requests) == paid


def test_a_model_without_native_tools_gets_structured_output_through_its_schema(graphs):
    def reply_to(request):
        schema = request["response_format"]["json_schema"]["schema"]
        fields = schema.get("anyOf", [schema])[-1]["properties"]
        if "tool" in fields:
            return Say(json.dumps({"tool": fields["tool"]["const"], "arguments": {"answer": "36"}}))
        return Say(json.dumps({"answer": {"answer": "36"} if fields["answer"]["type"] == "object" else "36"}))

    graphs.reply_to = reply_to
    graphs.set(model={"protocol": "json_schema", "guided": False})
    episodes = graphs.using("typed", "structured", "json_schema", "by_provider", "named_choice").run().episodes()
    assert [(row["correct"], row["model_calls"]) for row in episodes.values()] == [(True, 1)] * 5
