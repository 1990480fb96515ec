"""LangChain's create_agent on ChatOllama, which speaks Ollama's chat API."""

from langchain.agents import create_agent
from langchain_ollama import ChatOllama


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


agent = create_agent(ChatOllama(model="llama3.2"), [add], system_prompt="Use the tool for sums.")


def answer(question: str) -> str:
    state = agent.invoke({"messages": [{"role": "user", "content": question}]})
    return state["messages"][-1].text
