"""Errors and statuses beside a score."""

import json
from itertools import cycle, islice

import polars as pl
import pytest

import bakeoff
from bakeoff.api import compare as comparing
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import FAILURES
from bakeoff.core.tables import EPISODES


@pytest.fixture
def read(tmp_path):
    def read(**cells):
        """What becomes of an episode with these cells: its mishaps, and whether it keeps a score."""
        rows = [{"question_id": "1", "correct": 1}, {"question_id": "2", "correct": 0, **cells}]
        (file := tmp_path / "t.json").write_text(json.dumps([{"design": "a"} | row for row in rows]))
        found = read_outcomes([file], {}, [])
        row = pl.concat([found.table, found.missing]).row(1, named=True)
        assert (row["mishaps"] == "missing") == bool(found.missing.height)
        return row["mishaps"]

    return read


NO_ERROR = ["", " ", None, "None", "null", "NULL", "false", False, "nan", "N/A", "#N/A", "<NA>", "-", 0, "0.0", "no"]
NO_ERROR += ["[]", {}, {"message": None}, "OK", "no error"]
ERRORS = {
    None: [*NO_ERROR, "AssertionError: 5 != 429", "Expected output to contain Paris", "wrong answer", 0.25, 12],
    "missing": [
        *("HTTP 429", 429, "503.0", "Error code: 529 - overloaded", "RateLimitError", "Request timed out."),
        *("APIConnectionError", "ECONNRESET", "Incorrect API key provided", {"code": 500, "message": "Try again"}),
    ],
    "design_error": ["KeyError: 'plan'", 'File "a.py", line 429, in f\nIndexError', "Could not parse LLM output"],
    "step_limit": ["GraphRecursionError", "max_steps reached"],
    "context_overflow": ["Error code: 400 - maximum context length is 8192 tokens"],
    "doubtful_failure": [True, 1, "timeout", "something went wrong", "ValueError: 429 quota exceeded", "エラー"],
}


@pytest.mark.parametrize(("kind", "error"), [(kind, error) for kind, errors in ERRORS.items() for error in errors])
def test_an_error_beside_a_score_of_0_is_read_by_whose_it_was(read, kind, error):
    assert read(error=error) == kind


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ({"Error Message": "HTTP 429"}, "missing"),
        ({"exception": "HTTP 429"}, "missing"),
        ({"status": "rate_limited"}, "missing"),
        ({"status_code": 503}, "missing"),
        ({"status": "error"}, "doubtful_failure"),
        ({"status": "failed"}, None),
        ({"status": "timeout"}, "doubtful_failure"),
        ({"status": "timeout", "error_kind": "not_answered"}, None),
        ({"status": "cancelled"}, "doubtful_failure"),
        ({"error_type": "Timeout"}, "doubtful_failure"),
        ({"failure": "HTTP 429"}, "missing"),
        ({"failure": "wrong city"}, None),
        ({"rate_limited": True}, "missing"),
        ({"timed_out": True}, "doubtful_failure"),
        ({"timed_out": False, "timeout": 30}, None),
        ({"error_type": "hallucination"}, None),
        ({"error": "HTTP 429", "correct": 0.5}, "missing"),
        ({"error": "HTTP 429, retried", "correct": 1}, None),
        ({"error": "it broke", "status": "design_error"}, None),
        ({"error": "HTTP 429", "status": "model_error"}, "doubtful_failure"),
    ],
)
def test_other_columns_tell_of_an_error_too(read, cells, kind):
    assert read(**cells) == kind


def test_no_error_does_not_excuse_an_empty_score(read):
    with pytest.raises(BakeoffError, match="correct is empty"):
        read(correct=None, error="None")


def test_a_table_with_a_column_for_each_design_has_its_errors_read(tmp_path):
    (file := tmp_path / "t.csv").write_text("id,a,b,a_error,b_error\n1,1,1,,\n2,0,0,HTTP 429 at https://me:pw@x.y,\n")
    found = read_outcomes([file], {}, [])
    assert (found.missing.select("design", "question_id").rows(), found.skipped) == ([("a", "2")], [])
    assert found.warnings[0].endswith("count as missing, not wrong (most often: HTTP 429 at [address])")


@pytest.mark.parametrize("key", ["error_ids", "infra_failure_ids"])
def test_an_error_that_a_harness_scored_is_in_doubt(tmp_path, key):
    report = {"submitted_ids": ["a", "b", "c"], "resolved_ids": ["a"], key: ["c"]}
    (file := tmp_path / "report.json").write_text(json.dumps(report))
    assert read_outcomes([file], {}, []).table["mishaps"].to_list() == [None, None, "doubtful_failure"]


def test_each_status_of_a_failure_is_wrong_as_it_is_in_a_study(monkeypatch):
    monkeypatch.setattr(comparing, "draw_all", lambda out: None)
    kinds = dict.fromkeys(["step_limit", "timeout", "design_error", "model_error", "no_answer"], "not_answered")
    kinds |= {"budget_exhausted": "token_excess", "context_overflow": "token_excess", "answered": None}
    results = bakeoff.compare(pl.DataFrame({"design": "a", "question_id": [*kinds], "status": [*kinds], "correct": 1}))
    assert results.summary["accuracy"].to_list() == [1 / 8]
    assert dict(results.table("outcomes").select("status", "error_kind").rows()) == kinds
    assert set(results.table("health")["kind"]) == {*kinds, "doubtful_failure"} - {"answered"}
    assert "7 episodes have a score, but the status of a failure" in results.verdict


@pytest.mark.parametrize("renamed", [{}, {"design": "model"}])
def test_a_tables_model_is_kept(tmp_path, renamed):
    (file := tmp_path / "t.csv").write_text("model,id,correct\nbig,1,0.9999999\nsmall,1,1.0000001\n")
    table = read_outcomes([file], renamed, []).table
    assert table.select("design", "model", "correct").rows() == [("big", "big", True), ("small", "small", True)]


def test_a_studys_outcomes_give_its_own_accuracy_health_and_verdict(study, tmp_path, monkeypatch):
    monkeypatch.setattr(comparing, "draw_all", lambda out: None)
    study.set(designs=["react", "rewoo"]).run("gather_records")
    statuses = pl.Series(islice(cycle([*FAILURES, "answered", "answered"]), study.table("episodes").height))
    EPISODES.write(study.table("episodes").with_columns(status=statuses), study.folder / "results")
    study.stages("replay_tools", "score_answers", "write_manifest", "analyse_scores")
    # As another harness would give them: no kind of error, and credit for the state that a failure left.
    foreign = study.table("outcomes").with_columns(
        correct=pl.col("correct") | (pl.col("status") != "answered"),
        error_kind=pl.when(status="answered").then("error_kind"),
    )
    foreign.write_csv(file := tmp_path / "outcomes.csv")
    results = bakeoff.compare(file)
    assert results.summary["accuracy"].equals(study.table("summary")["accuracy"])
    assert results.table("outcomes")["error_kind"].equals(study.table("outcomes")["error_kind"])
    assert all(results.table(name).equals(study.table(name)) for name in ("health", "recommendation"))


def test_an_echoed_basic_header_stays_out_of_a_warning(tmp_path):
    (file := tmp_path / "t.csv").write_text("design,id,correct,error\na,1,1,\na,2,0,HTTP 401 for Basic bWU6c2VjcmV0\n")
    assert read_outcomes([file], {}, []).warnings[0].endswith("(most often: HTTP 401 for Basic [key])")
