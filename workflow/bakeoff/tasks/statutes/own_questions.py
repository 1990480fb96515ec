"""The law, gold and anchor of a question that a user wrote."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.task import Question
from bakeoff.inputs.questions import read_questions
from bakeoff.inputs.roles import QUESTION, Roles, check_roles, needed
from bakeoff.inputs.rows import FileRow
from bakeoff.inputs.table import read_table
from bakeoff.study.question_config import Questions
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.numbers import read_article

_ROLES = {"gold": "answer", "law": "law", "anchor": "anchor"}
_BETWEEN = (
    r"(?i)(?:[;,、，；|/・&\n]|\band\b|及び|および|並びに|と(?=\s*[第\d]))(?!\s*(?:para|item|\(\d))"
    r"|(?<=\d)\s+(?=\d+(?![\d項号]))|(?<=[\d条])\s+(?=第?\d+条|art)"
)
_LAW = r"(?i)^\D*(?:法|法律|令|規則|条例)|(?:^|(?<= of )|(?<= in ))(?!art|sec)\D*\b(?:code|act)\b"


def read_file(file: Path, settings: Questions, library: Library) -> tuple[list[Question], list[str]]:
    """The questions, and the columns that are unused."""
    check_roles(settings, ["law", "anchor"])
    needs = [*needed(settings, "question", QUESTION), *needed(settings, "answer", ["gold"])]
    roles = Roles(read_table(file, needs), settings)
    texts = roles.question_columns(QUESTION)
    columns = {key: roles.take(role, roles.free([key])) for key, role in _ROLES.items()}
    if len(columns["gold"]) > 1:
        raise BakeoffError("config.yaml: questions.columns.answer: name one column, with ; between its articles")
    roles.refuse_shown(columns["gold"])

    def fields(row: FileRow) -> dict[str, Any]:
        text, cells = roles.text(row, texts), {key: row.cell(name) for key in columns for name in columns[key]}
        key = read_key(replace(row, cells=cells), library)
        return {"text": text, "gold": key.pop("gold"), "data": key | {"evidence": None}}

    return list(read_questions(roles, fields, [*texts, "gold"])), roles.unused()


def read_key(row: FileRow, library: Library) -> dict[str, Any]:
    titles = list(library.english)
    named = row.text("law") or (titles[0] if len(titles) == 1 else row.required("law"))
    if (law := library.laws.resolve(named)) is None:
        raise row.fault(f'the law "{named}" is not in the corpus, which has {", ".join(titles)}')

    gold, anchor = (_articles(row, column, law, library) for column in ("gold", "anchor"))
    if not gold:
        raise row.fault("gold is empty")
    if absent := next((article for article in gold if library.get(law, article) is None), None):
        raise row.fault(f"gold article {absent} is not in {law}, or is deleted")
    return {"law": law, "gold": gold, "anchor": anchor}


def _articles(row: FileRow, column: str, law: str, library: Library) -> list[str]:
    cell = row.cells.get(column)
    whole = unicodedata.normalize("NFKC", cell) if isinstance(cell, str) else ""
    if found := re.search(r"(?<![\d,-])1,\d{3}(?!\d)", whole):
        raise row.fault(f'{column} "{found[0]}" may be one article or two; drop the comma, or put a space after it')
    for found in re.finditer(r"(?<![\d-])(\d+) +(\d+)(?![\d条項号])", whole):
        if library.get(law, branch := f"{found[1]}-{found[2]}"):
            raise row.fault(f'{column} "{found[0]}" may be one article or two; write {branch}, or separate them by ;')
    if found := re.search(r"(?:条の\d+|項) ?[,、・と] ?\d+(?![\d条項号-])", whole):
        raise row.fault(
            f'{column} "{whole:.40}" may go on with a branch, a paragraph or an article; write each in full'
        )
    articles = []
    for written in row.texts(column, _BETWEEN):
        if (article := read_article(written)) is None:
            raise row.fault(
                f'{column} "{written:.40}" is not one article number; write it like 709 or 415-2, '
                "and a range as its articles with ; between them"
            )
        named = re.search(_LAW, re.sub(r"[(（].*[)）]", "", written))
        if named and named[0] not in ("法", "同法", "本法") and library.laws.resolve(named[0]) != law:
            raise row.fault(f'{column} "{written:.40}" names another law than {law}')
        articles.append(article)
    return list(dict.fromkeys(articles))
