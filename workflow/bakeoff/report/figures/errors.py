"""Why answers were wrong: the share of each design's episodes with each error kind."""

from math import ceil

from bakeoff.report.figures.canvas import SOFT, Drawing
from bakeoff.report.figures.lettering import FONT, LEADING, inches, words, wrap
from bakeoff.report.figures.rows import boxes, room_beside, rows
from bakeoff.report.results import ResultsFolder

_GAP, _WIDEST = 0.08, 1.3


def draw(results: ResultsFolder) -> Drawing | None:
    if not results.errors:
        return None
    designs, kinds = list(results.summary), list(results.errors)
    shares = {k: [n[d] / results.summary[d]["episodes"] for d in designs] for k, n in results.errors.items()}
    names = {kind: kind.replace("_", " ") for kind in kinds}
    widest = max(inches(word.strip()) for name in ("100%", *names.values()) for word in words(name))
    # Kinds that do not fit side by side go on in another band below.
    room = room_beside(designs)
    bands = ceil(len(kinds) / int(room / (min(widest, _WIDEST) + _GAP)))
    across, most = ceil(len(kinds) / bands), max(map(max, shares.values()))
    column = min(room / across, _WIDEST + _GAP)
    titles = {kind: wrap(name, column - _GAP + 0.01) for kind, name in names.items()}
    head = LEADING * max(map(len, titles.values())) + 0.04
    figure, made = rows(designs, [("", "")] * bands, across=1, head=head, ticks=False)
    for number, kind in enumerate(kinds):
        axes, x = made[number // across], number % across
        axes.set_xlim(-0.5, room / column - 0.5)
        for line, text in enumerate(reversed(titles[kind])):
            above = (0, 72 * LEADING * line + 0.6 * FONT)
            axes.annotate(text, (x, 1), above, axes.get_xaxis_transform(), "offset points", ha="center", color=SOFT)
        tints = [(results.colours[d], s and 0.08 + 0.52 * s / most) for d, s in zip(designs, shares[kind], strict=True)]
        boxes(axes, [(x - 0.47, x + 0.47, y) for y in range(len(designs))], tints, 0.19)
        for y, share in enumerate(shares[kind]):
            axes.text(x, y, "·" if not share else "<1%" if share < 0.005 else f"{share:.0%}", ha="center", va="center")
    caption = "The share of each design's episodes. An episode counts once, under the first kind that applies."
    if "unread" in results.errors:
        caption += " Unread answers are correct, but not grounded."
    return Drawing(figure, "errors", "Error kinds", caption + results.own_items)
