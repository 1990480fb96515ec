"""LangChain's own agent, unchanged."""

from typing import Any

from langchain.agents import create_agent


def build(model: Any, tools: Any, prompts: Any) -> Any:
    return create_agent(model, tools, system_prompt=prompts["system"])
