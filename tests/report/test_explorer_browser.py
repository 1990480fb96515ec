"""The explorer in real Chromium. Every test also fails on a console error, a dialog or a request."""

import pytest
from playwright.sync_api import expect

from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.tasks.tables import CORPUS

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


def test_filters_narrow_the_list_and_can_be_cleared(page):
    count = page.locator("#count")
    expect(count).to_have_text("40 episodes on 20 questions")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#questions li")).to_have_count(5)
    for name, value, left in [
        ("design", "react", "20 episodes"),
        ("outcome", "wrong", "10 episodes"),
        ("type", "topic", "5 episodes"),
        ("kind", "search_miss", "2 episodes"),
    ]:
        page.select_option(f"#filter-{name}", value)
        expect(count).to_contain_text(f"{left} on")
    page.fill("#filter-text", "ARTICLE 18")
    expect(count).to_have_text("1 episode on 1 question")
    page.get_by_role("button", name="Clear filters").click()
    expect(count).to_have_text("40 episodes on 20 questions")


def test_a_disagreement_opens_side_by_side_and_its_link_leads_back_to_it(page):
    page.get_by_label("Design A", exact=True).select_option("react")
    page.get_by_label("Design B", exact=True).select_option(ODD)
    expect(page.locator("#count")).to_have_text(f"8 episodes on 4 questions: react did better on 0, {ODD} on 4")
    for _ in range(2):
        page.keyboard.press("Escape")
        page.locator("#questions a").nth(1).click()
        expect(page.locator("dialog")).to_be_visible()
    first, second = (card.bounding_box() for card in page.locator(".episode").all())
    assert first["y"] == second["y"]

    page.reload()
    episode = page.locator(".episode[aria-current]")
    expect(episode.locator(".answer")).to_have_text(f"{ODD} says Article 10")
    expect(episode).to_contain_text("893 in, 10 out")
    expect(episode).to_contain_text("read in full · support 0.90")
    for summary in episode.locator("summary").all():
        summary.click()
    expect(episode.get_by_text("TOOL SAID")).to_be_visible()
    expect(episode.get_by_text("猫は、灯を守る。").first).to_be_visible()
    page.get_by_role("button", name="Close").click()
    expect(page.locator("dialog")).to_be_hidden()


def test_hostile_text_stays_text(page, report):
    page.goto(f"{report}#episode=test/base/react/q0001/0")
    expect(page.locator("[aria-current] .answer")).to_have_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    page.goto(f"{report}#episode=%zz")
    expect(page.locator("#count")).to_have_text("The linked episode is not in this report.")
