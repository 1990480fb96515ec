"""Building a design's graph around the metered model and tools."""

import importlib
import inspect
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from langchain_core.runnables import Runnable

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.tool import Checked, Toolbox
from bakeoff.episodes.conditions import distractors, fails
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.json_calling import JsonToolCalling
from bakeoff.episodes.ledger import Episode, Key, current
from bakeoff.episodes.metered_model import MeteredModel
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.episodes.runner import Runner
from bakeoff.episodes.templates import Prompts
from bakeoff.models.client import ModelCard
from bakeoff.study.designs import Entry
from bakeoff.study.folder import Study


def episode_of(question: Mapping[str, Any], condition: str, design: str, repeat: int, seed: int) -> Episode:
    """Every design gets the same seed for a question and repeat. It fits the 32-bit integers of servers."""
    key = Key(question["split"], condition, design, question["question_id"], repeat)
    call_seed = int(hash_value([seed, key.question_id, repeat]), 16) % (2**31 - 1) + 1
    return Episode(key, question["question"], question["law"] or "", call_seed)


def open_runner(
    study: Study, entry: Entry, condition: str, card: ModelCard | None, toolbox: Toolbox, questions: Collection[str]
) -> Runner:
    """`card` is None for a design that calls no model."""
    config, stress = study.config.under(condition), study.config.condition(condition)
    journal = Journal(study.journal / "calls" / condition / entry.design.name, questions)
    connection = Connection(study, config.model, card, journal) if card else None
    prompts = Prompts(entry.prompts, toolbox.variables)
    model = None
    if connection:
        protocol = JsonToolCalling(prompts, toolbox.guide if config.model.guided else None)
        native = connection.card.protocol == "native"
        model = MeteredModel(connection=connection, protocol=None if native else protocol, cache=False)
    tools = [
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        MeteredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            tool=tool,
            journal=journal,
            fails=partial(fails, stress.tool_failure, config.seed),
            model=model if tool.asks_model else None,
            max_output=config.model.max_output if tool.asks_model else 0,
        )
        for tool in (*toolbox.tools, *distractors(stress.extra_tools, toolbox.tools))
    ]

    def check(answer: str) -> list[Checked]:
        assert toolbox.check
        ledger = current()
        results = [(call["tool"], call["result"]) for call in ledger.calls if "tool" in call and call["ok"]]
        return toolbox.check(answer, ledger.episode.law, results)

    graph = _build(entry, [model, tools, prompts], {"check": check, "law": lambda: current().episode.law})
    return Runner(graph, config.budget, journal, connection)


def _build(entry: Entry, given: list[Any], on_request: Mapping[str, Any]) -> Runnable[Any, Any]:
    if entry.plugin:
        build = entry.plugin.load()
    else:
        build = importlib.import_module(".".join(entry.file.relative_to(PACKAGE.parent).with_suffix("").parts)).build
    with entry.locating_errors():
        asked_for = {name: value for name, value in on_request.items() if name in inspect.signature(build).parameters}
        graph = build(*given, **asked_for | entry.design.options)
    if not isinstance(graph, Runnable):
        found = type(graph).__name__
        raise BakeoffError(f"{entry.file}: {entry.function} should return graph.compile(), but returned a {found}")
    return graph


def outline(graph: Runnable[Any, Any]) -> dict[str, Any]:
    """The compiled graph's nodes and edges, for the report."""
    drawn = graph.get_graph()
    edges = [{"source": edge.source, "target": edge.target, "conditional": edge.conditional} for edge in drawn.edges]
    return {"nodes": list(drawn.nodes), "edges": edges}
