"""The column `human` in `compare`."""

import polars as pl
import pytest

import bakeoff
from bakeoff.analysis.tables import Settings
from bakeoff.comparison.gate import run_gate
from bakeoff.comparison.labels import label_warnings, with_batches
from bakeoff.comparison.logs.log import Choice
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.files import read_json
from bakeoff.core.tables import OUTCOMES
from bakeoff.study.analysis_plan import AnalysisPlan

SETTINGS = Settings(AnalysisPlan(), frozenset())


@pytest.fixture
def read(tmp_path):
    def run(text, renamed={}, metric=None):  # noqa: B006
        (tmp_path / "table.csv").write_text(text)
        return read_outcomes([tmp_path / "table.csv"], renamed, (), Choice(metric))

    return run


def rows(*cells, header="design,question_id,correct,human"):
    return "\n".join([header, *(f"a,q{number},{cell}" for number, cell in enumerate(cells))])


def test_labels_are_read_as_people_type_them(read):
    found = read(rows("1,Yes", "1,no", "1, PASS", "1,fail", "1,1.0", "1,0.5", "1,", "1,NA"))
    assert found.table["human"].to_list() == [1, 0, 1, 0, 1, 0.5, None, None]
    assert found.warnings == []


def test_a_mistyped_label_is_refused(read):
    with pytest.raises(bakeoff.BakeoffError, match='human is "pas"'):
        read(rows("1,pass", "1,pas", "1,fail"))


def test_another_column_can_hold_the_labels(read):
    found = read(rows("1,no", "0,", header="design,question_id,correct,Checked"), {"human": "Checked"})
    assert found.table["human"].to_list() == [0, None]


def test_a_column_human_that_holds_no_labels_corrects_nothing(read):
    assert "holds no grades" in read(rows("1,Hello", "0,Who is there?")).warnings[0]
    for way in ({"renamed": {"correct": "human"}}, {"metric": "human"}):
        found = read(rows("1,0", "0,1", header="design,question_id,judge,human"), **way)
        assert found.table.select("correct", "human").rows() == [(False, None), (True, None)]
    wide = read("question_id,model_a,human\nq1,0,1\nq2,1,1").table
    assert (set(wide["design"]), wide["human"].count()) == ({"model_a", "human"}, 0)


def test_an_empty_column_for_labels_marks_the_scores_as_a_judges(read):
    assert "correct" in SETTINGS.grading(read(rows("1,", "0,")).table).judged
    exported = read(rows("1,,", "0,,", header="design,question_id,correct,human,graded_by"))
    assert not SETTINGS.grading(exported.table).judged


def test_an_unanswered_episode_needs_no_label(read):
    text = "design,question_id,correct,human,status\na,1,1,1,\nb,1,0,,no_answer\na,2,1,,\nb,2,0,,no_answer"
    assert read(text).table["human"].to_list() == [1, 0, None, None]


def test_labels_of_only_the_judges_fails_are_warned_of(read):
    def warnings(is_labelled):
        cells = [f"{int(q % 4 > 0)},{'1' * is_labelled(q)}" for q in range(200)]
        return list(label_warnings(read(rows(*cells)).table, SETTINGS))

    assert "no random sample" in warnings(lambda q: q % 4 == 0)[0]
    assert warnings(lambda q: q % 5 == 0) == []


def test_labels_of_part_of_an_item_are_warned_of(read):
    table = read("design,question_id,correct,human\na,1,1,1\nb,1,0,").table
    assert "only some of their episodes" in next(label_warnings(table, SETTINGS))


def test_results_that_are_compared_again_keep_their_labels_and_batches(tmp_path):
    table = pl.DataFrame(
        {"design": design, "question_id": q, "correct": None if q == 0 else q % 10 < passed}
        | {"human": q % 10 < right if 0 < q < 61 else None, "graded_by": "big"}
        for design, passed, right in (("verbose", 9, 2), ("terse", 7, 7))
        for q in range(201)
    )
    first = bakeoff.compare(table, tmp_path / "first", baseline="terse", gate=True, label_batches=2)
    assert first.table("gate").select("outcome", "labelled").row(0) == ("failed", 60)
    assert first.summary["accuracy"].to_list() == pytest.approx([0.2, 0.7])
    again = read_outcomes([tmp_path / "first"], {}, ())
    assert (again.table["human"].count(), with_batches(SETTINGS, again).default_batches) == (120, 2)


@pytest.mark.parametrize(("labelled", "expected"), [(50, ("failed", 50)), (0, ("passed", 0))])
def test_two_studies_are_gated_on_the_items_that_both_have_labelled(tmp_path, labelled, expected):
    for name, passed, right, count in (("main", 7, 7, 100), ("branch", 9, 2, labelled)):
        episodes = (
            {"split": "test", "condition": "base", "design": "react", "question_id": str(q), "item_id": str(q)}
            | {"correct": q % 10 < passed, "human": float(q % 10 < right) if q < count else None, "graded_by": "big"}
            for q in range(200)
        )
        OUTCOMES.write(OUTCOMES.from_rows(episodes), tmp_path / name)
    gate = run_gate(read_outcomes([tmp_path / "main", tmp_path / "branch"], {}, ()), "main", SETTINGS)
    assert gate.table.select("outcome", "labelled").row(0) == expected


def test_labels_make_up_for_a_judge_that_fails_on_one_designs_wrong_answers(tmp_path):
    table = pl.DataFrame(
        {"design": design, "question_id": q, "correct": q % 10 < right or wrong, "graded_by": "big"}
        | {"human": q % 10 < right if q < 100 else None}
        for design, right, wrong in (("verbose", 4, None), ("terse", 7, False))
        for q in range(200)
    )
    found = bakeoff.compare(table, tmp_path / "out", baseline="terse", gate=True)
    assert found.summary["accuracy"].to_list() == pytest.approx([0.4, 0.7])
    assert found.table("recommendation").select("design", "established", "robust").row(0) == ("terse", True, True)
    assert found.table("gate").select("outcome", "score").row(0) == ("failed", pytest.approx(0.4))
    assert found.table("judge").select("judge_accuracy", "answers", "agreement").row(0) == (1, 40, 1)
    assert (found.table("outcomes")["correct"].null_count(), read_json(tmp_path / "out/manifest.json")["warnings"]) == (
        120,
        [],
    )
    assert "120 answers could not be graded, which the labels make up for" in (tmp_path / "out/report.md").read_text()


@pytest.mark.parametrize(("what", "human"), [("question", lambda d, q: q % 2), ("design", lambda d, q: int(d == "a"))])
def test_a_column_human_that_does_not_depend_on_the_answer_is_refused(read, what, human):
    cells = [f"{d},{q},{int(d == 'b')},{human(d, q)}" for d in "ab" for q in range(10)]
    text = "\n".join(["design,question_id,correct,human", *cells])
    with pytest.raises(bakeoff.BakeoffError, match=f"one value for each {what}"):
        read(text)
    assert read(text, {"human": "human"}).table["human"].count() == 20
