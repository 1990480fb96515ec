"""The same episodes through Inspect AI, with bakeoff's tools. Run by against_inspect.py in Inspect's environment."""

import sys
from pathlib import Path
from typing import Any

import polars as pl
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.tool import ToolDef, ToolParams

from bakeoff.tasks.corpus import Index
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.tools import StatuteTools
from bakeoff.tools.tool import Tool


def adapt(tool: Tool) -> ToolDef:
    async def execute(**kwargs: Any) -> str:
        return tool(kwargs).text

    properties = {name: {"type": part["type"], "description": name} for name, part in tool.schema["properties"].items()}
    parameters = ToolParams(properties=properties, required=tool.schema["required"])
    return ToolDef(execute, name=tool.name, description=tool.description, parameters=parameters)


def main(results: Path, url: str, name: str, repeats: int, slots: int) -> None:
    corpus = pl.read_parquet(results / "corpus.parquet")
    tools = StatuteTools(Library(corpus), Index(pl.read_parquet(results / "index.parquet"), corpus.height), 100)
    offered = [adapt(Tool(function)) for function in (tools.search_articles, tools.get_article, tools.verify_citation)]
    questions = pl.read_parquet(results / "questions.parquet").filter(split="test")
    task = Task(
        dataset=[Sample(input=row["question"], target=f"(id {row['gold'][0]})") for row in questions.to_dicts()],
        solver=react(prompt="Answer from the statutes.", tools=offered, submit=False),
        scorer=includes(),
        epochs=repeats,
    )
    (log,) = eval(task, model=f"ollama/{name}", model_base_url=f"{url}/v1", max_connections=slots, display="none")
    if log.status != "success":
        sys.exit(str(log.error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4]), int(sys.argv[5]))
