"""The noise floor: what changes when a design is asked a question again."""

from bakeoff.core.tables import NOISE
from bakeoff.report.figures.canvas import Drawing, beside, rows, short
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
    figure, made = rows([short(row["design"], 1.3) for row in found], [(name, "% of repeats") for name in known])
    most = max(5.0, *(max(shares) for shares in known.values()))
    for axes, shares in zip(made, known.values(), strict=True):
        axes.barh(range(len(found)), shares, 0.6, color=[results.colours[row["design"]] for row in found])
        axes.set_xlim(0, 1.35 * most)
        for y, share in enumerate(shares):
            beside(axes, share, y, f"{share:.3g}" if share >= 10 else f"{share:.2g}")
    caption = (
        f"Each repeat against the one before, on the {group['split']} split under {group['condition']}. "
        "Designs can disagree this often by chance alone."
    )
    return Drawing(figure, "noise", "What changes on a repeat", caption + results.own_items * results.has_waves(group))
