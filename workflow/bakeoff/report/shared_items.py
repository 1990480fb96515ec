"""Two designs' means on the items that both ran, which in waves are all those of the one that stopped first."""

from itertools import permutations
from operator import sub

from bakeoff.core.tables import SECONDARY
from bakeoff.report.results import ResultsFolder


def shared_means(results: ResultsFolder, one: str, other: str, metric: str | None = None) -> tuple[float, float]:
    metric = metric or results.plan["metric"]
    column = "accuracy" if metric == results.plan["metric"] else f"{metric}_mean"
    first, second = results.summary[one][column], results.summary[other][column]
    if results.items(one) == results.items(other):
        return first, second
    pairs = [*results.pairs, *results.rows(SECONDARY, **results.headline)]
    pair = next(p for p in pairs if p["metric"] == metric and {p["design_a"], p["design_b"]} == {one, other})
    lead = pair["difference"] if pair["design_a"] == one else -pair["difference"]
    return (first, first + lead) if results.items(one) < results.items(other) else (second - lead, second)


def turned_by_precise(results: ResultsFolder) -> tuple[str, str] | None:
    """The pair that `precise` turns round most, or that it alone sets a margin apart. The first falls behind."""
    known = "precise" in results.panels.meanings
    if results.items_differ:
        known &= bool(results.rows(SECONDARY, **results.headline, metric="precise"))
    designs = [name for name, row in results.summary.items() if known and row["precise_mean"] is not None]
    falls = {}
    for a, b in permutations(designs, 2):
        lead, fall = round(sub(*shared_means(results, a, b)), 9), -sub(*shared_means(results, a, b, "precise"))
        if lead >= 0 and fall > (1e-9 if lead else results.plan["margin"]):
            falls[a, b] = fall
    return max(falls, key=falls.__getitem__, default=None)


def on_shared(results: ResultsFolder, one: str, other: str) -> str:
    """The words that must follow their `shared_means`."""
    fewer, more = sorted(map(results.items, (one, other)))
    return "" if fewer == more else f" on the {fewer:,} items that both ran"
