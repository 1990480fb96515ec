"""Trying an agent as shipped for free: importing it, and running it up to its first call to a model.

It gets no reply, since one might send it to tools of its own, which are real.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn, cast

from starlette.types import ASGIApp

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.secrets import scrub_error
from bakeoff.core.task import Question
from bakeoff.designs.shipped.adapter import open_adapter
from bakeoff.designs.shipped.processes import AgentFailed, AgentProcess, AgentProcesses
from bakeoff.episodes.clocks import changed_line, next_second
from bakeoff.episodes.design import Job
from bakeoff.gateway.endpoint.server import Caller, Endpoint
from bakeoff.gateway.endpoint.tools import Served, serve_tools
from bakeoff.gateway.gateway import Connection, Gateway
from bakeoff.gateway.journal import Journal
from bakeoff.gateway.messages import Request, Schema
from bakeoff.provenance.setup import Setup
from bakeoff.study.config import BASE
from bakeoff.study.privacy import withheld
from bakeoff.tools.calling import SetupDeadline
from bakeoff.tools.tool import Tool

NO_CALL = (
    "made no call that reached bakeoff's endpoint, so its cost is unknown. Its client must take its address from "
    "OPENAI_BASE_URL, ANTHROPIC_BASE_URL or OLLAMA_HOST: remove any base_url or host that its code sets"
)
_MOST_SECONDS = 60


def try_import(setup: Setup, design: str) -> None:
    """Raises what would fail every episode. It needs no model, and none of the task's tables."""
    config, entry = setup.config, setup.entries[design].design
    with (
        Endpoint([*entry.roles, config.models_of(BASE, entry, with_named=False).default.model.name]) as endpoint,
        AgentProcesses(entry, setup.study.folder, *withheld(config), endpoint.importing) as processes,
    ):
        processes.start(SetupDeadline(config, design).seconds, lambda: endpoint.strays)


def _without_models(setup: Setup, design: str) -> Job:
    models, unwritten = setup.models(BASE, design), Journal(setup.study.journal / "calls" / "-", ())
    named = {one.key: cast(Connection, SimpleNamespace(model=one.model)) for one in (models.all if models else ())}
    return Job(setup, setup.entries[design], BASE, unwritten, Gateway(models, named))


class _FirstCall:
    """The endpoint's guest. The task's tools are listed to the agent, and none of them runs."""

    def __init__(self, definitions: Sequence[Schema]) -> None:
        self.definitions = definitions
        self.tools: ASGIApp = partial(serve_tools, self)
        self.asked: Request | None = None
        self.refusal: str | None = None
        self.over = threading.Event()

    def complete(self, request: Request, caller: Caller) -> NoReturn:
        self.asked = request
        self.over.set()
        raise EpisodeOver("budget_exhausted")

    def refused(self, reason: str) -> None:
        self.refusal = reason
        self.over.set()

    def call(self, name: str, args: Mapping[str, Any]) -> Served:
        return Served("1", True)

    def untimed(self, work: Callable[[], object]) -> None:
        work()


def _until_a_call(process: AgentProcess, guest: _FirstCall, question: Question, seconds: float) -> str:
    """How it failed, if it did."""

    def end() -> None:
        guest.over.wait(seconds)
        process.close()

    (ending := threading.Thread(target=end, daemon=True)).start()
    try:
        process.reply([{"role": "user", "content": question.text}], list(guest.definitions))
    except AgentFailed as error:
        cause = f"It ended thus: {error}" if ending.is_alive() else "It was stopped after waiting for one."
        return f"\n{cause}\n{process.stderr[-1000:]}"
    finally:
        guest.over.set()
        ending.join()
    return ""


def rehearse(setup: Setup, design: str, question: Question, tools: Sequence[Tool]) -> Iterator[str]:
    """Lines for `bakeoff check`. What no reply could mend is raised. `tools` are an environment's."""
    before: list[str] = []
    now: list[str] = []
    yield from _rehearse_once(setup, design, question, tools, before)
    if before:
        next_second()
        list(_rehearse_once(setup, design, question, tools, now))
    if changed := changed_line(before, now):
        yield f'Warning: design "{design}" {changed}.'


def _rehearse_once(
    setup: Setup, design: str, question: Question, tools: Sequence[Tool], heard: list[str]
) -> Iterator[str]:
    """Adds the texts of its first request to `heard`."""
    where, failure, elsewhere = f'design "{design}"', "", []
    with open_adapter(_without_models(setup, design)) as adapter:
        guest = _FirstCall(adapter.definitions(tools))
        seconds = min(setup.config.episode_seconds, _MOST_SECONDS)
        try:
            with adapter.endpoint.serving(guest) as access, closing(adapter.processes.open(access)) as process:
                failure = scrub_error(adapter.without_folder(_until_a_call(process, guest, question, seconds))).rstrip()
                elsewhere = process.went_elsewhere
        except BakeoffError:
            # An import may fail because its call got no reply.
            if not (guest.asked or guest.refusal):
                raise
    if guest.refusal:
        raise BakeoffError(f"{where} sends a request that bakeoff cannot serve: {guest.refusal}")
    if elsewhere:
        yield f"Warning: {where} turns to {elsewhere[0]} by itself, which is not metered."
    if guest.asked is None:
        yield f"Warning: {where} {NO_CALL}." + failure
    else:
        adapter.job.gateway.chosen_for(guest.asked)
        heard.extend(message.text for message in guest.asked.messages)
        name = guest.asked.model
        yield f'{where} reaches the endpoint, and asks for "{name}". It was stopped there, so it cost nothing.'
