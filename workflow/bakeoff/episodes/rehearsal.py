"""One episode of a design against a scripted model and stand-ins for the tools, which costs and changes nothing."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast
from uuid import UUID

from langchain_core.messages import ToolMessage
from langchain_core.utils.json_schema import dereference_refs

from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import IGNORED
from bakeoff.core.task import Question
from bakeoff.core.tool import Schema, Tool
from bakeoff.episodes.assembly import Assembly
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.conversation import converse
from bakeoff.episodes.design_errors import DesignStopped
from bakeoff.episodes.design_models import DesignModels
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.ledger import Assignment, Ledger
from bakeoff.episodes.watcher import Watcher
from bakeoff.models.calls import Reply, Request
from bakeoff.models.client import ModelCard
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_config import Model
from bakeoff.study.setup import Setup

_UNMETERED = "so its cost is unknown, and it is never called cheapest"


@dataclass(frozen=True)
class _Scripted:
    """Stands in for a `Connection`. It calls a tool once, and then answers."""

    model: Model
    heard: list[str]
    name: str = "scripted"
    card = ModelCard("scripted", "none", "", "", "native")

    def reply(self, request: Request, ledger: Ledger) -> tuple[Reply, str]:
        self.heard.extend(message.text for message in request.messages)
        offered = [tool["function"] for tool in request.tools]
        begun = any(isinstance(message, ToolMessage) for message in request.messages)
        if offered and (request.must_call or not begun):
            # The tool that takes a structured answer comes last.
            tool = next((t for t in offered if t["name"] == request.tool_choice), offered[-1 if begun else 0])
            return Reply("", 1, 1, [{"name": tool["name"], "args": _example(tool.get("parameters", {}))}]), ""
        if request.response_format:
            schema = dereference_refs(request.response_format.get("json_schema", {}).get("schema", {"type": "object"}))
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


class _GoesNoFurther(BakeoffError):
    """With a warning, or empty."""


class _Guard(Watcher):
    """A model or tool of the design's own is real."""

    def on_other_model(self, run_id: UUID) -> None:
        self._stop(
            f"calls a model that it was not handed. Unless that wraps a handed one, it is not metered, {_UNMETERED}"
        )

    def on_own_tool(self, run_id: UUID, name: str, args: dict[str, Any]) -> None:
        self._stop("")

    def _stop(self, warning: str) -> None:
        self._ledger.fatal = self._ledger.fatal or _GoesNoFurther(warning)
        raise self._ledger.fatal


def rehearse(setup: Setup, design: str, condition: str, question: Question, tools: Sequence[Tool]) -> Iterator[str]:
    """Warnings. What no reply could mend is raised. `tools` are those of the question's environment."""
    heard: list[str] = []

    def scripted(chosen: ChosenModel) -> Connection:
        return cast(Connection, _Scripted(chosen.model, heard))

    study, entry, models = setup.study, setup.entries[design], None
    if chosen := setup.models(condition, design):
        roles, named = ({name: scripted(one) for name, one in of.items()} for of in (chosen.roles, chosen.named))
        models = DesignModels(scripted(chosen.default), roles, named)
    unwritten = Journal(study.journal / "calls" / "-", ())
    built = Assembly(study, entry, condition, unwritten, models, stubbed=True).graph_for(tools)
    # A floor reads what the tools give, and stand-ins give it nothing.
    if models is None:
        return
    episode = Assignment.of(replace(question, persona=None), condition, design, 0, study.config.seed)
    ledger = Ledger(episode, study.config.under(condition).budget)
    try:
        warnings = list(_warnings(converse(built, ledger, None, _Guard), ledger, entry.plugin.built_in))
        if heard and (keys := built.agent.keys.unfilled) and not any(question.text in text for text in heard):
            warnings.append(f"never shows its model the question; if it reads `{min(keys)}`, name that in `input`")
    except _GoesNoFurther as stop:
        warnings = [str(stop)]
    except DesignStopped as error:
        warnings = [f"fails on a scripted reply or result, and a real one like it will stop the job: {error}"]
    except BakeoffError as error:
        raise BakeoffError(f'design "{design}" fails against a scripted model: {error}') from None
    yield from (f'design "{design}" {warning}.' for warning in filter(None, warnings))


def _warnings(status: str, ledger: Ledger, built_in: bool) -> Iterator[str]:
    findings = dict.fromkeys([*(row["finding"] for row in ledger.rows if "finding" in row), *ledger.findings])
    if ignored := [finding.partition(": ")[2] for finding in findings if finding.startswith(IGNORED)]:
        yield f"binds {', '.join(ignored)}, which will have no effect; set decoding in the design's `model`"
    if ledger.error:
        yield f"fails on a scripted reply, and a real one that does the same will score 0: {ledger.error}"
    if "unclear_answer" in findings or (status == "no_answer" and "open_question" not in findings and not built_in):
        yield "leaves no clear answer after scripted replies; if it is in a key of the state, name that as `output`"
    if status == "answered" and not ledger.model_calls:
        yield f"answers without calling its model, {_UNMETERED}"
