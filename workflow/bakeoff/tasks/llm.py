"""The episode's own model as a tool, as in ReWOO."""

from bakeoff.tools.tool import Tool

VERSION = 1


def llm(prompt: str) -> str:
    """Ask a language model, to reason or to pick a fact out of a text."""
    return prompt


LLM = Tool(llm, asks_model=True)
