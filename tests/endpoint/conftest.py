"""The endpoint in front of a real gateway, ledger and journal, with the scripted model behind them."""

from contextlib import contextmanager
from functools import cached_property

import anthropic
import httpx
import ollama
import openai
import pytest
from starlette.responses import JSONResponse

from bakeoff.core.task import Question
from bakeoff.episodes.design import Job
from bakeoff.episodes.ledger import LANE, Assignment, Ledger
from bakeoff.gateway.cards import card_of
from bakeoff.gateway.endpoint.server import Endpoint
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from scripted import Say

QUESTION = Question("q1", "What is 41 plus 1?")


class Episode:
    """The endpoint's guest, with a client of each maker."""

    tools = JSONResponse({"served": "tools"})

    def __init__(self, gateway, ledger):
        self.gateway, self.ledger = gateway, ledger
        self.refusals, self.unhonoured = [], []

    def complete(self, request, caller):
        LANE.set(self.ledger.root)
        reply = self.gateway.complete(self.ledger, self.gateway.for_agent(self.ledger, request, 7))
        self.unhonoured += reply.unhonoured
        return reply

    def refused(self, reason):
        self.refusals.append(reason)

    @cached_property
    def openai(self):
        # Strictly, a reply that does not fit the SDK's types is an error.
        return openai.OpenAI(
            base_url=self.access.variables["OPENAI_BASE_URL"],
            api_key=self.access.variables["OPENAI_API_KEY"],
            http_client=openai.DefaultHttpxClient(verify=False),
            _strict_response_validation=True,
        )

    @cached_property
    def anthropic(self):
        return anthropic.Anthropic(
            base_url=self.access.variables["ANTHROPIC_BASE_URL"],
            api_key=self.access.variables["ANTHROPIC_API_KEY"],
            http_client=anthropic.DefaultHttpxClient(verify=False),
            _strict_response_validation=True,
        )

    @cached_property
    def ollama(self):
        return ollama.Client(self.access.variables["OLLAMA_HOST"], verify=False)

    def post(self, path, body=None, **more):
        return httpx.post(self.access.base + path, json=body, verify=False, **more)


@pytest.fixture(scope="session")
def endpoint():
    with Endpoint(["planner", "scripted:test"]) as running:
        yield running


@pytest.fixture(params=["ollama", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def episodes(endpoint, study, model, monkeypatch):
    """Each `with episodes(provider, **config)` is the same episode in a new job."""
    study.write("q.csv", "question,answer\nWhat is 41 plus 1?,42\n").own_task("qa", questions={"path": "q.csv"})
    monkeypatch.chdir(study.folder)
    model.script = lambda request: Say("42", tokens=(11, 3))

    @contextmanager
    def running(provider="openai", **config):
        url = model.url + "/v1" * (provider == "openai")
        study.set(model={"provider": provider, "url": url}, designs=[{"name": "mine", "command": ["true"]}])
        loaded = load_study(study.set(**config).folder)
        script, model.script = model.script, lambda request: Say("{}")
        job = Job.open(Setup(loaded), "mine", "base", lambda chosen: card_of(loaded, chosen), [QUESTION])
        model.script, model.requests = script, []
        guest = Episode(job.gateway, Ledger(Assignment.of(QUESTION, "base", "mine", 0, 1), loaded.config.budget))
        with endpoint.serving(guest) as guest.access:
            yield guest

    return running
