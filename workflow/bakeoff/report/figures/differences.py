"""Each paired difference against the equivalence margin."""

from bakeoff.report.figures.canvas import FONT, INK, SOFT, Drawing, Legend, margin_band, rows, short
from bakeoff.report.results import ResultsFolder

_MOST_PAIRS = 21
_WORDS = {"a_better": "worse", "b_better": "better"}


def draw(results: ResultsFolder) -> Drawing | None:
    pick, pairs, left_out = results.recommendation["design"], results.main_pairs, ""
    own = [pair for pair in results.pairs if pick in (pair["design_a"], pair["design_b"])]
    if len(pairs) > _MOST_PAIRS:
        pairs, left_out = own, f" Only the pairs with {pick} are drawn; the tables hold all {len(results.pairs)}."
    else:
        pairs = pairs + [pair for pair in own if pair not in pairs]
    if not pairs:
        return None
    labels = [f"{short(pair['design_b'], 1.25)} − {short(pair['design_a'], 1.25)}" for pair in pairs]
    legend: Legend = {results.interval: {"linewidth": 4}, "corrected for the number of pairs": {"linewidth": 1.2}}
    panel = ("", f"difference in {results.measure}, points")
    figure, (axes,) = rows(labels, [panel], legend=legend, height=0.28, right=0.9)
    for row, pair in enumerate(pairs):
        colour = results.colours[pair["design_b"]]
        for stem, weight in (("corrected", 1.2), ("difference", 4)):
            axes.plot([100 * pair[f"{stem}_low"], 100 * pair[f"{stem}_high"]], [row, row], color=colour, lw=weight)
        axes.plot(100 * pair["difference"], row, "o", color=INK, markersize=5, clip_on=False)
        word, settled = _WORDS.get(pair["verdict"]) or pair["verdict"], pair["verdict"] != "inconclusive"
        word += "" if pair in results.main_pairs and not pair["post_hoc"] else "†"
        look = {"va": "center", "size": FONT - 0.5, "color": INK if settled else SOFT}
        axes.text(1.04, row, word, look, transform=axes.get_yaxis_transform())
    margin = results.plan["margin"]
    margin_band(axes, margin, max(abs(pair[f"corrected_{end}"]) for pair in pairs for end in ("low", "high")))
    caption = (
        f"Right of zero, the design named first did better. The band is the margin of {100 * margin:g} points either "
        f"way. The verdicts come from the tests, not from these intervals.{left_out}"
    )
    if results.items_differ:
        caption += " Each pair is on the items that both ran."
    if any(text.get_text().endswith("†") for text in axes.texts):
        caption += " † Secondary or post hoc."
    return Drawing(figure, "pairs", "Paired differences", caption)
