"""From a study's model calls to the explorer in Chromium."""

import shutil

from playwright.sync_api import expect

import explorer_pages
from scripted import text_of
from shop_model import support_agent
from study_folder import ROOT


def test_the_explorer_shows_each_request_as_the_server_got_it(study, model, browser):
    model.script = support_agent
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    study.edit("shop.py", "enumerate(CASES, 1)", "enumerate(CASES[2:3], 1)")
    study.own_task("shop.py:Shop", designs=["react", "rewoo"], prices={"input": 0.25, "output": 2}, currency="USD")
    study.run("write_report")
    with explorer_pages.watched(browser) as page:
        page.goto((study.folder / "results/report.html").as_uri())
        for tool, episodes in {"list_orders": 0, "refund": 2}.items():
            page.fill("#filter-text", tool)
            expect(page.locator("#count")).to_contain_text(f"{episodes} episodes")
        expect(page.locator("#setups tbody tr").first).to_contain_text("refund")
        expect(page.locator("#setups tbody tr").last).to_contain_text("$0.25")
        page.locator("#questions a").first.click()
        page.get_by_role("button", name="Expand all").click()
        expect(page.locator(".turn")).to_have_count(4)
        calls = page.locator(".turn > details", has=page.locator("summary", has_text=". model")).all()
        for call, request in zip(calls, model.requests, strict=True):
            if (whole := call.locator(".whole")).count():
                whole.locator("summary").first.click()
            shown = (whole if whole.count() else call).locator(".message pre")
            expect(shown).to_contain_text([text_of(message) for message in request["messages"]])
            expect(shown).to_have_count(len(request["messages"]))
