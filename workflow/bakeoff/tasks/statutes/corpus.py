"""The search index of the statutes."""

import re
import unicodedata

import polars as pl

from bakeoff.tasks.search import weigh


def bigrams(text: str) -> list[str]:
    """Japanese has no spaces, so the terms are pairs of characters, which never span punctuation."""
    runs = re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower())
    return [run[start : start + 2] for run in runs for start in range(max(len(run) - 1, 1))]


def build_index(corpus: pl.DataFrame) -> pl.DataFrame:
    """Captions are left out: questions quote them, so with them the search alone would answer."""
    return weigh([[] if deleted else bigrams(text) for text, deleted in corpus.select("text", "deleted").rows()])
