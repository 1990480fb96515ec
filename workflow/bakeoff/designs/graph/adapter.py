"""The adapter for a LangGraph graph: it builds the graph around the metered models and tools."""

import inspect
import json
import threading
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.loop import settled
from bakeoff.designs.graph.chat_model import MeteredModel
from bakeoff.designs.graph.dialogue import CompiledGraph, Dialogue, status_after
from bakeoff.designs.graph.langgraph_private import main_graph, nodes
from bakeoff.designs.graph.memory import COPIES, for_all_episodes, holds_state
from bakeoff.designs.graph.tools import MeteredTool, asking
from bakeoff.designs.graph.watcher import WATCHER, Watcher
from bakeoff.episodes.design import Job, Outline
from bakeoff.episodes.ledger import LANE, Ledger, current
from bakeoff.episodes.toolbox import Toolbox
from bakeoff.inputs.prompts import Prompts
from bakeoff.study.extended_task import Running
from bakeoff.tools.calling import SetupDeadline, within
from bakeoff.tools.tool import Tool


class Built(NamedTuple):
    compiled: CompiledGraph
    outline: Outline
    for_episode: Callable[[], CompiledGraph]
    """`compiled`, or one that is built afresh where an episode could change it."""


class GraphAdapter:
    """It builds one graph for each set of tools that an environment brings."""

    def __init__(self, job: Job, *, stubbed: bool = False, watcher: type[Watcher] = Watcher) -> None:
        """If `stubbed`, no tool runs."""
        study, entry, models = job.setup.study, job.entry, job.gateway.models
        self._study, self._entry, self._models, self._watcher = study, entry, models, watcher
        self._tools_fail = bool(study.config.condition(job.condition).tool_failure)
        self._prompts = Prompts(entry.prompts, study.extended.prompt_variables())
        self._gateway = job.gateway
        self._model = MeteredModel.of(job.gateway, models.default, models.roles) if models else None
        ask_model = asking(self._model) if self._model else None
        self.toolbox = Toolbox(study, entry.design, job.condition, job.journal, ask_model, stubbed=stubbed)
        self._built: dict[str, Built] = {}
        self._lock = threading.Lock()

    def prepare(self, tools: Sequence[Tool]) -> Outline:
        return self.graph_for(tools).outline

    def begin(self, ledger: Ledger, tools: Sequence[Tool]) -> Dialogue:
        built = self.graph_for(tools)
        ledger.node = lambda: nodes()[0]
        WATCHER.set(self._watcher(ledger, self._tools_fail))
        COPIES.set({})
        return Dialogue(built.for_episode(), ledger)

    def status_after(self, error: BaseException, ledger: Ledger) -> str:
        return status_after(error, self._entry.plugin.locating_errors, ledger)

    def has_store(self) -> bool:
        return self.graph_for(()).compiled.stores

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
        if not plugin.built_in and _is_an_agent(build):
            raise BakeoffError(
                f'config.yaml: design "{design.name}": `use` needs build(model, tools, prompts), and {plugin.name} '
                "looks like an agent as shipped; write agent: in place of use:"
            )
        named = (
            {name: MeteredModel.of(self._gateway, found, {}) for name, found in self._models.named.items()}
            if self._models
            else {}
        )
        on_request = {"models": named, **self._study.extended.design_arguments(_running)}

        def compile_graph(tools: list[Any]) -> Runnable[Any, Any]:
            wanted = {name: value for name, value in on_request.items() if name in inspect.signature(build).parameters}
            call = partial(build, self._model, tools, self._prompts, **wanted | deepcopy(design.options))
            deadline = SetupDeadline(self._study.config, f"{plugin.file}: {plugin.name}")
            graph = within(deadline, lambda: settled(call()))
            if not isinstance(graph, Runnable):
                found = type(graph).__name__
                raise BakeoffError(
                    f"{plugin.file}: {plugin.name} should return graph.compile(), but returned a {found}"
                )
            return graph

        def afresh() -> CompiledGraph:
            with self._lock, plugin.locating_errors():
                tools = self._tools(of_environment)
                return CompiledGraph.of(compile_graph(tools), design, tools, source)

        tools = self._tools(of_environment)
        with plugin.locating_errors(), for_all_episodes():
            graph = compile_graph(tools)
            drawn = graph.get_graph()
            self._check_roles(graph)
            source = "\n".join(file.read_text(encoding="utf-8", errors="replace") for file in plugin.own_files)
            compiled = CompiledGraph.of(graph, design, tools, source)
        edges = [{"source": e.source, "target": e.target, "conditional": e.conditional} for e in drawn.edges]
        outline = {"nodes": list(drawn.nodes), "edges": edges}
        handed = [self._model, tools, *tools, self._prompts, *on_request.values(), *named.values()]
        changes = not plugin.built_in and holds_state(graph, {str(file.resolve()) for file in plugin.own_files}, handed)
        return Built(compiled, outline, afresh if changes else lambda: compiled)

    def _tools(self, of_environment: list[Tool]) -> list[MeteredTool]:
        id_arguments = self._study.extended.for_designs.id_arguments
        return [MeteredTool.of(tool, self._model, id_arguments) for tool in self.toolbox.offered(of_environment)]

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


def _is_an_agent(found: Any) -> bool:
    """A graph that is already compiled, or a function that is given a question."""
    if isinstance(found, Runnable):
        return True
    names = list(inspect.signature(found).parameters) if inspect.isfunction(found) else []
    return names[:1] in (["question"], ["query"], ["message"], ["messages"], ["prompt"], ["text"], ["q"])


def _running() -> Running:
    question = current().episode.question
    return Running(question, [(call["tool"], call["result"]) for call in LANE.get().past() if call.get("ok")])
