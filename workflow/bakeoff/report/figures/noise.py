"""The noise floor: what changes when a design is asked a question again."""

from bakeoff.core.tables import NOISE
from bakeoff.report.figures.canvas import Drawing, beside, span
from bakeoff.report.figures.lettering import inches
from bakeoff.report.figures.rows import boxes, rows
from bakeoff.report.results import ResultsFolder


def draw(results: ResultsFolder) -> Drawing | None:
    if (group := next((group for group in results.groups if results.rows(NOISE, **group)), None)) is None:
        return None
    found = results.rows(NOISE, **group)
    measures = {
        "answer changed": [None if row["identical"] is None else 1 - row["identical"] for row in found],
        "right to wrong": [row["flipped_to_wrong"] / row["pairs"] for row in found],
        "wrong to right": [row["flipped_to_right"] / row["pairs"] for row in found],
    }
    known = {name: [100 * (s or 0) for s in shares] for name, shares in measures.items() if None not in shares}
    if not any(map(any, known.values())):
        return None
    figure, made = rows([row["design"] for row in found], [(name, "% of repeats") for name in known])
    most = max(5.0, *(max(shares) for shares in known.values()))
    for axes, shares in zip(made, known.values(), strict=True):
        boxes(
            axes, [(0, share, y) for y, share in enumerate(shares)], [results.colours[row["design"]] for row in found]
        )
        span(axes, 0, most, spare=inches("00.0"))
        for y, share in enumerate(shares):
            beside(axes, share, y, f"{share:.3g}" if share >= 10 else f"{share:.2g}")
    caption = (
        f"Each repeat against the one before, on the {group['split']} split under {group['condition']}. "
        "Designs can disagree this often by chance alone."
    )
    return Drawing(figure, "noise", "What changes on a repeat", caption + results.own_items * results.has_waves(group))
