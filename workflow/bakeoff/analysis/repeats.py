"""What repeats show: the noise floor, and how often a design is right every time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from bakeoff.analysis.panel import Panel
from bakeoff.core.metrics import DUST


def pass_hat_k(successes: np.ndarray, repeats: np.ndarray, k: int) -> float:
    """pass^k (Yao et al. 2024): the chance that k repeats of a question are all right, without bias."""
    return float(np.mean(special.comb(successes, k) / special.comb(repeats, k)))


def noise(panel: Panel, metric: str) -> Iterator[dict[str, Any]]:
    """Each repeat of a question is set against the one before it."""
    is_right = pl.col(metric).cast(pl.Float64) >= 1 - DUST
    ordered = panel.outcomes.sort("repeat", maintain_order=True).with_columns(right=is_right)
    answer = pl.col("answer") if "answer" in ordered.columns else pl.lit(None, pl.String)
    ordered = ordered.with_columns(text=answer).with_columns(
        pl.col("right", "text").shift().over("design", "question_id").name.suffix("_before")
    )
    has_answers = ordered["text"].is_not_null().any()
    for design in panel.arms:
        own = ordered.filter(design=design)
        if (steps := own.drop_nulls("right_before")).is_empty():
            continue
        counts = own.group_by("question_id").agg(pl.col("right").sum(), pl.len()).sort("question_id")
        successes, repeats = counts["right"].to_numpy(), counts["len"].to_numpy()
        yield {
            "design": design,
            "pairs": steps.height,
            "identical": steps["text"].eq_missing(steps["text_before"]).mean() if has_answers else None,
            "flipped_to_wrong": (steps["right_before"] & ~steps["right"]).sum(),
            "flipped_to_right": (~steps["right_before"] & steps["right"]).sum(),
            "pass_k": [pass_hat_k(successes, repeats, k) for k in range(1, repeats.min() + 1)],
        }
