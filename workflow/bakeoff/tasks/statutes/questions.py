"""Generating questions from captions.

The corpus and the seed alone fix one list of items for each type, and no article is in two items. The test
split takes from the front of a list and dev from its back, so raising either count moves no earlier item.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.task import Question
from bakeoff.study.question_config import Counts
from bakeoff.tasks.statutes.library import Article, Library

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
