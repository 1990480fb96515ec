"""The few words that every design is written in."""

from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.graph import MessagesState
from langgraph.graph.state import CompiledStateGraph

from bakeoff.episodes.templates import Prompts

Graph = CompiledStateGraph[Any, Any, Any, Any]
Update = dict[str, Any]


def answering(model: BaseChatModel) -> Runnable[LanguageModelInput, AIMessage]:
    """For a call without tools whose reply is the answer: the JSON protocol holds it to the task's shape."""
    return model.bind(answer=True)


def question(state: MessagesState) -> str:
    return state["messages"][0].text


def conversation(prompts: Prompts, name: str, state: MessagesState, **variables: object) -> list[BaseMessage]:
    """Every role opens with the same system prompt, which keeps the server's cache of it warm."""
    return [SystemMessage(prompts["system"]), HumanMessage(prompts.render(name, question=question(state), **variables))]
