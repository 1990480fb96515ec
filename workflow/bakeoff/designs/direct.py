"""One call with no tools."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update, answering, conversation
from bakeoff.inputs.prompts import Prompts

VERSION = 1


def build(model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts) -> Graph:
    def answer(state: MessagesState) -> Update:
        return {"messages": [answering(model).invoke(conversation(prompts, "direct", state))]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").add_edge("answer", END).compile()
