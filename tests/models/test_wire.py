"""Waits, quotas, deadlines, and text that must not block a study or reach its files."""

import time
from email.utils import formatdate

import pytest

from bakeoff.core.errors import BakeoffError
from quiz_model import asked, failed, failing, number, questions, right
from scripted import Raw, Say, as_ollama, as_openai, call, error, in_turn, refusal


def first(*replies):
    """The first requests of episodes get these."""
    script = in_turn(*replies, None)
    return lambda request: (number(request) and script(request)) or right(request)


@pytest.mark.parametrize("header", [{"Retry-After": "1"}, {"retry-after-ms": "1000", "Retry-After": "9999"}])
def test_a_wait_that_one_job_was_asked_for_is_kept_by_the_next(quiz, model, header):
    model.script = failing({1: error(429, "slow down", header)})
    with pytest.raises(BakeoffError, match="slow down"):
        quiz.write("q.csv", questions(1)).set(model={"retry_seconds": 0}).run()
    model.script, told = right, model.spans[-1][1]
    quiz.run()
    assert model.spans[-1][0] - told >= 1


def test_a_wait_longer_than_the_patience_is_kept(quiz, model):
    model.script = first(*[error(429, "slow down", {"retry-after-ms": "100"})] * 3)
    assert failed(quiz.write("q.csv", questions(1)).set(model={"retry_seconds": 0.01}).run()) == {}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(429, "later", {"Retry-After": "86400"}), "asks for a wait of 86,400 seconds"),
        (error(503, "later", {"Retry-After": formatdate(time.time() + 1e6, usegmt=True)}), "asks for a wait"),
        (refusal(429, "You exceeded your current quota", code="insufficient_quota"), "quota or credit is spent"),
    ],
)
def test_an_absurd_wait_or_a_spent_quota_stops_at_once_and_holds_up_no_later_run(quiz, model, reply, message):
    model.script = failing({1: reply})
    with pytest.raises(BakeoffError, match=message):
        quiz.run()
    assert asked(model, 1) == 1
    model.script = right
    assert failed(quiz.run()) == {}


def test_the_deadline_covers_headers_that_trickle(quiz, model):
    model.script = first(Raw(200, "", drip=0.05, headers={"Padding": "x" * 60_000}, drip_headers=True))
    assert failed(quiz.write("q.csv", questions(1)).set(model={"timeout": 0.5}).run()) == {}
    assert asked(model, 1) >= 2


def test_half_a_surrogate_pair_blocks_nothing(quiz, model, provider):
    def script(request):
        if number(request) == 2 and request["messages"][-1]["role"] != "tool":
            return call("calculator", expression="1\ud83d")
        if number(request) == 4:
            raw = (as_ollama if provider == "ollama" else as_openai)(request, Say("HALF\nAnswer: 4"), (5, 5))
            return Raw(200, raw.body.replace("HALF", "\ud83d"))
        whole = Say("\ud83d \U0001f600 \\ud83d\nAnswer: 1")
        return failing({1: whole, 3: error(500, "error parsing tool call: \udc00")})(request)

    model.script = script
    assert failed(quiz.set(designs=["react"], tools=["calculator"]).run()) == {"q3": "model_error"}
    assert quiz.table("episodes")["answer"][0] == "? \U0001f600 \\ud83d\nAnswer: 1"


def test_a_key_or_an_address_in_an_error_reaches_no_file_and_no_message(quiz, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "very/secret")
    leak = "key very/secret or very%2Fsecret at http://inner.example/v1 and 10.1.2.3:80"
    model.script = failing({1: error(500, f"error parsing tool call: {leak}"), 2: error(400, f"odd {leak} \ud83d")})
    with pytest.raises(BakeoffError) as stopped:
        quiz.set(model={"api_key_env": "MY_KEY"}).run()
    assert len(failed(quiz.set(model={"failures": ["odd"]}).run())) == 2
    journal = "".join(path.read_text() for path in quiz.folder.glob("journal/**/*.*"))
    for text in (str(stopped.value).encode().decode(), journal, " ".join(quiz.table("model_calls")["reply"])):
        assert "[key]" in text
        assert not [secret for secret in ("secret", "inner.example", "10.1.2.3") if secret in text]


@pytest.mark.parametrize("provider", ["ollama"])
@pytest.mark.parametrize("left", [b"", b'{"format": 1, "mod', b"[]", b'{"model": {}}', b"\xff\0"])
def test_a_damaged_pin_says_how_to_mend_it_for_nothing(quiz, model, left):
    (pin,) = quiz.run("gather_records").folder.glob("journal/models/*.json")
    pin.write_bytes(left)
    with pytest.raises(BakeoffError, match=f"journal/models/{pin.name}: the file is cut or damaged.*Delete"):
        quiz.run()
    pin.unlink()
    assert (failed(quiz.run()), len(model.requests)) == ({}, 12)
