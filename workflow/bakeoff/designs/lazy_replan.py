"""ReWOO that drops the steps whose result nothing needs, and replans only when a step fails."""

from collections.abc import Sequence
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph

from bakeoff.designs.base import Graph, Update
from bakeoff.designs.planning import PlanningNodes, State
from bakeoff.inputs.prompts import Prompts

VERSION = 1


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
        plan = state["plan"]
        return nodes.worker(state, [[step] for step in plan.steps if step.variable not in plan.unused])

    def after_work(state: State) -> Literal["planner", "solver"]:
        return "planner" if state["failed"] and state["plans"] <= replans else "solver"

    graph = StateGraph(State).add_node("planner", nodes.planner).add_node(worker).add_node("solver", nodes.solver)
    graph.add_edge(START, "planner").add_edge("planner", "worker").add_edge("solver", END)
    return graph.add_conditional_edges("worker", after_work).compile()
