"""Running the recorded tool calls again, and reading what each put before the model."""

import json
from collections.abc import Mapping, Sequence

import polars as pl

from bakeoff.core.tables import KEY
from bakeoff.core.tool import Tool, ToolResult
from bakeoff.episodes.conditions import MOST_DISTRACTORS, NO_EVIDENCE, distractors, fails
from bakeoff.study.config import Config
from bakeoff.tasks.base import Task

LEVELS = pl.Enum(["none", "snippet", "full"])


def replay(calls: pl.LazyFrame, tools: Sequence[Tool], config: Config) -> pl.DataFrame:
    """For each call, whether the tool still gives the recorded result; where not, what it gives now.

    `matches` is null for a tool that is not deterministic: its record stands in for replay.
    """
    by_name = {tool.name: tool for tool in (*distractors(MOST_DISTRACTORS, tools), *tools)}

    def again(name: str, args: str, origin: str, injected: bool) -> ToolResult:
        if origin == "unknown" or name not in by_name:
            return ToolResult.unknown_tool(name)
        if injected:
            return NO_EVIDENCE
        # A failure was recorded that the draw does not give; a tool that cannot be replayed must still not run.
        return by_name[name](json.loads(args)) if by_name[name].deterministic else ToolResult("")

    calls = _with_injected(calls, by_name, config)
    call = ["tool", "args", "origin", "injected"]
    distinct = calls.filter((pl.col("origin") != "recorded") | pl.col("injected")).select(call).unique().collect()
    results = [again(*row) for row in distinct.iter_rows()]
    fresh = distinct.with_columns(
        replayed=pl.Series([result.text for result in results], dtype=pl.String),
        replayed_ok=pl.Series([result.ok for result in results], dtype=pl.Boolean),
    )
    matches = (pl.col("replayed") == pl.col("result")) & (pl.col("replayed_ok") == pl.col("ok"))
    return (
        calls.join(fresh.lazy(), on=call, how="left", maintain_order="left")
        .select(*KEY, "step", "tool", matches=matches, replayed=pl.when(~matches).then("replayed"))
        .collect(engine="streaming")
    )


def _with_injected(calls: pl.LazyFrame, tools: Mapping[str, Tool], config: Config) -> pl.LazyFrame:
    """Draws again which calls each condition makes fail."""
    shares = {name: condition.tool_failure for name, condition in config.conditions.items() if condition.tool_failure}
    if not shares:
        return calls.with_columns(injected=False)
    call = ["condition", "question_id", "repeat", "tool", "args"]
    at_risk = calls.filter(pl.col("condition").is_in(list(shares)), pl.col("tool").is_in(list(tools)))
    distinct = at_risk.select(call).unique().collect()
    drawn = [
        fails(shares[condition], config.seed, question_id, repeat, tools[tool], json.loads(args))
        for condition, question_id, repeat, tool, args in distinct.iter_rows()
    ]
    draws = distinct.with_columns(injected=pl.Series(drawn, dtype=pl.Boolean)).lazy()
    return calls.join(draws, on=call, how="left", maintain_order="left").with_columns(
        pl.col("injected").fill_null(False)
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
