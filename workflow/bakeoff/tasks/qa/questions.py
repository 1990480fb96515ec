"""Questions from the layouts of well-known sets, or from any table of questions and answers."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.task import Question
from bakeoff.inputs.questions import read_questions
from bakeoff.inputs.roles import Roles, check_roles
from bakeoff.inputs.rows import FileRow
from bakeoff.tasks.qa import doubts, paragraphs
from bakeoff.tasks.qa.answers import UNANSWERABLE, Answer, Answers
from bakeoff.tasks.qa.golds import squad_answers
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
    if not all(any(map(paragraphs.titled, roles.cells(name))) for name in documents):
        roles.take("title", ["title"])
    own = [[found for name in documents for found in paragraphs.read_paragraphs(row, name)] for row in rows]
    known = paragraphs.ids(paragraph for of_row in own for paragraph in of_row)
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
        evidence = paragraphs.evidence(paragraphs.supporting_titles(row, facts) if facts else [], its, known)
        evidence += [known[marked] for name in documents for marked in paragraphs.marked_supporting(row, name)]
        data = {"law": None, "anchor": [], "evidence": list(dict.fromkeys(evidence))}
        bare[text] = "\n".join(filter(None, [*map(row.text, stems), lettered(answer.options)])) if stems else None
        return {"text": text, "gold": answer.gold or None, "data": data}

    golds = [name for name in ANSWER if name in reader.columns]
    questions = list(read_questions(roles, fields, [*asked, *golds, *documents, *roles.free(_NEVER_DATA)]))
    texts = [(name, paragraph.text) for paragraph, name in known.items()]
    warnings = doubts.column_warnings(roles, reader.perhaps_options)
    warnings += doubts.row_warnings(roles, list(dict.fromkeys([*passages, *documents])), answers)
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
        and ((is_squad and name == "context") or any(map(paragraphs.titled, roles.cells(name))))
        and roles.fills(name)
    ]


def _is_passage(roles: Roles, name: str) -> bool:
    """A column called `article` or `paragraph` may only say where the answer is."""
    if name in ("body", "context"):
        return roles.fills(name)
    texts = [" ".join(found) for row in roles.rows if (found := paragraphs.untitled(row, name))]
    lengths = [(paragraphs.length_in_words(text), bool(re.search(r"[.?!。？！]\W?$", text))) for text in texts]
    fewest = 3 if name.startswith(("passage", "context")) else 8
    return 2 * sum(length >= (2 if ends else fewest) for length, ends in lengths) > len(texts)


def _quotes(roles: Roles, name: str, in_corpus: Callable[[str], bool]) -> bool:
    texts = [text for row in roles.rows[:50] for text in paragraphs.read_passages(row, name)]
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
    before = (passage for name in passages for passage in paragraphs.read_passages(row, name) if passage not in text)
    return "\n\n".join([*dict.fromkeys(before), text])
