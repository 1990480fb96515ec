"""The explorer in real Chromium, from a file and over loopback."""

import re

import pytest
from playwright.sync_api import expect

import explorer_pages
from bakeoff.api.compare import compare
from bakeoff.report import explorer
from bakeoff.report.blocks import episodes_link
from explorer_pages import HOSTILE, ODD

WHOLE = ["360", "is 360.", "360.0", "[12, 360, 7]", "360円", "360,12"]
PARTS = ["3600", "1360", "1,360", "0.360", "360.5", "360.05", "360,000"]
ALL = "120 episodes on 40 questions"


@pytest.fixture(scope="module")
def reports(results_in, tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    explorer_pages.sums(results_in, root / "sums")
    explorer_pages.conversations(results_in, root / "turns")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explorer, "MOST_EPISODES", 21)
        patch.setattr(explorer, "_LENGTHS", (200,))
        explorer_pages.sums(results_in, root / "cut")
    rows = ["design,question_id,score", "a,1,1", "a,2,0.5", "a,3,0", "a,4,1", "b,1,1", "b,2,0", "b,3,0"]
    (root / "t.csv").write_text("\n".join(rows))
    compare(root / "t.csv", root / "table")
    (root / "other.html").write_text('<link rel="icon" href="data:,">Another page')
    return root


@pytest.fixture(scope="module", params=["file", "loopback"])
def root(request, reports):
    with explorer_pages.served(reports) as url:
        yield url if request.param == "loopback" else reports.as_uri()


@pytest.fixture
def page(browser, root):
    with explorer_pages.watched(browser) as page:
        page.open = lambda address="", report="sums": page.goto(f"{root}/{report}/report.html{address}")
        yield page


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose_pair(page, a, b):
    page.get_by_label("Design A", exact=True).select_option(a)
    page.get_by_label("Design B", exact=True).select_option(b)


def test_filters_narrow_the_list_and_the_text_filter_searches_all_that_a_card_shows(page):
    page.open()
    count = page.locator("#count")
    for name, value, left in [("design", "react", 40), ("outcome", "wrong", 20), ("type", "topic", 10)]:
        page.select_option(f"#filter-{name}", value)
        expect(count).to_contain_text(f"{left} episodes on")
    page.select_option("#filter-kind", "search_miss")
    expect(count).to_have_text("3 episodes on 3 questions")
    press(page, "Clear filters")
    expect(count).to_have_text(ALL)
    expect(page.locator("#filter-design")).to_have_value("")
    for text, episodes in {
        "get_article": 117,
        "calculator": 3,
        "calcul": 3,
        "SYNTHESISER": 3,
        "unreadable_route": 3,
        "STRASSE 777": 3,
        "３６０": 3,
        "36": 3,  # "Article 36", and neither 360 nor q0036.
        "60": 0,
        "jottings: 120": 2,
        "how many": 80,
        "unused_tool": 0,
    }.items():
        page.fill("#filter-text", text)
        expect(count, text).to_have_text(re.compile(f"^{episodes} episodes"))
    expect(page.locator("#why")).to_contain_text("a request only offers the tool")


def test_a_reload_and_back_from_another_page_keep_the_boxes_and_the_list_together(page, root):
    page.open()
    page.select_option("#filter-group", "")
    choose_pair(page, "react", ODD)
    page.fill("#filter-text", "says article")
    press(page, "Next")
    address = page.url

    def away_and_back():
        page.goto(f"{root}/other.html")
        page.go_back()

    def reload_elsewhere():
        page.locator("nav a").first.click()
        page.reload()

    def as_shared():
        page.goto("about:blank")
        page.goto(address)
        expect(page.locator("#count")).to_be_in_viewport()

    for move in (page.reload, away_and_back, reload_elsewhere, as_shared):
        move()
        expect(page.locator("#count")).to_have_text(f"32 episodes on 16 questions: react did better on 0, {ODD} on 16")
        expect(page.locator("#questions li")).to_have_count(1)
        expect(page.get_by_label("Design B", exact=True)).to_have_value(ODD)
        expect(page.locator("#filter-text")).to_have_value("says article")
        expect(page.locator("#filter-group")).to_have_value("")


def test_by_keyboard_a_page_turns_to_its_top_and_closing_leaves_no_dead_history_entry(page, root):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{root}/other.html")
    page.open("#episodes")
    for button, first in [("Next", "q0015"), ("Next", "q0030"), ("Previous", "q0015")]:
        page.get_by_role("button", name=button).press("Enter")
        expect(page.locator("#questions li").first).to_contain_text(first)
        assert 0 <= page.locator("#questions").bounding_box()["y"] < 100
    page.keyboard.press("Tab")
    for close in (lambda: page.keyboard.press("Escape"), lambda: press(page, "Close")):
        page.keyboard.press("Enter")
        expect(page.locator("#question-title")).to_contain_text("q0015")
        close()
        expect(page.locator("dialog")).to_be_hidden()
        expect(page.locator("#questions a").first).to_be_focused()
        expect(page.locator("#questions a").first).to_be_in_viewport()
    page.go_back()
    expect(page.locator("body")).to_have_text("Another page")


def test_a_released_link_opens_its_episode_and_hostile_text_stays_text(page):
    page.open("#episode=test/base/react/q0001/0")
    expect(page.locator("[aria-current] .answer")).to_have_text(HOSTILE)
    page.fill("#find", "<img")
    expect(page.locator("[aria-current] .answer mark")).to_have_text("<img")
    expect(page.locator("img")).to_have_count(0)
    entries = page.evaluate("history.length")
    press(page, "Close")
    expect(page.locator("#count")).to_be_in_viewport()
    assert (page.url.split("#")[1], page.evaluate("history.length")) == ("episodes", entries)
    page.open("#episode=%zz")
    expect(page.locator("#lost")).to_have_text("The linked episode is not in this report.")
    expect(page.locator("#lost")).to_be_in_viewport()


def test_two_designs_get_the_full_width_and_show_whether_a_result_reached_the_synthesiser(page):
    page.open()
    choose_pair(page, "react", ODD)
    page.fill("#filter-text", "３６０")
    page.locator("#questions a").last.click()
    page.reload()
    expect(page.locator("[aria-current] h4")).to_contain_text(ODD)
    cards = page.locator(".episode:visible")
    left, right = (card.bounding_box() for card in cards.all())
    assert (left["y"] == right["y"], left["width"] + right["width"] > 0.9 * 1280) == (True, True)
    synthesisers = cards.locator("details", has=page.locator("summary", has_text="synthesiser"))
    expect(synthesisers.locator(".found")).to_have_text(["not in the request", "in the request"])

    press(page, "Expand all")
    last = synthesisers.first
    expect(last).to_contain_text("Sent: the first 2 messages of call 3, and then")
    expect(last.locator(".message:visible pre")).to_have_text(["Jottings: 120"])
    last.get_by_text("The whole request").click()
    expect(last.locator(".whole .message pre")).to_have_text(["You have calculator and unused_tool.", "Jottings: 120"])
    expect(synthesisers.last.locator("mark")).to_have_text("360")
    for name in cards.locator("h4").all():
        expect(name).to_be_in_viewport(ratio=1)
    expect(cards.first.locator(".answer")).not_to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 700})
    assert page.locator("#question-body").evaluate("body => body.scrollWidth <= body.clientWidth")
    expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
    press(page, "Collapse all")
    expect(cards.locator("pre:visible")).to_have_count(0)
    page.get_by_text("Other designs").click()
    page.fill("#find", "120")
    expect(cards.last.locator(".found").first).to_have_text("request not known")
    expect(cards.last).to_contain_text("This call's request was not recorded.")


def test_find_takes_a_number_whole_and_expanding_keeps_the_readers_place(page):
    page.set_viewport_size({"width": 390, "height": 500})
    page.open("#episode=test/base/twin/q0021/0")
    found = page.evaluate("texts => texts.filter(text => marked(text, '360').length > 1)", [*WHOLE, *PARTS])
    assert found == WHOLE
    page.fill("#find", "60")
    expect(page.locator("#question :is(mark, .found.yes)")).to_have_count(0)
    call = page.locator("[aria-current] > details").first
    call.evaluate("call => (call.scrollIntoView(), call.closest('#question-body').scrollTop -= 45)")
    place = call.bounding_box()["y"]
    for button in ("Expand all", "Collapse all"):
        press(page, button)
        assert call.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_a_health_link_lists_its_episodes_and_an_empty_list_says_why(page):
    page.open(episodes_link("cut_short", "react", {"split": "test", "condition": "down"}))
    expect(page.locator("#questions a")).to_have_text(["✓ react"] * 8)
    expect(page.locator("#count")).to_be_in_viewport()
    expect(page.locator("#filter-health")).to_have_value("cut_short")
    why = page.locator("#why")
    expect(why).to_be_empty()
    page.select_option("#filter-outcome", "wrong")
    expect(why).to_contain_text("Without the outcome filter “wrong”, 8 would.")
    page.open(episodes_link("cut_short"))
    expect(page.locator("#count")).to_have_text("8 episodes on 8 questions")
    page.open("#episodes?design=gone")
    expect(why).to_contain_text("Without the design filter “gone”, 240 would.")
    expect(page.locator("#filter-design")).to_have_value("gone")
    press(page, "Clear filters")
    choose_pair(page, "react", "twin")
    expect(why).to_contain_text("react and twin never disagree: they score the same on the 40 questions")


def test_a_table_of_outcomes_says_why_it_has_no_calls_and_no_card_for_a_missing_episode(page):
    page.open(episodes_link("missing", "b"), "table")
    expect(page.locator("#lacks")).to_contain_text("hold only outcomes")
    expect(page.locator("#why")).to_contain_text("counts 1 such episode, and the explorer holds none. A missing")
    page.open("#episodes?outcome=partial", "table")
    expect(page.locator("#questions a")).to_have_text(["◐ a · score 0.50"])


def test_turns_come_with_their_calls_and_states_and_a_share_is_not_called_wrong(page):
    page.open("#episodes?text=refunded&outcome=partial", "turns")
    expect(page.locator("#lacks")).to_contain_text("before bakeoff recorded requests")
    expect(page.locator("#questions a")).to_have_text(["◐ b · F1 0.60"] * 2)
    page.locator("#questions a").first.click()
    expect(page.locator("h4 .chip")).to_have_text(["wrong", "partial · F1 0.60"])
    first, second = page.locator("[aria-current] .turn").all()
    expect(first.locator(".said, summary")).to_contain_text(
        ["User: My kettle", "1. model", "Which order?", "delivered"]
    )
    expect(second.locator(".said, summary")).to_contain_text(
        ["Simulated user: It was A7.", "2. model", "3. refund", "4. model", "All done.", 'changed · {"A7": "refunded"}']
    )


def test_a_cut_down_explorer_holds_a_warnings_episodes_and_says_what_it_lacks(page):
    page.open(episodes_link("cut_short"), "cut")
    expect(page.locator("#count")).to_have_text("5 episodes on 5 questions")
    expect(page.locator("#why")).to_contain_text("counts 8 such episodes, and the explorer holds 5. It is cut down")
    page.open("#episodes?text=q0039", "cut")
    expect(page.locator("#why")).to_contain_text("an episode that it does not hold may match")
    page.open("#episode=test/base/react/q0039/0", "cut")
    expect(page.locator("#lost")).to_contain_text("cut down")

    page.open("#episode=test/base/react/q0021/0", "cut")
    page.fill("#find", "360")
    call = page.locator("[aria-current] > details", has_text="3. model")
    expect(call.locator(".found")).to_have_text("may be in the cut request")
    call.locator("summary").first.click()
    expect(call.get_by_text("Cut from this report")).to_be_visible()
