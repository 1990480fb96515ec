"""The figures."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from bakeoff.files import atomic
from bakeoff.study.tables import SUMMARY


def draw_all(out: Path) -> None:
    summary = SUMMARY.read(out).filter(pl.col("split") == pl.col("split").max(), condition="base")
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for row in summary.iter_rows(named=True):
        error = [[100 * (row["accuracy"] - row["accuracy_low"])], [100 * (row["accuracy_high"] - row["accuracy"])]]
        axes.errorbar(row["tokens_mean"], 100 * row["accuracy"], error, fmt="o", capsize=3, label=row["design"])
    axes.set(xlabel="Mean tokens an episode", ylabel="Accuracy, % (95% interval by item)")
    figure.legend(loc="outside right upper")
    for suffix in ("svg", "png"):
        with atomic(out / "figures" / f"accuracy_cost.{suffix}") as partial:
            figure.savefig(partial, format=suffix)
