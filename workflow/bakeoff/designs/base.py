"""What the built-in designs share: their types, and how each shows the question to the model."""

from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, get_buffer_string
from langchain_core.runnables import Runnable
from langgraph.graph import MessagesState
from langgraph.graph.state import CompiledStateGraph

from bakeoff.designs.graph.state_keys import USER_TURN
from bakeoff.inputs.prompts import Prompts

Graph = CompiledStateGraph[Any, Any, Any, Any]
Update = dict[str, Any]


def answering(model: BaseChatModel) -> Runnable[LanguageModelInput, AIMessage]:
    """For a call without tools whose reply is the answer, which a task may hold to a shape."""
    return model.bind(answer=True)


def question(state: MessagesState) -> str:
    """For a prompt: the user's message, or after the first turn the conversation up to the latest one."""
    messages = state["messages"]
    turns = [place for place, message in enumerate(messages) if (message.id or "").startswith(USER_TURN)]
    if len(turns) < 2:
        return messages[0].text
    return get_buffer_string(messages[: turns[-1] + 1], human_prefix="User", ai_prefix="Assistant")


def conversation(prompts: Prompts, name: str, state: MessagesState, **variables: object) -> list[BaseMessage]:
    """Every role opens with the same system prompt, which keeps the server's cache of it warm."""
    return [SystemMessage(prompts["system"]), HumanMessage(prompts.render(name, question=question(state), **variables))]
