"""An `Agent` of the OpenAI Agents SDK, with function tools."""

from collections.abc import Callable
from pathlib import Path

from agents import Agent, Runner, function_tool, set_tracing_disabled

INSTRUCTIONS = Path("instructions.md").read_text(encoding="utf-8").strip()
set_tracing_disabled(True)


def answer(question: str, tools: list[Callable[..., str]]) -> str:
    agent = Agent(
        name="Researcher", instructions=INSTRUCTIONS, model="model", tools=[function_tool(one) for one in tools]
    )
    return str(Runner.run_sync(agent, question).final_output)
