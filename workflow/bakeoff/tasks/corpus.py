"""The tables of the tasks over a corpus, and BM25 search in it.

A row of the corpus goes by `law` and `article`. In the qa task those are "documents" and the document's id.
bm25s computes the weights once, and jobs read them as a table, without its imports.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bakeoff.core.tables import BOOL, FLOAT, INT, KEY_COLUMNS, TEXT, TEXTS, Table, all_of

CORPUS = Table(
    "corpus", {**all_of(TEXT, "law article caption text"), "deleted": BOOL, "law_en": TEXT, "aliases": TEXTS}
)
INDEX = Table("index", {"term": TEXT, "rows": pl.List(pl.Int32), "weights": pl.List(pl.Float32)})

Shown = tuple[str, str, Literal["none", "snippet", "full"]]
"""A law, an article, and how much of it a tool's result held."""

SHOWN = Table("shown", {**KEY_COLUMNS, **all_of(TEXT, "law article exposure")})
EXPOSURE = Table("exposure", SHOWN.columns)
CITATIONS = Table(
    "citations", {**KEY_COLUMNS, **all_of(TEXT, "law article"), "exists": BOOL, "exposure": TEXT, "support": FLOAT}
)

QUESTION_COLUMNS: Mapping[str, pl.DataType] = {"law": TEXT, **all_of(TEXTS, "anchor evidence")}
# Each task leaves the other's columns empty.
SCORE_COLUMNS: Mapping[str, pl.DataType] = {
    **all_of(BOOL, "precise invented gold_read grounded"),
    **all_of(INT, "citations unsupported_quotes"),
    "wrong_citation": BOOL,
    "gold_support": FLOAT,
    "extracted": TEXT,
    "exact_match": BOOL,
    "f1": FLOAT,
}


def weigh(documents: Sequence[list[str]]) -> pl.DataFrame:
    """For each term, the documents that hold it and its BM25 weight in each."""
    if not any(documents):
        return INDEX.from_rows([])
    import bm25s

    terms = sorted({term for document in documents for term in document})
    ids = {term: number for number, term in enumerate(terms)}
    model = bm25s.BM25()
    model.index(([[ids[term] for term in document] for document in documents], dict(ids)), show_progress=False)
    counts = np.diff(model.scores["indptr"])[: len(terms)]
    postings = pl.DataFrame(
        {
            "term": pl.Series(terms).gather(np.repeat(np.arange(len(terms)), counts)),
            "rows": model.scores["indices"],
            "weights": model.scores["data"],
        }
    )
    return postings.group_by("term", maintain_order=True).all().cast(INDEX.schema)


class Index:
    def __init__(self, table: pl.DataFrame, size: int) -> None:
        self._size = size
        self._numbers = {term: number for number, term in enumerate(table["term"].to_list())}
        self._starts = [0, *table["rows"].list.len().cum_sum().to_list()]
        self._rows = table["rows"].explode().to_numpy()
        self._weights = table["weights"].explode().to_numpy()

    def search(self, terms: Sequence[str], limit: int, within: NDArray[np.bool_] | None = None) -> list[int]:
        """The rows that share a term with the query, best first; ties keep the corpus's order."""
        scores = np.zeros(self._size)
        for term in terms:
            if (number := self._numbers.get(term)) is not None:
                postings = slice(self._starts[number], self._starts[number + 1])
                scores[self._rows[postings]] += self._weights[postings]
        hits = np.flatnonzero(scores if within is None else scores * within)
        return [int(row) for row in hits[np.argsort(-scores[hits], kind="stable")[:limit]]]


def start_of(text: str, length: int) -> str:
    """What a hit shows, on one line."""
    line = " ".join(text.split())
    return line[:length] + ("…" if len(line) > length else "")
