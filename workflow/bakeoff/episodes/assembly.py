"""Building a design's graph around the metered models and tools."""

import inspect
import json
import threading
from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from langchain_core.language_models import ModelProfile
from langchain_core.runnables import Runnable

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.loop import settled
from bakeoff.designs.chat_model import MeteredModel
from bakeoff.episodes.agent import Agent
from bakeoff.episodes.lanes import LANE
from bakeoff.episodes.langgraph_private import main_graph
from bakeoff.episodes.ledger import current
from bakeoff.episodes.memory import for_all_episodes, holds_state
from bakeoff.episodes.toolbox import Toolbox
from bakeoff.gateway.gateway import DesignModels
from bakeoff.gateway.journal import Journal
from bakeoff.gateway.json_protocol import JsonToolCalling
from bakeoff.inputs.prompts import Prompts
from bakeoff.study.designs import Entry
from bakeoff.study.extended_task import Running
from bakeoff.study.folder import Study
from bakeoff.tools.calling import SetupDeadline, on_new_thread
from bakeoff.tools.tool import Guard, Tool


class Built(NamedTuple):
    agent: Agent
    outline: dict[str, Any]
    """Its nodes and edges, for the report."""
    guard: Guard
    tools_fail: bool
    begun_serially: Collection[str]
    """The questions whose journalled calls are found again only if the branches run one at a time."""
    for_episode: Callable[[], Agent]
    """`agent`, or one that is built afresh where an episode could change it."""
    timeout: float


class Assembly:
    """The graphs of one design under one condition: one for each set of tools that an environment brings."""

    def __init__(
        self,
        study: Study,
        entry: Entry,
        condition: str,
        journal: Journal,
        models: DesignModels | None,
        *,
        stubbed: bool = False,
    ) -> None:
        self._study, self._entry, self._journal, self._models = study, entry, journal, models
        self._tools_fail = bool(study.config.condition(condition).tool_failure)
        self._prompts = Prompts(entry.prompts, study.extended.prompt_variables())
        self._model = self._metered(models) if models else None
        self.toolbox = Toolbox(study, entry.design, condition, journal, self._model, stubbed=stubbed)
        self._built: dict[str, Built] = {}
        self._lock = threading.Lock()

    def _metered(self, models: DesignModels) -> MeteredModel:
        calling = JsonToolCalling(self._prompts, self._study.extended.constraints())
        limits = (connection.model.context_limit for connection in (models.default, *models.roles.values()))
        context = min(filter(None, limits), default=None)
        profile: ModelProfile = {"max_input_tokens": context} if context else {}
        return MeteredModel(models=models, json_calling=calling, cache=False, profile=profile)

    def graph_for(self, environment_tools: Iterable[Tool]) -> Built:
        own = list(environment_tools)
        told = json.dumps([[tool.name, tool.description, tool.schema] for tool in own])
        with self._lock:
            if told not in self._built:
                try:
                    self._built[told] = self._build(own)
                except BakeoffError as error:
                    if "max_input_tokens" not in str(error):
                        raise
                    raise BakeoffError(f"{error}\nFor that, set model.context in config.yaml.") from None
            return self._built[told]

    def _build(self, of_environment: list[Tool]) -> Built:
        plugin, design = self._entry.plugin, self._entry.design
        build = plugin.load()
        named = (
            {name: self._metered(DesignModels(found)) for name, found in self._models.named.items()}
            if self._models
            else {}
        )
        on_request = {"models": named, **self._study.extended.design_arguments(_running)}

        def compile_graph(tools: list[Any]) -> Runnable[Any, Any]:
            wanted = {name: value for name, value in on_request.items() if name in inspect.signature(build).parameters}
            call = partial(build, self._model, tools, self._prompts, **wanted | deepcopy(design.options))
            deadline = SetupDeadline(self._study.config, f"{plugin.file}: {plugin.name}")
            graph = on_new_thread(deadline, lambda: settled(call()))
            if not isinstance(graph, Runnable):
                found = type(graph).__name__
                raise BakeoffError(
                    f"{plugin.file}: {plugin.name} should return graph.compile(), but returned a {found}"
                )
            return graph

        def afresh() -> Agent:
            with self._lock, plugin.locating_errors():
                tools = self.toolbox.offered(of_environment)
                return Agent.of(compile_graph(tools), design, tools, source)

        tools = self.toolbox.offered(of_environment)
        with plugin.locating_errors(), for_all_episodes():
            graph = compile_graph(tools)
            drawn = graph.get_graph()
            self._check_roles(graph)
            source = "\n".join(file.read_text(encoding="utf-8", errors="replace") for file in plugin.own_files)
            agent = Agent.of(graph, design, tools, source)
        edges = [{"source": e.source, "target": e.target, "conditional": e.conditional} for e in drawn.edges]
        outline = {"nodes": list(drawn.nodes), "edges": edges}
        handed = [self._model, tools, *tools, self._prompts, *on_request.values(), *named.values()]
        changes = not plugin.built_in and holds_state(graph, {str(file.resolve()) for file in plugin.own_files}, handed)
        for_episode, timeout = afresh if changes else lambda: agent, self._study.config.episode_seconds
        return Built(
            agent, outline, plugin.locating_errors, self._tools_fail, self._journal.older, for_episode, timeout
        )

    def _check_roles(self, graph: Runnable[Any, Any]) -> None:
        if not (self._models and self._models.roles):
            return
        main = main_graph(graph)
        inner = [main, *(found for _, found in main.get_subgraphs(recurse=True))] if main else []
        known = {name for each in (graph, *inner) for name in each.get_graph().nodes if not name.startswith("__")}
        if unknown := self._models.roles.keys() - known:
            raise BakeoffError(
                f'config.yaml: design "{self._entry.design.name}": roles: its graph has no node "{min(unknown)}"; '
                f"{suggest(min(unknown), known)}"
            )


def _running() -> Running:
    question = current().episode.question
    return Running(question, [(call["tool"], call["result"]) for call in LANE.get().past() if call.get("ok")])
