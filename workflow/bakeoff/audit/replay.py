"""Running the recorded tool calls again, to see whether they give the same results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from bakeoff.core.records import Records, by_episode, question_of
from bakeoff.core.tables import KEY, REPLAY, Row
from bakeoff.core.tool import Tool, ToolResult
from bakeoff.episodes.conditions import NO_EVIDENCE, distractors, fails
from bakeoff.episodes.deadline import Deadline, within
from bakeoff.episodes.environment import OpenEnvironment, open_environment
from bakeoff.study.config import MOST_DISTRACTORS, Config
from bakeoff.study.folder import Study
from bakeoff.study.tools import open_tools

STATE = "state()"
"""The `tool` of a row that says that an environment's state differed after a turn."""

_BATCH = 2000


def replay(study: Study, records: Records, own_code: bool = True) -> pl.DataFrame:
    """For each call, whether the tool still gives the recorded result; where not, what it gives now.

    `matches` is null where the record stands in for replay: for a tool that is not deterministic, an environment
    that is not replayable, and without `own_code` for a user's tools.
    """
    shared, calls = open_tools(study, own_code), records.tool_calls
    if study.has_environment:
        return REPLAY.from_rows(_in_order(study, records, shared))
    if not own_code:
        absent = ~pl.col("tool").is_in([tool.name for tool in shared]) & pl.col("origin").is_in(["tool", "failure"])
        calls = calls.with_columns(origin=pl.when(absent).then(pl.lit("recorded")).otherwise("origin"))
    return _each_once(calls, _with_distractors(shared), study.config)


def _with_distractors(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {tool.name: tool for tool in (*distractors(MOST_DISTRACTORS, tools), *tools)}


def _is_injected(config: Config, tool: Tool, condition: str, question_id: str, repeat: int, args: str) -> bool:
    """Draws again whether the condition makes this call fail."""
    return fails(config.condition(condition).tool_failure, config.seed, question_id, repeat, tool, json.loads(args))


def _again(tools: Mapping[str, Tool], name: str, args: str, origin: str, injected: bool) -> ToolResult:
    if origin == "unknown" or name not in tools:
        return ToolResult.unknown_tool(name)
    if injected:
        return NO_EVIDENCE
    # A failure was recorded that the draw does not give; a tool that cannot be replayed must still not run.
    return tools[name](json.loads(args)) if tools[name].deterministic else ToolResult("")


def _each_once(calls: pl.LazyFrame, tools: Mapping[str, Tool], config: Config) -> pl.DataFrame:
    """Tools that change nothing may be called in any order, and equal calls only once."""
    drawn_by = ["tool", "condition", "question_id", "repeat", "args"]
    faulty = [name for name, condition in config.conditions.items() if condition.tool_failure]
    at_risk = calls.filter(pl.col("condition").is_in(faulty), pl.col("tool").is_in(list(tools)))
    draws = at_risk.select(drawn_by).unique().collect()
    drawn = [_is_injected(config, tools[tool], *rest) for tool, *rest in draws.iter_rows()]
    draws = draws.with_columns(injected=pl.Series(drawn, dtype=pl.Boolean))
    calls = calls.join(draws.lazy(), on=drawn_by, how="left", maintain_order="left").with_columns(
        pl.col("injected").fill_null(False)
    )

    call = ["tool", "args", "origin", "injected"]
    due = calls.filter((pl.col("origin") != "recorded") | pl.col("injected"))
    distinct = due.group_by(call).agg(pl.col("question_id").min()).collect()
    results = [
        within(Deadline(config.tool_timeout, name, question_id), partial(_again, tools, name, args, origin, injected))
        for name, args, origin, injected, question_id in distinct.iter_rows()
    ]
    fresh = distinct.select(call).with_columns(
        replayed=pl.Series([result.text for result in results], dtype=pl.String),
        replayed_ok=pl.Series([result.ok for result in results], dtype=pl.Boolean),
    )
    matches = (pl.col("replayed") == pl.col("result")) & (pl.col("replayed_ok") == pl.col("ok"))
    return (
        calls.join(fresh.lazy(), on=call, how="left", maintain_order="left")
        .select(*KEY, "step", "tool", "turn", matches=matches, replayed=pl.when(~matches).then("replayed"))
        .collect(engine="streaming")
    )


def _in_order(study: Study, records: Records, shared: Sequence[Tool]) -> Iterator[Row]:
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
                rows = list(_replay_episode(study.config, environment, shared, calls, turns))
            yield from (key | row for row in rows)


def _replay_episode(
    config: Config, environment: OpenEnvironment | None, shared: Sequence[Tool], calls: list[Row], turns: list[Row]
) -> Iterator[Row]:
    tools = _with_distractors([*shared, *(environment.tools.values() if environment else ())])
    for turn in turns or [{"turn": 0}]:
        for call in (call for call in calls if call["turn"] == turn["turn"]):
            name, args, origin = call["tool"], call["args"], call["origin"]
            where = call["condition"], call["question_id"], call["repeat"]
            injected = name in tools and _is_injected(config, tools[name], *where, args)
            if origin == "recorded" and not injected:
                yield call
                continue
            again = partial(_again, tools, name, args, origin, injected)
            deadline = Deadline(config.tool_timeout, name, call["question_id"])
            result = environment.run(again, name) if environment else within(deadline, again)
            matches = result == ToolResult(call["result"], call["ok"])
            yield call | {"matches": matches, "replayed": None if matches else result.text}
        if environment and json.loads(state := environment.state()) != json.loads(turn.get("state") or "null"):
            yield {"tool": STATE, "turn": turn["turn"], "matches": False, "replayed": state}
