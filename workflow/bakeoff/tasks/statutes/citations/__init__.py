"""The articles that an answer cites."""

import re
from dataclasses import dataclass

from bakeoff.tasks.statutes.laws import Laws
from bakeoff.tasks.statutes.numbers import NUMBER, read_article

_ARTICLE = re.compile(rf"第? ?{NUMBER} ?条(?:の ?{NUMBER})*|Articles? [0-9]+(?:-[0-9]+)*")


@dataclass(frozen=True)
class Citation:
    law: str
    article: str
    start: int
    end: int
    denied: bool


def find_citations(text: str, laws: Laws, default_law: str) -> list[Citation]:
    found = ((read_article(m[0].replace("Articles", "")), m) for m in _ARTICLE.finditer(text))
    return [Citation(default_law, article, *m.span(), False) for article, m in found if article]


def read_citations(text: str, laws: Laws, default_law: str) -> list[tuple[str, str]]:
    return list(dict.fromkeys((c.law, c.article) for c in find_citations(text, laws, default_law)))
