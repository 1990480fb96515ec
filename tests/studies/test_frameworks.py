"""studies/frameworks: its scorer, and what the READMEs say of its outcomes. tests/frameworks runs it."""

import re
import runpy
from collections import Counter

import polars as pl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli import app
from study_folder import ROOT

STUDY = ROOT / "studies/frameworks"

WHO, WHICH, IS_IT = "Who lit the lamp?", "Which is older, Gull Rock or Skerry Light?", "Is Gull Rock a lighthouse?"


@pytest.mark.parametrize(
    ("question", "gold", "answer", "correct", "alone"),
    [
        (WHO, "Ada Voss", "Ada Voss.", True, True),
        (WHO, "Ada Voss", "I read two pages.\n\n**Answer:** ada voss", True, True),
        (WHO, "Ada Voss", "The lamp was lit by Ada Voss in 1887.", True, False),
        (WHO, "Ada Voss", "One page names Ada Voss. So the answer is Ben Holt.", False, False),
        (WHO, "Ada", "Answer: Adam", False, False),
        (WHO, "Ada Voss", "", False, False),
        (WHICH, "Gull Rock", "Gull Rock is older than Skerry Light.", True, False),
        (WHICH, "Gull Rock", "Skerry Light is older than Gull Rock.", False, False),
        (WHICH, "Gull Rock", "Skerry Light is older. Gull Rock came later.", False, False),
        (WHICH, "Gull Rock", "Gull Rock is of 1950. Skerry Light is of 1940. So Skerry Light is older.", False, False),
        (WHICH, "Gull Rock", "Between Gull Rock and Skerry Light, Skerry Light is older.", False, False),
        (WHICH, "Gull Rock", "Based on the search results:\n\nGull Rock is older.", True, False),
        (WHICH, "Gull Rock", "I could not find when Gull Rock was built.", False, False),
        (WHO, "Ada Voss", "Answer: “Ada Voss”\n\nThis answer is based on the search.", True, True),
        (WHO, "Ada Voss", "It was Ada Voss’s doing.", True, False),
        (WHO, "2 March 1972", "Answer: March 2, 1972", True, True),
        (WHO, "1990–1995", "1990-1995", True, True),
        (IS_IT, "no", "No information was found.", False, False),
        (IS_IT, "no", "Based on the search results, no, it is not.", True, False),
        (IS_IT, "no", "No, it is an island.", True, False),
        (IS_IT, "no", "Yes, there is no doubt.", False, False),
    ],
)
def test_short_answers_and_prose_are_scored_by_one_rule(question, gold, answer, correct, alone):
    score = runpy.run_path(str(STUDY / "scorer.py"))["score"]
    assert score(answer, [gold], question) == {"correct": correct, "gold_alone": alone}


def unwrapped(text):
    return " ".join(text.split())


def settled(pairs):
    return pairs.filter(pl.col("verdict") != "inconclusive")["design_a", "design_b"].rows()


def test_the_readmes_show_what_compare_gives_for_the_outcomes(tmp_path):
    arguments = ["compare", STUDY / "outcomes.csv", "--plan", STUDY / "preregistration.md", "--out", tmp_path]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output
    readme = (ROOT / "README.md").read_text("utf-8")
    verdict = re.sub(r"(?m)^(Warning|Report): .*", "", printed)
    assert unwrapped(re.search(r"(?s)```text\n(.*?)```", readme)[1]) == unwrapped(verdict)

    results, own = bakeoff.load(tmp_path), unwrapped((STUDY / "README.md").read_text("utf-8"))
    assert settled(results.table("comparisons")) == [("direct", "smolagents")]
    assert settled(results.table("secondary")) == []
    assert results.table("hypotheses")["held"].to_list() == [True, False, True]
    pair = results.table("comparisons").filter(design_a="openai_agents", design_b="smolagents")
    ratio, low, high = pair["cost_ratio", "cost_ratio_low", "cost_ratio_high"].row(0)
    assert f"smolagents used {ratio:.1f} times the tokens of the OpenAI Agents SDK" in unwrapped(readme)
    assert f"{ratio:.2f} times the tokens of the OpenAI Agents SDK (95% interval {low:.2f} to {high:.2f})" in own


def test_the_studys_readme_tells_how_its_scorer_differs_from_the_labels():
    outcomes, labels = (pl.read_csv(STUDY / name) for name in ("outcomes.csv", "model_labels.csv"))
    both = Counter(outcomes.join(labels, on=["design", "question_id"])["correct", "correct_right"].rows())
    own = unwrapped((STUDY / "README.md").read_text("utf-8"))
    assert f"agrees on {both[True, True] + both[False, False]}. It misses {both[False, True]} right" in own
    assert f"credits {both[True, False]} wrong" in own
