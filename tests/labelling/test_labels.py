import csv
import hashlib
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.labelling.sample import with_labels
from bakeoff.provenance.fingerprints import Fingerprints, StudyFingerprints
from bakeoff.study.folder import load_study
from labelled_study import ITEMS, answers_of, give, work_of

ORDER = sorted((f"q{n}" for n in range(1, ITEMS + 1)), key=lambda q: hashlib.sha256(f"0:label:{q}".encode()).digest())


def human(study):
    outcomes, _ = with_labels(load_study(study.folder), study.folder / "results", study.table("outcomes"))
    return {(q, d): h for q, d, h in outcomes.drop_nulls("human").select("question_id", "design", "human").rows()}


def test_only_an_unbroken_start_of_the_order_counts(study, capsys):
    work = work_of(study)
    assert human(study) == {}
    give(work, answers_of(work, slice(3)) + answers_of(work, slice(4, 9)))
    assert human(study) == {(q, design): 1 for q in ORDER[:3] for design in ("terse", "wordy")}
    assert "do not count yet, because item 4" in capsys.readouterr().err


def test_the_same_text_is_asked_once_and_an_episode_without_an_answer_is_wrong(study):
    work = work_of(study)
    assert len(work.sample.answers) == ITEMS + ITEMS // 2 - 1
    give(work, work.sample.answers.values())
    assert [key for key, grade in human(study).items() if grade != 1] == [("q11", "wordy")]
    firsts = {item.answers[0].messages[-1].startswith("berth") for item in work.sample.items if len(item.answers) > 1}
    assert firsts == {True, False}


def test_a_changed_answer_is_asked_again_and_its_label_is_kept(study):
    work, results = work_of(study), study.folder / "results"
    give(work, answers_of(work, slice(5)))
    before = {table: table.read(results) for table in (tables.EPISODES, tables.TURNS)}
    changed = pl.when(question_id=ORDER[1], design="wordy").then(pl.lit("Elsewhere.")).otherwise("answer")
    for table, rows in before.items():
        table.write(rows.with_columns(answer=changed), results)
    assert {q for q, _ in human(study)} == {ORDER[0]}
    work = work_of(study)
    (asked,) = (answer for answer in answers_of(work, slice(5)) if answer.id not in work.grades)
    give(work, [asked], False)
    assert (len(human(study)), human(study)[ORDER[1], "wordy"]) == (10, 0)
    for table, rows in before.items():
        table.write(rows, results)
    assert list(human(study).values()) == [1] * 10


def test_labels_correct_exact_match_and_a_batch_begins_after_an_analysis_of_thirty_items(study):
    def analysed(items):
        give(work, answers_of(work, items))
        return study.stages("analyse_scores").table("recommendation").select("labelled", "batches_taken").row(0)

    work = work_of(study)
    assert [analysed(items) for items in (slice(5), slice(5, 30), slice(30, None))] == [(5, 1), (30, 1), (34, 2)]
    wordy = study.table("judge").filter(design="wordy").row(0, named=True)
    assert (wordy["judge_accuracy"], wordy["accuracy"]) == pytest.approx((17 / 34, 33 / 34))

    (study.folder / "labels.csv").unlink()
    published = replace(load_study(study.folder), elsewhere=study.folder / "results")
    blank = study.table("outcomes").with_columns(human=pl.lit(None, pl.Float64))
    again, batches = with_labels(published, published.results, blank)
    assert (again["human"].sum(), batches) == (67, 2)


def test_labels_and_sheets_rerun_only_the_analysis_and_what_follows(study):
    before, running = (kind(load_study(study.folder)).all() for kind in (Fingerprints, StudyFingerprints))
    study.bakeoff("label", "--sheet", "to grade.csv")
    study.write("~$to grade.csv", "Excel's lock").write(f".labels.csv.{'0' * 32}.partial", "left by a kill")
    work = work_of(study)
    give(work, answers_of(work, slice(1)))
    after = Fingerprints(load_study(study.folder)).all()
    assert {name for name in before if before[name] != after[name]} == {
        *("analyse", "manifest", "figures", "report", "dataset")
    }
    assert StudyFingerprints(load_study(study.folder)).all() == running


def test_a_file_that_a_spreadsheet_sorted_and_saved_gives_the_latest_grades(study):
    work, path = work_of(study), study.folder / "labels.csv"
    first, second, *rest = work.sample.answers.values()
    give(work, [first, second, *rest])
    give(work, [first], False)
    give(work, [second], None)
    header, *rows = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    assert not [cell for row in rows for cell in row if cell.startswith("=") or "\n" in cell]
    with path.open("w", encoding="cp1252", errors="replace", newline="") as file:
        csv.writer(file, delimiter=";").writerows([[*header, "Note"], *([*row, "sure"] for row in reversed(rows))])
    work = work_of(study)
    assert work.grades == {first.id: False} | {answer.id: True for answer in rest}
    give(work, [second])
    assert path.read_text("utf-8-sig").count("sure") == len(rows)


def test_a_merge_by_git_keeps_both_sides_even_with_its_marks_left_in(study):
    work, path = work_of(study), study.folder / "labels.csv"
    give(work, three := list(work.sample.answers.values())[:3])
    header, a, b, c = path.read_text().splitlines()
    path.write_text("\n".join([header, a, "<<<<<<< HEAD", c, "||||||| base", "=======", b, ">>>>>>> theirs", ""]))
    assert list(work_of(study).grades) == [answer.id for answer in three]


def test_writers_side_by_side_and_a_stale_save_lose_no_label(study):
    works, path = [work_of(study), work_of(study)], study.folder / "labels.csv"
    answers = list(works[0].sample.answers.values())[:12]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: [give(works[n], [answer]) for answer in answers[n:10:2]], (0, 1)))
    opened = path.read_bytes()
    give(works[0], answers[10:11])
    path.write_bytes(opened)
    give(works[0], answers[11:])
    assert works[1].grades.keys() == {answer.id for answer in answers}


def test_a_write_that_breaks_off_leaves_the_file_as_it_was(study, monkeypatch):
    work = work_of(study)
    give(work, answers_of(work, slice(2)))
    before = (study.folder / "labels.csv").read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        give(work, answers_of(work, slice(2, 4)))
    assert (study.folder / "labels.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("k0123456789abcdef,maybe", 'row 2: grade is "maybe"'),
        ("1.2E+15,pass", "row 2: .* is no id"),
        ("k0123456789abcdef,pass\nk0123456789abcdef,fail", "row 3: .* has two grades"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(study, rows, message):
    with pytest.raises(BakeoffError, match=message):
        work_of(study.write("labels.csv", f"id,grade\n{rows}\nkffffffffffffffff,pass\n"))


def test_a_study_without_results_is_told_to_run(study):
    assert "run: snakemake --cores 8 dev" in study.bakeoff("label", "--dev", succeeds=False)


def test_a_users_own_file_of_that_name_is_left_alone(study, capsys):
    study.write("labels.csv", "id,label\n1,spam\n")
    assert (human(study), "it is not used" in capsys.readouterr().err) == ({}, True)
    assert "rename it" in study.bakeoff("label", succeeds=False)


def test_waves_are_refused_with_labels(study):
    work = work_of(study)
    give(work, answers_of(work, slice(1)))
    study.write("preregistration.md", "```yaml\nstopping: waves\n```\n")
    assert "stopping: fixed" in study.bakeoff("label", succeeds=False)
    with pytest.raises(BakeoffError, match=r"cannot be used with labels\.csv"):
        Fingerprints(load_study(study.folder))
