"""The verdict's sentences on the floor: a design that calls no model."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder


@dataclass(frozen=True)
class Standing:
    sentence: str
    headline: str = ""
    """The clause for the headline, where the floor beats or ties the named design."""


def against_floors(results: ResultsFolder) -> Iterator[Standing]:
    """The most accurate floor comes first."""
    design, accuracy = results.recommendation["design"], {name: r["accuracy"] for name, r in results.summary.items()}
    floors = [name for name in results.floors if name in accuracy and design not in results.floors]
    for floor in sorted(floors, key=lambda name: -accuracy[name]):
        pair, named = results.pair(floor, design), f"{floor}, which calls no model"
        theirs, ours, lead = (
            say.percent(accuracy[floor]),
            say.percent(accuracy[design]),
            accuracy[floor] - accuracy[design],
        )
        if say.winner(pair) == floor:
            all_lose = all(say.winner(results.pair(floor, name)) == floor for name in results.contenders)
            beaten = "every design that does" if all_lose and len(results.contenders) > 1 else design
            against = ours if beaten == design else f"{ours} for {design}"
            yield Standing(
                f"The floor is better: {named}, beats {beaten}, with {theirs} against {against}.", "the floor is better"
            )
        elif say.winner(pair) == design:
            yield Standing(f"{design} is better than {named}: {ours} against {theirs}.")
        elif pair["verdict"] == "equivalent":
            yield Standing(
                f"{design} is equivalent, within {say.margin(results.plan)}, to {named}: {ours} against {theirs}.",
                f"the floor ties with {design}",
            )
        elif round(lead, 9) >= 0:
            scored = "scored higher than" if round(lead, 9) else "scored as high as"
            yield Standing(
                f"The floor {scored} {design}: {named}, has {theirs} against {ours}. That pair is inconclusive.",
                f"the floor {scored} {design}",
            )
        else:
            yield Standing(f"{design} is not shown to beat {named}: {ours} against {theirs}.")
