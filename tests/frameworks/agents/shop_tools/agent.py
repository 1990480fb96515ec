"""A support agent on LangChain and ChatOllama, which is handed its tools as functions."""

from langchain.agents import create_agent
from langchain_ollama import ChatOllama

INSTRUCTIONS = "You are a shop's support agent. Use the tools to do what the customer asks, and change nothing else."
model = ChatOllama(model="llama3.2")


def answer(question: str, tools: list) -> str:
    agent = create_agent(model, tools, system_prompt=INSTRUCTIONS)
    return agent.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].text
