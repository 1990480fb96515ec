import json

import pytest

from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, lines)))


def score(root, model, group, category, failed, total=3, **totals):
    right = total - len(failed)
    head = {"accuracy": right / total, "correct_count": right, "total_count": total} | totals
    failures = [{"id": f"{category}_{n}", "test_category": category, "valid": False} for n in failed]
    write(root / "score" / model / group / f"BFCL_v4_{category}_score.json", [head, *failures])


@pytest.mark.parametrize("groups", [("live", "non_live"), ("", "")], ids=["version 4", "version 3"])
def test_a_models_categories_are_joined_and_what_is_not_listed_passed(tmp_path, groups):
    for model, live, simple in (("a", ["1-0-1"], [0, 2]), ("b", [], [2])):
        score(tmp_path, model, groups[0], "live_simple", live)
        score(tmp_path, model, groups[1], "simple", simple)
    outcomes = read_outcomes([tmp_path], {}, [])
    assert sum("numbered from 0" in warning for warning in outcomes.warnings) == 1
    table = outcomes.table
    assert (table.height, table["question_id"].n_unique()) == (12, 6)
    assert sorted(table.filter(~table["correct"]).select("design", "question_id").rows()) == [
        ("a", "live_simple/live_simple_1"),
        ("a", "simple/simple_0"),
        ("a", "simple/simple_2"),
        ("b", "simple/simple_2"),
    ]


def test_a_part_of_a_category_needs_its_result_file_which_also_has_the_tokens(tmp_path):
    score(tmp_path, "a", "non_live", "simple", [7], total=2)
    with pytest.raises(BakeoffError, match="keep the run's result folder"):
        read_outcomes([tmp_path], {}, [])
    results = [{"id": f"simple_{n}", "input_token_count": [[n, 1], [2]], "output_token_count": 10} for n in (4, 7)]
    write(tmp_path / "result/a/non_live/BFCL_v4_simple_result.json", results)
    table = read_outcomes([tmp_path], {}, []).table
    assert table.select("question_id", "correct", "tokens").rows() == [("simple_4", True, 17), ("simple_7", False, 20)]


def test_a_file_that_lost_a_failure_is_refused(tmp_path):
    score(tmp_path, "a", "", "simple", [0], correct_count=1)
    with pytest.raises(BakeoffError, match="2 failures, but its entries give 1"):
        read_outcomes([tmp_path], {}, [])


def test_failures_are_never_taken_for_a_whole_table(tmp_path):
    failure = {"id": "simple_0", "model_name": "a", "test_category": "simple", "valid": False, "error_type": "type"}
    write(file := tmp_path / "a.jsonl", [failure])
    with pytest.raises(BakeoffError, match="lacks 'total_count'"):
        read_outcomes([file], {}, [])
    file.write_text(f'```json\n{{"correct_count": 1, "total_count": 2}}\n{file.read_text()}\n```\n')
    assert read_outcomes([file], {}, []).table["correct"].to_list() == [False, True]
