import pytest

from bakeoff.gateway import gateway, retries
from quiz_model import questions, right


@pytest.fixture(params=["ollama", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(gateway, "REPEAT_PAUSE", 0)


@pytest.fixture
def quiz(study, model, provider, hurried):
    """`direct` on twelve questions, for the scripts of quiz_model.py."""
    model.script = right
    study.write("q.csv", questions(12)).set(task="qa", corpus=None, questions=None, scoring=None)
    url = model.url + "/v1" * (provider == "openai")
    return study.set(questions={"path": "q.csv"}, designs=["direct"], model={"provider": provider, "url": url})
