"""Replaying and scoring statute answers that were recorded elsewhere."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import EPISODES, SCORES, TOOL_CALLS, TURNS
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.inputs.table import read_table
from bakeoff.scoring.scorers import score
from bakeoff.study.config import BASE
from bakeoff.study.folder import load_study
from bakeoff.tasks.corpus import CORPUS, SHOWN
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.questions import read_key
from bakeoff.tools.tool import ToolResult, by_name

_ARGUMENTS = ("args", "arguments", "input", "parameters")


def score_file(file: Path, laws: Path, out: Path, embeddings: bool, encoding: str | None = None) -> pl.DataFrame:
    rows = read_table(file, [["design"], ["question_id"], ["law"], ["gold"], ["answer"]], encoding=encoding)
    settings = {"corpus": {"path": laws}, "questions": {"path": file}, "scoring": {"embeddings": embeddings}}
    unused = {"model": {"name": "none"}, "designs": ["retrieval"]}
    study = load_study(Path(), document={"task": "statutes", **settings, **unused}, afresh=True)
    library = Library(study.table(CORPUS))
    # Without the field nothing is known of what was read, which is not the same as reading nothing.
    recorded = {row.text("design") for row in rows if not blank(row.cells.get("tools"))}
    questions: dict[str, dict[str, Any]] = {}
    episodes: dict[tuple[str, str], dict[str, Any]] = {}
    answered: dict[tuple[str, str], FileRow] = {}
    designs: dict[str, str] = {}
    calls: list[dict[str, Any]] = []
    for row in rows:
        design, question_id = row.required("design"), row.required("question_id")
        if (spelt := designs.setdefault(design.casefold(), design)) != design:
            raise row.fault(f'design "{design}" is also written "{spelt}"; use one spelling')
        question = {"item_id": row.text("item_id") or question_id, **read_key(row, library)}
        first = questions.setdefault(
            question_id, {"question_id": question_id, "question": row.text("question"), **question}
        )
        if any(_unordered(first[name]) != _unordered(question[name]) for name in ("law", "gold", "anchor", "item_id")):
            raise row.fault(f"question {question_id} has another law, gold, anchor or item_id in an earlier row")
        if (earlier := answered.setdefault((design, question_id), row)) is not row:
            raise row.fault(f"a second answer of {design} to question {question_id}, first in row {earlier.number}")
        key = {"split": "test", "condition": BASE, "design": design, "question_id": question_id, "repeat": 0}
        made = [{**key, "tool": name, "args": args} for name, args in _calls(row)]
        calls += made
        answer = row.text("answer")
        status = "answered" if answer else "no_answer"
        episodes[design, question_id] = {
            **key,
            "status": status,
            "answer": answer,
            "tool_calls": len(made) if design in recorded else None,
        }

    tools = by_name(study.task.tools() if calls else ())
    for call in calls:
        args = call.pop("args")
        result = tools[call["tool"]](args) if call["tool"] in tools else ToolResult.unknown_tool(call["tool"])
        call |= {"ok": result.ok, "result": result.text}
    records = Records(
        study.questions_table.from_rows(questions.values()),
        EPISODES.from_rows(episodes.values()),
        TOOL_CALLS.from_rows(calls).lazy(),
        TURNS.from_rows([]).lazy(),
    )
    for table, frame in score(study, records):
        if table != SHOWN:
            table.write(frame, out)
    return SCORES.read(out)


def _unordered(value: Any) -> Any:
    return sorted(value) if isinstance(value, list) else value


def _calls(row: FileRow) -> Iterator[tuple[str, dict[str, Any]]]:
    fault = row.fault(
        'tools should be a list of calls like {"name": "get_article", "args": {"law": "民法", "article": "1"}}'
    )

    calls = unpacked(row.cells.get("tools"))
    if blank(calls):
        return
    if not isinstance(calls, list):
        raise fault
    for entry in calls:
        call = (entry.get("function") or entry) if isinstance(entry, dict) else None
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            raise fault
        # A call whose arguments are not found would replay as one that returned nothing.
        args = next((unpacked(call[name]) or {} for name in _ARGUMENTS if call.get(name) is not None), None)
        if not isinstance(args, dict):
            raise fault
        # Parquet gives each call the arguments of all the others, as nulls.
        yield call["name"], {name: value for name, value in args.items() if value is not None}
