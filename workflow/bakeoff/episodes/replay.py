"""Running the recorded tool calls again, to see whether they give the same results."""

import json
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import takewhile

import polars as pl

from bakeoff.core.records import Records, by_episode, question_of
from bakeoff.core.tables import KEY, REPLAY, Row
from bakeoff.episodes.environment import OpenEnvironment, open_environment
from bakeoff.study.config import MOST_DISTRACTORS, Config, ToolEntry, is_own
from bakeoff.study.folder import Study
from bakeoff.tools.calling import NO_EVIDENCE, Deadline, distractors, is_made_to_fail, within
from bakeoff.tools.offered import DesignTools
from bakeoff.tools.tool import NeedsGraph, Tool, ToolResult

STATE = "state()"
"""The `tool` of a row that says that an environment's state differed after a turn."""

_BATCH = 2000


def replay(study: Study, records: Records, own_code: bool = True) -> pl.DataFrame:
    """For each call, whether the tool still gives the recorded result; where not, what it gives now.

    `matches` is null where the record stands in for replay: for a tool that is not deterministic or needs its graph,
    an environment that is not replayable, and without `own_code` for a user's tools.
    """

    def may_open(entry: ToolEntry) -> bool:
        return not is_own(entry.use) or (own_code and (bool(entry.deterministic) or not entry.mcp))

    designs = study.config.designs
    # Designs with the same `tools` share them, under the name of the first.
    first = {design.name: next(other for other in designs if other.tools == design.tools).name for design in designs}
    opened = {design.name: DesignTools(study, design, may_open) for design in designs if design.name in first.values()}
    if study.has_environment:
        return REPLAY.from_rows(_replay_episodes(study, records, {name: opened[first[name]] for name in first}))
    calls = records.tool_calls.with_columns(toolset=pl.col("design").replace(first))
    return _replay_distinct_calls(calls, {name: tools.beside(()) for name, tools in opened.items()}, study.config)


@cache
def _distractors() -> dict[str, Tool]:
    return {tool.name: tool for tool in distractors(MOST_DISTRACTORS, ())}


def _tool(tools: Mapping[str, Tool], name: str, origin: str) -> Tool | None:
    return (_distractors() if origin == "distractor" else tools).get(name)


def _draws_failure(config: Config, tool: Tool | None, condition: str, question_id: str, repeat: int, args: str) -> bool:
    """Draws again whether the condition makes this call fail."""
    share = config.condition(condition).tool_failure
    return tool is not None and is_made_to_fail(share, config.seed, question_id, repeat, tool, json.loads(args))


def _call_again(
    tool: Tool | None, call: Row, config: Config, environment: OpenEnvironment | None = None
) -> ToolResult | None:
    """None where the call cannot be made again."""
    name, args = call["tool"], json.loads(call["args"])
    if call["origin"] == "unknown":
        return ToolResult.unknown_tool(name)
    if tool is None:
        # Its entry was not opened, unless it is an environment that no longer brings it.
        return ToolResult.unknown_tool(name) if call["origin"] == "environment" else None
    if call["made_to_fail"]:
        return NO_EVIDENCE
    if not tool.deterministic or tool.needs_graph:
        # Where a failure was recorded that the draw does not give, such a tool must still not run.
        return ToolResult("") if call["origin"] == "failure" else None
    try:
        if environment and environment.tools.get(name) is tool:
            return environment.call(name, args)
        return within(Deadline(config.tool_timeout, name, call["question_id"]), partial(tool, args))
    except NeedsGraph:
        return None


def _replay_distinct_calls(
    calls: pl.LazyFrame, toolsets: Mapping[str, Mapping[str, Tool]], config: Config
) -> pl.DataFrame:
    """Tools that change nothing may be called in any order, and equal calls only once."""
    which, due = ["toolset", "tool", "origin"], pl.col("origin") != "recorded"
    drawn_by = [*which, "condition", "question_id", "repeat", "args"]
    faulty = [name for name, condition in config.conditions.items() if condition.tool_failure]
    draws = calls.filter(due, pl.col("condition").is_in(faulty)).select(drawn_by).unique().collect()
    drawn = [
        _draws_failure(config, _tool(toolsets[toolset], name, origin), *rest)
        for toolset, name, origin, *rest in draws.iter_rows()
    ]
    draws = draws.with_columns(made_to_fail=pl.Series(drawn, dtype=pl.Boolean))
    calls = calls.join(draws.lazy(), on=drawn_by, how="left", maintain_order="left").with_columns(
        pl.col("made_to_fail").fill_null(False)
    )

    same = [*which, "args", "made_to_fail"]
    distinct = calls.filter(due).group_by(same).agg(pl.col("question_id").min()).collect()
    results = [
        _call_again(_tool(toolsets[call["toolset"]], call["tool"], call["origin"]), call, config)
        for call in distinct.iter_rows(named=True)
    ]
    fresh = distinct.select(same).with_columns(
        replayed=pl.Series([result and result.text for result in results], dtype=pl.String),
        replayed_ok=pl.Series([result and result.ok for result in results], dtype=pl.Boolean),
    )
    matches = (pl.col("replayed") == pl.col("result")) & (pl.col("replayed_ok") == pl.col("ok"))
    return (
        calls.join(fresh.lazy(), on=same, how="left", maintain_order="left")
        .select(*KEY, "step", "tool", "turn", matches=matches, replayed=pl.when(~matches).then("replayed"))
        .collect(engine="streaming")
    )


def _replay_episodes(study: Study, records: Records, of_design: Mapping[str, DesignTools]) -> Iterator[Row]:
    asked = {row["question_id"]: row for row in records.questions.iter_rows(named=True)}
    for batch in records.episodes.select(KEY).iter_slices(_BATCH):
        all_calls, all_turns = by_episode(records.tool_calls, batch), by_episode(records.turns, batch)
        for values in batch.iter_rows():
            key, turns = dict(zip(KEY, values, strict=True)), all_turns.get(values, [])
            calls = [key | call for call in all_calls.get(values, ())]
            if any(turn["replayable"] is False for turn in turns):
                yield from calls
                continue
            with open_environment(study, question_of(asked[key["question_id"]])) as environment:
                assert environment
                # Whatever the record says, only an environment that calls itself replayable runs again.
                due = turns if environment.replayable else []
                rows = list(_replay_episode(study.config, environment, of_design[key["design"]], calls, due))
            yield from (key | row for row in rows)
            yield from calls[sum("step" in row for row in rows) :]


def _replay_episode(
    config: Config, environment: OpenEnvironment, of_design: DesignTools, calls: list[Row], turns: list[Row]
) -> Iterator[Row]:
    """It ends where a call to the environment needed its graph, since all that follows may rest on that call."""
    tools = of_design.beside(environment.tools.values())
    for turn in takewhile(lambda turn: turn["replayable"], turns):
        for call in (call for call in calls if call["turn"] == turn["turn"]):
            if call["origin"] == "recorded":
                yield call
                continue
            tool = _tool(tools, call["tool"], call["origin"])
            made_to_fail = _draws_failure(
                config, tool, call["condition"], call["question_id"], call["repeat"], call["args"]
            )
            if result := _call_again(tool, call | {"made_to_fail": made_to_fail}, config, environment):
                matches = result == ToolResult(call["result"], call["ok"])
                yield call | {"matches": matches, "replayed": None if matches else result.text}
            elif call["origin"] == "environment":
                return
            else:
                yield call
        if json.loads(state := environment.state()) != json.loads(turn["state"] or "null"):
            yield {"tool": STATE, "turn": turn["turn"], "matches": False, "replayed": state}
