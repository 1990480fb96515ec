"""Questions from the layouts of well-known sets or any other table, with warnings of what may have been misread."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from bakeoff.core.tables import Row
from bakeoff.core.task import Question
from bakeoff.inputs.questions import Roles, check_roles, is_filled, read_questions
from bakeoff.inputs.rows import FileRow
from bakeoff.tasks.qa.answers import MOST_WORDS, UNANSWERABLE, Answer, Answers, squad_answers
from bakeoff.tasks.qa.documents import (
    length_in_words,
    marked_supporting,
    paragraph_ids,
    read_paragraphs,
    read_passages,
    supporting_ids,
    supporting_titles,
    titled,
    untitled,
)
from bakeoff.tasks.qa.options import are_lettered_in, lettered
from bakeoff.tasks.qa.question_rows import ANSWER, PASSAGES, QUESTIONS, read_rows
from bakeoff.tasks.settings import CorpusQuestions

_ROLES = ["passage", "options", "aliases", "documents", "supporting_facts"]
_NEVER_DATA = ["context", "supporting_facts"]
_MAY_DECLINE = f'If the question cannot be answered{{}}, answer "{UNANSWERABLE}".'
_GOES_ON = "Which option is the most likely continuation?"


class Reading(NamedTuple):
    questions: list[Question]
    documents: list[tuple[str, str]]
    """The id and text of the paragraphs of all questions, so that a larger sample changes no search."""
    unused: list[str]
    warnings: list[str]
    without_passages: dict[str, str | None] | None = None
    """By id, the texts of questions that show more than themselves and their options."""


def read_file(file: Path, settings: CorpusQuestions, has_scorer: bool, in_corpus: Callable[[str], bool]) -> Reading:
    """`in_corpus` tells whether a text is part of the documents under corpus.path."""
    check_roles(settings, _ROLES)
    roles = Roles(rows := read_rows(file, settings, needs_answers=not has_scorer), settings, made=["options"])
    if goes_on := {"ctx", "endings"} <= set(roles.names):
        # HellaSwag's split says which of its files this is.
        roles.ignore("split")
    if roles.free(["id", "answerable", "item_id"]) == ["id", "answerable"] and _come_in_pairs(rows):
        # MuSiQue asks each question twice under one id, once without the paragraph that it needs.
        roles.ignore("id")
        roles.named.setdefault("item_id", ["id"])
    asked = [_stem(rows[0], name) for name in roles.question_columns(QUESTIONS)]
    documents = roles.take("documents", _document_columns(roles))
    if not all(any(map(titled, roles.cells(name))) for name in documents):
        roles.take("title", ["title"])
    own = [[found for name in documents for found in read_paragraphs(row, name)] for row in rows]
    known = paragraph_ids(paragraph for of_row in own for paragraph in of_row)
    # Paragraphs that stand in the question need not be found.
    are_shown = "context" in (*roles.in_template, *roles.named.get("passage", ()))
    facts = roles.first("supporting_facts", [] if are_shown else ["supporting_facts"])

    spare = [name for name in roles.free(PASSAGES) if name not in documents and _is_passage(roles, name)]
    reader = Answers(roles, settings.answer_is, has_scorer, bool(documents or spare or "passage" in roles.named))
    answers = reader.read(are_spans=list(map(bool, own)))
    may_decline = any(answer.is_unanswerable for answer in answers)
    # The passage that a question was written from is for the designs to find.
    found = [name for name in spare if not _quotes(roles, name, in_corpus)]
    # A question has no answer in its own paragraphs, though those of another may hold one.
    passages = roles.take("passage", [] if roles.template else found + documents * may_decline)
    closing = f"\n\n{_MAY_DECLINE.format(' from the text' * bool(passages or documents))}" * may_decline
    by_row = {id(row): (answer, its) for row, answer, its in zip(rows, answers, own, strict=True)}

    stems = [name for name in asked if name not in PASSAGES] or [
        name for name in QUESTIONS if name in roles.in_template
    ][:1]
    bare: dict[str, str | None] = {}

    def fields(row: FileRow) -> dict[str, Any]:
        answer, its = by_row[id(row)]
        text = _text(roles, row, asked, passages, answer, goes_on) + closing
        evidence = supporting_ids(supporting_titles(row, facts) if facts else [], its, known)
        evidence += [known[marked] for name in documents for marked in marked_supporting(row, name)]
        data = {"law": None, "anchor": [], "evidence": list(dict.fromkeys(evidence))}
        bare[text] = "\n".join(filter(None, [*map(row.text, stems), lettered(answer.options)])) if stems else None
        return {"text": text, "gold": answer.gold or None, "data": data}

    golds = [name for name in ANSWER if name in reader.columns]
    questions = list(read_questions(roles, fields, [*asked, *golds, *documents, *roles.free(_NEVER_DATA)]))
    texts = [(name, paragraph.text) for paragraph, name in known.items()]
    warnings = _column_warnings(roles, reader.perhaps_options)
    warnings += _row_warnings(roles, list(dict.fromkeys([*passages, *documents])), answers)
    public = {one.id: bare.get(one.text) for one in questions} if passages or stems != asked else None
    return Reading(questions, texts, roles.unused(), warnings, public)


def _come_in_pairs(rows: Sequence[FileRow]) -> bool:
    return len({(row.text("id"), row.text("answerable")) for row in rows}) > len({row.text("id") for row in rows})


def _stem(row: FileRow, column: str) -> str:
    """ARC and CommonsenseQA keep the text beside the options."""
    inside = (f"{column}.{key}" for key in ("stem", "text") if isinstance(row.cell(column), dict))
    return next((name for name in inside if row.cell(name)), column)


def _document_columns(roles: Roles) -> list[str]:
    """Paragraphs with titles, and the context of SQuAD."""
    is_squad = any(squad_answers(row.cells.get("answers")) is not None for row in roles.rows)
    return [
        name
        for name in roles.free(["context", "paragraphs", "contexts", "passages"])
        if name not in roles.in_template
        and ((is_squad and name == "context") or any(map(titled, roles.cells(name))))
        and roles.fills(name)
    ]


def _is_passage(roles: Roles, name: str) -> bool:
    """A column called `article` or `paragraph` may only say where the answer is."""
    if name in ("body", "context"):
        return roles.fills(name)
    texts = [" ".join(found) for row in roles.rows if (found := untitled(row, name))]
    lengths = [(length_in_words(text), bool(re.search(r"[.?!。？！]\W?$", text))) for text in texts]
    fewest = 3 if name.startswith(("passage", "context")) else 8
    return 2 * sum(length >= (2 if ends else fewest) for length, ends in lengths) > len(texts)


def _quotes(roles: Roles, name: str, in_corpus: Callable[[str], bool]) -> bool:
    texts = [text for row in roles.rows[:50] for text in read_passages(row, name)]
    return 2 * sum(map(in_corpus, texts)) > len(texts)


def _text(
    roles: Roles, row: FileRow, asked: Sequence[str], passages: Sequence[str], answer: Answer, goes_on: bool
) -> str:
    """What the text holds already is not said twice."""
    options = lettered(answer.options)
    text = roles.text(row, asked, {"options": options} if options else {})
    if goes_on and not roles.template:
        text += f"\n{_GOES_ON}"
    if not are_lettered_in(text, answer.options):
        text += f"\n{options}"
    before = (passage for name in passages for passage in read_passages(row, name) if passage not in text)
    return "\n\n".join([*dict.fromkeys(before), text])


_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAMAGED = rf"^(\d\d?-{_MONTH}|{_MONTH}-\d\d|\d\.\d+E\+\d\d)$"
_PROSE = 5
_TELLING = re.compile(
    r"(^|_)(rationale|solution|equation|explanation|reasoning|cot|formula|decomposition|evidences?|facts?\d?|support"
    r"|answers?|truths?|response|output|source|url|notes?|comments?|concat|ctx|description)(_|$)|解説|備考"
)
_WORKING = re.compile(r"(^|_)(rationale|solution|equation|explanation|cot)(_|$)")
_ATTACHMENT = re.compile(
    r"(attach(ments?|ed)(_\w+)?|files?|(input_)?file_?(name|path)s?|input_files?|(image|img|audio|video)_(file|path|url)s?)"
)
_NEEDED = re.compile(
    r"(input|instructions?|table|images?|picture|figure|diagram|audio|code|hypothesis|passages?|contexts)(_?\d+)?"
    r"|.*_ctxs|(.*_)?(choice|option).*"
)


def _column_warnings(roles: Roles, perhaps_options: Sequence[str]) -> list[str]:
    """Of unused columns that may be part of the question, and of shown ones that may give its answer away."""
    unused = [name for name in roles.unused() if name not in roles.ignored]
    found = [
        f"{roles.file.name}: the model is shown {name}, which may give the answer away."
        for name in (*roles.in_template, *roles.named.get("passage", ()), *roles.named.get("question", ()))
        if _WORKING.search(name)
    ]
    for name in filter(_ATTACHMENT.fullmatch, unused):
        rows = [row for row in roles.rows if is_filled(row.cell(name))]
        found.append(
            f"{roles.file.name}: {len(rows)} of {len(roles.rows)} questions name a file in {name} (first: row "
            f"{rows[0].number}), and no design is given it with the question. Leave those questions out, or show the "
            "name with questions.template and add a tool that opens the file; if they do not need it, list the "
            "column under questions.ignore."
        )
    unused = [name for name in unused if not _ATTACHMENT.fullmatch(name)]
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


def _row_warnings(roles: Roles, texts: Sequence[str], answers: Sequence[Answer]) -> list[str]:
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
