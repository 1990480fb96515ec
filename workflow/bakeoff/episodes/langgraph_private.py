"""The private names of LangGraph that bakeoff uses."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_READ


def in_a_graph(config: RunnableConfig) -> bool:
    return CONFIG_KEY_READ in config["configurable"]


def graph_state(config: RunnableConfig) -> Any:
    """The state of the graph whose node is running, without the channels that stand for its edges."""
    read = config["configurable"][CONFIG_KEY_READ]
    _, channels, *_ = read.args
    return read([name for name in channels if ":" not in name and not name.startswith("__")])
