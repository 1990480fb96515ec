"""Two designs' means on the items that both ran, which in waves are all those of the one that stopped first."""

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


def on_shared(results: ResultsFolder, one: str, other: str) -> str:
    """The words that must follow their `shared_means`."""
    fewer, more = sorted(map(results.items, (one, other)))
    return "" if fewer == more else f" on the {fewer:,} items that both ran"
