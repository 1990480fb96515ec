"""A support agent on the OpenAI Agents SDK, which takes its tools from an MCP server."""

import os

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp

INSTRUCTIONS = "You are a shop's support agent. Use the tools to do what the customer asks, and change nothing else."


async def answer(question: str) -> str:
    async with MCPServerStreamableHttp(
        {"url": os.environ["BAKEOFF_MCP_URL"]}, client_session_timeout_seconds=60
    ) as shop:
        agent = Agent(name="support", instructions=INSTRUCTIONS, model="gpt-4o-mini", mcp_servers=[shop])
        return (await Runner.run(agent, question)).final_output
