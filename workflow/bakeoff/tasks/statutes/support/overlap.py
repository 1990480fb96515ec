"""Matching a Japanese description: the share of its characters, and pairs of them, that an article has.

Hiragana is left out, since it carries the grammar, which a summary changes freely.
"""

import re
from collections.abc import Sequence

from bakeoff.tasks.statutes.library import Article

_KANJI = re.compile(r"[一-鿿]")
_PAIR = re.compile(r"(?=([一-鿿ァ-ー]{2}))")
_FEWEST_PAIRS = 3


def overlap(claim: str, articles: Sequence[Article]) -> list[float] | None:
    """The match with each article, or None if too little is said to tell."""
    pairs = set(_PAIR.findall(claim))
    if len(pairs) < _FEWEST_PAIRS:
        return None
    terms = pairs.union(_KANJI.findall(claim))
    texts = (f"{article.caption} {article.text}" for article in articles)
    return [sum(map(text.__contains__, terms)) / len(terms) for text in texts]
