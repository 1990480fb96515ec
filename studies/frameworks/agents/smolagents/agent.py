"""A `ToolCallingAgent` of smolagents."""

from collections.abc import Callable
from pathlib import Path

from smolagents import OpenAIModel, ToolCallingAgent, tool

INSTRUCTIONS = Path("instructions.md").read_text(encoding="utf-8").strip()
model = OpenAIModel(model_id="model")


def answer(question: str, tools: list[Callable[..., str]]) -> str:
    agent = ToolCallingAgent(tools=[tool(one) for one in tools], model=model, instructions=INSTRUCTIONS, max_steps=3)
    return str(agent.run(question))
