"""From what is said of an article to its support, on one scale for both languages."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

from bakeoff.tasks.statutes.library import Article, Library
from bakeoff.tasks.statutes.support.claims import Claims, is_english
from bakeoff.tasks.statutes.support.numerals import misstates_a_quantity
from bakeoff.tasks.statutes.support.overlap import overlap

# The mean and standard deviation of match plus lead over the reference descriptions, whatever their labels.
_JAPANESE_SCALE = (1.0, 0.42)
_ENGLISH_SCALE = (0.66, 0.21)
# About what an unrelated article matches: the rival of an article that is alone in its law.
_CHANCE = 0.5
# Enough to take even a word-for-word description below the threshold.
_WRONG_QUANTITY = 1 / 3
_DECIMALS = 3


class Scorer:
    def __init__(self, library: Library, embeddings: bool) -> None:
        self._library = library
        self._embeddings = embeddings
        self._claims = Claims(library)

    @cached_property
    def _align(self) -> Callable[[str, Sequence[Article]], list[float]]:
        from bakeoff.tasks.statutes.support.alignment import Alignment

        return Alignment()

    def support(self, description: str, article: Article, anchors: Sequence[Article]) -> float | None:
        english = is_english(description)
        if english and not self._embeddings:
            return None
        claim = self._claims.english(description) if english else self._claims.japanese(description)
        if not claim:
            return None
        # A model that has not read an article tends to describe the one that it did read, or one close by.
        nearby = (self._library.beside(article, -1), self._library.beside(article, 1), *anchors)
        rivals = dict.fromkeys(rival for rival in nearby if rival and rival is not article)
        matches = (self._align if english else overlap)(claim, [article, *rivals])
        if matches is None:
            return None
        match, *others = matches
        lead = match - max(others, default=_CHANCE)
        mean, deviation = _ENGLISH_SCALE if english else _JAPANESE_SCALE
        support = 1 / (1 + math.exp(-(match + lead - mean) / deviation))
        if misstates_a_quantity(claim, english, article.text):
            support *= _WRONG_QUANTITY
        return round(support, _DECIMALS)
