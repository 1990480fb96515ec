"""Building a design's graph around the metered model and tools."""

import inspect
import json
import threading
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tool import Tool, by_name
from bakeoff.episodes.conditions import distractors, fails
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.json_calling import JsonToolCalling
from bakeoff.episodes.ledger import current
from bakeoff.episodes.metered_model import MeteredModel
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.episodes.templates import Prompts
from bakeoff.study.designs import Entry
from bakeoff.study.extended_task import Running
from bakeoff.study.folder import Study
from bakeoff.study.tools import open_tools


class Built(NamedTuple):
    graph: Runnable[Any, Any]
    outline: dict[str, Any]
    """Its nodes and edges, for the report."""


class Assembly:
    """The graphs of one design under one condition: one for each set of tools that an environment brings."""

    def __init__(self, study: Study, entry: Entry, condition: str, journal: Journal, connection: Connection | None):
        self._study, self._entry, self._journal = study, entry, journal
        self._config, self._condition = study.config.under(condition), study.config.condition(condition)
        self._shared = open_tools(study)
        self._prompts = Prompts(entry.prompts, study.extended.prompt_variables())
        self._model = None
        if connection:
            calling = JsonToolCalling(
                self._prompts, study.extended.constraints() if self._config.model.guided else None
            )
            native = connection.card.protocol == "native"
            self._model = MeteredModel(connection=connection, json_calling=None if native else calling, cache=False)
        self._built: dict[str, Built] = {}
        self._lock = threading.Lock()

    def graph_for(self, environment_tools: Iterable[Tool]) -> Built:
        own = list(environment_tools)
        told = json.dumps([[tool.name, tool.description, tool.schema] for tool in own])
        with self._lock:
            if told not in self._built:
                real = list(by_name([*own, *self._shared]).values())
                offered = [*real, *distractors(self._condition.extra_tools, real)]
                self._built[told] = self._build([self._metered(tool, tool in own) for tool in offered])
            return self._built[told]

    def _metered(self, tool: Tool, of_environment: bool) -> MeteredTool:
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        return MeteredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            metadata={"id_arguments": self._study.extended.id_arguments, "of_environment": of_environment},
            tool=tool,
            journal=self._journal,
            fails=partial(fails, self._condition.tool_failure, self._config.seed),
            timeout=self._config.tool_timeout,
            model=self._model if tool.asks_model else None,
            max_output=self._config.model.max_output if tool.asks_model else 0,
            of_environment=of_environment,
        )

    def _build(self, tools: list[MeteredTool]) -> Built:
        plugin, on_request = self._entry.plugin, self._study.extended.design_arguments(_running)
        build = plugin.load()
        with plugin.locating_errors():
            wanted = {name: value for name, value in on_request.items() if name in inspect.signature(build).parameters}
            graph = build(self._model, tools, self._prompts, **wanted | self._entry.design.options)
            if not isinstance(graph, Runnable):
                found = type(graph).__name__
                raise BakeoffError(
                    f"{plugin.file}: {plugin.name} should return graph.compile(), but returned a {found}"
                )
            drawn = graph.get_graph()
        edges = [{"source": e.source, "target": e.target, "conditional": e.conditional} for e in drawn.edges]
        return Built(graph, {"nodes": list(drawn.nodes), "edges": edges})


def _running() -> Running:
    ledger = current()
    results = [(call["tool"], call["result"]) for call in ledger.calls if "tool" in call and call["ok"]]
    return Running(ledger.episode.question, results)
