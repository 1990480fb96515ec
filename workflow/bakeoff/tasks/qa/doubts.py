"""Warnings about a question file that could be read, yet perhaps not as it was meant."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from bakeoff.core.tables import Row
from bakeoff.inputs.roles import Roles, is_filled
from bakeoff.tasks.qa.answers import UNANSWERABLE, Answer
from bakeoff.tasks.qa.golds import MOST_WORDS
from bakeoff.tasks.qa.paragraphs import length_in_words

_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAMAGED = rf"^(\d\d?-{_MONTH}|{_MONTH}-\d\d|\d\.\d+E\+\d\d)$"
_PROSE = 5
_TELLING = re.compile(
    r"(^|_)(rationale|solution|equation|explanation|reasoning|cot|formula|decomposition|evidences?|facts?\d?|support"
    r"|answers?|truths?|response|output|source|url|notes?|comments?|concat|ctx|description)(_|$)|解説|備考"
)
_WORKING = re.compile(r"(^|_)(rationale|solution|equation|explanation|cot)(_|$)")
_NEEDED = re.compile(
    r"(input|instructions?|table|images?|picture|figure|diagram|audio|code|hypothesis|passages?|contexts)(_?\d+)?"
    r"|.*_ctxs|(.*_)?(choice|option).*"
)


def column_warnings(roles: Roles, perhaps_options: Sequence[str]) -> list[str]:
    """Of unused columns that may be part of the question, and of shown ones that may give its answer away."""
    unused = [name for name in roles.unused() if name not in roles.ignored]
    found = [
        f"{roles.file.name}: the model is shown {name}, which may give the answer away."
        for name in (*roles.in_template, *roles.named.get("passage", ()), *roles.named.get("question", ()))
        if _WORKING.search(name)
    ]
    if names := [name for name in unused if name in perhaps_options or _may_be_needed(roles, name)]:
        found.append(
            f"{roles.file.name}: the model never sees {', '.join(names)}. If the questions need that, name it under "
            "questions.columns as passage, options or documents, or show it with questions.template; "
            "if not, list it under questions.ignore."
        )
    if "reference" in unused and "answer" not in roles.named:
        found.append(
            f"{roles.file.name}: reference is not taken for the right answer. If it is that, set "
            "questions.columns: {answer: reference}; if not, list it under questions.ignore."
        )
    return found


def _may_be_needed(roles: Roles, name: str) -> bool:
    if _NEEDED.fullmatch(name):
        return True
    cells = roles.cells(name)[:100]
    is_prose = sum(length_in_words(str(cell)[:200]) for cell in cells) >= _PROSE * len(cells)
    return is_prose and name != "reference" and not _TELLING.search(name)


def row_warnings(roles: Roles, texts: Sequence[str], answers: Sequence[Answer]) -> list[str]:
    """`texts` are the columns of passages and paragraphs."""
    pairs = list(zip(roles.rows, answers, strict=True))
    odd = {
        f"have no {' or '.join(texts)}": [
            row for row in roles.rows if texts and not any(is_filled(row.cell(name)) for name in texts)
        ],
        "have an empty option, as pandas leaves for None": [
            row for row, answer in pairs if not all(option.text for option in answer.options)
        ],
        f'list no answer, so their gold is "{UNANSWERABLE}"': [
            row for row, answer in pairs if answer.is_unanswerable and not texts
        ],
    }
    return [
        f"{roles.file.name}: {len(rows)} of {len(pairs)} questions {what} (first: row {rows[0].number})."
        for what, rows in odd.items()
        if rows
    ]


def long_golds(questions: pl.DataFrame, kind_of: Callable[[Row], str]) -> list[str]:
    """F1 credits a part, and an option or a formula can be given in other words."""
    shortest = pl.col("gold").list.eval(pl.element().str.count_matches(r"\S+")).list.min()
    rows = questions.filter(shortest > MOST_WORDS).iter_rows(named=True)
    long = [row["question_id"] for row in rows if kind_of(row) in ("text", "exact_match")]
    return [
        f"{len(long)} of {questions.height} gold answers are over {MOST_WORDS} words, and only an answer in the same "
        f"words is credited (first: {first}). Shorten them, or set scoring.correct to f1."
        for first in long[:1]
    ]


def damaged_golds(questions: pl.DataFrame) -> list[str]:
    """A spreadsheet saves 1/2 as 2-Jan, and a long number as 1.23E+15."""
    damaged = questions.filter(pl.col("gold").list.first().str.contains(_DAMAGED)).select("question_id", "gold")
    return [
        f"{damaged.height} gold answers look as if a spreadsheet made a date of them or rounded them "
        f'(first: {question}, "{gold[0]}"). Format the column as text, and type them again.'
        for question, gold in damaged.head(1).rows()
    ]
