"""The three tools, the check of an answer's citations, and their shapes for a model without native tool calling."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bakeoff.core.task import Checked, Constraints
from bakeoff.tasks.corpus import Index, Shown, start_of
from bakeoff.tasks.statutes.citations import read_citations
from bakeoff.tasks.statutes.library import Article, Library, bigrams, japanese, read_article
from bakeoff.tools.tool import NO_MATCH, ToolError

MOST_HITS = 20
_SNIPPET = 100
_LABEL = re.compile(r"^(.+?) 第[\d条の]+ \(id ([\d-]+)\)", re.MULTILINE)


def _label(article: Article) -> str:
    return f"{article.law} {japanese(article.id)} (id {article.id})"


def shown(tool: str, result: str) -> list[Shown]:
    """Read from the text that the model saw. A pointer to the next article shows nothing of it."""
    if tool == "search_articles":
        return [(law, article, "snippet") for law, article in _LABEL.findall(result)]
    if tool == "get_article" and (opened := _LABEL.match(result)):
        return [(opened[1], opened[2], "full")]
    return []


class StatuteTools:
    def __init__(self, library: Library, index: Index, snippet: int | None) -> None:
        self._library, self._index, self._snippet = library, index, snippet or _SNIPPET
        laws = np.array([article.law for article in library.rows])
        self._within = {law: laws == law for law in library.english}

    def search_articles(self, query: str, law: str = "", top_k: int = 5) -> str:
        """Search the text of the articles for Japanese keywords, in one law or in all."""
        if top_k < 1:
            raise ToolError("top_k must be 1 or more.")
        within = self._within[self._law(law)] if law.strip() else None
        hits = [self._library.rows[row] for row in self._index.search(bigrams(query), min(top_k, MOST_HITS), within)]
        return "\n".join(f"{_label(hit)}: {start_of(hit.text, self._snippet)}" for hit in hits) or NO_MATCH

    def get_article(self, law: str, article: str) -> str:
        """Read one article: its caption, its text, and the ids of the previous and the next article."""
        title, number = self._law(law), self._number(article)
        if (found := self._library.get(title, number)) is None:
            raise ToolError(f"{title} has no article {number}.")
        before, after = (self._library.beside(found, offset) for offset in (-1, 1))
        return (
            f"{_label(found)}{f' 「{found.caption}」' if found.caption else ''}\n{found.text}\n"
            f"Previous article: {before.id if before else 'none'}. Next article: {after.id if after else 'none'}."
        )

    def verify_citation(self, law: str, article: str) -> str:
        """Check whether an article exists."""
        title, number = self._law(law), self._number(article)
        found = self._library.get(title, number)
        return f"{_label(found)} exists." if found else f"{title} {japanese(number)} does not exist."

    def check(self, answer: str, law: str, results: Sequence[tuple[str, str]]) -> list[Checked]:
        seen = {entry for tool, result in results for entry in shown(tool, result)}
        return [
            Checked(
                name=f"{title} {japanese(article)}",
                exists=self._library.get(title, article) is not None,
                opened=(title, article, "full") in seen,
                tool="get_article",
                args={"law": title, "article": article},
            )
            for title, article in read_citations(answer, self._library.laws, law)
            if title in self._library.english
        ]

    def _law(self, name: str) -> str:
        if (title := self._library.laws.resolve(name)) is None:
            raise ToolError(f"no such law here. The laws are: {', '.join(self._library.english)}.")
        return title

    @staticmethod
    def _number(article: str) -> str:
        if (number := read_article(article)) is None:
            raise ToolError('that is no article number. Write it like "709" or "415-2".')
        return number


_ARTICLE = {"type": "string", "pattern": r"^[1-9][0-9]{0,3}(-[1-9][0-9]?){0,3}$"}
# The corpus is Japanese, and after an opening bracket a small model copies a phrase instead of making one up.
_QUERY = {"type": "string", "pattern": "^「[、々ぁ-ー一-鿿]{1,20}」$"}
# In a longer list, a small model loses sight of the best hit.
_HITS = {"enum": [1, 2, 3]}
# Written as the tools write it, so that it can be copied.
_CITATION = {"type": "string", "pattern": "^第[1-9][0-9]{0,3}条(の[1-9][0-9]?){0,3}$"}
# Single spaces and no escapes: a small model would otherwise pad the string up to the output cap.
_SUMMARY = {"type": "string", "pattern": r'^([^\x00-\x20"\\{}] ?)+$'}


def constraints(laws: list[str]) -> Constraints:
    return Constraints(
        first_tools=["search_articles"],
        arguments={"query": _QUERY, "law": {"enum": laws}, "top_k": _HITS, "article": _ARTICLE},
        answer={
            "type": "object",
            "properties": {"article": _CITATION, "summary": _SUMMARY, "second_article": _CITATION},
            "required": ["article", "summary"],
        },
        render=_render,
    )


def _render(answer: Any) -> str:
    cited = "、".join(dict.fromkeys(filter(None, [answer.get("article"), answer.get("second_article")])))
    return ": ".join(filter(None, [cited, answer.get("summary")]))
