import json
import re
import shutil
import subprocess
import sys

import pytest
from lxml import html
from markdown_it import MarkdownIt

from bakeoff.api.compare import compare
from bakeoff.core import tables
from bakeoff.report.document import escape
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.tasks.corpus import CORPUS

TWO = {"a": (0.5, 100), "b": (0.6, 900)}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def written(folder):
    """The text of the page, and the explorer's data."""
    write_report(folder, folder)
    page = html.parse(folder / "report.html").getroot()
    return page.find(".//main").text_content(), json.loads(page.get_element_by_id("data").text)


def markdown(folder):
    return (folder / "report.md").read_text()


def test_the_published_study_is_reported_with_its_own_figures(shared, tmp_path):
    compare(shared / "study/outcomes.csv", tmp_path)
    text = markdown(tmp_path)
    assert "no design is established" in text
    assert "draft_verify is the cheapest design that is likely" in text
    assert "All 6 pairs are inconclusive" in text
    assert "53.1 to 65.8" in text
    assert "| draft_verify | react | 16 | 6 | 14 | 0.0525 | 0.0636 |" in text
    assert "| react | plan_execute, supervisor |" in text
    assert all((tmp_path / path).exists() for path in re.findall(r"\]\((figures/.*?)\)", text))


@pytest.mark.parametrize(
    "designs",
    [
        {"only": (0.5, 100)},
        {"retrieval": (0.5, 0)},
        {"a": (0.5, 100), "b": (0.5, 100)},
        {"a": (0, 100), "b": (0, 200)},
        {"a": (1, None), "b": (0.5, None)},
    ],
    ids=["one design", "only a floor", "no disagreement", "all wrong", "no tokens"],
)
def test_a_degenerate_study_shows_no_nan(made, designs):
    folder = made(designs, items=4)
    draw_all(folder)
    text, _ = written(folder)
    assert not re.search(r"\b(nan|NaN|None|inf|null)\b", text + markdown(folder))


def test_sections_without_data_are_left_out(made):
    text, _ = written(made(TWO))
    for absent in ("Hypotheses", "Deviations", "noise floor", "other conditions", "differ from the", "older citation"):
        assert absent not in text


def test_what_the_manifest_and_the_records_warn_of_is_shown(made):
    deviation = {"time": None, "reason": "A scorer was mended.", "changed": ["scoring code"], "automatic": True}
    manifest = {
        "note": "A note.",
        "credit": "A credit.",
        "warnings": ["A warning."],
        "preregistration": {"status": "frozen", "deviations": [deviation]},
    }
    odd = {"findings": ["unreadable plan"], "tokens_estimated": True, "reader": "before", "gold_support": 0.0}
    folder = made(TWO, manifest=manifest, edit=lambda row: row["question_id"] == "q0003" and odd)
    key = tables.EPISODES.read(folder).row(0, named=True)
    tables.REPLAY.write(tables.REPLAY.from_rows([key | {"step": 1, "matches": False, "replayed": "NEW"}]), folder)
    tables.HYPOTHESES.write(tables.HYPOTHESES.from_rows([{"name": "H1", "held": False, "evidence": ["e"]}]), folder)
    text, _ = written(folder)
    for words in (
        *("A note.", "A credit.", "A warning.", "A scorer was mended.", "not held", "unreadable plan"),
        *("Tokens estimated", "Support is experimental"),
        *("differ from the record", "TOOL SAID", "NEW", "older citation reader", "q0003"),
    ):
        assert words in text
        assert words in markdown(folder)


def test_qa_shows_exact_match_and_f1_with_relative_differences_and_failed_extractions(made):
    def as_qa(row):
        scores = {"exact_match": row["correct"], "f1": float(row["correct"])}
        return scores | dict.fromkeys(["precise", "grounded", "citations"]) | {"error_kind": "no_extraction"}

    folder = made(TWO, edit=as_qa, manifest={"task": "qa"})
    written(folder)
    text = markdown(folder)
    assert "| Failed extractions |" in text
    for metric in ("exact match", "F1"):
        assert re.search(rf"Pairs on {metric}\n\n.*\n.*\n.*\| \+10\.0 \|.*\| \+20\.0% \|", text)


def test_a_published_folder_without_its_corpus_still_draws(made, rewrite):
    folder = made(TWO)
    CORPUS.path(folder).unlink()
    rewrite(folder, tables.TOOL_CALLS, result=None)
    _, data = written(folder)
    assert data["questions"][0]["episodes"][0]["sources"][0] == [
        "Gold",
        [{"name": "灯台猫法 3", "detail": "read in full"}],
    ]
    assert not re.search("TOOL SAID|灯を守る", (folder / "report.html").read_text())


@pytest.mark.parametrize(
    "text",
    [
        "</script><img src=x onerror=alert(1)>",
        "a | b \\| c",
        "![x](y) [z](javascript:1) <a@b.c>",
        "`code` *a* _b_ __c__ ~~d~~ $e$ &amp; plan_execute",
        *("# heading", "1. item", "- item", "+ item", "> quote", "---", "===", "a\n\n    b"),
    ],
)
def test_any_text_stays_text_in_markdown(text):
    for source, tag in ((escape(text), "p"), (f"| h |\n| - |\n| {escape(text)} |", "td")):
        (element,) = html.fragment_fromstring(MARKDOWN.render(source), "div").iter(tag)
        assert (len(element), element.text) == (0, text.replace("\n\n", " "))


def test_another_process_and_folder_give_the_same_bytes_and_the_page_needs_no_heavy_library(made, tmp_path):
    folder = made(TWO, items=6)
    other = shutil.copytree(folder, tmp_path / "other")
    draw_all(folder)
    write_report(folder, folder)
    program = """
import pathlib, sys
from bakeoff.report import page, terminal
out = pathlib.Path(sys.argv[1])
page.write_report(out, out)
assert not {"matplotlib", "scipy"} & set(sys.modules)
from bakeoff.report.figures import draw_all
draw_all(out)
page.write_report(out, out)
"""
    subprocess.run([sys.executable, "-c", program, other], check=True)
    for path in [*folder.glob("report.*"), *folder.glob("figures/*")]:
        assert path.read_bytes() == (other / path.relative_to(folder)).read_bytes(), path.name
        assert str(tmp_path).encode() not in path.read_bytes()


def test_a_condition_is_set_against_base_and_repeats_give_pass_k(made):
    def fail(row):
        return row["condition"] == "down" and {"correct": False, "grounded": False}

    folder = made({"a": (0.5, 100)}, groups=[("test", "base", 2), ("test", "down", 1)], edit=fail)
    written(folder)
    assert "| down | a | worse than base | 50.0% | 0.0% | −50.0 |" in markdown(folder)
    assert "| base | a | 20 | 100.0% | 0 | 0 | 50.0% | 50.0% |" in markdown(folder)


def test_a_foreign_table_may_have_any_split_columns_and_error_kinds(tmp_path):
    rows = [f"{design},{n},{n % 2},g{n % 3},kind {n},validation" for design in "ab" for n in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["design,question_id,correct,row,error_kind,split", *rows]))
    compare(tmp_path / "t.csv", tmp_path)
    assert "a pilot on the validation split" in markdown(tmp_path)
    assert "| (rest) |" in markdown(tmp_path)
