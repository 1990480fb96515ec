"""An agent as shipped, on langchain-ollama. It imports nothing from bakeoff: ChatOllama reads OLLAMA_HOST.

designs: [direct, {name: mine, agent: "ollama_agent.py:answer"}]
"""

from typing import Any

from langchain.agents import create_agent
from langchain_ollama import ChatOllama

MODEL = ChatOllama(model="qwen3.5:9b", temperature=0)


def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


def answer(messages: list[Any], tools: list[Any]) -> str:
    """`tools` are the task's, and `multiply` is its own."""
    agent = create_agent(MODEL, [multiply, *tools], system_prompt="Use the tools, and answer in one sentence.")
    return str(agent.invoke({"messages": messages})["messages"][-1].text)
