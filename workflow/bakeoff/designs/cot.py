"""One call with no tools, reasoning step by step (Wei et al. 2022)."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update, conversation
from bakeoff.inputs.prompts import Prompts

VERSION = 1


def build(model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts) -> Graph:
    def reason(state: MessagesState) -> Update:
        # Free text under either protocol: an answer's fixed shape would leave no room to reason.
        return {"messages": [model.invoke(conversation(prompts, "cot", state))]}

    return StateGraph(MessagesState).add_node(reason).add_edge(START, "reason").add_edge("reason", END).compile()
