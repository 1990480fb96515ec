"""The tables of the tasks over a corpus. Their columns were released with the names that statutes have."""

from collections.abc import Mapping

import polars as pl

from bakeoff.core.tables import BOOL, FLOAT, INT, KEY_COLUMNS, TEXT, TEXTS, Table, all_of

CORPUS = Table(
    "corpus", {**all_of(TEXT, "law article caption text"), "deleted": BOOL, "law_en": TEXT, "aliases": TEXTS}
)
INDEX = Table("index", {"term": TEXT, "rows": pl.List(pl.Int32), "weights": pl.List(pl.Float32)})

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
