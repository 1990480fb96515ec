"""What a table of outcomes lacks: questions, repeats and cells."""

from collections import defaultdict

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import COST_COLUMNS
from bakeoff.core.tables import BOOL, FLOAT, OUTCOMES
from bakeoff.study.config import BASE

_LISTED = 10


def uneven_repeats(table: pl.DataFrame) -> list[str]:
    arm = ["split", "condition", "design"]
    counts = table.group_by(*arm, "question_id", maintain_order=True).len().with_columns(most=pl.max("len").over(arm))
    short = counts.filter(pl.col("len") < pl.col("most")).group_by(*arm, "most", maintain_order=True).agg("question_id")
    return [
        f"{design} has fewer than {most} repeats of {len(questions)} questions: {_first(questions)}"
        for *_, design, most, questions in short.rows()
    ]


def _first(questions: list[str]) -> str:
    return ", ".join(questions[:_LISTED]) + (
        f" and {len(questions) - _LISTED} more" if len(questions) > _LISTED else ""
    )


def shared_questions(table: pl.DataFrame) -> tuple[pl.Expr, list[str]]:
    """Designs are comparable only on the same questions, so one that any of them lacks is left out for all."""
    asked: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(dict)
    for *arm, questions in (
        table.group_by("split", "condition", "design", maintain_order=True).agg("question_id").rows()
    ):
        asked[arm[0]][arm[1], arm[2]] = set(questions)
    warnings, kept = [], []
    for split, arms in asked.items():
        everything, shared = set.union(*arms.values()), set.intersection(*arms.values())
        if not shared:
            has = "; ".join(f"{design} has {len(own)}, such as {min(own)}" for (_, design), own in arms.items())
            raise BakeoffError(f"no question_id is shared by all designs ({has:.500}); check how they are spelt")
        for (condition, design), own in arms.items():
            if missing := sorted(everything - own):
                under = "" if condition == BASE else f" under {condition}"
                warnings.append(
                    f"{design}{under} is missing {len(missing)} of {len(everything)} questions, which are left out "
                    f"for every design: {', '.join(missing)}"
                )
        kept.append((pl.col("split") == split) & pl.col("question_id").is_in(shared))
    return pl.any_horizontal(kept), warnings


def partly_empty(table: pl.DataFrame) -> list[str]:
    warnings = []
    for name, kind in OUTCOMES.columns.items():
        empty = table.filter(pl.col(name).is_null())
        if kind in (FLOAT, BOOL) and 0 < empty.height < table.height:
            design, question = empty.select("design", "question_id").row(0)
            effect = "its means are over the other rows" if name in COST_COLUMNS else "it is not compared"
            rows = f"{empty.height} row{'s' * (empty.height > 1)}"
            warnings.append(f"{name} is empty in {rows} (first: {design}, {question}), so {effect}")
    return warnings
