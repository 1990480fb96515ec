"""A planner writes the steps, a tool loop runs each, and a synthesiser answers."""

import re
from collections.abc import Sequence
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update, answering, conversation, question
from bakeoff.designs.loop import tool_loop
from bakeoff.episodes.ledger import note
from bakeoff.inputs.prompts import Prompts

VERSION = 1

_STEP = re.compile(r"^[ \t*#]*(?:(?:step|ステップ) ?\d+\W|\d+[.)．、）:]|[-*・•] )[ \t*]*(\S.*)", re.I | re.M)


class State(MessagesState):
    plan: list[str]
    done: list[tuple[str, str]]


def build(
    model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, *, steps: int = 3, turns: int = 4
) -> Graph:
    loop = tool_loop(model, tools, prompts, turns)

    def planner(state: State) -> Update:
        """A reply with no list in it falls back to one step: the question."""
        reply = model.invoke(conversation(prompts, "planner", state, steps=steps, tools=tools))
        if not (plan := _STEP.findall(reply.text)[:steps]):
            note("unreadable_plan")
        return {"plan": plan or [question(state)], "done": []}

    def executor(state: State) -> Update:
        step = state["plan"][len(state["done"])]
        task = prompts.render("executor", question=question(state), step=step, done=state["done"])
        result = loop.invoke({"messages": [HumanMessage(task)]})["messages"][-1].text
        return {"done": [*state["done"], (step, result)]}

    def synthesiser(state: State) -> Update:
        return {"messages": [answering(model).invoke(conversation(prompts, "synthesiser", state, done=state["done"]))]}

    def after_step(state: State) -> Literal["executor", "synthesiser"]:
        return "executor" if len(state["done"]) < len(state["plan"]) else "synthesiser"

    graph = StateGraph(State).add_node(planner).add_node(executor).add_node(synthesiser)
    graph.add_edge(START, "planner").add_edge("planner", "executor").add_edge("synthesiser", END)
    return graph.add_conditional_edges("executor", after_step).compile()
