"""A reply that the server has billed is neither thrown away nor asked for again and again."""

import gzip
import json
import shutil
import zlib

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.gateway.journal import Spending
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from quiz_model import asked, failed, failing, number, questions, right
from scripted import Raw, Say, as_ollama, as_openai, in_turn
from study_folder import ROOT, one_episode

hosted = pytest.mark.parametrize("provider", ["openai"])
USAGE = {"prompt_tokens": 70, "completion_tokens": 30}


def billed(status=200, **body):
    return Raw(status, json.dumps(body | {"usage": USAGE}))


def choice(finish, **message):
    return billed(choices=[{"finish_reason": finish, "message": message}])


def long_prompts(request):
    return Say(f"Answer: {number(request)}", tokens=(20_000, 5))


def spent(study):
    return Spending(load_study(study.folder)).total().tokens


def as_overflows(study):
    """What release c52bb4d journalled of a prompt of over 16,384 tokens."""

    def overflowed(fields):
        if fields.get("tokens_in", 0) > 16_384 and "failure" in fields:
            return fields | {"failure": "context_overflow"}
        return fields | ({"status": "context_overflow", "answer": ""} if "status" in fields else {})

    for path in study.folder.glob("journal/calls/*/*/*.jsonl"):
        bodies = [json.dumps(json.loads(line[9:], object_hook=overflowed)).encode() for line in path.open()]
        path.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))


@hosted
def test_only_a_context_that_the_user_set_is_enforced_and_no_change_of_it_is_stale(quiz, model):
    def fingerprint():
        return Fingerprints(load_study(quiz.folder)).run("base", "direct")

    model.script = long_prompts
    assert failed(quiz.write("q.csv", questions(2)).run("write_manifest")) == {}
    assert read_json(quiz.folder / "results/manifest.json")["decoding"]["context"] is None
    assert "only the server's own context bounds" in quiz.bakeoff("check")
    unset = fingerprint()
    assert failed(quiz.set(model={"context": 16_384}).run()) == dict.fromkeys(["q1", "q2"], "context_overflow")
    assert fingerprint() != unset
    assert (asked(model, 1), asked(model, 2)) == (1, 1)


@hosted
def test_an_old_overflow_of_the_default_context_falls_and_is_not_paid_again(quiz, model):
    model.script = long_prompts
    as_overflows(quiz.write("q.csv", questions(1)).run())
    assert (failed(quiz.run()), asked(model, 1)) == ({}, 1)


def test_it_falls_in_an_episode_that_is_kept_whole_too(study, model):
    model.script = in_turn(Say("Done.", tokens=(20_000, 5)))
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    one_episode(study.own_task("shop.py:Shop", model={"provider": "openai", "url": f"{model.url}/v1"}))
    as_overflows(study)
    paid = len(model.requests)
    assert (one_episode(study)["status"], len(model.requests)) == ("answered", paid)


def test_a_setting_is_known_as_the_users_however_a_model_is_reached(study):
    away = {"provider": "openai", "url": "http://127.0.0.1:1/v1"}
    roles = {"planner": "big", "solver": {"use": "big", "max_output": 400}}
    study.set(
        models={"big": away | {"name": "big"}},
        designs=[{"use": "rewoo", "model": away, "roles": roles}],
        conditions={"short": {"models": {"big": {"url": "http://127.0.0.1:2/v1", "context": 16_384}}}},
    )
    config = load_study(study.folder).config

    def given(condition):
        models = config.models_of(condition, config.designs[0], with_named=False).all
        return [(one.model.context_limit, one.model.model_fields_set & {"context", "max_output"}) for one in models]

    assert given("base") == [(None, set()), (None, set()), (None, {"max_output"})]
    assert given("short") == [(None, set()), (16_384, {"context"}), (16_384, {"context", "max_output"})]
    assert config.model.context_limit == 16_384


@hosted
def test_a_design_that_needs_a_context_is_told_where_to_set_it(quiz):
    design = """\
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware

def build(model, tools, prompts):
    return create_agent(model, [], middleware=[SummarizationMiddleware(model, trigger=("fraction", 0.9))])
"""
    quiz.write("q.csv", questions(1)).write("mine.py", design).set(designs=["mine.py"])
    with pytest.raises(BakeoffError, match=r"set model\.context"):
        quiz.run()
    assert failed(quiz.set(model={"context": 100_000}).run()) == {}


@hosted
def test_a_billed_reply_is_asked_once_and_counted(quiz, model):
    replies = {
        1: (choice("content_filter", content=None), "model_error"),
        2: (choice("function_call_filter: MALFORMED_FUNCTION_CALL"), "model_error"),
        3: (billed(choices=[]), "model_error"),
        4: (choice("tool_calls", tool_calls=[{"id": "1"}]), "model_error"),
        5: (billed(400, error={"message": "filtered", "code": "content_filter"}), "model_error"),
        6: (billed(error={"message": "maximum context length is 9", "code": 400}), "context_overflow"),
        7: (choice("stop", content=None, refusal="I cannot help."), "model_error"),
        8: (choice("", content="Answer: 8"), "answered"),
    }
    model.script = failing({n: reply for n, (reply, _) in replies.items()})
    episodes = quiz.write("q.csv", questions(8)).run().run().table("episodes")
    assert dict(episodes["question_id", "status"].rows()) == {f"q{n}": status for n, (_, status) in replies.items()}
    assert [asked(model, n) for n in replies] == [1] * 8
    assert (episodes["tokens"].to_list(), spent(quiz)) == ([100] * 8, 800)
    assert not any(episodes["findings"].to_list())


@pytest.mark.parametrize("provider", ["ollama"])
def test_ollamas_unreadable_tool_call_has_the_servers_counts(quiz, model):
    model.script = in_turn(Say(calls=[("calculator", "no object")], tokens=(70, 30)))
    episodes = quiz.write("q.csv", questions(1)).run().table("episodes")
    assert episodes["status", "tokens", "tokens_estimated"].rows() == [("model_error", 100, False)]


@hosted
@pytest.mark.parametrize("fault", [choice("error"), choice("stop", content=7), billed(500, error="odd")])
def test_a_servers_billed_fault_is_spent_but_not_scored_and_soon_given_up(quiz, model, fault):
    model.script = failing({1: fault})
    with pytest.raises(BakeoffError, match="not scored"):
        quiz.write("q.csv", questions(1)).set(model={"retry_seconds": 60}).run()
    assert (asked(model, 1), spent(quiz)) == (4, 400)
    model.script = right
    assert failed(quiz.run()) == {}


class Packed(str):
    __slots__ = ()

    def encode(self, *how):
        return gzip.compress(str(self).encode(), 1)


@pytest.mark.parametrize("packed", [False, True])
def test_a_huge_reply_is_refused_at_the_first_try(quiz, model, provider, packed):
    def replying(text):
        def script(request):
            body = (as_ollama if provider == "ollama" else as_openai)(request, Say(text), (5, 5)).body
            sent = Raw(200, Packed(body), headers={"Content-Encoding": "gzip"}) if packed else Raw(200, body)
            return sent if number(request) else right(request)

        return script

    model.script = replying("x" * 17_000_000)
    with pytest.raises(BakeoffError, match="reply is too large: it is past the limit of 16 MB"):
        quiz.write("q.csv", questions(1)).run()
    assert asked(model, 1) == 1
    model.script = replying("Answer: 1")
    assert failed(quiz.run()) == {}
