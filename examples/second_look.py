"""An own design: draft with the tools, then take a second look without them."""

from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def build(model: Any, tools: Any, prompts: Any, doubt: str = "Check your answer, and give it again.") -> Any:
    system = SystemMessage(prompts["system"])

    def draft(state: MessagesState) -> MessagesState:
        return {"messages": [model.bind_tools(tools).invoke([system, *state["messages"]])]}

    def review(state: MessagesState) -> MessagesState:
        return {"messages": [model.invoke([system, *state["messages"], HumanMessage(doubt)])]}

    graph = StateGraph(MessagesState)
    graph.add_node(draft).add_node("tools", ToolNode(tools)).add_node(review)
    graph.add_edge(START, "draft").add_edge("tools", "draft").add_edge("review", END)
    graph.add_conditional_edges("draft", tools_condition, {"tools": "tools", END: "review"})
    return graph.compile()
