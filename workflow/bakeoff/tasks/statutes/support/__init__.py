"""Support: how far what an answer says about an article is borne out by that article's text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bakeoff.tasks.statutes.citations import find_citations
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support.descriptions import describe
from bakeoff.tasks.statutes.support.overlap import overlap
from bakeoff.tasks.statutes.support.quotations import count_unsupported


@dataclass(frozen=True)
class Answer:
    text: str
    question: str
    law: str
    anchor: tuple[str, ...]


@dataclass(frozen=True)
class Assessment:
    cited: list[tuple[str, str, float | None]]
    unsupported_quotes: int


def assess(answers: Iterable[Answer], library: Library, embeddings: bool) -> Iterator[Assessment]:
    for answer in answers:
        found = find_citations(answer.text, library.laws, answer.law)
        articles = {(c.law, c.article): library.get(c.law, c.article) for c in found if not c.denied}
        said = describe(answer.text, found, library)
        sources = [answer.question, *(text for a in articles.values() if a for text in (a.caption, a.text))]
        yield Assessment(
            [(*key, overlap(said.get(key, ""), a.text) if a else None) for key, a in articles.items()],
            count_unsupported(answer.text, sources),
        )
