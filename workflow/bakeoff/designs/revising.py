"""The draft, verify and revise graph that the verifying designs share."""

from collections.abc import Callable

from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update


class State(MessagesState, total=False):
    revised: int


def revising(drafter: Graph, objections: Callable[[str], str | None], reviser: Graph, revisions: int) -> Graph:
    """`objections` takes an answer, and returns what to tell the model, or None to let the answer stand."""

    def draft(state: State) -> Update:
        return {"messages": drafter.invoke({"messages": state["messages"]})["messages"], "revised": 0}

    def verify(state: State) -> Update:
        feedback = objections(state["messages"][-1].text)
        return {"messages": [HumanMessage(feedback)] if feedback else []}

    def revise(state: State) -> Update:
        messages = reviser.invoke({"messages": state["messages"]})["messages"]
        return {"messages": messages, "revised": state["revised"] + 1}

    def after_verify(state: State) -> str:
        return "revise" if isinstance(state["messages"][-1], HumanMessage) else END

    def after_revise(state: State) -> str:
        return "verify" if state["revised"] < revisions else END

    graph = StateGraph(State).add_node(draft).add_node(verify).add_node(revise)
    graph.add_edge(START, "draft").add_edge("draft", "verify")
    graph.add_conditional_edges("verify", after_verify, ["revise", END])
    return graph.add_conditional_edges("revise", after_revise, ["verify", END]).compile()
