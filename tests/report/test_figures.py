import warnings
from itertools import combinations

import matplotlib.style
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from bakeoff.core.tables import FACTORS
from bakeoff.report.canvas import style
from bakeoff.report.figures import FIGURES, draw_all, pareto_front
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
    # The renderer is not told which text a line is from, where that has several. Only a legend's do.
    wrapped = [text for legend in figure.legends for text in legend.get_texts() if "\n" in text.get_text()]
    assert texts.count(None) == sum(len(text.get_text().splitlines()) for text in wrapped)
    texts = [*filter(None, texts), *wrapped]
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


@pytest.mark.parametrize("name", [name for name in FIGURES if name not in ("bounds", "judge", "factors")])
def test_labels_neither_collide_nor_leave_the_figure(crowded, styled, name):
    assert faults(FIGURES[name](crowded).figure) == []


def test_short_labels_beside_their_rows_do_not_collide_either(made, styled):
    designs = {"react": (1, 1_250_000), "draft_and_verify_2": (0.1, 30), "検証": (0.5, 800)}
    results = ResultsFolder(made(designs, 12, [("test", "base", 2), ("test", "tight", 1)], varied))
    drawings = {name: draw(results) for name, draw in FIGURES.items() if name not in ("bounds", "judge", "factors")}
    assert [(name, fault) for name, drawing in drawings.items() for fault in faults(drawing.figure)] == []


@pytest.mark.parametrize("names", [SHORT[:8], [*LONG, *SHORT[:5]]])
def test_the_bounds_of_many_designs_do_not_overlap(made, styled, names):
    designs = {name: (0.4 + 0.05 * number, 1000) for number, name in enumerate(names)}
    figure = FIGURES["bounds"](ResultsFolder(made(designs, 40, stopping="waves"))).figure
    assert faults(figure) == []
    for axes in figure.axes:
        marked = [items for line in axes.lines if line.get_marker() == "o" for items in line.get_xdata()]
        assert len(marked) == len(set(marked)) > 0


@pytest.mark.parametrize("models", [SHORT[:3], [*LONG, NAMES[1]]])
def test_the_levels_of_factors_do_not_collide(made, styled, models):
    folder = made({"a": (0.5, 1000), "b": (0.7, 2000)}, 10)
    change = {"split": "test", "condition": "base", "pairs": 1, "difference_low": -0.1, "difference_high": 0.3}
    change |= {"difference": 0.1, "money_ratio": 2.0, "seconds_ratio": 1.5}
    steps = [("model", *pair) for pair in combinations(models, 2)] + [("options.turns", "6", "3")]
    rows = (change | {"factor": factor, "level": level, "against": other} for factor, level, other in steps)
    FACTORS.write(FACTORS.from_rows(rows), folder)
    assert faults(FIGURES["factors"](ResultsFolder(folder)).figure) == []


def look(mark):
    return mark.get_marker(), mark.get_color()


@pytest.mark.parametrize(
    "names",
    [SHORT[:2], ["_private", *SHORT[:10]], [*SHORT, *(f"v{n}" for n in range(6))], ["retrieval", *LONG, *SHORT]],
    ids=["two", "eleven", "eighteen", "eighteen with long names"],
)
def test_the_legend_names_each_design_by_a_mark_of_its_own_and_covers_nothing(made, styled, names):
    designs = {name: (0.3 + 0.1 * (number % 5), 1000 * (1 + number % 3)) for number, name in enumerate(names)}
    figure = FIGURES["accuracy_cost"](ResultsFolder(made(designs, 10, cost="tokens"))).figure
    assert faults(figure) == []
    (legend,), (axes,) = figure.legends, figure.axes
    written = [text.get_text().replace("\n", "") for text in legend.get_texts()]
    assert [name for name in names if name not in written and len(name) < 60] == []
    marks = dict(zip(written, map(look, legend.legend_handles), strict=True))
    assert len(set(marks.values())) == len(names)
    dots = {look(line): line.get_xydata()[0] for line in axes.lines}
    for name in marks.keys() & designs.keys():
        accuracy, tokens = designs[name]
        assert dots[marks[name]] == pytest.approx([tokens + 2.4, 100 * accuracy])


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
