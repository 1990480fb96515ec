"""The schemas that all tasks share, each declared once, and the only way that tables reach or leave the disk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic
from bakeoff.core.secrets import scrub_table

Columns = Mapping[str, pl.DataType]
Row = dict[str, Any]

TEXT, INT, FLOAT, BOOL, TEXTS = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean(), pl.List(pl.String)

KEY_COLUMNS: Columns = {"split": TEXT, "condition": TEXT, "design": TEXT, "question_id": TEXT, "repeat": INT}
KEY = list(KEY_COLUMNS)


def all_of(kind: pl.DataType, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


@dataclass(frozen=True)
class Table:
    """Tables of one name are equal, whichever further columns a task has given them."""

    name: str
    columns: Columns = field(compare=False)
    version: int = 1

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.columns)

    def plus(self, columns: Columns) -> "Table":
        return replace(self, columns={**self.columns, **columns})

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.parquet"

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
        """A table of this schema; what a row leaves out is null."""
        return pl.DataFrame(list(rows), schema=self.schema)

    def conform(self, frame: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
        return frame.lazy().select(pl.col(name).cast(kind) for name, kind in self.columns.items())

    def write(self, frame: pl.DataFrame | pl.LazyFrame, folder: Path) -> None:
        metadata = {"bakeoff.table": self.name, "bakeoff.format_version": str(self.version)}
        scrubbed = scrub_table(self.conform(frame), but=[*KEY, "item_id"])
        with atomic(self.path(folder)) as partial:
            scrubbed.sink_parquet(partial, metadata=metadata, row_group_size=20_000)

    def scan(self, folder: Path) -> pl.LazyFrame:
        """A column that was added after the file was written is null."""
        path = self.path(folder)
        try:
            version = int(pl.read_parquet_metadata(path).get("bakeoff.format_version", self.version))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise BakeoffError(f"{path}: cannot be read ({error}); delete it and run again") from None
        if version > self.version:
            raise BakeoffError(f"{path}: written by a newer bakeoff (format {version}); upgrade bakeoff")
        return self.filled(pl.scan_parquet(path, glob=False))

    def scan_if_there(self, folder: Path) -> pl.LazyFrame:
        return self.scan(folder) if self.path(folder).exists() else self.from_rows([]).lazy()

    def filled(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        present = frame.collect_schema()
        absent = {name: pl.lit(None, kind) for name, kind in self.columns.items() if name not in present}
        return frame.with_columns(**absent)

    def read(self, folder: Path) -> pl.DataFrame:
        return self.scan(folder).collect()


QUESTIONS = Table(
    "questions",
    {
        **all_of(TEXT, "split question_id item_id type language question"),
        "gold": TEXTS,
        **all_of(TEXT, "gold_json data persona"),
        "turns": TEXTS,
    },
)

EPISODES = Table(
    "episodes",
    {
        **KEY_COLUMNS,
        **all_of(TEXT, "status answer"),
        **all_of(INT, "tokens_in tokens_out tokens model_calls tool_calls distractor_calls"),
        "seconds": FLOAT,
        "tokens_estimated": BOOL,
        "findings": TEXTS,
        **all_of(TEXT, "reader versions error date stderr timed_in"),
    },
)
MODEL_CALLS = Table(
    "model_calls",
    {
        **KEY_COLUMNS,
        "step": INT,
        "node": TEXT,
        **all_of(INT, "tokens_in tokens_out"),
        "seconds": FLOAT,
        **all_of(TEXT, "reply requested_tools failure"),
        **all_of(BOOL, "cut_short tokens_estimated"),
        "turn": INT,
        "model": TEXT,
        **all_of(INT, "tokens_cached tokens_reasoning"),
        "money": FLOAT,
        **all_of(INT, "tokens_cache_write tokens_cache_write_long"),
        "charged": FLOAT,
        "served_model": TEXT,
        "tokens_borrowed": INT,
    },
    version=2,
)
TOOL_CALLS = Table(
    "tool_calls",
    {
        **KEY_COLUMNS,
        "step": INT,
        **all_of(TEXT, "node tool args"),
        "ok": BOOL,
        **all_of(TEXT, "result result_hash origin"),
        "turn": INT,
    },
)
_STEP = pl.Struct({**all_of(TEXT, "variable tool input reason"), "depends": TEXTS, "problem": TEXT})
PLANS = Table(
    "plans",
    {
        **KEY_COLUMNS,
        **all_of(INT, "step depth"),
        **all_of(TEXT, "prompt text"),
        "steps": pl.List(_STEP),
        **all_of(TEXTS, "unused findings"),
    },
)
TURNS = Table(
    "turns",
    {
        **KEY_COLUMNS,
        "turn": INT,
        **all_of(TEXT, "user answer state"),
        **all_of(BOOL, "replayable simulated"),
        **all_of(INT, "user_tokens_in user_tokens_out"),
    },
)
REQUESTS = Table(
    "requests",
    {**KEY_COLUMNS, **all_of(INT, "step after kept"), "added": pl.List(pl.Struct(all_of(TEXT, "role text")))},
)
"""What each model call was sent: the first `kept` messages of the whole request of step `after`, then `added`.

The roles are tools (the definitions and a response schema, placed first), system, user, assistant and tool. Results
may lack the table, or a call's row, where the request is not known.
"""
RECORDS = (EPISODES, MODEL_CALLS, TOOL_CALLS, PLANS, TURNS, REQUESTS)
TRACES = "traces"
"""The folder in which `bakeoff compare` keeps the questions and records that it read."""

REPLAY = Table("replay", {**KEY_COLUMNS, "step": INT, "tool": TEXT, "matches": BOOL, "replayed": TEXT, "turn": INT})
SCORES = Table("scores", {**KEY_COLUMNS, "item_id": TEXT, "correct": BOOL, "score": FLOAT, "error_kind": TEXT})
"""`correct` and `score` are null for an answer that could not be graded. Where a model grades, it also has GRADED."""
GRADED = all_of(TEXT, "graded_by grade_reason")
"""The names of the models that graded an answer, and the judge's reason, or else why there is no grade."""
GRADING_CALLS = Table(
    "grading_calls",
    {
        **all_of(TEXT, "split question_id model"),
        **all_of(INT, "tokens_in tokens_out tokens_cached tokens_reasoning tokens_cache_write tokens_cache_write_long"),
        **all_of(FLOAT, "seconds money charged"),
        **all_of(TEXT, "reply failure served_model"),
        **all_of(BOOL, "cut_short tokens_estimated"),
    },
)
"""The calls of the judge and of a scorer's `models`. They are no design's: answers that are alike share one."""

OUTCOMES = Table(
    "outcomes",
    {
        **KEY_COLUMNS,
        **all_of(TEXT, "item_id type language status answer error_kind"),
        **all_of(BOOL, "correct precise grounded gold_read invented wrong_citation exact_match"),
        **all_of(FLOAT, "f1 citations tokens tokens_in tokens_out model_calls tool_calls seconds money human"),
        **all_of(TEXT, "mishaps stopping model served_model timed_in"),
        **GRADED,
    },
    version=2,
)
"""`model` names the models that the episode called, with SEVERAL between them.

`served_model` has, likewise, each configured model with SERVED_AS and the name that its replies gave.
"""
SEVERAL, SERVED_AS = " + ", " -> "


def changed_models(outcomes: pl.DataFrame) -> dict[str, list[str]]:
    """The configured models whose replies named several, each with those names."""
    cells = outcomes["served_model"].drop_nulls().unique() if "served_model" in outcomes.columns else ()
    served: dict[str, list[str]] = {}
    for entry in sorted({entry for cell in cells for entry in cell.split(SEVERAL) if SERVED_AS in entry}):
        model, _, name = entry.partition(SERVED_AS)
        served.setdefault(model, []).append(name)
    return {model: names for model, names in served.items() if len(names) > 1}


def models_named(outcomes: pl.DataFrame) -> list[str]:
    return sorted({model for models in outcomes["model"].drop_nulls().unique() for model in models.split(SEVERAL)})


_GROUP = all_of(TEXT, "split condition")
_LABELLED = {"labelled": INT}
"""The labelled items by which a row is corrected: 0 where it rests on a judge alone, and null with neither."""
_ACCURACY = {**all_of(INT, "n items"), **all_of(FLOAT, "accuracy accuracy_low accuracy_high"), **_LABELLED}
_CONTRAST = {
    "metric": TEXT,
    **all_of(INT, "n items only_a only_b"),
    **all_of(FLOAT, "difference difference_low difference_high corrected_low corrected_high relative_difference"),
    **all_of(FLOAT, "equivalence_low equivalence_high p_mcnemar p_item p_adjusted"),
    "verdict": TEXT,
    **all_of(INT, "family_size lead_needed"),
    **all_of(FLOAT, "tokens_difference cost_ratio cost_ratio_low cost_ratio_high"),
    **all_of(FLOAT, "money_ratio money_ratio_low money_ratio_high seconds_ratio seconds_ratio_low seconds_ratio_high"),
    "p_bound": FLOAT,
    **_LABELLED,
}

SUMMARY = Table(
    "summary",
    {
        **_GROUP,
        "design": TEXT,
        "episodes": INT,
        **_ACCURACY,
        **all_of(FLOAT, "accuracy_cp_low accuracy_cp_high tokens_mean tokens_low tokens_high"),
        **all_of(FLOAT, "tokens_question_low tokens_question_high tokens_per_correct tokens_in_mean tokens_out_mean"),
        **all_of(FLOAT, "money_mean money_per_correct seconds_p50 seconds_p95 model_calls_mean tool_calls_mean"),
        **all_of(
            FLOAT, "no_tool_mean precise_mean grounded_mean invented_mean citations_mean exact_match_mean f1_mean"
        ),
        **all_of(FLOAT, "correct_mean money_low money_high seconds_mean seconds_low seconds_high"),
        "cost_known": BOOL,
        "chance": FLOAT,
        **all_of(TEXTS, "misses may_miss unmeasured"),
    },
)
COMPARISONS = Table(
    "comparisons",
    {
        **_GROUP,
        **all_of(TEXT, "design_a design_b"),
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
    "recommendation",
    {
        **_GROUP,
        "design": TEXT,
        "established": BOOL,
        "max_loss": FLOAT,
        "loss_against": TEXT,
        "robust": BOOL,
        **all_of(TEXT, "doubt alternative runner_up cost"),
        "items_needed": INT,
        **_LABELLED,
        **all_of(INT, "labels_needed batches_planned batches_taken"),
        "judge_design": TEXT,
    },
)
HEALTH = Table("health", {**_GROUP, **all_of(TEXT, "design kind"), "episodes": INT, "share": FLOAT})
BREAKDOWNS = Table("breakdowns", {**_GROUP, **all_of(TEXT, "design by value"), **_ACCURACY, "tokens_mean": FLOAT})
NOISE = Table(
    "noise",
    {
        **_GROUP,
        "design": TEXT,
        **all_of(INT, "pairs flipped_to_wrong flipped_to_right"),
        "identical": FLOAT,
        "pass_k": pl.List(pl.Float64),
    },
)
HYPOTHESES = Table("hypotheses", {**all_of(TEXT, "name claim"), "held": BOOL, "evidence": TEXTS})
JUDGE = Table(
    "judge",
    {
        **_GROUP,
        "design": TEXT,
        **_LABELLED,
        **all_of(FLOAT, "agreement judge_accuracy accuracy accuracy_low accuracy_high"),
        **all_of(INT, "answers false_passes false_fails"),
        **all_of(FLOAT, "favour favour_low favour_high weight"),
    },
)
"""Empty without a judge or labels. `favour` is how much more the judge overrates a design than it does the others."""
FACTORS = Table(
    "factors",
    {
        **_GROUP,
        **all_of(TEXT, "sweep factor level against verdict"),
        **all_of(INT, "pairs items"),
        **_LABELLED,
        **all_of(FLOAT, "difference difference_low difference_high cost_ratio cost_ratio_low cost_ratio_high"),
        **all_of(FLOAT, "money_ratio money_ratio_low money_ratio_high"),
        **all_of(FLOAT, "seconds_ratio seconds_ratio_low seconds_ratio_high"),
        "timed_apart": BOOL,
        **all_of(TEXT, "depends_on least_at most_at"),
        **all_of(FLOAT, "least most"),
    },
)
"""Empty without a sweep. `least` and `most` are the change at two levels of the factor that it `depends_on`."""
ANALYSIS = (
    *(SUMMARY, COMPARISONS, SECONDARY, EFFECTS, RECOMMENDATION),
    *(HEALTH, BREAKDOWNS, NOISE, HYPOTHESES, JUDGE, FACTORS),
)
STOPPING = Table(
    "stopping",
    {
        "design": TEXT,
        **all_of(INT, "items look"),
        "reason": TEXT,
        **all_of(INT, "decided_look max_items looks episodes episodes_full"),
        "cost": TEXT,
        **all_of(FLOAT, "cost_spent cost_full"),
    },
)
LOOKS = Table(
    "looks",
    {**all_of(INT, "look items"), **all_of(TEXT, "design rival"), "bound": FLOAT, **all_of(BOOL, "cleared better")},
)
OF_WAVES = (STOPPING, LOOKS)
"""Only a study in waves has these."""
GATE = Table(
    "gate",
    {
        **all_of(TEXT, "design baseline outcome"),
        "causes": TEXTS,
        **all_of(INT, "n items shared episodes missing baseline_missing"),
        **all_of(FLOAT, "score baseline_score difference difference_low difference_high"),
        "cost": TEXT,
        **all_of(FLOAT, "cost_change cost_low cost_high time_change time_low time_high"),
        **all_of(TEXT, "score_outcome cost_outcome time_outcome require_outcome"),
        "require_unmet": TEXTS,
        "timed_apart": BOOL,
        "broke": TEXTS,
        **all_of(INT, "mended items_needed labels_needed"),
        **_LABELLED,
    },
)
PLANNERS = Table(
    "planners",
    {
        **_GROUP,
        "design": TEXT,
        "models": TEXTS,
        **all_of(INT, "episodes plans gold_episodes"),
        "constrained": BOOL,
        **all_of(FLOAT, "sound empty gold_planned gold_read tokens_in_mean tokens_out_mean"),
    },
)
NODES = Table(
    "nodes",
    {
        **_GROUP,
        **all_of(TEXT, "design node"),
        **all_of(FLOAT, "tokens_in_mean tokens_out_mean calls_mean"),
        **all_of(FLOAT, "tokens_cached_mean tokens_reasoning_mean money_mean"),
        "models": TEXTS,
    },
)
