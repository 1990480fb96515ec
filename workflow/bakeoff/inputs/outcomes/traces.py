"""The questions and conversations of a comparison, in the tables that the explorer reads of a study."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.tables import (
    EPISODES,
    KEY,
    KEY_COLUMNS,
    MODEL_CALLS,
    QUESTIONS,
    REQUESTS,
    TOOL_CALLS,
    TRACES,
    TURNS,
    Row,
    Table,
)
from bakeoff.inputs.logs.chat import call_text
from bakeoff.inputs.logs.log import Message
from bakeoff.inputs.outcomes.parts import Part
from bakeoff.inputs.rows import whole_text


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _conversation(messages: Sequence[Message]) -> Iterator[tuple[Table, Row]]:
    turns: list[Row] = []
    for step, message in enumerate(messages):
        if message.role == "user" or (message.role == "assistant" and not turns):
            turns.append({"turn": len(turns), "user": message.text if message.role == "user" else None})
        where = {"step": step, "turn": max(len(turns) - 1, 0)}
        if message.role == "assistant":
            turns[-1]["answer"] = message.text or turns[-1].get("answer")
            asked = [{"name": name, "args": args} for name, args in message.tool_calls]
            tokens = {"tokens_in": message.tokens_in, "tokens_out": message.tokens_out}
            yield (
                MODEL_CALLS,
                where | tokens | {"reply": message.text, "requested_tools": _json(asked) if asked else None},
            )
        elif message.role == "tool":
            args = None if message.args is None else _json(message.args)
            yield (
                TOOL_CALLS,
                where | {"tool": message.tool or "tool", "args": args, "ok": message.ok, "result": message.text},
            )
    yield from ((TURNS, turn) for turn in turns)


def _requests(messages: Sequence[Message]) -> Iterator[Row]:
    """Of each reply, all that stands before it in the log. One that opens the log has no known request."""
    after = None
    for step, message in enumerate(messages):
        if step and message.role == "assistant":
            kept = after or 0
            added = [{"role": earlier.role, "text": _text(earlier)} for earlier in messages[kept:step]]
            yield {"step": step, "after": after, "kept": kept, "added": added}
            after = step


def _text(message: Message) -> str:
    calls = (call_text(name, args) for name, args in message.tool_calls)
    return whole_text("\n".join(filter(None, [message.text, *calls])))


def _of_study(part: Part, table: Table) -> pl.DataFrame:
    """Its own records, under the keys that they have in the comparison."""
    own = pl.DataFrame(
        [{name: row.cells.get(name) for name in KEY} for row in part.rows], schema=pl.Schema(KEY_COLUMNS)
    )
    ours = pl.DataFrame([{name: record[name] for name in KEY} for record in part.records], schema=own.schema)
    keys = own.hstack(ours.rename(lambda name: f"our {name}"))
    found = table.scan_if_there(part.file.parent).join(keys.lazy(), on=KEY, maintain_order="left")
    return table.conform(found.with_columns(pl.col(f"our {name}").alias(name) for name in KEY)).collect()


def write_traces(parts: Sequence[Part], out: Path) -> None:
    rows: dict[Table, list[Row]] = defaultdict(list)
    asked: dict[tuple[str, str], Row] = {}
    for part in parts:
        for record in part.records:
            if record.get("question"):
                gold = record.get("gold")
                gold = [gold] if isinstance(gold, str) else gold
                asked.setdefault((record["split"], record["question_id"]), record | {"gold": gold})
        for record, episode in zip(part.records, part.log.episodes if part.log else (), strict=False):
            key = {name: record[name] for name in KEY}
            for table, row in [(EPISODES, {"error": episode.error}), *_conversation(episode.messages)]:
                rows[table].append(key | {name: whole_text(v) if isinstance(v, str) else v for name, v in row.items()})
            rows[REQUESTS] += [key | row for row in _requests(episode.messages)]
    kept = ("split", "question_id", "item_id", "question", "gold")
    found = {QUESTIONS: QUESTIONS.from_rows({name: record[name] for name in kept} for record in asked.values())}
    for table in (EPISODES, TURNS, MODEL_CALLS, TOOL_CALLS, REQUESTS):
        found[table] = pl.concat([table.from_rows(rows[table]), *(_of_study(p, table) for p in parts if p.is_study)])
    for table, frame in found.items():
        if frame.height:
            table.write(frame, out / TRACES)
