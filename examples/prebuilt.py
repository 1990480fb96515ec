"""LangChain's own agent, unchanged."""

from langchain.agents import create_agent


def build(model, tools, prompts):
    return create_agent(model, tools, system_prompt=prompts["system"])
