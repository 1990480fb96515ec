"""The verdict's sentences on the floor: a design that calls no model."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder
from bakeoff.report.shared_items import on_shared, shared_means


@dataclass(frozen=True)
class Standing:
    sentence: str
    headline: str = ""
    """The clause for the headline, where the floor beats or ties the named design."""


def against_floors(results: ResultsFolder) -> Iterator[Standing]:
    """The most accurate floor comes first."""
    design = results.recommendation["design"]
    floors = [name for name in results.floors if name in results.summary and design not in results.floors]
    means = {floor: shared_means(results, floor, design) for floor in floors}
    for floor in sorted(floors, key=lambda name: -means[name][0]):
        pair, named = results.pair(floor, design), f"{floor}, which calls no model"
        (theirs, ours), lead = map(say.percent, means[floor]), means[floor][0] - means[floor][1]
        where = on_shared(results, floor, design)
        if say.winner(pair) == floor:
            all_lose = all(say.winner(results.pair(floor, name)) == floor for name in results.contenders)
            beaten = "every design that does" if all_lose and len(results.contenders) > 1 else design
            against = ours if beaten == design else f"{ours} for {design}"
            yield Standing(
                f"The floor is better: {named}, beats {beaten}, with {theirs} against {against}{where}.",
                "the floor is better",
            )
        elif say.winner(pair) == design:
            yield Standing(f"{design} is better than {named}: {ours} against {theirs}{where}.")
        elif pair["verdict"] == "equivalent":
            yield Standing(
                f"{design} is equivalent, within {say.margin(results.plan)}, to {named}: "
                f"{ours} against {theirs}{where}.",
                f"the floor ties with {design}",
            )
        elif round(lead, 9) >= 0:
            scored = "scored higher than" if round(lead, 9) else "scored as high as"
            yield Standing(
                f"The floor {scored} {design}: {named}, has {theirs} against {ours}{where}. That pair is inconclusive.",
                f"the floor {scored} {design}",
            )
        else:
            yield Standing(f"{design} is not shown to beat {named}: {ours} against {theirs}{where}.")
