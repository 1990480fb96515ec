"""The model-and-tools loop that the agents share."""

from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update, answering
from bakeoff.inputs.prompts import Prompts
from bakeoff.tools.tool import ToolResult


class State(MessagesState, total=False):
    turn: int


def tool_loop(model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, turns: int) -> Graph:
    """The model reasons and calls tools until it answers; after `turns` turns it must answer without them."""
    system = SystemMessage("\n\n".join(filter(None, [prompts["system"], prompts["react"]])))
    with_tools = model.bind_tools(tools) if tools else answering(model)
    by_name = {tool.name: tool for tool in tools}

    def agent(state: State) -> Update:
        return {"messages": [with_tools.invoke([system, *state["messages"]])], "turn": state.get("turn", 0) + 1}

    def run_tools(state: State) -> Update:
        return {
            "messages": [
                ToolMessage(result_of(call["name"], call["args"]), tool_call_id=call["id"], name=call["name"])
                for call in _requested(state["messages"][-1])
            ]
        }

    def result_of(name: str, args: dict[str, Any]) -> str:
        if name not in by_name:
            return ToolResult.unknown_tool(name).text
        # A handed tool's `call` takes no injected value from the model, and refuses a Command that would be lost here.
        tool = by_name[name]
        return str(tool.call(args).text if hasattr(tool, "call") else tool.run(args))

    def forced_answer(state: State) -> Update:
        reply = answering(model).invoke([system, *state["messages"], HumanMessage(prompts["forced_answer"])])
        return {"messages": [AIMessage(reply.text)]}

    def after_agent(state: State) -> str:
        return "tools" if _requested(state["messages"][-1]) else END

    def after_tools(state: State) -> Literal["agent", "forced_answer"]:
        return "agent" if state["turn"] < turns else "forced_answer"

    graph = StateGraph(State).add_node(agent).add_node("tools", run_tools).add_node(forced_answer)
    graph.add_edge(START, "agent").add_edge("forced_answer", END)
    graph.add_conditional_edges("agent", after_agent, ["tools", END]).add_conditional_edges("tools", after_tools)
    return graph.compile()


def _requested(message: AnyMessage) -> Sequence[Any]:
    return message.tool_calls if isinstance(message, AIMessage) else ()
