"""One episode of a design against a scripted model and stand-ins for the tools, which costs and changes nothing."""

import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NoReturn, cast
from uuid import UUID
from weakref import WeakSet

from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import IGNORED
from bakeoff.core.loop import LOOP_THREAD, Abandoned
from bakeoff.core.task import Question
from bakeoff.designs.graph.adapter import GraphAdapter
from bakeoff.designs.graph.dialogue import DesignStopped
from bakeoff.designs.graph.watcher import Watcher
from bakeoff.episodes.clocks import changed_line, next_second
from bakeoff.episodes.design import Job
from bakeoff.episodes.ledger import Assignment, Ledger
from bakeoff.episodes.turns import converse
from bakeoff.gateway.client import ModelCard
from bakeoff.gateway.gateway import Connection, Gateway
from bakeoff.gateway.journal import Journal
from bakeoff.gateway.json_protocol import without_refs
from bakeoff.gateway.messages import Reply, Request
from bakeoff.provenance.setup import Setup
from bakeoff.study.config import BASE
from bakeoff.study.models import Model
from bakeoff.tools.tool import Schema, Tool

_UNMETERED = "so its cost is unknown, and it is never called cheapest"


@dataclass(frozen=True)
class _Scripted:
    """Stands in for a `Connection`. It calls a tool once, and then answers."""

    model: Model
    heard: list[str]
    name: str = "scripted"
    card = ModelCard("scripted", "none", "", "", "native")

    def reply(self, ledger: Ledger, request: Request) -> tuple[Reply, str]:
        self.heard.extend(message.text for message in request.messages)
        offered = [tool["function"] for tool in request.tools]
        begun = any(message.role == "tool" for message in request.messages)
        if offered and (request.must_call or not begun):
            # The tool that takes a structured answer comes last.
            tool = next((t for t in offered if t["name"] == request.tool_choice), offered[-1 if begun else 0])
            return Reply("", 1, 1, [{"name": tool["name"], "args": _example(tool.get("parameters", {}))}]), ""
        if request.response_format:
            schema = without_refs(request.response_format.get("json_schema", {}).get("schema", {"type": "object"}))
            return Reply(json.dumps(_example(schema)), 1, 1), ""
        return Reply("Answer: 1", 1, 1), ""


def _example(schema: Schema) -> Any:
    match schema:
        case {"const": value} | {"enum": [value, *_]}:
            return value
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]}:
            return _example(first)
        case {"type": "array"}:
            return [_example(schema.get("items", {}))] * max(schema.get("minItems", 1), 1)
        case {"type": "object"}:
            return {name: _example(schema.get("properties", {}).get(name, {})) for name in schema.get("required", ())}
        case {"type": "integer" | "number"}:
            return schema.get("minimum", 1)
    return True if schema.get("type") == "boolean" else "1"


_CONNECTING = {"socket.connect": 1, "socket.sendto": 1, "socket.sendmsg": 1, "socket.getaddrinfo": 0}
_CONNECTING |= {"socket.gethostbyname": 0}
_STARTING = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork")
_CHANGING = [f"os.{name}" for name in ("remove", "rename", "rmdir", "mkdir", "truncate", "link", "symlink", "chmod")]
_EVENTS = {*_CONNECTING, *_STARTING, *_CHANGING, "open", "sqlite3.connect"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT

# While a design is being rehearsed, the reasons for which it was stopped.
_rehearsals: list[list[str]] = []
# The threads that a design began there, which may wake at any later time.
_left_running: WeakSet[threading.Thread] = WeakSet()


def _stop(reason: str) -> NoReturn:
    for reasons in _rehearsals:
        reasons.append(reason)
    raise Abandoned


class _Guard(Watcher):
    """A model or tool of the design's own is real."""

    def on_other_model(self, run_id: UUID) -> None:
        _stop(f"calls a model that it was not handed. Unless that wraps a handed one, it is not metered, {_UNMETERED}")

    def on_own_tool(self, run_id: UUID, name: str, args: dict[str, Any]) -> None:
        _stop(f'calls its own tool "{name}"')


def _effect(event: str, args: tuple[Any, ...]) -> str | None:
    """What one of Python's audit events is about to do outside the process."""
    if event in _CONNECTING and (address := args[_CONNECTING[event]]):
        host = address[0] if isinstance(address, tuple) else address
        return f"connects to {host} by itself. If that is a model, it is not metered, {_UNMETERED}"
    if event in _STARTING:
        effect = "starts a program"
    elif event == "sqlite3.connect" and args[0] not in ("", ":memory:") and "mode=ro" not in str(args[0]):
        effect = f"opens the database {args[0]}"
    elif (event == "open" and args[2] & _WRITING) or event in _CHANGING:
        if isinstance(args[0], int) or args[0] == os.devnull or (event == "os.mkdir" and os.access(args[0], os.F_OK)):
            return None
        effect = f"writes to {os.fsdecode(args[0])}"
    else:
        return None
    return None if _is_housekeeping() else effect


def _is_housekeeping() -> bool:
    """Of Python, or of an installed library as it is imported: bytecode, caches, temporary files and probes."""
    frames = [frame for frame, _ in traceback.walk_stack(None)]
    caller = next(frame for frame in frames if frame.f_globals is not globals())
    return caller.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib", "tempfile")) or any(
        frame.f_code.co_name == "<module>"
        and frame.f_globals.get("__name__") != "__main__"
        and frame.f_code.co_filename.startswith((f"{sys.prefix}/lib", f"{sys.base_prefix}/lib"))
        for frame in frames
    )


@cache
def _install_hook() -> None:
    def hook(event: str, args: tuple[Any, ...]) -> None:
        guarded = event in _EVENTS and (_rehearsals or threading.current_thread() in _left_running)
        if guarded and (effect := _effect(event, args)):
            _stop(effect)

    sys.addaudithook(hook)
    report = threading.excepthook
    threading.excepthook = lambda failure: None if failure.exc_type is Abandoned else report(failure)


@contextmanager
def _without_effects(reasons: list[str]) -> Iterator[None]:
    """In every thread, since a design's own may not carry its context. The design may also catch what stops it."""
    _install_hook()
    before = set(threading.enumerate())
    _rehearsals.append(reasons)
    try:
        yield
    except BaseException as error:
        if not reasons or isinstance(error, KeyboardInterrupt):
            raise
    finally:
        _left_running.update(thread for thread in set(threading.enumerate()) - before if thread.name != LOOP_THREAD)
        _rehearsals.clear()


def rehearse(setup: Setup, design: str, condition: str, question: Question, tools: Sequence[Tool]) -> Iterator[str]:
    """Warnings. What no reply could mend is raised. `tools` are those of the question's environment."""
    warnings, heard = _rehearse_once(setup, design, condition, question, tools)
    if heard and condition == BASE and not setup.entries[design].plugin.built_in:
        next_second()
        if changed := changed_line(heard, _rehearse_once(setup, design, condition, question, tools)[1]):
            warnings.append(changed)
    yield from (f'design "{design}" {warning}.' for warning in warnings)


def _rehearse_once(
    setup: Setup, design: str, condition: str, question: Question, tools: Sequence[Tool]
) -> tuple[list[str], list[str]]:
    """The warnings, and the texts that the model was sent."""
    heard: list[str] = []
    study, entry, models = setup.study, setup.entries[design], setup.models(condition, design)
    scripted = {one.key: cast(Connection, _Scripted(one.model, heard)) for one in (models.all if models else ())}
    unwritten = Journal(study.journal / "calls" / "-", ())
    # Outside the guard, since it starts the servers of tools to ask for their names.
    adapter = GraphAdapter(
        Job(setup, entry, condition, unwritten, Gateway(models, scripted)), stubbed=True, watcher=_Guard
    )
    adapter.toolbox.offered(tools)
    episode = Assignment.of(replace(question, persona=None), condition, design, 0, study.config.seed)
    ledger = Ledger(episode, study.config.under(condition).budget)
    warnings: list[str] = []
    stops: list[str] = []
    with _without_effects(stops):
        unfilled = adapter.graph_for(tools).compiled.keys.unfilled
        # A floor reads what the tools give, and stand-ins give it nothing.
        if models:
            run = partial(converse, adapter, ledger, tools, None, study.config.episode_seconds)
            warnings = _warnings_of_run(run, ledger, entry.plugin.built_in, heard, unfilled)
    if stops:
        warnings = [f"{stops[0]}. The check stopped it before that, so the rest of it is not checked"]
    return warnings, heard


def _warnings_of_run(
    run: Callable[[], str], ledger: Ledger, built_in: bool, heard: Sequence[str], unfilled: Collection[str]
) -> list[str]:
    try:
        warnings = list(_warnings(run(), ledger, built_in))
    except DesignStopped as error:
        return [f"fails on a scripted reply or result, and a real one like it will stop the job: {error}"]
    except BakeoffError as error:
        raise BakeoffError(f'design "{ledger.episode.key.design}" fails against a scripted model: {error}') from None
    if heard and unfilled and not any(ledger.episode.question.text in it for it in heard):
        warnings.append(f"never shows its model the question; if it reads `{min(unfilled)}`, name that in `input`")
    return warnings


def _warnings(status: str, ledger: Ledger, built_in: bool) -> Iterator[str]:
    findings = dict.fromkeys([*(row["finding"] for row in ledger.rows if "finding" in row), *ledger.findings])
    if ignored := [finding.partition(": ")[2] for finding in findings if finding.startswith(IGNORED)]:
        yield f"binds {', '.join(ignored)}, which will have no effect; set decoding in the design's `model`"
    if status == "timeout":
        yield f"does not end on scripted replies ({ledger.error})"
    elif ledger.error:
        yield f"fails on a scripted reply, and a real one that does the same will score 0: {ledger.error}"
    if "unclear_answer" in findings or (status == "no_answer" and "open_question" not in findings and not built_in):
        yield "leaves no clear answer after scripted replies; if it is in a key of the state, name that as `output`"
    if status == "answered" and not ledger.model_calls:
        yield f"answers without calling its model, {_UNMETERED}"
