"""The articles that an answer cites, read as a lawyer would.

`text` makes the answer plain; `names` finds its laws and `mentions` its article numbers; `phrases` ties each number to
the words around it, which may deny it; and `attribution` settles the law.

An answer can be a megabyte of one repeated phrase, so every pattern either consumes what it looks at or
looks a bounded distance.
"""

from dataclasses import dataclass

from bakeoff.tasks.statutes.citations.attribution import attribute
from bakeoff.tasks.statutes.citations.mentions import find_mentions
from bakeoff.tasks.statutes.citations.names import find_names
from bakeoff.tasks.statutes.citations.phrases import find_denials, find_phrases
from bakeoff.tasks.statutes.citations.text import PlainText, find_cells
from bakeoff.tasks.statutes.library import Laws

__all__ = ["Citation", "find_citations", "read_citations"]


@dataclass(frozen=True)
class Citation:
    """One occurrence of an article number, at ``text[start:end]``.

    `law` is the corpus title, or the name as written for a law outside the corpus. `denied` marks an
    occurrence that says the article does not exist, or is not the one.
    """

    law: str
    article: str
    start: int
    end: int
    denied: bool


def find_citations(text: str, laws: Laws, default_law: str) -> list[Citation]:
    """Every occurrence in order. One that the text gives no law belongs to `default_law`."""
    plain = PlainText(text)
    names = find_names(plain.text, laws)
    cells = find_cells(plain.text)
    phrases = find_phrases(plain.text, find_mentions(plain.text, names, cells), names)
    owners = attribute(plain.text, phrases, names, cells, laws.resolve(default_law) or default_law)
    return [
        Citation(law, mention.article, *plain.original_span(mention.start, mention.end), denied)
        for phrase, law, denied in zip(phrases, owners, find_denials(plain.text, phrases), strict=True)
        for mention in phrase.mentions
    ]


def read_citations(text: str, laws: Laws, default_law: str) -> list[tuple[str, str]]:
    """The distinct (law, article) that `text` cites, in order, without those that it only denies."""
    found = find_citations(text, laws, default_law)
    return list(dict.fromkeys((cited.law, cited.article) for cited in found if not cited.denied))
