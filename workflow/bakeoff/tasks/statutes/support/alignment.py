"""Matching an English description: how near each of its tokens comes to some token of an article.

This is the precision of BERTScore (Zhang et al. 2020), across languages. One vector for a whole sentence would
say little more than that the subject is right.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from bakeoff.tasks.statutes.library import Article
from bakeoff.tasks.statutes.support.encoder import Encoder, Vectors

_SENTENCE_END = re.compile(r"(?<=。)(?![^（]*）)|\n")
# In characters, what the model's 128 tokens hold.
_JAPANESE_WINDOW = 160
_ENGLISH_WINDOW = 480
# An average article takes a third of a megabyte.
_ARTICLES_KEPT = 1024


class Alignment:
    def __init__(self) -> None:
        self._encoder = Encoder()
        self._article = lru_cache(maxsize=_ARTICLES_KEPT)(self._encode_article)

    def __call__(self, claim: str, articles: Sequence[Article]) -> list[float]:
        tokens = self._encode(textwrap.wrap(claim, _ENGLISH_WINDOW))
        return [float((tokens @ self._article(article).T).max(axis=1, initial=0).mean()) for article in articles]

    def _encode_article(self, article: Article) -> Vectors:
        sentences = [article.caption, *_SENTENCE_END.split(article.text)]
        return self._encode(part for sentence in sentences for part in textwrap.wrap(sentence, _JAPANESE_WINDOW))

    def _encode(self, passages: Iterable[str]) -> Vectors:
        tokens = np.vstack([self._encoder.encode(passage)[1:-1] for passage in list(passages) or [""]])
        unit: Vectors = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
        return unit
