"""The adapter for an agent as it is shipped: a process of its own, whose calls come in over the loopback endpoint.

`ShippedAdapter` serves a job, and `Visit` one episode: it is the `Design` that the runner talks to, and the `Guest`
whose calls the endpoint passes on. `SeenTools` reads the agent's use of tools from those calls.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.health import IGNORED, OWN_CAP
from bakeoff.core.loop import Abandoned
from bakeoff.designs.shipped.processes import AgentFailed, AgentProcesses
from bakeoff.designs.shipped.seen_tools import SeenTools
from bakeoff.designs.shipped.start_up import StartUp, first_import
from bakeoff.episodes.design import Answer, Job, Outline, RunAgain, Turn
from bakeoff.episodes.ledger import Ledger, current, note
from bakeoff.episodes.toolbox import RecordedTool, Toolbox, record_tool_call
from bakeoff.gateway.endpoint.server import Caller, Endpoint
from bakeoff.gateway.endpoint.tools import Served, serve_tools
from bakeoff.gateway.messages import Message, Reply, Request
from bakeoff.study.privacy import withheld
from bakeoff.tools.calling import SetupDeadline
from bakeoff.tools.tool import Tool, ToolResult

VERSION = 1
T = TypeVar("T")

_GRACE = 1.0
"""The seconds that an agent has to tidy up, once nothing that it does can count any more."""
_LONG_WAIT = 2.0
"""No client's timeout is shorter."""
_NODE = ContextVar("the name of the model that the agent asked for", default="agent")


@contextmanager
def open_adapter(job: Job) -> Iterator["ShippedAdapter"]:
    """Raises what no reply could mend, such as an agent that cannot be imported."""
    study, design, config = job.setup.study, job.entry.design, job.setup.config
    servers = [one.model.url for _, one in config.every_model() if one.model.url]
    with (
        Endpoint([*design.roles, job.gateway.of_design[0].model.name]) as endpoint,
        AgentProcesses(design, study.folder, *withheld(config), endpoint.importing, servers) as processes,
    ):
        adapter = ShippedAdapter(job, endpoint, processes)
        with job.setup.files.snapshots.running():
            processes.start(SetupDeadline(study.config, design.name).seconds, lambda: endpoint.strays)
        adapter.has_unpaid_import = endpoint.strays > 0
        yield adapter


class ShippedAdapter:
    def __init__(self, job: Job, endpoint: Endpoint, processes: AgentProcesses) -> None:
        self.job, self.endpoint, self.processes = job, endpoint, processes
        self._toolbox = Toolbox(job.setup.study, job.entry.design, job.condition, job.journal, self._ask_model)
        self.has_unpaid_import = False
        self._lock, self._paying = threading.Lock(), threading.Lock()

    def prepare(self, tools: Sequence[Tool]) -> Outline:
        self._offered(tools)
        return {"nodes": [], "edges": []}

    def begin(self, ledger: Ledger, tools: Sequence[Tool]) -> "Visit":
        # Its code may have real effects, and need not ask the same again, so a rerun must not start it.
        ledger.repeats, ledger.node = False, _NODE.get
        with self._paying:
            if self.has_unpaid_import:
                with first_import(self.job):
                    visit = Visit(self, ledger, self._offered(tools))
                self.has_unpaid_import = False
                return visit
        return Visit(self, ledger, self._offered(tools))

    def status_after(self, error: BaseException, ledger: Ledger) -> str:
        if not isinstance(error, AgentFailed):
            raise error
        if any(connection.cancelled.is_set() for connection in self.job.gateway.of_design):
            # What stops the job may have ended the agent too.
            raise BakeoffError("the job was stopped")
        ledger.error = self.without_folder(str(error))
        # Where it has not yet asked anything, the cause may be outside its files, such as a variable that is not set.
        ledger.repeats = not ledger.calls
        last = next((call for call in reversed(ledger.calls) if "tool" not in call), {})
        is_cut_by_budget = last.get("cut_short") and ledger.tokens >= ledger.budget.tokens
        return "budget_exhausted" if is_cut_by_budget else "design_error"

    def has_store(self) -> bool:
        return False

    def definitions(self, of_environment: Sequence[Tool]) -> list[dict[str, Any]]:
        """Of the task's tools, as the agent gets them."""
        return [_definition(each.tool) for each in self._offered(of_environment).values()]

    def without_folder(self, text: str) -> str:
        """Results must not say where files are."""
        folder = self.job.setup.study.folder
        return re.sub("|".join(re.escape(f"{one}{os.sep}") for one in (folder.resolve(), folder.absolute())), "", text)

    def _ask_model(self, prompt: str) -> str:
        """For a tool of the task that asks the design's model."""
        gateway, ledger = self.job.gateway, current()
        assert gateway.models
        chosen = gateway.models.default
        request = Request([Message("user", prompt)], chosen.model.max_output, ledger.episode.seed, model=chosen.key)
        return gateway.complete(ledger, gateway.seeded(ledger, request)).text

    def _offered(self, of_environment: Sequence[Tool]) -> dict[str, RecordedTool]:
        with self._lock:
            return {each.tool.name: each for each in self._toolbox.offered(of_environment)}


class Visit:
    def __init__(self, adapter: ShippedAdapter, ledger: Ledger, offered: Mapping[str, RecordedTool]) -> None:
        self._adapter, self._ledger, self._offered, self._context = adapter, ledger, offered, copy_context()
        self.tools = partial(serve_tools, self)
        self.definitions = [_definition(each.tool) for each in offered.values()]
        faults = adapter.job.setup.config.condition(adapter.job.condition)
        self._seen = SeenTools(ledger, [each.tool for each in offered.values()], faults)
        self._messages: list[dict[str, Any]] = []
        self._failure: str | None = None
        """The model's, unless the agent has since asked again."""
        self._heard_at = 0.0
        """When the agent last got a reply of the model."""
        self._replied_at: float | None = None
        """When it ended its turn."""
        self._callers: list[tuple[Caller, float, float]] = []
        """Of each reply, with when it was asked for and the seconds that the model took."""
        self._ending: threading.Timer | None = None
        self._is_over, self._strays = False, adapter.endpoint.strays
        self._start_up: StartUp | None = StartUp(adapter.job)
        with ExitStack() as opened:
            try:
                self._process = adapter.processes.open(opened.enter_context(adapter.endpoint.serving(self)))
            except BakeoffError as error:
                # What stopped a call at import is the cause.
                raise ledger.fatal or error from None
            self._start_up = None
            opened.callback(self._close)
            ledger.closing.enter_context(opened.pop_all())

    def reply(self, turn: Turn) -> Answer:
        self._messages.append({"role": "user", "content": turn.text})
        self._replied_at = None
        # A call at import may have stopped the job.
        if self._ledger.fatal:
            return Answer()
        try:
            with self._ledger.timed():
                text = self._process.reply(self._messages, self.definitions).strip()
        except AgentFailed as error:
            if not self._failure:
                raise
            self._ledger.error, text = self._adapter.without_folder(str(error)), ""
        finally:
            self._replied_at = monotonic()
        if self._failure and not text:
            raise EpisodeOver(self._failure)
        self._messages.append({"role": "assistant", "content": text})
        return Answer(text)

    def complete(self, request: Request, caller: Caller) -> Reply:
        if start_up := self._start_up:
            return self._in_a_lane(lambda: self._off_the_clock(start_up, request))
        return self._in_a_lane(lambda: self._complete(request, caller))

    def _off_the_clock(self, start_up: StartUp, request: Request) -> Reply:
        with self._ledger.waiting():
            return start_up.complete(request)

    def _complete(self, asked: Request, caller: Caller) -> Reply:
        gateway, ledger = self._adapter.job.gateway, self._ledger
        self._seen.in_request(asked)
        _NODE.set(asked.model or _NODE.get())
        request = gateway.for_agent(ledger, asked, ledger.episode.seed)
        began, self._failure = monotonic(), None
        try:
            reply = gateway.complete(ledger, request)
        except EpisodeOver as over:
            self._failure = over.status
            raise
        self._seen.in_reply(asked, reply)
        for name in reply.unhonoured:
            note(f"{IGNORED}: {name}")
        if reply.cut_short and 0 < request.max_output == asked.max_output and ledger.tokens < ledger.budget.tokens:
            note(OWN_CAP)
        self._callers.append((caller, began, reply.seconds))
        if self._replied_at is None:
            self._heard_at = monotonic()
        # One that has had another reply since may have left this one in the background.
        elif self._heard_at < began:
            self._check_awaited(self._replied_at - began, reply.seconds)
        return reply

    def _check_awaited(self, waited: float, seconds: float) -> None:
        """An agent whose client timed out has not failed, if the reply would have been in time but for our waits."""
        if waited > seconds + _LONG_WAIT:
            self._ledger.fatal = self._ledger.fatal or BakeoffError(
                f"{self._where} went on without a reply after {waited:.0f} seconds, in which the call had waited for a "
                "slot or for the server. That is not scored. The reply is now in journal/, so run the same command "
                "again; if it recurs, raise model.slots or the timeout of the agent's client"
            )

    def refused(self, reason: str) -> None:
        """Whatever the agent makes of that, it is not the agent that its team ships."""
        self._stop_job(BakeoffError(f"{self._where} sent a request that bakeoff cannot serve: {reason}"))

    def call(self, name: str, args: Mapping[str, Any]) -> Served:
        def recorded() -> ToolResult:
            self._seen.served(name, args)
            if name in self._offered:
                return self._offered[name].call(args)
            record_tool_call(self._ledger, name, args, result := ToolResult.unknown_tool(name), "unknown")
            return result

        try:
            result = self._in_a_lane(recorded)
        except EpisodeOver as over:
            result = ToolResult.failed(str(over))
        except Exception:
            # The ledger has the error, whose words may hold a secret.
            result = ToolResult.failed("the episode has been stopped.")
        return Served(result.text, result.ok)

    def untimed(self, work: Callable[[], object]) -> None:
        def waiting() -> None:
            with self._ledger.waiting():
                work()

        self._context.copy().run(waiting)

    def _in_a_lane(self, work: Callable[[], T]) -> T:
        """Each request has a lane, since the agent may make others beside it."""
        ledger = self._ledger

        def run() -> T:
            with ledger.changed:
                if self._is_over or ledger.owner.abandoned:
                    raise BakeoffError("the episode is over")
                lane = ledger.branch(by_arrival=True)
            with ledger.running(lane):
                try:
                    return work()
                except Abandoned:
                    raise BakeoffError("the episode is over") from None
                except EpisodeOver:
                    if ledger.exhausted:
                        self._end_soon()
                    raise
                except Exception as error:
                    self._stop_job(error)
                    raise

        return self._context.copy().run(run)

    @property
    def _where(self) -> str:
        return f'design "{self._ledger.key.design}", in question "{self._ledger.question_id}",'

    def _stop_job(self, error: Exception) -> None:
        self._ledger.fatal = self._ledger.fatal or error
        self._end_soon()

    def _end_soon(self) -> None:
        with self._ledger.changed:
            if self._messages and not (self._ending or self._is_over):
                self._ending = threading.Timer(_GRACE, self._process.close)
                self._ending.start()

    def _close(self) -> None:
        ledger = self._ledger
        with ledger.changed:
            self._is_over = True
        if self._ending:
            self._ending.cancel()
            self._ending.join()
        self._process.close()
        ledger.wait_for_calls()
        for caller, began, seconds in self._callers:
            if caller.left_at and self._replied_at and caller.left_at < self._replied_at:
                self._check_awaited(caller.left_at - began, seconds)
        ledger.stderr = self._adapter.without_folder(self._process.stderr) or None
        ledger.findings += [f"{IGNORED}: {name}" for name in self._seen.missed()]
        if self._process.went_elsewhere:
            ledger.findings.append("unmetered")
        if self._process.forked and self._adapter.endpoint.strays > self._strays and not ledger.fatal:
            # A fork's call could not be told from another's, and was refused. It may have been this one's.
            self._adapter.processes.stop_forking()
            ledger.fatal = RunAgain()


def _definition(tool: Tool) -> dict[str, Any]:
    parameters = {"type": "object"} | tool.schema
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    }
