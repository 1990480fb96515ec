import json

import polars as pl
import pytest
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError
from study_folder import ROOT

LAW = "雲牧場法"
ARGS = {"law": LAW, "article": "3"}
ANSWER = {"design": "read", "question_id": "007", "law": LAW, "gold": ["3"], "answer": f"{LAW}第3条です。"}


def run(file, corpus, out):
    words = ["score", str(file), "--corpus", str(corpus), "--out", str(out), "--no-embeddings"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    return {name: pl.read_parquet(out / f"{name}.parquet") for name in ("scores", "citations", "exposure")}


@pytest.fixture
def score(tmp_path):
    def score(*changes):
        (file := tmp_path / "answers.jsonl").write_text("\n".join(json.dumps(ANSWER | change) for change in changes))
        return run(file, ROOT / "data" / "statutes", tmp_path / "out")

    return score


def by_design(table, *columns):
    return {design: tuple(rest) for design, *rest in table.select("design", *columns).rows()}


def test_what_is_cited_while_thinking_does_not_count(score):
    answers = {
        "rejected": f"<think>第9999条だったか。いや違う。</think>\n{LAW}第3条です。",
        "only_thought": f"<think>第3条だろうか。</think>\n{LAW}第4条です。",
        "never_closed": f"<think>{LAW}第3条だろうか。",
        "never_opened": f"第9999条だったか。</think>{LAW}第3条です。",
    }
    tables = score(*({"design": design, "answer": answer} for design, answer in answers.items()))
    assert by_design(tables["scores"], "correct", "invented", "citations") == {
        "rejected": (True, False, 1),
        "only_thought": (False, False, 1),
        "never_closed": (False, False, 0),
        "never_opened": (True, False, 1),
    }


def test_replay_tells_an_answer_that_was_read_from_a_guess(score):
    tables = score(
        {"tools": [{"name": "get_article", "args": ARGS}]},
        {"design": "guess", "tools": []},
        {"design": "invent", "tools": [], "answer": f"{LAW}第99条です。"},
    )
    assert by_design(tables["scores"], "correct", "grounded", "error_kind") == {
        "read": (True, True, None),
        "guess": (True, False, "unread"),
        "invent": (False, False, "invented"),
    }
    assert by_design(tables["exposure"], "exposure") == {"read": ("full",), "guess": ("none",), "invent": ("none",)}
    assert by_design(tables["citations"], "article", "exists")["invent"] == ("99", False)


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": {"name": "get_article", "arguments": json.dumps(ARGS)}}],
        [{"name": "get_article", "input": ARGS}],
        str([{"name": "get_article", "args": ARGS}]),
    ],
)
def test_calls_in_other_layouts_are_replayed(score, tools):
    assert score({"tools": tools})["exposure"]["exposure"].to_list() == ["full"]


def test_without_tools_nothing_is_said_of_what_was_read(score):
    assert score({})["scores"].select("question_id", "correct", "gold_read").rows() == [("007", True, None)]


def test_a_design_without_tools_changes_nothing_for_the_others(score):
    scores = score({"design": "guess", "tools": []}, {"design": "unknown"})["scores"]
    assert by_design(scores, "gold_read") == {"guess": (False,), "unknown": (None,)}


def test_other_fields_are_ignored(score):
    others = {"status": "model_error", "split": "dev", "repeat": 4, "correct": False, "labels": {"citations": []}}
    assert score(others)["scores"].equals(score({})["scores"])


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({}, "a second answer of read to question 007, first in row 1"),
        ({"design": "Read"}, 'design "Read" is also written "read"'),
        ({"design": "b", "gold": "4"}, "question 007 has another law, gold"),
        ({"question_id": "8", "gold": "19"}, "gold article 19 is not in"),
        ({"design": "b", "tools": [{"name": "get_article", "params": ARGS}]}, "tools should be a list of calls"),
    ],
)
def test_an_error_names_the_row_and_the_cause(score, second, cause):
    with pytest.raises(BakeoffError, match=f"answers.jsonl, row 2: {cause}"):
        score({}, second)


def test_a_studys_results_are_not_overwritten(score, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "episodes.parquet").touch()
    with pytest.raises(BakeoffError, match="choose another --out"):
        score({})


def test_the_reference_answers_score_as_their_labels_say(shared, tmp_path):
    file = shared / "study" / "answers.jsonl"
    scores = run(file, shared / "egov", tmp_path)["scores"]
    correct = {
        (design, question): right for design, question, right in scores["design", "question_id", "correct"].rows()
    }
    answers = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    assert len(correct) == len(answers) == 95
    for answer in answers:
        cites_gold = all([answer["law"], article] in answer["labels"]["citations"] for article in answer["gold"])
        key = answer["design"], answer["question_id"]
        invented = scores.filter(design=key[0], question_id=key[1])["invented"].item()
        assert correct[key] == (cites_gold and not invented), key
