"""Support: how far what an answer says about an article is borne out by that article's text.

`descriptions` cuts the answer up by article, and `claims` drops the words that claim nothing. `overlap` (Japanese)
or `alignment` (English) matches the rest with the article and its rivals, and `scoring` makes one number of that.
Neither the gold nor the tool calls are known here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bakeoff.tasks.statutes.citations import find_citations
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support.claims import without_echoes
from bakeoff.tasks.statutes.support.descriptions import describe
from bakeoff.tasks.statutes.support.quotations import count_unsupported, find_quotations
from bakeoff.tasks.statutes.support.scoring import Scorer

__all__ = ["Answer", "Assessment", "assess"]


@dataclass(frozen=True)
class Answer:
    """`question` is empty where it is not known."""

    text: str
    question: str
    law: str
    anchor: tuple[str, ...]


@dataclass(frozen=True)
class Assessment:
    """`cited` is what `read_citations` gives, each with its support, or None where that cannot be scored."""

    cited: list[tuple[str, str, float | None]]
    unsupported_quotes: int


def assess(answers: Iterable[Answer], library: Library, embeddings: bool) -> Iterator[Assessment]:
    """One assessment for each answer, in order. The model is loaded when an English description first needs it."""
    scorer = Scorer(library, embeddings)
    captions = {article.caption for article in library.rows}
    for answer in answers:
        found = find_citations(answer.text, library.laws, answer.law)
        articles = {
            (cited.law, cited.article): library.get(cited.law, cited.article) for cited in found if not cited.denied
        }
        law = library.laws.resolve(answer.law) or answer.law
        anchors = [anchor for number in answer.anchor if (anchor := library.get(law, number))]
        quotations = find_quotations(answer.text)
        # Without the question, any caption that the answer quotes may have come from it.
        asked = find_quotations(answer.question) if answer.question else [q for q in quotations if q in captions]
        echoes = [*asked, *(anchor.caption for anchor in anchors)]

        said = describe(answer.text, found, library)
        scored: list[tuple[str, str, float | None]] = []
        sources = [answer.question, law, *echoes]
        for key, article in articles.items():
            support = None
            if article:
                sources += [article.caption, article.text]
                description = without_echoes(said.get(key, ""), [*echoes, article.caption])
                support = scorer.support(description, article, anchors)
            scored.append((*key, support))
        yield Assessment(scored, count_unsupported(quotations, sources))
