"""Questions from HotpotQA's format, GSM8K's, or any table of questions and answers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.task import Question
from bakeoff.inputs.questions import read_questions
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.tasks.qa.documents import ANSWER, clean_title, ids, paragraphs, read_rows, squad_answers

_MOST_WORDS = 8
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAMAGED = rf"^(\d\d?-{_MONTH}|{_MONTH}-\d\d|\d\.\d+E\+\d\d)$"


def _gold(row: FileRow) -> list[str]:
    """Of two columns such as `answer` and `gold`, one may hold what a model said."""
    if unseen := next((name for name in ("choices", "options") if not blank(row.cells.get(name))), None):
        raise row.fault(f"{unseen} would never reach the model: put them in the question, or rename the column")
    present = [name for name in ANSWER if name in row.cells]
    name, *others = [name for name in present if not blank(row.cells[name])] or present or ANSWER
    gold = _alternatives(row, name)
    for other in others:
        if _alternatives(row, other) != gold:
            raise row.fault(f"{name} and {other} differ, and either may be the right answer; rename the other column")
    return gold


def _alternatives(row: FileRow, name: str) -> list[str]:
    """A list, or text separated by `|`. GSM8K's answer follows ####."""
    cell = row.cells.get(name)
    if (spans := squad_answers(cell)) is not None:
        row = replace(row, cells={name: (cell := spans)})
    if isinstance(cell, list) or re.match(r"""\s*\[\s*["']""", str(cell)):
        alternatives = row.texts(name, r"\|")
    elif final := re.search(r"####\s*(\S.*)\Z", text := row.required(name)):
        alternatives = [final[1]]
    else:
        parts = [part.strip() for part in text.split("|")]
        # In |x| and P(A|B) the bar belongs to the answer.
        apart = all(part and len(re.findall(r"[(\[{]", part)) == len(re.findall(r"[)\]}]", part)) for part in parts)
        alternatives = parts if apart and not paragraphs(row) else [text]
    if not alternatives:
        raise row.fault(f"{name} is empty")
    return list(dict.fromkeys(alternatives))


def _evidence(row: FileRow, known: dict[tuple[str, str], str]) -> list[str]:
    """A supporting paragraph that the file does not hold still counts, as one that no tool can return."""
    cell = unpacked(row.cells.get("supporting_facts"))
    match [] if blank(cell) else cell:
        case {"title": list(titles)}:
            pass
        case list(facts) if all(isinstance(fact, list | tuple) and len(fact) == 2 for fact in facts):
            titles = [title for title, _ in facts]
        case _:
            raise row.fault("supporting_facts should be a list of [title, sentence number]")
    cleaned = [clean_title(str(title)) for title in titles]
    own = {title: known[title, text] for title, text in paragraphs(row)}
    return list(dict.fromkeys(own.get(title, title) for title in cleaned))


def read_file(file: Path) -> Iterator[Question]:
    rows = read_rows(file)
    known = ids(rows)

    def fields(row: FileRow) -> dict[str, Any]:
        return {"gold": _gold(row), "data": {"law": None, "anchor": [], "evidence": _evidence(row, known)}}

    return read_questions(rows, fields, [*ANSWER, "context", "supporting_facts"])


def warnings(questions: pl.DataFrame) -> list[str]:
    shortest = pl.col("gold").list.eval(pl.element().str.count_matches(r"\S+")).list.min()
    long = questions.filter(shortest > _MOST_WORDS)["question_id"]
    found = [
        f"{long.len()} of {questions.height} gold answers are over {_MOST_WORDS} words, too long for exact match "
        f"(first: {long.first()!s}). Shorten them, or set scoring.correct to f1."
    ]
    return (found if long.len() else []) + _damaged(questions)


def _damaged(questions: pl.DataFrame) -> list[str]:
    """A spreadsheet saves 1/2 as 2-Jan, and a long number as 1.23E+15."""
    damaged = questions.filter(pl.col("gold").list.first().str.contains(_DAMAGED)).select("question_id", "gold")
    return [
        f"{damaged.height} gold answers look as if a spreadsheet made a date of them or rounded them "
        f'(first: {question}, "{gold[0]}"). Format the column as text, and type them again.'
        for question, gold in damaged.head(1).rows()
    ]
