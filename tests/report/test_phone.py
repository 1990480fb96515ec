"""The page on a phone and on paper, in real Chromium, from a file and over loopback."""

import io
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pypdf import PdfReader

from bakeoff.core.files import write_json
from bakeoff.report import canvas
from bakeoff.report.blocks import Section, Table
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.report.results import Panels

LONG, JAPANESE = "claude-haiku-4-5-20251001.validation-baseline-eval", "遅延再計画つき検証エージェント"
DESIGNS = {"react": (0.5, 1000), LONG: (0.6, 1100), JAPANESE: (0.6, 1150)}
NODES = ["__start__", "検索結果を読んで次の一手を決めるための長い名前のノード", *"abcdef", "__end__"]
TANGLE = {
    "nodes": NODES,
    "edges": [{"source": a, "target": b, "conditional": True} for a in NODES[:-1] for b in NODES[1:4]],
}
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
TEXT_SIZES = """texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"""
# The cells that reach past their table's place, or whose text reaches past them.
CLIPPED = """cells => cells.filter(cell => cell.checkVisibility() && (cell.scrollWidth > cell.clientWidth + 1
  || cell.getBoundingClientRect().right > cell.closest(".scroll").getBoundingClientRect().right + 1)
).map(cell => cell.textContent)"""


class Judges(Panels):
    def sections(self, results):
        headings, row = ["Design", *(f"judge_{n}" for n in range(30))], ["a", *(f"1,0{n:02}.25" for n in range(30))]
        return [Section("judges", "Judges", tables=[Table("Scores", headings, [row], frozenset({"Design"}))])]


def varied(row):
    if row["question_id"] == "q0000":
        return {"grounded": False}
    return row["repeat"] and row["question_id"] == "q0001" and {"correct": False, "grounded": False, "answer": "no"}


@pytest.fixture(scope="module")
def reports(results_in, tmp_path_factory):
    """`full` has every figure but that of `waves`. Nothing changes on a repeat in `waves`, and `wide` has 30 scores."""
    root = tmp_path_factory.mktemp("phone")
    results_in(root / "full", DESIGNS, 10, [("test", "base", 2), ("test", "tight", 1)], varied)
    write_json(root / "full/graphs.json", {LONG: TANGLE})
    results_in(root / "waves", {"react": (0.5, 100), LONG: (0.9, 200)}, 30, [("test", "base", 2)], stopping="waves")
    for name in ("full", "waves"):
        draw_all(root / name)
        write_report(root / name, root / name)
    write_report(results_in(root / "wide", {"a": (0.5, 9)}, 2), root / "wide", Judges())
    return root


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", params=["file", "loopback"])
def address(request, reports):
    if request.param == "file":
        yield reports.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=reports)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def tab(browser):
    yield (page := browser.new_page())
    page.close()


@pytest.fixture
def visit(tab, address):
    faults = []

    def note(fault):
        faults.append(str(fault))

    def at(name, width=390):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(f"{address}/{name}/report.html")
        return tab

    for event in ("console", "pageerror"):
        tab.on(event, note)
    yield at
    for event in ("console", "pageerror"):
        tab.remove_listener(event, note)
    tab.emulate_media(media="null")
    assert faults == []


def printed(page):
    """The text of the PDF, without the spaces that depend on where lines break."""
    return squeezed("".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages))


def squeezed(text):
    return re.sub(r"\s", "", text).replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff")


@pytest.mark.parametrize(("name", "figures"), [("full", 8), ("waves", 6)])
def test_chart_text_is_11_px_on_a_phone_and_no_larger_than_the_prose_on_a_desk(visit, name, figures):
    page = visit(name)
    page.evaluate(UNFOLD)
    assert page.locator(".plot").count() == figures
    for width in (390, 700, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        sizes = page.locator("svg text").evaluate_all(TEXT_SIZES)
        assert 11 <= min(sizes) <= max(sizes) <= 16
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("name", ["full", "waves"])
def test_in_the_browsers_font_no_label_meets_another_or_leaves_its_figure(visit, name):
    (page := visit(name)).evaluate(UNFOLD)
    found = page.locator(".plot svg, .graphs svg").evaluate_all("""figures => figures.flatMap(svg => {
      const frame = svg.getBoundingClientRect();
      const boxes = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
      const middle = box => box.y + box.height / 2;
      const meet = (a, b) => a.left < b.right && b.left < a.right && Math.abs(middle(a) - middle(b)) < 11;
      const outside = box => box.left < frame.left || box.right > frame.right;
      return boxes.filter(([, a], n) => outside(a) || boxes.slice(0, n).some(([, b]) => meet(a, b)));
    })""")
    assert found == []


@pytest.mark.parametrize(("name", "width"), [("full", 390), ("full", 700), ("wide", 1280)])
def test_no_edge_cuts_a_number_since_a_table_that_is_too_wide_becomes_cards(visit, name, width):
    page = visit(name, width)
    page.evaluate(UNFOLD)
    assert page.locator("td").evaluate_all(CLIPPED) == []
    cell = page.locator(".cards td:not([class])").first
    assert cell.get_attribute("data-heading") in cell.evaluate("cell => getComputedStyle(cell, '::before').content")
    if name == "full":
        pairs = page.get_by_role("group", name="Cost ratios").locator("tbody tr").all()
        named = {frozenset(row.locator(".name:visible").all_text_contents()) for row in pairs}
        assert named == {frozenset(DESIGNS) - {one} for one in DESIGNS}


def test_details_are_one_click_away(visit):
    page = visit("full")
    assert not page.locator("#pairs table").first.is_visible()
    page.locator("nav a[href='#pairs']").click()
    assert page.locator("#pairs table").first.is_visible()
    page.goto(page.url.replace("#pairs", "#conditions"))
    page.reload()
    assert page.locator("#conditions .plot").is_visible()


@pytest.mark.parametrize("reach", [0.05, 0.09, 0.18, 0.45, 0.8, 1])
def test_a_narrow_panel_of_changes_has_a_scale(reach):
    _, (change, _) = canvas.rows(["plan_and_execute"], [("down", "points"), ("", "tokens")], 2)
    canvas.margin_band(change, 0.05, reach)
    assert len(change.get_xticks()) >= 2


def test_a_name_keeps_the_group_that_tells_its_rows_apart(visit):
    page = visit("full")
    page.evaluate(UNFOLD)
    pinned = page.get_by_role("group", name="Every group").locator("td:first-child").all_inner_texts()
    assert sorted(map(str.split, pinned)) == sorted(["type", kind, d] for kind in ("pair", "topic") for d in DESIGNS)


def test_an_all_zero_figure_is_left_out_and_leaves_no_empty_section_or_dead_link(visit, reports):
    page = visit("waves")
    assert (page.locator("#noise table").count(), page.locator("#noise figure").count()) == (1, 0)
    assert not list(reports.glob("waves/figures/noise.*"))
    assert "noise.png" not in (reports / "waves/report.md").read_text()
    assert page.locator(".part:not(:has(> :not(summary)))").count() == 0
    assert page.locator("nav a").evaluate_all("links => links.filter(a => !document.querySelector(a.hash))") == []


def test_every_link_of_the_contents_and_all_of_a_tangled_graph_are_on_a_phones_screen(visit):
    (page := visit("full")).evaluate(UNFOLD)
    boxes = [element.bounding_box() for element in page.locator("nav a, .graphs svg").all()]
    assert len(boxes) > 10
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 390 and box["height"] >= 24 for box in boxes)


def test_the_pdf_holds_every_folded_table_and_no_control(visit):
    page = visit("full")
    folded, text = page.locator("details:not([open]):has(table)").count(), printed(page)
    # A table that is too wide for the sheet is set with each cell after its heading.
    rows = page.locator("table.numbers tr").evaluate_all(
        """rows => rows.map(row => [...row.querySelectorAll('td:not([class])')]
            .map(cell => (cell.closest('.records') ? cell.dataset.heading + ':' : '') + cell.textContent).join(''))"""
    )
    assert folded >= 10
    assert [row for row in rows if squeezed(row) not in text] == []
    assert [control for control in ("Clearfilters", "Previous", "Manifest") if control in text] == []
    assert page.locator("details:not([open]):has(table)").count() == folded


def test_the_print_dialog_opens_the_folded_tables_and_folds_them_again(visit):
    page = visit("full")
    folded = page.locator("details:not([open]):has(table)")
    before = folded.count()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert folded.count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert folded.count() == before > 0


@pytest.mark.parametrize("name", ["full", "waves", "wide"])
def test_on_paper_every_table_shows_without_a_script_and_fits_in_legible_type(visit, name):
    page = visit(name, 700)
    page.emulate_media(media="print")
    tables = page.locator("table").evaluate_all("""tables => tables.map(table => ({
      shown: table.checkVisibility(),
      right: Math.max(...[...table.querySelectorAll("td")].map(cell => cell.getBoundingClientRect().right)),
      points: 0.75 * parseFloat(getComputedStyle(table).fontSize),
    }))""")
    assert len(tables) > 2
    assert [
        table for table in tables if not (table["shown"] and table["right"] <= 701 and table["points"] >= 6.5)
    ] == []


def test_a_table_too_wide_for_any_sheet_prints_each_value_with_its_heading(visit):
    text = printed(visit("wide"))
    assert [n for n in range(30) if f"judge_{n}:1,0{n:02}.25" not in text] == []
