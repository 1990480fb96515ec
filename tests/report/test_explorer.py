"""What the explorer is given, with no browser."""

import json

import polars as pl
from lxml import html

from bakeoff.core import tables
from bakeoff.report import explorer
from bakeoff.report.links import episodes_link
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


def test_960_episodes_with_long_results_all_fit_in_10_mb(made):
    folder = made(dict.fromkeys("abcd", (0.5, 100)), items=240)
    calls = tables.TOOL_CALLS.read(folder)
    tables.TOOL_CALLS.write(calls.with_columns(result=pl.col("result") + "条" * 8000), folder)
    text, data = written(folder)
    assert (folder / "report.html").stat().st_size < 10_000_000
    assert sum(len(question["episodes"]) for question in data["questions"]) == 960
    assert "Long texts are cut" in text


def test_a_link_names_the_kind_and_any_design_and_group():
    assert episodes_link("cut_short") == "#episodes?health=cut_short"
    link = episodes_link("fallback", "a&b +", {"split": "test", "condition": "base"})
    assert link == "#episodes?health=fallback&design=a%26b%20%2B&group=test%20/%20base"
