"""What the explorer is given."""

import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from playwright.sync_api import expect

import explorer_pages
from bakeoff.core import tables
from bakeoff.report import explorer
from bakeoff.report.blocks import episodes_link
from bakeoff.report.explorer import LONGEST, Texts
from bakeoff.report.page import write_report

TWO = {"a": (0.5, 100), "b": (0.6, 900)}


def written(folder):
    """The text of the page, and the explorer's data."""
    write_report(folder, folder)
    page = html.parse(folder / "report.html").getroot()
    return page.find(".//main").text_content(), json.loads(page.get_element_by_id("data").text)


def test_past_its_size_the_explorer_holds_disagreements_first_and_says_so(made, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_EPISODES", 7)
    text, data = written(made(TWO))
    assert [question["question_id"] for question in data["questions"]] == ["q0000", "q0010", "q0011"]
    assert "holds 6 of the 40 episodes" in text
    assert "60.0%" in text


def test_a_cut_down_explorer_keeps_each_type_in_natural_order_and_names_recorded_causes(made, monkeypatch, browser):
    """The designs disagree only on q1 to q12, which are of one type. All are wrong from q13 on."""

    def edit(row):
        number = int(row["question_id"][1:]) + 1
        own = {"question_id": f"q{number}", "type": "common" if number < 18 else "rare"}
        own["gold_json"] = '{"orders": {"A7": "refunded", "B2": "sent"}}'
        kinds = {18: "no_tool", 19: "unexplained", 20: "no_tool"}
        return own | {"error_kind": kinds.get(number, row["error_kind"]), "mishaps": "cut_short" * (number == 18)}

    folder = made({"a": (0, 100), "b": (0.6, 900)}, edit=edit, manifest={"task": "shop.py:Shop"})
    keys, state = explorer_pages.keys(folder), '{"orders": {"A7": "sent", "B2": "sent", "C4": 1}}'
    calls = [key | {"step": 1, "tool": "refund", "origin": "failure"} for key in keys if key["question_id"] == "q19"]
    turns = [key | {"turn": 0, "state": state} for key in keys]
    explorer_pages.write(folder, {tables.TOOL_CALLS: calls, tables.TURNS: turns})
    tables.OUTCOMES.write(tables.OUTCOMES.read(folder).sort("question_id"), folder)
    monkeypatch.setattr(explorer, "MOST_EPISODES", 20)
    write_report(folder, folder)
    with explorer_pages.watched(browser) as page:
        page.goto((folder / "report.html").as_uri())
        listed = [text.split()[0] for text in page.locator("#questions .small").all_text_contents()]
        assert listed == [f"q{number}" for number in (1, 2, 3, 4, 10, 11, 12, 18, 19, 20)]
        for question, kind in {"q18": "cut_short", "q19": "tool_failure", "q20": "no_tool"}.items():
            page.goto(f"{(folder / 'report.html').as_uri()}#episode=test/base/a/{question}/0")
            expect(page.locator("[aria-current]")).to_contain_text(f"{kind}: wrong, ")
        expect(page.locator("[aria-current] .difference")).to_have_text(
            ['orders.A7 is "sent"; the gold has "refunded"', "orders.C4 is 1; the gold has nothing"]
        )


def test_texts_are_cut_before_any_episode_is_left_out(made, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 200_000)
    text, data = written(made(TWO, length=8000))
    assert len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()) <= 200_000
    assert sum(len(question["episodes"]) for question in data["questions"]) == 40
    assert "Long texts are cut" in text


def test_a_link_names_the_kind_and_any_design_and_group():
    assert episodes_link("cut_short") == "#episodes?health=cut_short"
    link = episodes_link("fallback", "a&b +", {"split": "test", "condition": "base"})
    assert link == "#episodes?health=fallback&design=a%26b%20%2B&group=test%20/%20base"


def shown(data, number):
    text = data["texts"][number]
    return text if isinstance(text, str) else "".join("".join(data["pieces"][slice(*s)]) if s else "✂" for s in text)


@given(
    st.lists(st.lists(st.sampled_from(["a", "。", ". ", "\n", "\r", "😀", "\\n", "x" * 70, "y" * 450])).map("".join))
)
def test_texts_come_back_as_they_went_in(texts):
    store = Texts()
    numbers = [store.add(text) for text in texts]
    data = dict(zip(("texts", "pieces"), store.stored(LONGEST), strict=True))
    assert [shown(data, number) for number in numbers] == texts


def test_what_is_shown_of_a_result_is_shown_in_a_prompt_that_quotes_it_past_the_cut():
    result, filler = (
        "".join(f"Line {n} of the {name} runs on for a good while.\n" for n in range(30)) for name in "AB"
    )
    store = Texts()
    prompt, _ = store.add(filler + result), store.add(result)
    data = dict(zip(("texts", "pieces"), store.stored(200), strict=True))
    assert re.fullmatch(r"Line 0 of the B[^✂]*✂Line 0 of the A[^✂]*✂", shown(data, prompt))


def test_a_text_past_the_longest_is_marked_as_cut():
    store = Texts()
    store.add("x" * (LONGEST + 1))
    assert shown(dict(zip(("texts", "pieces"), store.stored(LONGEST), strict=True)), 0) == "x" * LONGEST + "✂"


@pytest.mark.parametrize("with_calls", [True, False])
def test_the_episodes_of_each_health_kind_are_those_that_the_analysis_counts(made, with_calls):
    seeded = random.Random(0)

    def edit(row):
        return {
            "status": None if row["design"] == "c" else seeded.choice(["answered", "answered", None, "model_error"]),
            "error_kind": seeded.choice([None, "no_extraction"]),
            "mishaps": seeded.choice([None, "cut_short fallback", "unmetered", "user_cut_short"]),
            **dict.fromkeys(["tokens", "tokens_in"], 0 if row["design"] == "c" else seeded.choice([0, 5, None])),
            "tokens_out": 0,
            "model_calls": seeded.choice([0, 1, None]) if with_calls else None,
        }

    folder = made(TWO | {"c": (0.5, 1), "retrieval": (0.5, 1)}, items=60, edit=edit)
    episodes = [episode for question in written(folder)[1]["questions"] for episode in question["episodes"]]
    listed = Counter((episode["design"], kind) for episode in episodes for kind in episode.get("health", ()))
    assert listed == {(row["design"], row["kind"]): row["episodes"] for row in tables.HEALTH.read(folder).to_dicts()}


def test_published_results_say_why_they_have_no_requests(made, rewrite):
    folder = made(TWO, items=4)
    rewrite(folder, tables.QUESTIONS, question=None)
    text, data = written(folder)
    assert "published without include_corpus" in text
    assert "published without include_corpus" in data["no_request"]


def test_960_episodes_with_long_histories_fit_whole_in_10_mb_and_make_no_request(results_in, browser, tmp_path):
    prompts = explorer_pages.long_histories(results_in, tmp_path, passages=2000)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    prompt = prompts.filter(design="d", question_id="q0239")["added"][0][0]["text"]
    with explorer_pages.watched(browser) as page:
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#count")).to_have_text("960 episodes on 240 questions")
        expect(page.locator("#lacks")).to_have_count(0)
        page.fill("#filter-text", "answer q0239 from")
        page.locator("#questions a").last.click()
        assert page.locator("[aria-current] .message pre").last.text_content() == prompt
