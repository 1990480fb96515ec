from itertools import combinations

import matplotlib.style
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from bakeoff.report.figures import FIGURES, draw_all
from bakeoff.report.figures.accuracy_cost import pareto_front
from bakeoff.report.figures.canvas import style
from bakeoff.report.results import ResultsFolder

NAMES = ["retrieval", "$\\frac{$", "a|<b>", "遅延再計画", *(f"a_rather_long_name_of_a_design_{n}" for n in range(7))]


@pytest.fixture(scope="module")
def crowded(results_in, tmp_path_factory):
    """Eleven designs, most of them on one spot."""
    designs = {name: (0.5, 1000 if number % 4 else 1000 * number) for number, name in enumerate(NAMES)}
    groups = [("test", "base", 2), ("test", "tight", 1)]
    return ResultsFolder(results_in(tmp_path_factory.mktemp("crowded"), designs, 12, groups))


@pytest.fixture(scope="module")
def crowded_waves(results_in, tmp_path_factory):
    designs = dict.fromkeys(NAMES, (0.5, 1000))
    return ResultsFolder(results_in(tmp_path_factory.mktemp("crowded"), designs, 12, stopping="waves"))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", FIGURES)
def test_labels_neither_collide_nor_leave_the_figure(request, name):
    crowded = request.getfixturevalue("crowded_waves" if name == "bounds" else "crowded")
    with matplotlib.style.context(style()):
        figure = FIGURES[name](crowded).figure
        renderer = FigureCanvasAgg(figure).get_renderer()
        texts = [text for owner in (figure, *figure.axes) for text in owner.texts if text.get_text()]
        boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in texts]
    assert len(boxes) >= 10
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == []
    assert [text for text, box in boxes if not all(figure.bbox.contains(*corner) for corner in box.corners())] == []


def test_each_of_eleven_designs_has_a_colour_of_its_own(crowded):
    assert len(set(crowded.colours.values())) == 11


def test_the_pareto_front_holds_what_nothing_cheaper_matches():
    points = [(1, 0.2), (2, 0.2), (3, 0.5), (3, 0.6), (4, 0.4), (5, 0.7)]
    front = pareto_front([{"cost": tokens, "accuracy": accuracy} for tokens, accuracy in points])
    assert [tuple(row.values()) for row in front] == [(1, 0.2), (3, 0.6), (5, 0.7)]


def test_a_stale_figure_goes_and_a_strangers_file_stays(made):
    folder = made({"a": (0, None)}, items=1)
    (folder / "figures").mkdir()
    for name in ("noise.svg", "noise.png", "mine.png"):
        (folder / "figures" / name).touch()
    draw_all(folder)
    assert {path.stem for path in folder.glob("figures/*.png")} == {"accuracy_cost", "errors", "mine"}
    assert not (folder / "figures/noise.svg").exists()
