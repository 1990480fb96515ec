"""Errors that are about one request's text, and other things that a service says in a way of its own."""

import json

import pytest

from bakeoff.core.errors import BakeoffError
from quiz_model import asked, failed, failing, number, right
from scripted import Raw, Say, error, in_turn, refusal

openai, ollama = (pytest.mark.parametrize("provider", [name]) for name in ("openai", "ollama"))
FLAGGED = refusal(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt")


def stream(*messages, **last):
    lines = [{"message": message, "done": False} for message in messages] + [{"done": True, **last}] * bool(last)
    return Raw(200, "".join(f"{json.dumps(line)}\n" for line in lines))


def completion(finish, written, **message):
    usage = {"prompt_tokens": 9, "completion_tokens": written}
    return Raw(200, json.dumps({"choices": [{"finish_reason": finish, "message": message}], "usage": usage}))


def call_of(study, question):
    return study.table("model_calls").filter(question_id=question).row(0, named=True)


@openai
def test_a_refusal_costs_its_episode_even_if_another_has_gone_away(quiz, model):
    refusals = {
        5: FLAGGED,
        6: refusal(400, "This request has been flagged", code="cyber_policy"),
        7: refusal(400, "The response was filtered", code="content_filter"),
        4: refusal(400, "Output blocked by content filtering policy"),
        8: completion("stop", 4, content=None, refusal="I cannot help."),
    }
    once = in_turn(FLAGGED, Say("Answer: 1"))
    model.script = lambda request: once(request) if number(request) == 1 else failing(refusals)(request)
    assert failed(quiz.run().run()) == {f"q{n}": "model_error" for n in refusals}
    assert [asked(model, n) for n in refusals] == [2, 2, 2, 2, 1]
    assert ("I cannot help." in call_of(quiz, "q8")["reply"], call_of(quiz, "q8")["tokens_out"]) == (True, 4)


@ollama
@pytest.mark.parametrize("fault", [FLAGGED, stream(*[{"content": "G"}] * 31)])
def test_the_same_answer_to_every_request_is_an_outage(quiz, model, fault):
    model.script = in_turn(fault)
    with pytest.raises(BakeoffError, match="also to a request of one word"):
        quiz.run()
    model.script = right
    assert failed(quiz.run()) == {}


@ollama
def test_an_abort_on_a_repeated_token_is_the_models_failure(quiz, model):
    old, new = stream(*[{"content": " no"}] * 31), error(500, "prediction aborted, token repeat limit reached")
    model.script = failing({1: old, 2: new})
    assert failed(quiz.run()) == {"q1": "model_error", "q2": "model_error"}
    assert (asked(model, 1), call_of(quiz, "q1")["tokens_estimated"]) == (2, True)
    assert call_of(quiz, "q1")["tokens_out"] >= 30


@openai
def test_without_a_finish_reason_the_counts_tell_whether_a_reply_was_cut(quiz, model):
    model.script = failing({1: completion("", 3, content="Answer: 1"), 2: completion("", 50, content="Answer: 2")})
    quiz.set(model={"max_output": 50}).run()
    assert [call_of(quiz, question)["cut_short"] for question in ("q1", "q2")] == [False, True]


@openai
def test_a_wait_in_geminis_body_is_read(quiz, model):
    body = [{"error": {"message": "You exceeded your current quota. " * 20, "details": [{"retryDelay": "3600s"}]}}]
    model.script = failing({1: Raw(429, json.dumps(body))})
    with pytest.raises(BakeoffError, match="asks for a wait of 3,600 seconds"):
        quiz.run()


@ollama
@pytest.mark.parametrize(("counts", "expected"), [((140, 5), (100, 45, True)), ((100, 47), (100, 47, False))])
def test_thinking_that_ollama_leaves_out_of_its_count_is_estimated(quiz, model, counts, expected):
    pieces = [*[{"thinking": "hm "}] * 40, {"content": "{}"}]
    model.script = in_turn(stream(*pieces, prompt_eval_count=counts[0], eval_count=counts[1]))
    call = call_of(quiz.set(model={"extra_body": {"format": "json"}}).run(), "q1")
    assert (call["tokens_in"], call["tokens_out"], call["tokens_estimated"]) == expected


@openai
def test_the_check_advises_a_tool_parser_where_a_call_comes_as_text(quiz, model):
    model.script = in_turn(Say('{"name": "weather", "arguments": {"city": "Kyoto"}}'))
    assert "--tool-call-parser" in quiz.bakeoff("check")
    model.script = in_turn(Say("The weather is fine."))
    assert "--tool-call-parser" not in quiz.bakeoff("check")
