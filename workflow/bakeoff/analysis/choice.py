"""Which design to pick, from one split and condition's summary and comparisons."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]


def dominant(pair: Row, summary: Mapping[str, Row]) -> str | None:
    """The Agent Shootout study's rule: not detectably worse, and cheaper with the intervals by question apart.

    It takes "not significant" for "no worse", so it is shown, and nothing is recommended from it.
    """
    for own, other, worse in (("design_a", "design_b", "b_better"), ("design_b", "design_a", "a_better")):
        high, low = summary[pair[own]].get("tokens_question_high"), summary[pair[other]].get("tokens_question_low")
        if high is not None and low is not None and high < low and pair["verdict"] != worse:
            return str(pair[own])
    return None


def _against_others(design: str, pairs: Sequence[Row], margin: float) -> Iterator[dict[str, Any]]:
    """Each pair that the design is in, turned so that a positive number is the other design's lead."""
    for pair in pairs:
        if design in (pair["design_a"], pair["design_b"]):
            own, other, end, sign = ("a", "b", "high", 1) if design == pair["design_a"] else ("b", "a", "low", -1)
            bound = sign * pair[f"equivalence_{end}"]
            corrected = sign * pair[f"corrected_{end}"]
            yield {
                "other": pair[f"design_{other}"],
                "matched": pair["verdict"] in (f"{own}_better", "equivalent") or max(bound, corrected) < margin,
                "worse": pair["verdict"] == f"{other}_better",
                "loss": max(bound, sign * pair[f"difference_{end}"]),
            }


def recommend(
    summary: Mapping[str, Row], pairs: Sequence[Row], margin: float, floors: frozenset[str]
) -> dict[str, Any]:
    """The cheapest design shown to be within the margin of, or better than, every other.

    That takes a verdict of better or equivalent, or a corrected interval that rules out a loss of the margin.
    A plain interval would not do: of several equal designs, one would often pass by luck.

    Failing that, `established` is false, and `design` is the cheapest one not shown to be worse. The floor
    is no candidate. Without token counts, the most accurate design stands in for the cheapest.
    """
    designs = [name for name in summary if name not in floors] or list(summary)
    designs.sort(key=lambda name: (summary[name].get("tokens_mean") or 0, -summary[name]["accuracy"]))
    rivals = {name: [r for r in _against_others(name, pairs, margin) if r["other"] in designs] for name in designs}
    shown = [name for name in designs if rivals[name] and all(r["matched"] for r in rivals[name])]
    unbeaten = [name for name in designs if not any(rival["worse"] for rival in rivals[name])]
    design = (shown or unbeaten or designs)[0]
    closest = max(rivals[design], key=lambda rival: rival["loss"], default=None)
    return {
        "design": design,
        "established": bool(shown),
        "max_loss": closest and max(closest["loss"], 0.0),
        "loss_against": closest and closest["other"],
    }
