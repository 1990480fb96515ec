"""A crew of one on CrewAI, which prints as it works."""

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool("add")
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


adder = Agent(role="Adder", goal="Get sums right.", backstory="You use the tool.", tools=[add], llm="gpt-4o-mini")
task = Task(description="{question}", expected_output="The result.", agent=adder)
crew = Crew(agents=[adder], tasks=[task], verbose=True)


def answer(question: str) -> str:
    return crew.kickoff(inputs={"question": question}).raw
