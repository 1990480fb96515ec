"""The schema of every table, declared once, and the only way that tables reach or leave the disk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.errors import BakeoffError
from bakeoff.files import atomic

Columns = Mapping[str, pl.DataType]

TEXT, INT, FLOAT, BOOL, TEXTS = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean(), pl.List(pl.String)

_KEY: Columns = {"split": TEXT, "condition": TEXT, "design": TEXT, "question_id": TEXT, "repeat": INT}
KEY = list(_KEY)


def _all(kind: pl.DataType, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


@dataclass(frozen=True)
class Table:
    name: str
    columns: Columns
    version: int = 1

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.columns)

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.parquet"

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
        """A table of this schema; what a row leaves out is null."""
        return pl.DataFrame(list(rows), schema=self.schema)

    def write(self, frame: pl.DataFrame | pl.LazyFrame, folder: Path) -> None:
        declared = frame.lazy().select(pl.col(name).cast(kind) for name, kind in self.columns.items())
        metadata = {"bakeoff.table": self.name, "bakeoff.format_version": str(self.version)}
        with atomic(self.path(folder)) as partial:
            declared.sink_parquet(partial, metadata=metadata, row_group_size=20_000)

    def scan(self, folder: Path) -> pl.LazyFrame:
        path = self.path(folder)
        try:
            version = int(pl.read_parquet_metadata(path).get("bakeoff.format_version", self.version))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise BakeoffError(f"{path}: cannot be read ({error}); delete it and run again") from None
        if version > self.version:
            raise BakeoffError(f"{path}: written by a newer bakeoff (format {version}); upgrade bakeoff")
        return pl.scan_parquet(path, glob=False)

    def read(self, folder: Path) -> pl.DataFrame:
        return self.scan(folder).collect()


CORPUS = Table("corpus", {**_all(TEXT, "law article caption text"), "deleted": BOOL, "law_en": TEXT, "aliases": TEXTS})
INDEX = Table("index", {"term": TEXT, "rows": pl.List(pl.Int32), "weights": pl.List(pl.Float32)})
QUESTIONS = Table(
    "questions",
    {**_all(TEXT, "split question_id item_id type language question"), "gold": TEXTS, "law": TEXT, "anchor": TEXTS},
)

EPISODES = Table(
    "episodes",
    {
        **_KEY,
        **_all(TEXT, "status answer"),
        **_all(INT, "tokens_in tokens_out tokens model_calls tool_calls"),
        "seconds": FLOAT,
        "tokens_estimated": BOOL,
        "findings": TEXTS,
        "reader": TEXT,
    },
)
MODEL_CALLS = Table(
    "model_calls",
    {
        **_KEY,
        "step": INT,
        "node": TEXT,
        **_all(INT, "tokens_in tokens_out"),
        "seconds": FLOAT,
        **_all(TEXT, "reply requested_tools failure"),
        **_all(BOOL, "cut_short tokens_estimated"),
    },
)
TOOL_CALLS = Table(
    "tool_calls",
    {**_KEY, "step": INT, **_all(TEXT, "node tool args"), "ok": BOOL, **_all(TEXT, "result result_hash origin")},
)
RECORDS = (EPISODES, MODEL_CALLS, TOOL_CALLS)

REPLAY = Table("replay", {**_KEY, "step": INT, "tool": TEXT, "matches": BOOL, "replayed": TEXT})
SHOWN = Table("shown", {**_KEY, **_all(TEXT, "law article exposure")})
EXPOSURE = Table("exposure", SHOWN.columns)
CITATIONS = Table("citations", {**_KEY, **_all(TEXT, "law article"), "exists": BOOL, "exposure": TEXT})
SCORES = Table(
    "scores",
    {
        **_KEY,
        "item_id": TEXT,
        **_all(BOOL, "correct precise invented gold_read grounded"),
        "citations": INT,
        "error_kind": TEXT,
    },
)

SUMMARY = Table(
    "summary",
    {
        **_all(TEXT, "split condition design"),
        "n": INT,
        **_all(FLOAT, "accuracy accuracy_low accuracy_high accuracy_cp_low accuracy_cp_high"),
        **_all(FLOAT, "tokens_mean tokens_per_correct"),
    },
)
COMPARISONS = Table(
    "comparisons",
    {
        **_all(TEXT, "split condition design_a design_b"),
        **_all(INT, "only_a only_b"),
        **_all(FLOAT, "difference p_mcnemar"),
    },
)
