"""Whatever a server does at random, a model that is always right is never scored wrong."""

import random
import threading
from collections import Counter

import pytest

from bakeoff.core.errors import BakeoffError
from quiz_model import FAULTS, KNOWN, failed, number, questions, right
from scripted import error


def faulty(seed, faults, rate):
    """Each try of a request has its own draw, so that the order of the threads does not matter."""
    tries, lock = Counter(), threading.Lock()

    def script(request):
        which = number(request), len(request["messages"]), bool(request.get("tools"))
        with lock:
            tries[which] += 1
            draw = random.Random(f"{seed} {which} {tries[which]}")
        return draw.choice(faults) if draw.random() < rate else right(request)

    return script


@pytest.mark.parametrize("seed", range(6))
def test_a_run_ends_right_or_with_the_cause(quiz, model, provider, seed):
    draw = random.Random(f"{provider} {seed}")
    faults = draw.sample(FAULTS, draw.choice([1, 2, 5, len(FAULTS)]))
    model.script = faulty(seed, faults, draw.choice([0.3, 0.5, 0.8]))
    model.page_fault = lambda: error(503, "server busy") if draw.random() < 0.1 else None
    quiz.set(designs=["direct", "react"], tools=["calculator"], model={"retry_seconds": 0.3})
    try:
        quiz.run()
    except BakeoffError as stopped:
        message = str(stopped)
        assert "is unreachable or failing" in message
        causes = ("HTTP ", "go away", "one word", "cut short", "format", "token counts", "disconnected")
        assert any(cause in message for cause in causes), message
        model.script, model.page_fault = right, lambda: None
        quiz.run()
    assert failed(quiz) == {}
    assert quiz.table("scores").height == 24


@pytest.mark.parametrize("provider", ["ollama"])
@pytest.mark.full
def test_a_known_wording_on_half_of_many_requests_is_never_scored(quiz, model):
    model.script = faulty(0, [KNOWN["tool call"][0]], 0.5)
    quiz.write("q.csv", questions(300)).set(model={"retry_seconds": 20}).run()
    assert failed(quiz) == {}
