"""The figures. Each `_draw_NAME(results)` gives a drawing, or None where it has no data, and `draw_all` saves them.

A new one needs a line in `FIGURES`. Keep to canvas.py's width and its one font size, which suit a phone.
"""

import warnings
from collections.abc import Sequence
from itertools import cycle
from math import ceil, inf
from pathlib import Path
from typing import Any

import matplotlib.style
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from bakeoff.core.files import atomic, write_json
from bakeoff.core.health import NOT_APPLIED
from bakeoff.core.metrics import COST_RATIOS
from bakeoff.core.tables import BREAKDOWNS, EFFECTS, LOOKS, NODES, NOISE, Row
from bakeoff.report import wording as say
from bakeoff.report.canvas import (
    BESIDE,
    EDGE,
    FONT,
    INK,
    LEADING,
    LEGEND,
    OVERHANG,
    PAPER,
    SOFT,
    WASH,
    WIDTH,
    Drawing,
    Legend,
    add_axes,
    add_legend,
    beside,
    boxes,
    estimate,
    inches,
    margin_band,
    plot_over_legend,
    room_beside,
    rows,
    short,
    span,
    style,
    swatch,
    tick,
    words,
    wrap,
    write,
)
from bakeoff.report.costs import NOUNS
from bakeoff.report.factors import by_factor, timing_caution
from bakeoff.report.results import CAPTIONS, ResultsFolder
from bakeoff.report.waves import stop_reason

# Each measure's axis, and the episodes that it is for.
_COST_AXES = {
    "tokens": ("mean tokens an episode", 1),
    "money": ("money for 1,000 episodes", 1000),
    "seconds": ("mean seconds an episode", 1),
}
# Seven shapes and the twelve colours pair off in 84 ways. The square is the floor's.
_SHAPES = "o^DvPX<"


def pareto_front(designs: Sequence[Row]) -> list[Row]:
    front: list[Row] = []
    for row in sorted(designs, key=lambda row: (row["cost"], -row["accuracy"])):
        if not front or row["accuracy"] > front[-1]["accuracy"]:
            front.append(row)
    return front


def _cost_span(row: Row) -> list[float]:
    return [row["cost"] if row[end] is None else row[end] for end in ("cost_low", "cost_high")]


def _accuracy_alone(results: ResultsFolder) -> Drawing | None:
    if not any(row["accuracy"] for row in results.summary.values()):
        return None
    figure, (axes,) = rows(list(results.summary), [("", f"{results.measure}, %")])
    for y, (design, row) in enumerate(results.summary.items()):
        estimate(axes, y, row, "accuracy", results.colours[design])
    span(axes, 0, 100)
    return Drawing(figure, "accuracy", "Accuracy", f"Lines are {results.interval}s by item.{results.own_items}")


def _draw_accuracy_cost(results: ResultsFolder) -> Drawing | None:
    """Accuracy against cost, with the Pareto front. Without costs, accuracy alone."""
    measure, drawn = results.cost, [name for name in results.summary if results.has_cost(name)]
    if measure is None or not drawn:
        return _accuracy_alone(results)
    label, scale = _COST_AXES[measure]
    if measure == "money" and results.currency:
        label = f"{label}, in {results.currency}"
    ends = {"cost": f"{measure}_mean", "cost_low": f"{measure}_low", "cost_high": f"{measure}_high"}
    designs = [
        row | {end: row[column] and scale * row[column] for end, column in ends.items()}
        for name, row in results.summary.items()
        if name in drawn
    ]
    # An interval from a handful of items can reach far enough to squeeze every design into a corner.
    most = min(max(_cost_span(row)[1] for row in designs), 3 * max(row["cost"] for row in designs)) or 1
    low, high = min(row["accuracy_low"] for row in designs), max(row["accuracy_high"] for row in designs)
    bottom, top, right = 100 * low - 4, 100 * high + 4, 1.12 * most
    marks: dict[str, dict[str, Any]] = {}
    shapes = cycle(_SHAPES)
    for name in drawn:
        shape = "s" if name in results.floors else next(shapes)
        marks[name] = {"marker": shape, "color": results.colours[name], "ms": 8, "mec": PAPER, "mew": 0.6, "ls": ""}
    figure, axes = plot_over_legend(marks, label, f"{results.measure}, %")
    span(axes, -0.03 * most, right)
    shares = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(bottom, top)
    axes.set(yticks=[share for share in shares if 0 <= share <= 100], ylim=(bottom, top))
    for row in designs:
        x, y, colour = row["cost"], 100 * row["accuracy"], results.colours[row["design"]]
        axes.plot([x, x], [100 * row["accuracy_low"], 100 * row["accuracy_high"]], color=colour, alpha=0.6, lw=1.3)
        axes.plot(_cost_span(row), [y, y], color=colour, alpha=0.6, lw=1.3)
        axes.plot(x, y, zorder=5, **marks[row["design"]])
    caption = "Up and to the left is better. Lines are 95% intervals by item."
    if results.in_waves:
        caption += f" Those of {results.measure} are repeated intervals, and those of cost only describe."
    if results.items_differ:
        caption += results.own_items
    else:
        # A floor is never recommended, and at no tokens it would often be the whole front.
        front = pareto_front([row for row in designs if row["design"] not in results.floors] or designs)
        xs, ys = [*(row["cost"] for row in front), right], [100 * row["accuracy"] for row in [*front, front[-1]]]
        axes.step(xs, ys, where="post", color=SOFT, lw=0.9, linestyle=(0, (4, 3)), zorder=1)
        caption += (
            " The dashed line is the Pareto front: "
            f"the best score seen at each cost{', floors apart' if results.floors else ''}. It is no test."
        )
    if left_out := [name for name in results.summary if name not in drawn]:
        caption += f" Not drawn, for want of a cost: {say.listed(left_out)}."
    return Drawing(figure, "accuracy", f"Accuracy against {measure}", caption)


def _draw_judge(results: ResultsFolder) -> Drawing | None:
    """The judge's score of each design beside the corrected one."""
    if not results.labelled:
        return None
    alone: dict[str, Any] = {"marker": "D", "ls": "", "mfc": PAPER, "ms": 6}
    legend: Legend = {f"{results.grader} alone": alone, "corrected": {"marker": "o", "ls": ""}}
    figure, (axes,) = rows(list(results.summary), [("", "score, %")], legend=legend)
    for y, (design, row) in enumerate(results.summary.items()):
        estimate(axes, y, row, "accuracy", results.colours[design])
        axes.plot(100 * (results.uncorrected(row) or 0), y, color=INK, clip_on=False, zorder=2.5, **alone)
    span(axes, 0, 100)
    caption = "Lines are 95% intervals of the corrected score. A gap that differs between designs can turn a verdict."
    return Drawing(figure, "judge", "Before and after the labels", caption)


_MOST_PAIRS = 21
_VERDICT_WORDS = {"a_better": "worse", "b_better": "better"}


def _pair_label(pair: Row) -> str | list[str]:
    """A pair that is too long for one line breaks between its names."""
    first, second, room = pair["design_b"], f"− {pair['design_a']}", WIDTH - 2 * EDGE
    return both if inches(both := f"{first} {second}") <= room else [*wrap(first, room, 2), *wrap(second, room, 2)]


def _draw_differences(results: ResultsFolder) -> Drawing | None:
    """Each paired difference against the equivalence margin."""
    pick, pairs, left_out = results.recommendation["design"], results.main_pairs, ""
    own = [pair for pair in results.pairs if pick in (pair["design_a"], pair["design_b"])]
    if len(pairs) > _MOST_PAIRS:
        pairs, left_out = own, f" Only the pairs with {pick} are drawn; the tables hold all {len(results.pairs)}."
    else:
        pairs = pairs + [pair for pair in own if pair not in pairs]
    if not pairs:
        return None
    verdicts = [
        (_VERDICT_WORDS.get(pair["verdict"]) or pair["verdict"])
        + "†" * (pair not in results.main_pairs or bool(pair["post_hoc"]))
        for pair in pairs
    ]
    legend: Legend = {results.interval: {"linewidth": 4}, "for all pairs": {"linewidth": 1.2}}
    panel, right = ("", f"difference in {results.measure}, points"), max(map(inches, verdicts)) + 0.1
    figure, (axes,) = rows([_pair_label(pair) for pair in pairs], [panel], legend=legend, right=right)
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


_MOST_PANELS, _MOST_MARKED = 12, 5
# In inches.
_LEFT, _GUTTER, _SWATCH, _BODY, _TICKS = 0.56, 0.3, 0.16, 1.2, 0.36
_PANEL = (WIDTH - _LEFT - _GUTTER - OVERHANG) / 2
_BOUNDS_LEGEND: Legend = {
    "margin": {"color": INK, "linewidth": 0.8, "linestyle": (0, (3, 2))},
    "not cleared": {"marker": "o", "markersize": 4, "linestyle": "", "mfc": PAPER},
    "cleared": {"marker": "o", "markersize": 4, "linestyle": ""},
}


def _bound_in_points(row: Row) -> float:
    """A bound from few items can pass what any design could lose."""
    return float(100 * min(max(row["bound"], -1), 1))


def _scale_bounds(axes: Axes, margin: float, bounds: list[float]) -> None:
    """Close to linear near the margin, where the decisions fall, and logarithmic far from it."""
    axes.set_yscale("asinh", linear_width=margin)
    warp = axes.yaxis.get_transform()
    low, high = warp.transform([min(0, *bounds), max(2 * margin, *bounds)])
    room = high - low
    bottom, top = warp.inverted().transform([low - 0.08 * room, high + 0.08 * room])
    ticks = [margin]
    for value in (0, 20, -20, 50, -50, 10, -10, 100, -100, 5, -5):
        apart = abs(warp.transform(ticks) - warp.transform([value])).min()
        ticks += [value] * bool(bottom <= value <= top and apart > 0.17 * room)
    axes.set(yticks=ticks, ylim=(bottom, top))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhspan(bottom, margin, color=WASH, linewidth=0, zorder=0)
    axes.axhline(margin, color=INK, linewidth=0.8, linestyle=(0, (3, 2)), zorder=1.8)


def _plot_bounds(axes: Axes, results: ResultsFolder, design: str) -> None:
    stop = results.stopping[design]
    crowded, rows = len(results.stopping) > _MOST_MARKED, results.rows(LOOKS, design=design)
    # Among many rivals, the marks would hide each other. The one that holds a design back is what a look turns on.
    worst = {row["items"]: row for row in sorted(rows, key=lambda row: (not row["cleared"], row["bound"]))}
    for rival in dict.fromkeys(row["rival"] for row in rows):
        looks, colour = [row for row in rows if row["rival"] == rival], results.colours[rival]
        weight, alpha = (0.7, 0.7) if crowded else (1.2, 1)
        axes.plot(
            [row["items"] for row in looks], list(map(_bound_in_points, looks)), color=colour, lw=weight, alpha=alpha
        )
        looks = [row for row in looks if not crowded or row is worst[row["items"]]]
        for cleared, fill in ((False, PAPER), (True, colour)):
            marked = [row for row in looks if row["cleared"] == cleared]
            xs, ys = [row["items"] for row in marked], list(map(_bound_in_points, marked))
            axes.plot(xs, ys, "o", color=colour, mfc=fill, markersize=4, zorder=3)
    span(axes, 0, 1.05 * stop["max_items"], whole=True)
    axes.yaxis.set_major_formatter(FuncFormatter(tick))
    axes.grid(True)


def _outcome(results: ResultsFolder, design: str) -> str:
    stop = results.stopping[design]
    return f"{stop_reason(results, stop)[0]} at look {stop['decided_look']}"


def _draw_bounds(results: ResultsFolder) -> Drawing | None:
    """In waves: the most that each design may lose to each rival, look by look, against the margin."""
    if not results.in_waves or not results.rows(LOOKS):
        return None
    longest = sorted(
        results.stopping, key=lambda name: (name != results.recommendation["design"], -results.items(name))
    )
    drawn = [name for name in results.stopping if name in longest[:_MOST_PANELS]]
    room = _PANEL + OVERHANG - 0.02
    names = {design: wrap(design, room - _SWATCH, 4) for design in drawn}
    ends = {design: wrap(_outcome(results, design), room) for design in drawn}
    head = LEADING * max(len(names[design]) + len(ends[design]) for design in drawn) + 0.08
    band, top = head + _BODY + _TICKS, LEGEND + LEADING + 0.06
    height = top + band * ceil(len(drawn) / 2) + 0.1
    figure, bounds = Figure(figsize=(WIDTH, height)), list(map(_bound_in_points, results.rows(LOOKS)))
    for number, design in enumerate(drawn):
        line, column = divmod(number, 2)
        x, y = _LEFT + column * (_PANEL + _GUTTER), top + line * band + head
        axes = add_axes(figure, x, y, _PANEL, _BODY)
        _scale_bounds(axes, 100 * results.plan["margin"], bounds)
        _plot_bounds(axes, results, design)
        axes.tick_params(labelleft=column == 0)
        end = y - 0.08 - LEADING * len(ends[design])
        name = end - LEADING * len(names[design])
        swatch(figure, x + 0.05, name, results.colours[design], "s")
        write(figure, x + _SWATCH, name, names[design])
        write(figure, x, end, ends[design], color=SOFT)
    write(figure, _LEFT + _PANEL + _GUTTER / 2, height - 0.22, ["items"], ha="center", color=SOFT)
    write(figure, EDGE, LEGEND - 0.04, ["may lose, points"], color=SOFT)
    add_legend(figure, _BOUNDS_LEGEND)
    caption = (
        f"A panel shows the most {results.measure} that its design may lose to each rival, in the rival's colour, at "
        f"each look that both ran. It is cleared once that is under the margin of {say.margin(results.plan)}, or it "
        "is shown to be better, and it stays cleared. A high bound may only mean few items. The scale is stretched "
        "near the margin."
    )
    if len(results.stopping) > _MOST_MARKED:
        caption += " Each look has one mark: the highest bound that is not cleared, or else the highest."
    if len(drawn) < len(longest):
        caption += f" These are the {len(drawn)} of {len(longest)} designs that ran longest; looks.parquet holds all."
    return Drawing(figure, "waves", "Each bound by look", caption)


_INPUT_ALPHA = 0.45


def _draw_nodes(results: ResultsFolder) -> Drawing | None:
    """Tokens by node of each design's graph."""
    nodes = [row for design in results.summary for row in results.rows(NODES, **results.headline, design=design)]
    totals = [row["tokens_in_mean"] + row["tokens_out_mean"] for row in nodes]
    if not any(totals):
        return None
    labels = [short(row["node"] or "unnamed", BESIDE) for row in nodes]
    designs = [row["design"] for row in nodes]
    headings = {designs.index(design): design for design in designs}
    legend: Legend = {"input": {"linewidth": 7, "alpha": _INPUT_ALPHA}, "output": {"linewidth": 7}}
    figure, (axes,) = rows(labels, [("", "mean tokens an episode")], legend=legend, headings=headings)
    colours, read = [results.colours[design] for design in designs], [row["tokens_in_mean"] for row in nodes]
    boxes(axes, [(0, end, y) for y, end in enumerate(read)], [(colour, _INPUT_ALPHA) for colour in colours])
    boxes(axes, [(read[y], end, y) for y, end in enumerate(totals)], colours)
    for y, total in enumerate(totals):
        beside(axes, total, y, say.number(total))
    span(axes, 0, max(totals), spare=inches(f"{max(totals):,.0f}"))
    return Drawing(
        figure, "nodes", "Tokens by node", f"A design's nodes add up to its mean.{results.of_nodes}{results.own_items}"
    )


# In inches: between the columns of two error kinds, and the widest of them.
_GAP, _WIDEST = 0.08, 1.3


def _draw_errors(results: ResultsFolder) -> Drawing | None:
    """Why answers were wrong: the share of each design's episodes with each error kind."""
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
            shown = "·" if not share else "<1%" if share < 0.005 else f"{say.number(100 * share)}%"
            axes.text(x, y, shown, ha="center", va="center")
    caption = "The share of each design's episodes. An episode counts once, under the first kind that applies."
    if "unread" in results.errors:
        caption += " Unread answers are correct, but not grounded."
    return Drawing(figure, "errors", "Error kinds", caption + results.own_items + results.not_corrected("The shares"))


def _draw_grounded(results: ResultsFolder) -> Drawing | None:
    """Correct against grounded."""
    if "grounded" not in results.panels.meanings:
        return None
    questions = results.outcomes.filter(**results.headline).group_by("design", "question_id")
    means = questions.agg(pl.col("correct").mean()).group_by("design").agg(pl.col("correct").mean().round(9))
    correct = dict(means.collect().rows())
    designs = [row for row in results.summary.values() if row["grounded_mean"] is not None]
    if not any(correct[row["design"]] - row["grounded_mean"] > 1e-6 for row in designs):
        return None
    legend: Legend = {
        "grounded": {"marker": "o", "ls": ""},
        "correct": {"marker": "o", "ls": "", "mfc": PAPER, "ms": 9},
    }
    figure, (axes,) = rows([row["design"] for row in designs], [("", "% of questions")], legend=legend)
    for y, row in enumerate(designs):
        colour, low, high = results.colours[row["design"]], 100 * row["grounded_mean"], 100 * correct[row["design"]]
        axes.plot([low, high], [y, y], color=colour, linewidth=1.8)
        axes.plot(high, y, "o", color=colour, mfc=PAPER, markersize=9, clip_on=False, zorder=3)
        axes.plot(low, y, "o", color=colour, markersize=5.5, clip_on=False, zorder=4)
        if high - low >= 0.05:
            beside(axes, high, y, f"−{say.points((high - low) / 100)}", gap=7)
    span(axes, 0, 100, spare=inches("−100.0"))
    caption = "The gap, in points, is answers that were right although the tools did not return all of the gold text."
    caption += results.own_items + results.not_corrected("Both")
    return Drawing(figure, "errors", "Correct against grounded", caption)


_MOST_GROUPS = 9


def _draw_breakdowns(results: ResultsFolder) -> Drawing | None:
    """Accuracy by type, language, or whatever else groups the questions."""
    found = results.rows(BREAKDOWNS, **results.headline)
    if not any(row["accuracy"] for row in found):
        return None
    groups = list(dict.fromkeys((row["by"], row["value"]) for row in found))
    drawn, designs = groups[:_MOST_GROUPS], list(results.summary)
    panels = [(f"{by}: {value}", f"{results.measure}, %") for by, value in drawn]
    figure, made = rows(designs, panels, 2 if len(drawn) == 4 else 3)
    for (by, value), axes in zip(drawn, made, strict=True):
        span(axes, 0, 100)
        for row in results.rows(BREAKDOWNS, **results.headline, by=by, value=value):
            estimate(axes, designs.index(row["design"]), row, "accuracy", results.colours[row["design"]])
    caption = f"Lines are {results.interval}s by item. Descriptive: no test is made within a group.{results.own_items}"
    if len(groups) > len(drawn):
        caption += f" These are the first {len(drawn)} of {len(groups)} groups; the table holds all."
    return Drawing(figure, "breakdowns", "Accuracy in each group", caption)


def _draw_noise(results: ResultsFolder) -> Drawing | None:
    """The noise floor: what changes when a design is asked a question again."""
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


_MOST_CONDITIONS = 6


def _draw_conditions(results: ResultsFolder) -> Drawing | None:
    """Each design under each condition, against itself under `base`."""
    effects = results.rows(EFFECTS, split=results.headline["split"])
    if not (found := [row for row in effects if row["verdict"] != NOT_APPLIED]):
        return None
    names = list(dict.fromkeys(row["condition"] for row in found))
    drawn, designs = names[:_MOST_CONDITIONS], list(dict.fromkeys(row["design"] for row in found))
    ratios = [row["cost_ratio_high"] or row["cost_ratio"] for row in found if row["cost_ratio"] is not None]
    measures = {results.measure_of(row["labelled"]) for row in found}
    measure = measures.pop() if len(measures) == 1 else "score"
    axis_labels = [f"change in {measure}, points", *(["tokens, as a multiple of base"] if ratios else [])]
    panels = [("" if column else name, label) for name in drawn for column, label in enumerate(axis_labels)]
    figure, made = rows(designs, panels, len(axis_labels))
    reach = max(abs(row[f"difference_{end}"]) for row in found for end in ("low", "high"))
    for number, name in enumerate(drawn):
        change, *costs = made[number * len(axis_labels) :][: len(axis_labels)]
        margin_band(change, results.plan["margin"], reach)
        for cost in costs:
            cost.axvline(1, color=SOFT, linewidth=0.8)
            span(cost, 0, 1.08 * max(1.2, *ratios))
        for row in (row for row in found if row["condition"] == name):
            y, colour = designs.index(row["design"]), results.colours[row["design"]]
            estimate(change, y, row, "difference", colour)
            for cost in costs:
                estimate(cost, y, row, "cost_ratio", colour, scale=1)
    caption = "Each design against itself under base, with 95% intervals by item. The band is the equivalence margin."
    if results.in_waves:
        caption += f" Each is on the items that it ran, and the intervals of {results.measure} are repeated ones."
    if measures:
        caption += " Labels correct only some conditions; the table says which."
    if len(found) < len(effects):
        caption += " A design is left out where the condition did not reach its tools."
    if len(names) > len(drawn):
        caption += f" These are the first {len(drawn)} of {len(names)} conditions; the table holds all."
    return Drawing(figure, "conditions", "What each condition changes", caption)


_MOST_STEPS = 6


def _draw_factors(results: ResultsFolder) -> Drawing | None:
    """What each level of a sweep changes against another: in accuracy, in cost and in time."""
    drawn: list[Row] = []
    headings, is_cut = {}, False
    for name, own in by_factor(results).items():
        if own := [row for row in own if row["pairs"]]:
            headings[len(drawn)], is_cut = name, is_cut or len(own) > _MOST_STEPS
            largest = sorted(own, key=lambda row: -abs(row["difference"]))[:_MOST_STEPS]
            drawn += [row for row in own if row in largest]
    if not drawn:
        return None
    labels = [f"{row['level']} vs {row['against']}{'†' * bool(row['depends_on'])}" for row in drawn]
    if max(map(inches, labels)) > BESIDE:
        # Long labels stand above their rows, where the headings would.
        labels = [f"{headings[max(n for n in headings if n <= y)]}: {label}" for y, label in enumerate(labels)]
    measures = dict.fromkeys(["money" if results.cost == "money" else "tokens", "seconds"])
    stems = {NOUNS[m]: COST_RATIOS[m] for m in measures if any(row[COST_RATIOS[m]] is not None for row in drawn)}
    panels = [(results.measure, "points"), *((noun, "times") for noun in stems)]
    figure, (change, *costs) = rows(labels, panels, 2, headings=headings)
    margin_band(change, results.plan["margin"], max(abs(r[f"difference_{e}"]) for r in drawn for e in ("low", "high")))
    for y, row in enumerate(drawn):
        estimate(change, y, row, "difference", INK if row["verdict"] in ("better", "worse") else SOFT)
    for axes, stem in zip(costs, stems.values(), strict=True):
        axes.axvline(1, color=SOFT, linewidth=0.8)
        span(axes, 0, 1.08 * max(1.2, *(min(row[f"{stem}_high"] or inf, 3 * (row[stem] or 0)) for row in drawn)))
        for y, row in enumerate(drawn):
            estimate(axes, y, row, stem, SOFT, scale=1)
    caption = (
        "The level named first against the second, averaged over the other factors. The intervals are corrected for "
        f"the number of factors and levels. The band is the margin of {say.margin(results.plan)} either way."
    )
    caption += " † The change depends on another factor, so this average misleads." * any("†" in n for n in labels)
    caption += f" Only a factor's {_MOST_STEPS} largest changes are drawn; the table holds all." * is_cut
    return Drawing(figure, "factors", "What each factor changes", caption + timing_caution(drawn))


FIGURES = {
    "factors": _draw_factors,
    "bounds": _draw_bounds,
    "accuracy_cost": _draw_accuracy_cost,
    "judge": _draw_judge,
    "differences": _draw_differences,
    "nodes": _draw_nodes,
    "errors": _draw_errors,
    "grounded": _draw_grounded,
    "breakdowns": _draw_breakdowns,
    "noise": _draw_noise,
    "conditions": _draw_conditions,
}

# Left to itself, Matplotlib stamps each file with the date and its own address.
_METADATA = {"svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]), "png": {"Software": None}}


def draw_all(out: Path) -> None:
    results, folder = ResultsFolder(out), out / CAPTIONS.parent
    captions, written = [], set()
    # Starting from the defaults keeps a user's matplotlibrc out of the result.
    with matplotlib.style.context(["default", style()]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, draw in FIGURES.items():
            if (drawing := draw(results)) is None:
                continue
            for suffix, metadata in _METADATA.items():
                written.add(path := folder / f"{name}.{suffix}")
                with atomic(path) as partial:
                    drawing.figure.savefig(partial, format=suffix, metadata=metadata)
            captions.append(
                {"name": name, "section": drawing.section, "title": drawing.title, "caption": drawing.caption}
            )
    # Only our own files go, since `bakeoff compare --out` may name a folder that has other figures in it.
    ours = {*FIGURES, *(entry["name"] for entry in results.captions)}
    for stale in {path for suffix in _METADATA for path in folder.glob(f"*.{suffix}") if path.stem in ours} - written:
        stale.unlink()
    write_json(out / CAPTIONS, captions)
