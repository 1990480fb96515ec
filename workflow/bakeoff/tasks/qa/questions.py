"""Questions from HotpotQA's format, GSM8K's, or any table of questions and answers."""

import re
from typing import Any

import polars as pl

from bakeoff.inputs.rows import Row
from bakeoff.study.folder import Study
from bakeoff.tasks.qa.documents import ANSWER, clean_title, ids, paragraphs, read_rows
from bakeoff.tasks.splits import column, read_questions, repeated

_MOST_WORDS = 8


def _gold(row: Row, name: str) -> list[str]:
    """Alternatives are a list, or text separated by `|`. GSM8K's answer follows ####."""
    cell = row.cells.get(name)
    if isinstance(cell, list) or re.match(r"""\s*\[\s*["']""", str(cell)):
        alternatives = row.texts(name, r"\|")
    elif final := re.search(r"####\s*(\S.*)\Z", text := row.required(name)):
        alternatives = [final[1]]
    else:
        alternatives = (
            [text] if row.cells.get("context") else [part.strip() for part in text.split("|") if part.strip()]
        )
    if not alternatives:
        raise row.fault(f"{name} is empty")
    return alternatives


def _evidence(row: Row, known: dict[tuple[str, str], str]) -> list[str]:
    """A supporting paragraph that the file does not hold still counts, as one that no tool can return."""
    facts = row.cells.get("supporting_facts") or []
    try:
        titles = [
            clean_title(title) for title in (facts["title"] if isinstance(facts, dict) else (t for t, _ in facts))
        ]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise row.fault("supporting_facts should be a list of [title, sentence number]") from None
    own = {title: known[title, text] for title, text in paragraphs(row)}
    return list(dict.fromkeys(own.get(title, title) for title in titles))


def make_questions(study: Study, corpus: pl.DataFrame) -> pl.DataFrame:
    rows = read_rows(study)
    answers, known = column(rows, ANSWER) or "", ids(rows)

    def key(row: Row) -> dict[str, Any]:
        return {"gold": _gold(row, answers), "anchor": [], "evidence": _evidence(row, known)}

    return read_questions(rows, key, study.config.questions.sample, study.config.seed)


def warnings(questions: pl.DataFrame) -> list[str]:
    shortest = pl.col("gold").list.eval(pl.element().str.count_matches(r"\S+")).list.min()
    long = questions.filter(shortest > _MOST_WORDS)["question_id"]
    found = [
        f"{long.len()} of {questions.height} gold answers are over {_MOST_WORDS} words, too long for exact match "
        f"(first: {long.first()!s}). Shorten them, or set scoring.correct to f1."
    ]
    return (found if long.len() else []) + repeated(questions)
