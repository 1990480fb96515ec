"""The plan is a graph, independent steps run at once, and a joiner answers or replans (Kim et al. 2024)."""

import re
from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph

from bakeoff.designs.base import Graph, Update, answering, conversation
from bakeoff.designs.planning import PlanningNodes, State
from bakeoff.inputs.prompts import Prompts

VERSION = 1

_REPLAN = re.compile(r"^\W*(?:answer\W+)?replan\b\W*(.*)", re.IGNORECASE | re.MULTILINE)


def build(
    model: BaseChatModel,
    tools: Sequence[BaseTool],
    prompts: Prompts,
    *,
    steps: int = 8,
    replans: int = 2,
    examples: bool = True,
) -> Graph:
    nodes = PlanningNodes(model, tools, prompts, steps, examples)

    def worker(state: State) -> Update:
        return nodes.worker(state, state["plan"].waves)

    def joiner(state: State) -> Update:
        if state["plans"] > replans:
            return nodes.solver(state) | {"advice": ""}
        # Held to the shape of an answer, a model without native tools could not ask for another plan.
        judge = model if state["failed"] else answering(model)
        reply = judge.invoke(conversation(prompts, "joiner", state, evidence=state["evidence"]))
        if replan := _REPLAN.search(reply.text):
            return {"advice": replan[1] or "The results do not answer the question."}
        return {"messages": [reply], "advice": ""}

    graph = StateGraph(State).add_sequence([("planner", nodes.planner), ("worker", worker), ("joiner", joiner)])
    graph.add_edge(START, "planner")
    return graph.add_conditional_edges(
        "joiner", lambda state: "planner" if state["advice"] else END, ["planner", END]
    ).compile()
