"""Each paired difference against the equivalence margin."""

from bakeoff.core.tables import Row
from bakeoff.report.figures.canvas import EDGE, INK, SOFT, WIDTH, Drawing, Legend, margin_band
from bakeoff.report.figures.lettering import inches, wrap
from bakeoff.report.figures.rows import rows
from bakeoff.report.results import ResultsFolder

_MOST_PAIRS = 21
_WORDS = {"a_better": "worse", "b_better": "better"}


def _label(pair: Row) -> str | list[str]:
    """A pair that is too long for one line breaks between its names."""
    first, second, room = pair["design_b"], f"− {pair['design_a']}", WIDTH - 2 * EDGE
    return both if inches(both := f"{first} {second}") <= room else [*wrap(first, room, 2), *wrap(second, room, 2)]


def draw(results: ResultsFolder) -> Drawing | None:
    pick, pairs, left_out = results.recommendation["design"], results.main_pairs, ""
    own = [pair for pair in results.pairs if pick in (pair["design_a"], pair["design_b"])]
    if len(pairs) > _MOST_PAIRS:
        pairs, left_out = own, f" Only the pairs with {pick} are drawn; the tables hold all {len(results.pairs)}."
    else:
        pairs = pairs + [pair for pair in own if pair not in pairs]
    if not pairs:
        return None
    verdicts = [
        (_WORDS.get(pair["verdict"]) or pair["verdict"])
        + "†" * (pair not in results.main_pairs or bool(pair["post_hoc"]))
        for pair in pairs
    ]
    legend: Legend = {results.interval: {"linewidth": 4}, "corrected": {"linewidth": 1.2}}
    panel, right = ("", f"difference in {results.measure}, points"), max(map(inches, verdicts)) + 0.1
    figure, (axes,) = rows([_label(pair) for pair in pairs], [panel], legend=legend, right=right)
    for row, pair in enumerate(pairs):
        colour = results.colours[pair["design_b"]]
        for stem, weight in (("corrected", 1.2), ("difference", 4)):
            axes.plot([100 * pair[f"{stem}_low"], 100 * pair[f"{stem}_high"]], [row, row], color=colour, lw=weight)
        axes.plot(100 * pair["difference"], row, "o", color=INK, markersize=5, clip_on=False)
        ink, edge = SOFT if pair["verdict"] == "inconclusive" else INK, axes.get_yaxis_transform()
        axes.annotate(verdicts[row], (1, row), (8, 0), edge, "offset points", va="center", color=ink)
    margin = results.plan["margin"]
    margin_band(axes, margin, max(abs(pair[f"corrected_{end}"]) for pair in pairs for end in ("low", "high")))
    caption = (
        f"Right of zero, the design named first did better. The band is the margin of {100 * margin:g} points either "
        "way. The thin line is corrected for the number of pairs. The verdicts come from the tests, not from these "
        f"intervals.{left_out}"
    )
    if results.items_differ:
        caption += " Each pair is on the items that both ran."
    if any(verdict.endswith("†") for verdict in verdicts):
        caption += " † Secondary or post hoc."
    return Drawing(figure, "pairs", "Paired differences", caption)
