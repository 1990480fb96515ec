"""A planner writes the whole plan, a worker runs every step of it, and a solver answers (Xu et al. 2023)."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph

from bakeoff.designs.base import Graph, Update
from bakeoff.designs.planning import PlanningNodes, State
from bakeoff.inputs.prompts import Prompts

VERSION = 1


def build(
    model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, *, steps: int = 8, examples: bool = True
) -> Graph:
    nodes = PlanningNodes(model, tools, prompts, steps, examples)

    def worker(state: State) -> Update:
        return nodes.worker(state, [[step] for step in state["plan"].steps], blindly=True)

    graph = StateGraph(State).add_sequence([("planner", nodes.planner), ("worker", worker), ("solver", nodes.solver)])
    return graph.add_edge(START, "planner").add_edge("solver", END).compile()
