import csv
import shutil
from itertools import cycle

import openpyxl
import pytest

from bakeoff.provenance.freeze import protocol_hashes
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from labelled_study import ODD, give, work_of


def written(study):
    study.bakeoff("label", "--sheet", "sheet.csv")
    with (study.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_back(study, rows, encoding="utf-8", delimiter=",", succeeds=True):
    with (study.folder / "sheet.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return study.bakeoff("label", "--sheet", "sheet.csv", succeeds=succeeds)


def test_a_sheet_is_blind_and_its_text_stays_text(study):
    rows = written(study)
    assert {f"'{ODD[n]}" for n in (1, 3, 5)} | {"berth 2"} <= {row["answer"] for row in rows}
    assert "Assistant: berth 13\n\nUser: Are you sure?\n\nAssistant: berth 13" in {row["answer"] for row in rows}
    assert not any(word in str(rows) for word in ("terse", "wordy"))
    assert rows[0]["rubric"].startswith("An answer passes")


def test_a_sheet_is_no_input_of_an_agent_in_a_clone(study):
    def protocol():
        return protocol_hashes(Setup(load_study(study.folder)), lambda *_: None)

    study.write("agent.py", "def answer(message):\n    return message\n")
    study.set(designs=[{"name": "own", "agent": "agent.py:answer"}])
    before = protocol()
    written(study)
    shutil.rmtree(study.folder / "journal", ignore_errors=True)
    assert protocol() == before


def test_a_workbook_holds_no_formula_and_comes_back_half_filled(study):
    path = study.folder / "sheet.xlsx"
    study.bakeoff("label", "--sheet", path)
    book = openpyxl.load_workbook(path)
    cells = {cell.value: cell.data_type for cell in book.active["D"]}
    assert [cells[ODD[n]] for n in (1, 3, 5)] == ["s"] * 3
    book.active["E2"], book.active["E3"] = True, 0
    book.save(path)
    before = path.read_bytes()
    assert "Read 2 grades" in study.bakeoff("label", "--sheet", path)
    assert work_of(study).grades == {book.active["F2"].value: True, book.active["F3"].value: False}
    assert path.read_bytes() == before


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t")])
def test_a_sheet_comes_back_sorted_cut_and_mangled(study, encoding, delimiter):
    rows, words = written(study)[1:], ["pass", "Pass ", "yes", "1", "TRUE", "p", "FAIL", "no", "0", "FALSE", "f"]
    expected = {}
    for row, word in zip(rows, cycle(words)):
        row["grade"], expected[row["id"]] = word, words.index(word) < 6
        row["id"] = {"4": "", "2": "#NAME?"}.get(row["question"][-2], row["id"].upper())
        row["answer"] = {"'007": "7", "'March 5": "05-Mar"}.get(row["answer"], row["answer"])
    read_back(study, sorted(rows, key=lambda row: row["answer"]), encoding, delimiter)
    assert work_of(study).grades == expected


def test_reading_a_sheet_again_takes_only_what_changed_in_it(study):
    first, second = (row | {"grade": "pass"} for row in written(study)[:2])
    read_back(study, [first, second])
    work = work_of(study)
    give(work, [work.sample.answers[first["id"]]], False)
    assert "of which 1 are new" in read_back(study, [first, second | {"grade": "fail"}])
    assert work.grades == {first["id"]: False, second["id"]: False}
    give(work, [work.sample.answers[first["id"]]], None)
    read_back(study, [first])
    assert work.grades[first["id"]] is True


def test_a_grade_of_an_answer_that_has_since_changed_is_kept(study):
    row = written(study)[0] | {"grade": "pass", "id": "k0123456789abcdef", "answer": "An earlier answer."}
    assert "kept, but do not count" in read_back(study, [row])
    assert "An earlier answer." in (study.folder / "labels.csv").read_text()


def test_a_sheet_that_cannot_be_trusted_gives_no_label(study):
    first, second = [row | {"grade": "pass"} for row in written(study) if row["answer"].startswith("It lies")][:2]
    for faulty, message in [
        (second | {"grade": "half"}, 'row 3: grade is "half"; write pass or fail'),
        (second | {"id": first["id"]}, "sorting only some columns"),
        (second | {"id": "", "answer": "?"}, "put the id back"),
        (first | {"grade": "fail"}, "the other grade"),
    ]:
        rows = [row | {"answer": " ".join(row["answer"].split()), "rubric": ""} for row in (first, faulty)]
        assert message in read_back(study, rows, succeeds=False)
    assert not (study.folder / "labels.csv").exists()
    assert "name another file" in study.bakeoff("label", "--sheet", "labels.csv", succeeds=False)
