import random
import warnings
from itertools import combinations

import matplotlib.style
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from bakeoff.report.figures import FIGURES, draw_all
from bakeoff.report.figures.accuracy_cost import pareto_front
from bakeoff.report.figures.canvas import style
from bakeoff.report.figures.placement import Box
from bakeoff.report.figures.scatter import Mark, scatter
from bakeoff.report.results import FLOOR_COLOUR, PALETTE, ResultsFolder

NAMES = ["retrieval", "$\\frac{$", "a|<b>", "遅延再計画", *(f"a_rather_long_name_of_a_design_{n}" for n in range(7))]
LONG = [
    "anthropic/claude-sonnet-4-0:react",
    "claude-haiku-4-5-20251001.validation-baseline-eval",
    "claude-haiku-4-5-20251001.validation-reflexion-eval",
    "遅延再計画つき検証エージェント",
    "W" * 90,
]
SHORT = ["react", "plan_execute", "draft_verify", "検証", "router", "a", *(f"gpt-5-v{n}" for n in range(6))]


def varied(row):
    """Some answers are not grounded, and some change on a repeat."""
    if row["question_id"] == "q0000":
        return {"grounded": False}
    return row["repeat"] and row["question_id"] == "q0001" and {"correct": False, "grounded": False, "answer": "no"}


@pytest.fixture(scope="module")
def crowded(results_in, tmp_path_factory):
    """Eleven designs, most of them on one spot."""
    designs = {name: (0.5, 1000 if number % 4 else 1000 * number) for number, name in enumerate(NAMES)}
    groups = [("test", "base", 2), ("test", "tight", 1)]
    return ResultsFolder(results_in(tmp_path_factory.mktemp("crowded"), designs, 12, groups, varied))


@pytest.fixture
def styled():
    with matplotlib.style.context(["default", style()]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def drawn_texts(figure):
    """Every text that is really drawn, ticks and legends too, with its box in pixels."""
    renderer, texts = RendererAgg(*figure.bbox.size, figure.dpi), []
    renderer.draw_text = lambda *_, mtext, **__: texts.append(mtext)
    figure.draw(renderer)
    return [(text.get_text(), text.get_window_extent(renderer).padded(-0.5)) for text in texts]


def faults(figure):
    texts = drawn_texts(figure)
    assert texts
    marks = [
        line.get_transform().transform_path(line.get_path())
        for axes in figure.axes
        for line in axes.lines
        if line.get_color() in (*PALETTE.split(), FLOOR_COLOUR) and len(line.get_xdata())
    ]
    return [
        *(("meet", a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)),
        *(("outside", a) for a, box in texts if not all(figure.bbox.contains(*corner) for corner in box.corners())),
        *(("on an interval", a) for a, box in texts if any(mark.intersects_bbox(box, filled=False) for mark in marks)),
    ]


@pytest.mark.parametrize("name", [name for name in FIGURES if name != "bounds"])
def test_labels_neither_collide_nor_leave_the_figure(crowded, styled, name):
    assert faults(FIGURES[name](crowded).figure) == []


def test_short_labels_beside_their_rows_do_not_collide_either(made, styled):
    designs = {"react": (1, 1_250_000), "draft_and_verify_2": (0.1, 30), "検証": (0.5, 800)}
    results = ResultsFolder(made(designs, 12, [("test", "base", 2), ("test", "tight", 1)], varied))
    drawings = {name: draw(results) for name, draw in FIGURES.items() if name != "bounds"}
    assert [(name, fault) for name, drawing in drawings.items() for fault in faults(drawing.figure)] == []


@pytest.mark.parametrize("names", [SHORT[:8], [*LONG, *SHORT[:5]]])
def test_the_bounds_of_many_designs_do_not_overlap(made, styled, names):
    designs = {name: (0.4 + 0.05 * number, 1000) for number, name in enumerate(names)}
    figure = FIGURES["bounds"](ResultsFolder(made(designs, 40, stopping="waves"))).figure
    assert faults(figure) == []
    for axes in figure.axes:
        marked = [items for line in axes.lines if line.get_marker() == "o" for items in line.get_xdata()]
        assert len(marked) == len(set(marked)) > 0


def crowd(count, seed):
    seeded = random.Random(100 * count + seed)
    spread, marks = [0, 0.03, 1][seed], []
    for name, colour in zip(seeded.sample(SHORT + LONG * (count % 2), count), PALETTE.split(), strict=False):
        x, y = 50 + spread * seeded.uniform(-45, 45), 50 + spread * seeded.uniform(-45, 45)
        across, up = seeded.uniform(0, 40), seeded.uniform(3, 45)
        ends = Box(max(x - across, 0), max(y - up, 0), min(x + across, 100), min(y + up, 100))
        marks.append(Mark(name, colour, "o", (x, y), ends))
    return marks


@pytest.mark.parametrize("count", range(2, 13))
def test_no_label_of_a_crowded_scatter_covers_an_interval_or_a_label_and_each_design_is_named(styled, count):
    for seed in range(3):
        figure = scatter(marks := crowd(count, seed), [], Box(0, -4, 100, 104), "tokens", "accuracy, %")
        assert faults(figure) == []
        written = "".join(text.get_text() for text in figure.texts)
        assert [mark.name for mark in marks if mark.name not in written and len(mark.name) < 60] == []


def test_designs_that_stand_apart_are_named_at_their_dots(styled):
    spots = {"react": (20, 30), "plan_execute": (80, 50), "draft_verify": (50, 80)}
    marks = [Mark(name, "#0072b2", "o", (x, y), Box(x - 5, y - 9, x + 5, y + 9)) for name, (x, y) in spots.items()]
    figure = scatter(marks, [], Box(0, 0, 100, 100), "tokens", "accuracy, %")
    boxes = dict(drawn_texts(figure))
    for name, spot in spots.items():
        assert boxes[name].padded(0.2 * figure.dpi).contains(*figure.axes[0].transData.transform(spot))


def test_each_interval_is_drawn_under_its_own_long_label_and_at_its_value(made, styled):
    shares = dict(zip(LONG[:3], (0.2, 0.9, 0.5), strict=True))
    figure = FIGURES["accuracy_cost"](ResultsFolder(made({n: (s, None) for n, s in shares.items()}, 10))).figure
    (axes,), texts = figure.axes, drawn_texts(figure)
    dots = [line.get_xydata()[0] for line in axes.lines if line.get_marker() == "o"]
    found = [(axes.transData.transform(dot)[1], round(dot[0])) for dot in dots]
    found += [(box.y0, text) for text, box in texts if text in shares]
    assert [what for _, what in sorted(found, reverse=True)] == [LONG[0], 20, LONG[1], 90, LONG[2], 50]


def test_figures_with_nothing_but_zeros_are_left_out(made):
    results = ResultsFolder(made({"a": (0, None), "b": (0, None)}, 6, [("test", "base", 2)]))
    assert [name for name, draw in FIGURES.items() if draw(results)] == ["differences", "errors"]


def test_each_of_eleven_designs_has_a_colour_of_its_own(crowded):
    assert len(set(crowded.colours.values())) == 11


def test_the_pareto_front_holds_what_nothing_cheaper_matches():
    points = [(1, 0.2), (2, 0.2), (3, 0.5), (3, 0.6), (4, 0.4), (5, 0.7)]
    front = pareto_front([{"cost": tokens, "accuracy": accuracy} for tokens, accuracy in points])
    assert [tuple(row.values()) for row in front] == [(1, 0.2), (3, 0.6), (5, 0.7)]


def test_a_stale_figure_goes_and_a_strangers_file_stays(made):
    folder = made({"a": (0.5, None)}, items=2)
    (folder / "figures").mkdir()
    for name in ("noise.svg", "noise.png", "mine.png"):
        (folder / "figures" / name).touch()
    draw_all(folder)
    assert {path.stem for path in folder.glob("figures/*.png")} == {"accuracy_cost", "breakdowns", "errors", "mine"}
    assert not (folder / "figures/noise.svg").exists()
