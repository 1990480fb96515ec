"""Building a design's graph around the metered model and tools."""

import inspect
import json
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tool import Guard, Tool
from bakeoff.episodes.design_models import DesignModels
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.json_calling import JsonToolCalling
from bakeoff.episodes.ledger import current
from bakeoff.episodes.metered_model import MeteredModel
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.episodes.templates import Prompts
from bakeoff.episodes.toolbox import Toolbox
from bakeoff.study.designs import Entry
from bakeoff.study.extended_task import Running
from bakeoff.study.folder import Study


class Built(NamedTuple):
    graph: Runnable[Any, Any]
    outline: dict[str, Any]
    """Its nodes and edges, for the report."""
    guard: Guard


class Assembly:
    """The graphs of one design under one condition: one for each set of tools that an environment brings."""

    def __init__(self, study: Study, entry: Entry, condition: str, journal: Journal, models: DesignModels | None):
        self._study, self._entry, self._journal = study, entry, journal
        self._config, self._condition = study.config.under(condition), study.config.condition(condition)
        self._prompts = Prompts(entry.prompts, study.extended.prompt_variables())
        self._model = None
        if connection := models and models.default:
            calling = JsonToolCalling(
                self._prompts, study.extended.constraints() if self._config.model.guided else None
            )
            native = connection.card.protocol == "native"
            self._model = MeteredModel(connection=connection, json_calling=None if native else calling, cache=False)
        self._toolbox = Toolbox(study, entry.design, condition, journal, self._model)
        self._built: dict[str, Built] = {}
        self._lock = threading.Lock()

    def graph_for(self, environment_tools: Iterable[Tool]) -> Built:
        own = list(environment_tools)
        told = json.dumps([[tool.name, tool.description, tool.schema] for tool in own])
        with self._lock:
            if told not in self._built:
                self._built[told] = self._build(self._toolbox.offered(own))
            return self._built[told]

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
        return Built(graph, {"nodes": list(drawn.nodes), "edges": edges}, plugin.locating_errors)


def _running() -> Running:
    ledger = current()
    results = [(call["tool"], call["result"]) for call in ledger.calls if "tool" in call and call["ok"]]
    return Running(ledger.episode.question, results)
