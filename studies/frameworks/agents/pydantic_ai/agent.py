"""An `Agent` of Pydantic AI, with plain functions as tools."""

from collections.abc import Callable
from pathlib import Path

from pydantic_ai import Agent

INSTRUCTIONS = Path("instructions.md").read_text(encoding="utf-8").strip()


def answer(question: str, tools: list[Callable[..., str]]) -> str:
    agent = Agent("openai:model", instructions=INSTRUCTIONS, tools=tools)
    return agent.run_sync(question).output
