"""The one call to a private name of LangChain's. pyproject.toml bounds the versions for it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage
    from langchain_core.outputs import ChatResult


def generate(chat: "BaseChatModel", messages: Sequence["BaseMessage"], **settings: Any) -> "ChatResult":
    """Not `invoke`: the metered model has run the callbacks, and a global cache must never answer."""
    return chat._generate(list(messages), **settings)
