"""An agent's episodes through Inspect's agent bridge. Run by shipped_agent.py in Inspect's environment."""

import csv
import sys
from pathlib import Path
from typing import Any

from inspect_ai import Task, eval
from inspect_ai.agent import Agent, AgentState, agent, agent_bridge
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

# The bridge patches the SDK's async client alone, and takes only the calls that ask for its own model name.
EDITS = {
    "import OpenAI": "import AsyncOpenAI",
    "= OpenAI()": "= AsyncOpenAI()",
    "def answer": "async def answer",
    "= client.chat": "= await client.chat",
    '"gpt-4o-mini"': '"inspect"',
}


@agent
def bridged(path: str) -> Agent:
    source, module = Path(path).read_text(), dict[str, Any]()
    for old, new in EDITS.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    exec(source, module)

    async def execute(state: AgentState) -> AgentState:
        async with agent_bridge(state) as bridge:
            await module["answer"](state.messages[-1].text)
            return bridge.state

    return execute


def main(path: str, questions: Path, url: str, name: str, slots: int) -> None:
    rows = csv.DictReader(questions.read_text().splitlines())
    samples = [Sample(input=row["question"], target=row["answer"]) for row in rows]
    task = Task(dataset=samples, solver=bridged(path), scorer=match(numeric=True))
    (log,) = eval(task, model=f"ollama/{name}", model_base_url=url, max_connections=slots, display="none")
    if log.status != "success" or log.results.scores[0].metrics["accuracy"].value != 1:
        sys.exit(str(log.error or log.results))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4], int(sys.argv[5]))
