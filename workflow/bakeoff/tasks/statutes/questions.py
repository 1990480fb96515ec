"""The questions of the statutes task: generated from captions, or read from a user's file.

The corpus and the seed alone fix one list of generated items for each type, and no article is in two items. The test
split takes from the front of a list and dev from its back, so raising either count moves no earlier item.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.task import Question
from bakeoff.inputs.question_config import Counts, Questions
from bakeoff.inputs.questions import QUESTION, Roles, check_roles, needed, read_questions
from bakeoff.inputs.rows import FileRow
from bakeoff.inputs.table import read_table
from bakeoff.tasks.statutes.library import Article, Library, read_article

WORDING = {
    "topic": {
        "ja": "{law}で「{0}」について定めているのは第何条ですか。要約も付けてください。",
        "en": "Which article of the {law} deals with 「{0}」? Give its number and a summary.",
    },
    "neighbour": {
        "ja": "{law}で「{0}」について定めた条の直後にあるのは第何条ですか。要約も付けてください。",
        "en": "Which article of the {law} comes right after the one on 「{0}」? Give its number and a summary.",
    },
    "pair": {
        "ja": "{law}で「{0}」と「{1}」について定めているのはそれぞれ第何条ですか。要約も付けてください。",
        "en": "Which articles of the {law} deal with 「{0}」 and with 「{1}」? Give their numbers and summaries.",
    },
}
# An article number would give the answer away, and brackets would blur where the quoted caption ends.
_UNQUOTABLE = re.compile(r"[〇一二三四五六七八九十百千\d]\s*条|[「」]")


@dataclass(frozen=True)
class Item:
    quoted: tuple[Article, ...]
    gold: tuple[Article, ...]


def anchors(library: Library) -> list[Article]:
    uses = Counter(article.caption for article in library.rows)
    return [
        article
        for article in library.articles
        if article.caption
        and uses[article.caption] == 1
        and 30 <= len(article.text) <= 600
        and not _UNQUOTABLE.search(article.caption)
    ]


def _deal(library: Library, seed: int) -> dict[str, list[Item]]:
    shuffled = sorted(anchors(library), key=lambda article: hash_value([seed, article.law, article.id]))
    used: set[Article] = set()

    def free() -> Iterator[Article]:
        return (article for article in shuffled if article not in used)

    def neighbours() -> Iterator[Item]:
        for anchor in free():
            if (following := library.beside(anchor, 1)) and following not in used:
                yield Item((anchor,), (following,))

    def pairs() -> Iterator[Item]:
        by_law: dict[str, Iterator[Article]] = {law: free() for law in library.english}
        for first in free():
            second = next((a for a in by_law[first.law] if a.law == first.law and a is not first), None)
            if second:
                yield Item((first, second), (first, second))

    dealers = {"neighbour": neighbours(), "pair": pairs(), "topic": (Item((a,), (a,)) for a in free())}
    items: dict[str, list[Item]] = defaultdict(list)
    while True:
        for kind, dealer in dealers.items():
            if (item := next(dealer, None)) is None:
                return items
            used.update(item.quoted, item.gold)
            items[kind].append(item)


def generate(library: Library, counts: Counts, seed: int) -> Iterator[Question]:
    items = _deal(library, seed)
    available = min(len(items[kind]) for kind in WORDING)
    if counts.dev + counts.test > available:
        raise BakeoffError(
            f"config.yaml: questions.generate asks for {counts.dev + counts.test} items of each type, but the corpus "
            f"has too few eligible articles: its {len(anchors(library))} (with a unique caption and 30 to 600 "
            f"characters of text) give {available}. Lower the counts, or add laws."
        )
    return (
        question
        for split, count, direction in (("dev", counts.dev, -1), ("test", counts.test, 1))
        for number in range(count)
        for kind in WORDING
        for question in _ask(library, items[kind][::direction][number], split, kind, f"{split}-{kind}-{number:03}")
    )


def _ask(library: Library, item: Item, split: str, kind: str, item_id: str) -> Iterator[Question]:
    law = item.gold[0].law
    english = library.english[law]
    for language, name in (("ja", law), ("en", f"{english} ({law})" if english else law)):
        yield Question(
            id=f"{item_id}-{language}",
            text=WORDING[kind][language].format(*(a.caption for a in item.quoted), law=name),
            gold=[article.id for article in item.gold],
            data={"law": law, "anchor": [article.id for article in item.quoted if article not in item.gold]},
            split=split,
            item_id=item_id,
            type=kind,
            language=language,
        )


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
    roles = Roles(read_table(file, needs, encoding=settings.encoding), settings)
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
