import json

import pytest

from bakeoff.comparison.logs import swe_bench
from bakeoff.comparison.logs.log import Choice, NothingToCompareError, Source
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError

OUTCOMES = {"resolved_ids": ["a"], "unresolved_ids": ["b"], "error_ids": ["c"], "empty_patch_ids": ["d"]}
COUNTS = {"total_instances": 500, "submitted_instances": 4, "resolved_instances": 1}
REPORT = OUTCOMES | COUNTS | {"submitted_ids": list("abcd"), "incomplete_ids": ["z"]}


def read(path):
    assert swe_bench.recognises(Source(path))
    [log] = swe_bench.read(Source(path), Choice())
    return log


def log_of(tmp_path, report):
    (tmp_path / "model.run.json").write_text(json.dumps(report))
    return read(tmp_path / "model.run.json")


def scores(log):
    return {episode.question_id: episode.score for episode in log.episodes}


def test_the_submitted_instances_are_the_questions(tmp_path):
    log = log_of(tmp_path, REPORT)
    assert (scores(log), log.stated) == ({"a": 1, "b": 0, "c": 0, "d": 0}, 0.25)
    assert log.episodes[3].mishaps == ["no_answer"]
    assert "model.run.json: 4 of the data set's 500" in log.warnings[0]
    assert "error for 1 of 4 instances, such as c" in log.warnings[1]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (OUTCOMES, {"a": 1, "b": 0, "c": 0, "d": 0}),
        (REPORT | {"infra_failure_ids": ["b"]}, {"a": 1, "b": 0, "c": 0, "d": 0}),
        (
            REPORT | {"submitted_ids": list("abcde"), "submitted_instances": 5},
            {"a": 1, "b": 0, "c": 0, "d": 0, "e": None},
        ),
        (
            {"submitted_ids": list("abc"), "resolved_ids": ["a"], "failed_ids": ["b"], "pending_ids": ["c"]},
            {"a": 1, "b": 0, "c": None},
        ),
        (
            {"generated": list("abc"), "no_generation": ["d"], "install_fail": ["c"], "resolved": ["a"]},
            {"a": 1, "b": 0, "c": 0, "d": 0},
        ),
    ],
    ids=["first schema", "failed environment", "some instances tested", "sb-cli", "early leaderboard"],
)
def test_each_kind_of_report_tells_wrong_from_missing(tmp_path, report, expected):
    assert scores(log_of(tmp_path, report)) == expected


@pytest.mark.parametrize("report", [{"no_generation": ["b"], "no_logs": [], "resolved": ["a"]}, COUNTS])
def test_a_report_without_its_questions_gives_no_share(tmp_path, report):
    with pytest.raises(NothingToCompareError, match="which has submitted_ids"):
        log_of(tmp_path, report)


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (REPORT | {"resolved_ids": ["z"]}, "z is resolved but was not submitted"),
        (REPORT | {"resolved_instances": 2}, "2 resolved instances, but its entries give 1"),
        ({"resolved_ids": ["a"], "unresolved_ids": ["a", "b"]}, "a has several outcomes"),
        ({"resolved_ids": ["a", "a"], "unresolved_ids": ["b"]}, "a has several outcomes"),
    ],
)
def test_a_report_that_contradicts_itself_is_refused(tmp_path, report, cause):
    with pytest.raises(BakeoffError, match=cause):
        log_of(tmp_path, report)


def test_details_give_outcomes_and_money_unless_the_leaderboards_figure_differs(tmp_path):
    details = {"a": {"cost": 0.5, "api_calls": 3, "resolved": True}, "b": {"cost": "0.5", "resolved": False}}
    (tmp_path / "metadata.yaml").write_text("info:\n  resolved: 50.0\n")
    assert [(e.score, e.money) for e in log_of(tmp_path, details).episodes] == [(1, 0.5), (0, 0.5)]
    assert read_outcomes([tmp_path], {}, []).table["correct"].to_list() == [True, False]
    (tmp_path / "metadata.yaml").write_text("info:\n  resolved: 69.6\n")
    with pytest.raises(BakeoffError, match=r"69\.6% for resolved, but its entries give 50\.0%"):
        read_outcomes([tmp_path], {}, [])


def test_a_users_table_of_columns_is_not_claimed(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"design": ["a"], "instance_id": ["x"], "resolved": [True]}))
    assert not swe_bench.recognises(Source(tmp_path / "t.json"))


def test_published_reports_give_their_figures(shared):
    base, poly, cli = (scores(read(file)) for file in sorted((shared / "logs/swebench").glob("*.json")))
    assert [(sum(each.values()), len(each)) for each in (base, poly, cli)] == [(25, 40), (25, 40), (26, 30)]
    assert sum(base[name] * poly[name] for name in base) == 22
