import csv

import pytest

from bakeoff.comparison.logs import promptfoo, promptfoo_csv
from bakeoff.comparison.logs.log import Choice, Source
from bakeoff.core.errors import BakeoffError

GROUP = ["Status", "Score", "Named Scores", "Metric: tone", "Grader Reason", "Comment"]
TABLE = [
    ["Description", "q", "[big] {{q}}", *GROUP, "[small] {{q}}", *GROUP],
    ["sum", "'=2+2", "4,\nsurely", "PASS", "1.00", '{"tone":0.25}', "0.25", "", "", "5", "FAIL", "0.50", *[""] * 4],
    ["sum", "'=2+2", "", "ERROR", "0.00", *[""] * 4, "4", "PASS", "1.00", *[""] * 4],
]


def saved(tmp_path, table, mark=","):
    with (tmp_path / "out.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=mark).writerows(table)
    return Source(tmp_path / "out.csv")


def read(source, metric=None):
    assert promptfoo_csv.recognises(source)
    return promptfoo_csv.read(source, Choice(metric))


def scores(logs):
    return {log.design["provider"]: [episode.score for episode in log.episodes] for log in logs}


@pytest.mark.parametrize("mark", ",;\t")
def test_each_group_of_columns_is_a_design_and_equal_rows_are_repeats(tmp_path, mark):
    logs = read(saved(tmp_path, [["Results"], [], *TABLE], mark))
    assert scores(logs) == {"big": [1, None], "small": [0, 1]}
    assert [(e.question, e.repeat, e.answer) for e in logs[0].episodes] == [
        ("=2+2", 0, "4,\nsurely"),
        ("=2+2", 1, None),
    ]


def test_a_space_after_each_separator_is_no_part_of_a_cell(tmp_path):
    (tmp_path / "out.csv").write_text('q, [big] {{q}}, Status, Score, Named Scores\na, "4, surely", PASS, 1.00, \n')
    [episode] = read(Source(tmp_path / "out.csv"))[0].episodes
    assert (episode.answer, episode.score) == ("4, surely", 1)


def test_a_score_or_a_named_score_can_be_the_metric(tmp_path):
    assert scores(read(saved(tmp_path, TABLE), "score"))["small"] == [0.5, 1]
    assert scores(read(saved(tmp_path, TABLE), "tone"))["big"] == [0.25, None]


def test_older_exports_have_it_all_in_one_cell(tmp_path):
    table = [
        ["q", "[big] {{q}}", "[small] {{q}}"],
        ["a", "[PASS] (1.00, tone: 0.25)\n\n4\n\nPass Reason: fine", "[FAIL] 5"],
        ["b", "[ERROR] (0.00)\n\n429", "[PASS] 4"],
    ]
    logs = read(saved(tmp_path, table))
    assert (scores(logs), logs[0].episodes[0].answer) == ({"big": [1, None], "small": [0, 1]}, "4")
    assert scores(read(saved(tmp_path, table), "tone"))["big"] == [0.25]


def test_uneven_repeats_may_be_tests_that_the_export_does_not_tell_apart(tmp_path):
    logs = read(saved(tmp_path, [*TABLE, ["sum", "3+3", *TABLE[1][2:]]]))
    assert "read as repeats" in logs[0].warnings[0]


@pytest.mark.parametrize(("cells", "message"), [(TABLE[1][:5], "5 cells for 16"), (["x"] * 16, "the status is 'X'")])
def test_a_damaged_row_is_named(tmp_path, cells, message):
    with pytest.raises(BakeoffError, match=f"row 4: {message}"):
        read(saved(tmp_path, [*TABLE, cells]))


def test_a_users_table_is_not_claimed(tmp_path):
    table = [["design", "id", "answer", "Status", "Score"], ["[v2] react", "1", "[PASS] yes", "PASS", "1"]]
    assert not promptfoo_csv.recognises(saved(tmp_path, table))


def test_a_real_export_gives_the_episodes_of_its_json(shared):
    def outcomes(logs):
        return [(log.design, [(e.question_id, e.question, e.repeat, e.score) for e in log.episodes]) for log in logs]

    logs = read(Source(shared / "logs/promptfoo/gsm8k_repeat2.csv"))
    assert [[each.count(score) for score in (1, 0, None)] for each in scores(logs).values()] == [
        [8, 32, 0],
        [16, 22, 2],
    ]
    assert outcomes(logs) == outcomes(promptfoo.read(Source(shared / "logs/promptfoo/gsm8k_repeat2.json"), Choice()))
