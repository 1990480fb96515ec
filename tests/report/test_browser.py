"""The page in real Chromium. Every test also fails on a console error, a dialog or a request."""

import pytest
from playwright.sync_api import expect

from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.tasks.corpus import CORPUS

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>"
ODD = "<img src=x>/$ |日本"


@pytest.fixture(scope="module")
def report(results_in, rewrite, tmp_path_factory):
    """Of 20 questions, react has the first 10 right, and the design with the odd name the first 14."""
    folder = results_in(
        tmp_path_factory.mktemp("report"),
        {"react": (0.5, 100), ODD: (0.7, 900)},
        edit=lambda row: row["question_id"] == "q0001" and dict.fromkeys(["answer", "result", "question"], HOSTILE),
        manifest={"name": HOSTILE, "note": HOSTILE, "warnings": [HOSTILE]},
    )
    rewrite(folder, CORPUS, caption=HOSTILE)
    draw_all(folder)
    write_report(folder, folder)
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser, report):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(report) or faults.append(request.url))
    page.goto(report)
    yield page
    page.close()
    assert faults == []


def test_hostile_text_stays_text(page):
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def test_the_page_fits_a_phone_and_its_figures_follow_the_dark(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    label = page.locator(".plot text", has_text="react").first
    expect(label).to_have_css("fill", "rgb(29, 35, 43)")
    page.emulate_media(color_scheme="dark")
    expect(label).to_have_css("fill", "rgb(228, 231, 235)")
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))
