"""Why answers were wrong: the share of each design's episodes with each error kind."""

from bakeoff.report.figures.canvas import FONT, SOFT, WIDTH, Drawing, rows, short
from bakeoff.report.results import ResultsFolder


def draw(results: ResultsFolder) -> Drawing | None:
    if not results.errors:
        return None
    figure, (axes,) = rows([short(name, 1.3) for name in results.summary], [("", "")], height=0.3, above=0.32)
    axes.set_axis_off()
    axes.set_xlim(-0.5, max(len(results.errors), 4) - 0.5)

    shares = {
        (x, y): counts[design] / row["episodes"]
        for x, counts in enumerate(results.errors.values())
        for y, (design, row) in enumerate(results.summary.items())
    }
    size, most, designs = FONT - (1 if len(results.errors) < 7 else 2.3), max(shares.values()), list(results.summary)
    room = 0.98 * axes.get_position().width * WIDTH / max(len(results.errors), 4) * FONT / size
    for x, kind in enumerate(results.errors):
        for line, word in enumerate(reversed(kind.replace("_", " ").split(maxsplit=1))):
            axes.text(x, -0.7 - 0.5 * line, short(word, room), ha="center", color=SOFT, size=size)
    for (x, y), share in shares.items():
        if share:
            axes.bar(x, 0.88, 0.94, y - 0.44, color=results.colours[designs[y]], alpha=0.08 + 0.52 * share / most)
        text = "·" if not share else "<1%" if share < 0.005 else f"{share:.0%}"
        axes.text(x, y, text, ha="center", va="center", size=FONT - 0.5)
    caption = "The share of each design's episodes. An episode counts once, under the first kind that applies."
    if "unread" in results.errors:
        caption += " Unread answers are correct, but not grounded."
    return Drawing(figure, "errors", "Error kinds", caption + results.own_items)
