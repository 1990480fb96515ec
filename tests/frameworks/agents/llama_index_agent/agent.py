"""A FunctionAgent on LlamaIndex, which streams its replies."""

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


agent = FunctionAgent(tools=[add], llm=OpenAI(model="gpt-4o-mini"), system_prompt="Use the tool for sums.")


async def answer(question: str) -> str:
    return str(await agent.run(question))
