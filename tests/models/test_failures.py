"""The server's failures are retried, then stop the job; they never become an answer."""

import json

import pytest

from bakeoff.core.errors import BakeoffError
from scripted import Raw, Say, diligent, error, in_turn
from study_folder import one_episode

PARTIAL = json.dumps({"model": "m", "message": {"role": "assistant", "content": "第2"}, "done": False}) + "\n"
FAULTS = {
    "429": error(429, "slow down"),
    "503": error(503, "server busy"),
    "502": Raw(502, "<html>Bad Gateway</html>"),
    "crash": error(500, "llama runner process has terminated: signal: killed"),
    "crash that speaks of the context": error(500, "runner terminated: exceeded memory at this context size"),
    "crash that speaks of JSON": error(500, "error reading llm response: unexpected end of JSON input"),
    "crash in the stream": Raw(200, PARTIAL + '{"error": "an error was encountered while running the model: EOF"}\n'),
    "no done line": Raw(200, PARTIAL),
    "half a line": Raw(200, PARTIAL[:30]),
    "nothing": Raw(200, ""),
    "no counts": Say("第2条", tokens=(0, 0)),
    "no output count": Say("第2条", tokens=(9, 0)),
    "a reply that never ends": Raw(200, " " * 2000, drip=0.05),
    "unknown words, to every request": error(500, "something odd"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried(study, model, fault):
    model.script = in_turn(FAULTS[fault], Say("第1条", tokens=(7, 3)))
    episode = one_episode(study, model={"timeout": 1, "retry_seconds": 20})
    assert (episode["answer"], episode["tokens"], episode["model_calls"]) == ("第1条", 10, 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_stops_the_job(study, model, hurried, fault):
    model.script = in_turn(FAULTS[fault])
    with pytest.raises(BakeoffError, match="is unreachable or failing"):
        one_episode(study, model={"timeout": 0.5, "retry_seconds": 0.05})
    assert not list(study.folder.glob("journal/calls/**/*.jsonl"))


def test_a_refused_request_is_not_retried(study, model):
    model.script = in_turn(error(401, "unauthorized"))
    with pytest.raises(BakeoffError, match=r"refused .* \(HTTP 401\): unauthorized"):
        one_episode(study)
    assert len(model.requests) == 1


def test_a_digest_that_changes_mid_study_stops_it_and_no_reply_of_the_other_model_is_kept(study, model):
    def swapped(request):
        if len(model.requests) <= 7:
            return diligent(request)
        model.digest = "sha256:new"
        return Say("from the other model")

    model.script = swapped
    with pytest.raises(BakeoffError, match=r"digest .* has changed"):
        study.run()
    with pytest.raises(BakeoffError, match=r"digest .* has changed"):
        study.run()
    model.script, model.digest = diligent, "sha256:"
    assert "from the other model" not in study.run().table("model_calls")["reply"]
