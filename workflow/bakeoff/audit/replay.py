"""Running the recorded tool calls again, and reading what each put before the model."""

import json
from collections.abc import Sequence

import polars as pl

from bakeoff.contract import Tool, ToolResult
from bakeoff.study.tables import KEY
from bakeoff.tasks.base import Task

LEVELS = pl.Enum(["none", "snippet", "full"])


def replay(calls: pl.LazyFrame, tools: Sequence[Tool]) -> pl.DataFrame:
    """For each call, whether the tool still gives the recorded result; where not, what it gives now.

    `matches` is null for a tool that is not deterministic: its record stands in for replay.
    """
    by_name = {tool.name: tool for tool in tools}

    def again(name: str, args: str, origin: str) -> ToolResult:
        known = origin == "tool" and name in by_name
        return by_name[name](json.loads(args)) if known else ToolResult.unknown_tool(name)

    distinct = calls.filter(pl.col("origin") != "recorded").select("tool", "args", "origin").unique().collect()
    results = [again(*call) for call in distinct.rows()]
    fresh = distinct.with_columns(
        replayed=pl.Series([result.text for result in results], dtype=pl.String),
        replayed_ok=pl.Series([result.ok for result in results], dtype=pl.Boolean),
    )
    matches = (pl.col("replayed") == pl.col("result")) & (pl.col("replayed_ok") == pl.col("ok"))
    return (
        calls.join(fresh.lazy(), on=["tool", "args", "origin"], how="left", maintain_order="left")
        .select(*KEY, "step", "tool", matches=matches, replayed=pl.when(~matches).then("replayed"))
        .collect(engine="streaming")
    )


def shown(calls: pl.LazyFrame, task: Task) -> pl.DataFrame:
    """The most that each episode saw of each article. It goes by the record, since the model read that."""
    served = calls.filter("ok")
    distinct = served.select("tool", "result").unique().collect(engine="streaming").with_row_index("number")
    articles = pl.DataFrame(
        [(number, *entry) for number, tool, result in distinct.iter_rows() for entry in task.shown(tool, result)],
        schema={"number": pl.UInt32, "law": pl.String, "article": pl.String, "exposure": LEVELS},
        orient="row",
    )
    return (
        served.join(distinct.lazy(), on=["tool", "result"], maintain_order="left")
        .select(*KEY, "number")
        .join(articles.lazy(), on="number", maintain_order="left_right")
        .group_by(*KEY, "law", "article", maintain_order=True)
        .agg(pl.col("exposure").max())
        .collect(engine="streaming")
        .cast({"exposure": pl.String})
    )
