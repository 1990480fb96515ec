"""Which errors are scored, and what becomes of an episode that meets any other."""

import json
import shutil
import zlib

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.retries import REPEATS
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from quiz_model import FILTERED, KNOWN, asked, failed, failing, number, questions, right
from scripted import Say, call, error, in_turn
from shop_model import support_agent
from study_folder import ROOT, one_episode

ODD, BAD_CALL = error(500, "bad <function> tag"), KNOWN["tool call"][0]
one_provider = pytest.mark.parametrize("provider", ["ollama"])


@pytest.fixture
def shop(study, model, hurried):
    """Its environment cannot be replayed, and counts the calls to its tools in a file."""
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    study.edit("shop.py", "replayable = True", "replayable = False")
    study.edit("shop.py", "        if (status :=", "        open('log', 'a').write('x')\n        if (status :=")
    return study.own_task("shop.py:Shop")


def test_each_known_form_that_keeps_coming_back_is_scored_and_paid_for_once(quiz, model, provider):
    forms = dict(enumerate([*KNOWN.values(), *[(FILTERED, "model_error")] * (provider == "openai")], 1))
    model.script = failing({n: reply for n, (reply, _) in forms.items()})
    quiz.write("q.csv", questions(20)).run().run()
    assert failed(quiz) == {f"q{n}": status for n, (_, status) in forms.items()}
    assert all(asked(model, n) == (1 if reply is FILTERED else REPEATS) for n, (reply, _) in forms.items())
    assert not any(quiz.table("episodes")["findings"].to_list())


@one_provider
def test_a_bare_json_error_is_a_known_form_where_tools_are_offered(quiz, model):
    model.script = failing({3: error(500, "unexpected end of JSON input")})
    assert failed(quiz.set(designs=["react"], tools=["calculator"]).run()) == {"q3": "model_error"}


@one_provider
def test_a_wording_that_has_once_gone_away_is_not_scored_until_it_is_declared(quiz, model):
    once = in_turn(BAD_CALL, Say("Answer: 12"))
    model.script = lambda request: once(request) if number(request) == 12 else failing({1: BAD_CALL})(request)
    with pytest.raises(BakeoffError, match=r'(?s)question q1: .*go away.*failures to \["error parsing tool call"\]'):
        quiz.run()
    assert failed(quiz.set(model={"failures": ["error parsing tool call"]}).run()) == {"q1": "model_error"}


@one_provider
def test_a_failure_is_asked_again_when_its_wording_later_goes_away(quiz, model):
    unlucky = {1: in_turn(*[BAD_CALL] * REPEATS, Say("Answer: 1")), 12: in_turn(BAD_CALL, Say("Answer: 12"))}
    model.script = lambda request: unlucky.get(number(request), right)(request)
    assert failed(quiz.write("q.csv", questions(1)).run()) == {"q1": "model_error"}
    assert failed(quiz.write("q.csv", questions(12)).run()) == {}


@one_provider
def test_an_eof_to_every_request_is_an_outage(quiz, model):
    model.script = in_turn(error(500, "EOF"))
    with pytest.raises(BakeoffError, match="unreachable or failing: EOF"):
        quiz.run()
    model.script = right
    assert failed(quiz.run()) == {}


@pytest.mark.parametrize("status", [400, 500])
def test_another_error_is_named_after_the_rest_has_run_and_counts_only_while_declared(quiz, model, status):
    model.script = failing(dict.fromkeys([1, 2], error(status, "bad <function> tag")))
    with pytest.raises(BakeoffError, match=r'(?s)questions q1, q2: HTTP .*model.failures to \["bad <function> tag"\]'):
        quiz.set(model={"slots": 1, "retry_seconds": 0.1}).run()
    assert [asked(model, n) for n in range(3, 13)] == [1] * 10
    quiz.set(model={"failures": ["BAD <function>"]}).run()
    assert failed(quiz) == {"q1": "model_error", "q2": "model_error"}
    model.script = right
    assert failed(quiz.set(model={"failures": []}).run()) == {}
    assert failed(quiz.set(model={"failures": ["bad <function>"]}).run()) == {}
    assert [asked(model, n) for n in range(3, 13)] == [1] * 10


@one_provider
def test_an_episode_that_was_set_aside_is_finished_without_paying_twice(quiz, model):
    def script(request):
        second_call = number(request) == 1 and request["messages"][-1]["role"] == "tool"
        return ODD if second_call and asked(model, 12) < 2 else right(request)

    model.script = script
    assert failed(quiz.set(designs=["react"], tools=["calculator"], model={"slots": 1}).run()) == {}
    assert sum(number(request) == 1 and len(request["messages"]) == 2 for request in model.requests) == 1


@one_provider
@pytest.mark.parametrize("fault", [error(503, "busy"), error(400, "no")])
def test_an_outage_does_not_go_through_every_question(quiz, model, fault):
    model.script = in_turn(fault)
    with pytest.raises(BakeoffError, match="unreachable or failing"):
        quiz.write("q.csv", questions(100)).run()
    assert len(set(map(number, model.requests))) < 20


@one_provider
def test_a_declaration_reruns_the_jobs_and_is_a_deviation(quiz):
    def fingerprint():
        return Fingerprints(load_study(quiz.folder)).run("base", "direct")

    quiz.write("preregistration.md", (ROOT / "workflow/bakeoff/starters/preregistration.md").read_text())
    quiz.bakeoff("freeze")
    before = fingerprint()
    quiz.set(tool_timeout=5)
    assert fingerprint() == before
    quiz.set(model={"failures": ["odd"]})
    assert fingerprint() != before
    with pytest.raises(BakeoffError, match="declared failures"):
        quiz.run()


@pytest.mark.parametrize("tries", [7, 10_000])
def test_a_job_never_reruns_a_real_tool_for_a_servers_error(shop, model, tries):
    model.script = in_turn(call("refund", order_id="A7"), *[ODD] * tries, Say("Done."))
    if tries == 7:
        assert one_episode(shop)["correct"]
    else:
        with pytest.raises(BakeoffError, match=r"model\.failures"):
            one_episode(shop)
    assert (shop.folder / "log").read_text() == "x"


@pytest.mark.parametrize("calls_are_journalled", [True, False])
def test_a_declaration_undoes_only_the_kept_episodes_that_it_ended(shop, model, monkeypatch, calls_are_journalled):
    if not calls_are_journalled:
        monkeypatch.setattr("bakeoff.episodes.finished.KeptEpisodes.effects", lambda *_: None)
    model.script = lambda request: ODD if "D9" in json.dumps(request["messages"]) else support_agent(request)
    wrong = failed(shop.set(model={"failures": ["bad <function>"]}).run())
    assert 0 < len(wrong) < 8
    model.script, paid = support_agent, len(model.requests)
    monkeypatch.undo()
    with pytest.raises(BakeoffError, match="approve=repeat"):
        shop.set(model={"failures": []}).run()
    assert failed(shop.set(approve="repeat").run()) == {}
    assert all("D9" in json.dumps(request["messages"]) for request in model.requests[paid:])


def as_released(study):
    """Release 6f0b130 wrote format 1, and no `cause`."""
    for path in study.folder.glob("journal/calls/*/*/*.jsonl"):
        hook = {"object_hook": lambda fields: {name: value for name, value in fields.items() if name != "cause"}}
        bodies = [json.dumps(json.loads(line[9:], **hook) | {"format": 1}).encode() for line in path.open()]
        path.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))
    return {path: path.read_bytes() for path in study.folder.glob("journal/calls/*/*/*.jsonl")}


@one_provider
def test_an_old_failure_that_may_have_been_the_servers_is_asked_again_once(quiz, model):
    unreadable = Say(calls=[("calculator", "not an object")])
    model.script = failing({1: BAD_CALL, 2: KNOWN["Ollama"][0], 3: unreadable})
    old, paid = as_released(quiz.run()), len(model.requests)
    model.script = right
    for _ in range(2):
        assert (list(failed(quiz.run())), len(model.requests)) == (["q3"], paid + 2)
    assert all(path.read_bytes() == content for path, content in old.items())


def test_an_old_failure_is_also_found_in_an_episode_that_is_kept_whole(shop, model):
    model.script = in_turn(BAD_CALL)
    one_episode(shop)
    as_released(shop)
    model.script = support_agent
    for _ in range(2):
        episode = one_episode(shop)
        assert (episode["findings"], episode["correct"]) == ([], True)
    assert (shop.folder / "log").read_text() == "x"
