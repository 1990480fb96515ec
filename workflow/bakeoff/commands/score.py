"""Replaying and scoring statute answers that were recorded elsewhere."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.audit.replay import shown
from bakeoff.audit.scoring import score
from bakeoff.contract import ToolResult
from bakeoff.inputs.rows import Row
from bakeoff.inputs.table import read_table
from bakeoff.study.config import BASE, Corpus, Scoring
from bakeoff.study.tables import EPISODES, QUESTIONS, SCORES, TOOL_CALLS
from bakeoff.tasks.search import Index
from bakeoff.tasks.statutes.egov import read_laws
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.own_questions import read_key
from bakeoff.tasks.statutes.task import TASK


def score_file(file: Path, laws: Path, out: Path, settings: Scoring) -> pl.DataFrame:
    rows = read_table(file, [["design"], ["question_id"], ["law"], ["gold"], ["answer"]])
    corpus = read_laws(laws, {})
    library = Library(corpus)
    # Without the field nothing is known of what was read, which is not the same as reading nothing.
    has_tools = any("tools" in row.cells for row in rows)
    questions: dict[str, dict[str, Any]] = {}
    episodes: dict[tuple[str, str], dict[str, Any]] = {}
    calls: list[dict[str, Any]] = []
    for row in rows:
        design, question_id = row.required("design"), row.required("question_id")
        question = {"item_id": row.text("item_id") or question_id, **read_key(row, library)}
        first = questions.setdefault(
            question_id, {"question_id": question_id, "question": row.text("question"), **question}
        )
        if any(first[name] != question[name] for name in ("law", "gold", "item_id")):
            raise row.fault(f"question {question_id} has another law, gold or item_id in an earlier row")
        if (design, question_id) in episodes:
            raise row.fault(f"a second answer of {design} to question {question_id}")
        key = {"split": "test", "condition": BASE, "design": design, "question_id": question_id, "repeat": 0}
        made = [{**key, "tool": name, "args": args} for name, args in _calls(row)]
        calls += made
        answer = row.text("answer")
        status = "answered" if answer else "no_answer"
        episodes[design, question_id] = {
            **key,
            "status": status,
            "answer": answer,
            "tool_calls": len(made) if has_tools else None,
        }

    index = Index(TASK.build_index(corpus if calls else corpus.clear()), corpus.height)
    tools = {tool.name: tool for tool in TASK.toolbox(Corpus(), corpus, index).tools}
    for call in calls:
        args = call.pop("args")
        result = tools[call["tool"]](args) if call["tool"] in tools else ToolResult.unknown_tool(call["tool"])
        call |= {"ok": result.ok, "result": result.text}
    scored = score(
        TASK,
        settings,
        EPISODES.from_rows(episodes.values()),
        QUESTIONS.from_rows(questions.values()),
        corpus,
        shown(TOOL_CALLS.from_rows(calls).lazy(), TASK),
    )
    for table, frame in scored:
        table.write(frame, out)
    return SCORES.read(out)


def _calls(row: Row) -> Iterator[tuple[str, dict[str, Any]]]:
    fault = row.fault(
        'tools should be a list of calls like {"name": "get_article", "args": {"law": "民法", "article": "1"}}'
    )

    def parsed(value: Any) -> Any:
        try:
            return json.loads(value) if isinstance(value, str) and value.strip() else value
        except (ValueError, RecursionError):
            raise fault from None

    if not isinstance(calls := parsed(row.cells.get("tools")) or [], list):
        raise fault
    for call in calls:
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            raise fault
        if not isinstance(args := parsed(call.get("args", call.get("arguments"))) or {}, dict):
            raise fault
        yield call["name"], args
