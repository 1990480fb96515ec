"""The schema of every table, declared once, and the only way that tables reach or leave the disk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic

Columns = Mapping[str, pl.DataType]
Row = dict[str, Any]

TEXT, INT, FLOAT, BOOL, TEXTS = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean(), pl.List(pl.String)

_KEY: Columns = {"split": TEXT, "condition": TEXT, "design": TEXT, "question_id": TEXT, "repeat": INT}
KEY = list(_KEY)


def _all(kind: pl.DataType, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: Columns
    version: int = 1

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.columns)

    def plus(self, names: Iterable[str]) -> "Table":
        """This table with further columns of text."""
        return replace(self, columns={**dict.fromkeys([*self.columns, *names], TEXT), **self.columns})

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
    {
        **_all(TEXT, "split question_id item_id type language question"),
        "gold": TEXTS,
        "law": TEXT,
        **_all(TEXTS, "anchor evidence"),
    },
)

EPISODES = Table(
    "episodes",
    {
        **_KEY,
        **_all(TEXT, "status answer"),
        **_all(INT, "tokens_in tokens_out tokens model_calls tool_calls distractor_calls"),
        "seconds": FLOAT,
        "tokens_estimated": BOOL,
        "findings": TEXTS,
        **_all(TEXT, "reader versions"),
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
_STEP = pl.Struct({**_all(TEXT, "variable tool input reason"), "depends": TEXTS, "problem": TEXT})
PLANS = Table(
    "plans",
    {
        **_KEY,
        **_all(INT, "step depth"),
        **_all(TEXT, "prompt text"),
        "steps": pl.List(_STEP),
        **_all(TEXTS, "unused findings"),
    },
)
RECORDS = (EPISODES, MODEL_CALLS, TOOL_CALLS, PLANS)

REPLAY = Table("replay", {**_KEY, "step": INT, "tool": TEXT, "matches": BOOL, "replayed": TEXT})
SHOWN = Table("shown", {**_KEY, **_all(TEXT, "law article exposure")})
EXPOSURE = Table("exposure", SHOWN.columns)
CITATIONS = Table(
    "citations", {**_KEY, **_all(TEXT, "law article"), "exists": BOOL, "exposure": TEXT, "support": FLOAT}
)
SCORES = Table(
    "scores",
    {
        **_KEY,
        "item_id": TEXT,
        **_all(BOOL, "correct precise invented gold_read grounded"),
        "error_kind": TEXT,
        **_all(INT, "citations unsupported_quotes"),
        "wrong_citation": BOOL,
        "gold_support": FLOAT,
        "extracted": TEXT,
        "exact_match": BOOL,
        "f1": FLOAT,
    },
)

OUTCOMES = Table(
    "outcomes",
    {
        **_KEY,
        **_all(TEXT, "item_id type language status answer error_kind"),
        **_all(BOOL, "correct precise grounded gold_read invented wrong_citation exact_match"),
        **_all(FLOAT, "f1 citations tokens tokens_in tokens_out model_calls tool_calls seconds"),
    },
)

_GROUP = _all(TEXT, "split condition")
_ACCURACY = {**_all(INT, "n items"), **_all(FLOAT, "accuracy accuracy_low accuracy_high")}
_CONTRAST = {
    "metric": TEXT,
    **_all(INT, "n items only_a only_b"),
    **_all(FLOAT, "difference difference_low difference_high corrected_low corrected_high relative_difference"),
    **_all(FLOAT, "equivalence_low equivalence_high p_mcnemar p_item p_adjusted"),
    "verdict": TEXT,
    **_all(INT, "family_size lead_needed"),
    **_all(FLOAT, "tokens_difference cost_ratio cost_ratio_low cost_ratio_high"),
}

SUMMARY = Table(
    "summary",
    {
        **_GROUP,
        "design": TEXT,
        "episodes": INT,
        **_ACCURACY,
        **_all(FLOAT, "accuracy_cp_low accuracy_cp_high tokens_mean tokens_low tokens_high"),
        **_all(FLOAT, "tokens_question_low tokens_question_high tokens_per_correct tokens_in_mean tokens_out_mean"),
        **_all(FLOAT, "money_mean money_per_correct seconds_p50 seconds_p95 model_calls_mean tool_calls_mean"),
        **_all(FLOAT, "no_tool_mean precise_mean grounded_mean invented_mean citations_mean exact_match_mean f1_mean"),
    },
)
COMPARISONS = Table(
    "comparisons",
    {
        **_GROUP,
        **_all(TEXT, "design_a design_b"),
        **_CONTRAST,
        "family": TEXT,
        "post_hoc": BOOL,
        "items_needed": INT,
        "dominant": TEXT,
    },
)
SECONDARY = Table("secondary", COMPARISONS.columns)
EFFECTS = Table("effects", {**_GROUP, "design": TEXT, **_CONTRAST})
RECOMMENDATION = Table(
    "recommendation", {**_GROUP, "design": TEXT, "established": BOOL, "max_loss": FLOAT, "loss_against": TEXT}
)
BREAKDOWNS = Table("breakdowns", {**_GROUP, **_all(TEXT, "design by value"), **_ACCURACY, "tokens_mean": FLOAT})
NOISE = Table(
    "noise",
    {
        **_GROUP,
        "design": TEXT,
        **_all(INT, "pairs flipped_to_wrong flipped_to_right"),
        "identical": FLOAT,
        "pass_k": pl.List(pl.Float64),
    },
)
HYPOTHESES = Table("hypotheses", {**_all(TEXT, "name claim"), "held": BOOL, "evidence": TEXTS})
ANALYSIS = (SUMMARY, COMPARISONS, SECONDARY, EFFECTS, RECOMMENDATION, BREAKDOWNS, NOISE, HYPOTHESES)
NODES = Table(
    "nodes", {**_GROUP, **_all(TEXT, "design node"), **_all(FLOAT, "tokens_in_mean tokens_out_mean calls_mean")}
)
