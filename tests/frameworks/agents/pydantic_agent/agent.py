"""An agent on Pydantic AI."""

from pydantic_ai import Agent

agent = Agent("openai:gpt-4o-mini", instructions="Use the tool for sums.")


@agent.tool_plain
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def answer(question: str) -> str:
    return agent.run_sync(question).output
