import pytest

from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError

HEAD = "design,question_id,correct"


@pytest.fixture
def read(tmp_path):
    def read(*texts, **renamed):
        files = [tmp_path / f"{name}.csv" for name in "ab"[: len(texts)]]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
        return read_outcomes(files, renamed, [])

    return read


@pytest.mark.parametrize("pair", ["TRUE FALSE", "yes No", "1 0", "1.0 0.0", "100% 0%", "○ ×"])
def test_truth_in_any_spelling(read, pair):
    assert read(HEAD + "\nx,1,{}\nx,2,{}\n".format(*pair.split())).table["correct"].to_list() == [True, False]


def test_numbers_as_spreadsheets_write_them(read):
    table = read("design;question_id;correct;tokens;seconds;f1\nx;007;1;12 401;1,5;25%\n").table
    assert table.select("question_id", "tokens", "seconds", "f1").row(0) == ("007", 12401, 1.5, 0.25)


@pytest.mark.parametrize(
    ("head", "count", "message"),
    [
        ("question_id,design,correct", 1000, r"1,000 designs \(q0, q1, q2, …\) on 2 questions are over .* swapped"),
        ("question_id,design,correct", 60, "60 designs .* too many for so few questions; .* swapped"),
        ("design,condition,question_id,correct", 200, "200 splits and conditions are over the limit of 100"),
    ],
)
def test_questions_in_the_wrong_column_are_refused(read, head, count, message):
    ones = ",1" * (head.count(",") - 1)
    with pytest.raises(BakeoffError, match=message):
        read("\n".join([head, *(f"{design},q{n}{ones}" for design in "ab" for n in range(count))]))


def test_files_stand_for_designs(read):
    table = read("question_id,correct\n1,1\n", "question_id,correct\n1,0\n").table
    assert table.select("design", "correct").rows() == [("a", True), ("b", False)]


def test_seeds_are_repeats_and_a_missing_one_is_named(read):
    found = read(f"{HEAD},seed\nx,q1,0,1234\nx,q1,1,42\nx,q2,1,42\n", repeat="seed")
    assert found.table["repeat"].to_list() == [1, 0, 0]
    assert found.warnings == ["x has fewer than 2 repeats of 1 questions: q2"]


def test_a_mapped_column_loses_its_default_meaning(read):
    table = read("design,condition,question_id,correct,status\nold,x,1,0,yes\n", design="Condition", correct="status")
    assert table.table.select("design", "condition", "correct", "status").row(0) == ("x", "base", True, None)


@pytest.mark.parametrize(("name", "value"), [("seconds", "1m3s"), ("f1", "87"), ("citations", "§3")])
def test_an_unrelated_column_with_a_name_of_ours_is_left_out_and_named(read, name, value):
    found = read(f"{HEAD},{name}\nx,1,1,{value}\nx,2,1,\n")
    assert found.table[name].to_list() == [None, None]
    assert found.warnings[0].startswith(f"the column {name} is left out: a.csv, row 2: ")


def test_a_failure_may_have_a_status_of_its_own(read):
    found = read(f"{HEAD},status\nx,1,1,Answered\nx,2,0,llm_error\n")
    assert (found.table["status"].to_list(), found.warnings) == (["answered", "llm_error"], [])


def test_a_missing_question_is_named(read):
    found = read(f"{HEAD}\nx,q1,1\nx,q2,1\ny,q1,0\n")
    assert found.table["question_id"].to_list() == ["q1", "q1"]
    assert found.warnings == ["y is missing 1 of 2 questions, which the verdict leaves out for every design: q2"]


def test_007_and_7_are_two_questions_where_a_design_has_both(read):
    assert read(f"{HEAD}\nx,007,1\nx,7,0\n").table.height == 2


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"{HEAD}\nx,1,1\nx,1,0\n"], r"a.csv, row 3: duplicate of a.csv, row 2 \(x, 1\)"),
        ([f"{HEAD}\nx,007,1\n", f"{HEAD}\ny,7,1\n"], 'b.csv, row 2: question "7" is written "007" in a.csv, row 2'),
        ([f"{HEAD}\nx,7,1\ny,7.0,1\n"], 'row 3: question "7.0" is written "7"'),
        ([f"{HEAD}\nx,1,1\nX,2,1\n"], 'row 3: design "X" is also written "x"'),
        ([f"{HEAD}\nx,1,1.5\n"], 'row 2: correct is "1.5"'),
        ([f"{HEAD}\nx,1,\n"], "row 2: correct is empty"),
        ([f"{HEAD},tokens\nx,1,1,3.890\n"], "row 2: tokens .* thousands or a decimal"),
        ([f"{HEAD},tokens\nx,1,1,-1\n"], 'row 2: tokens is "-1"'),
        ([f"{HEAD},split\nx,1,1,dev\nx,2,1,\n"], "row 3: split is empty"),
        (['{"design":"x","question_id":1,"correct":1}\n{"question_id":2,"correct":1}'], "row 2: design is empty"),
    ],
)
def test_an_error_names_the_file_the_row_and_the_cause(read, texts, message):
    with pytest.raises(BakeoffError, match=message):
        read(*texts)
