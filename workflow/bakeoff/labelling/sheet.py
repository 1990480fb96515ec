"""The answers that are left to grade, as a spreadsheet, and its grades read back. A sheet is never overwritten."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic, write_text
from bakeoff.inputs.rows import FileRow
from bakeoff.inputs.table import read_table
from bakeoff.labelling.labels import Label, as_text_cell, excerpt, grade_in, id_in, loose_text, write_csv
from bakeoff.labelling.sample import Answer
from bakeoff.labelling.work import Work, cells_of
from bakeoff.study.folder import LABELS, SHEETS

_WIDTHS = {"item": 6, "question": 45, "gold": 25, "answer": 80, "grade": 9, "id": 20, "rubric": 70}
_NOT_KEPT = {"item", "gold", "grade", "id", "rubric"}
# A cell holds 32,767 units of UTF-16.
_MOST_UNITS = 32_000
_CUT = "[Too long for a cell: leave this grade empty, and give it with `bakeoff label`.]\n"


def _cell(text: str) -> str:
    text = re.sub(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", " ", text.replace("\r\n", "\n"))
    units = text.encode("utf-16-le")
    return text if len(units) <= 2 * _MOST_UNITS else _CUT + units[: 2 * _MOST_UNITS].decode("utf-16-le", "ignore")


def _texts(answer: Answer) -> dict[str, str]:
    turns = [f"{'User' if number % 2 else 'Assistant'}: {text}" for number, text in enumerate(answer.messages)]
    said = "\n\n".join(turns) if len(turns) > 1 else answer.messages[0]
    return {"question": _cell(answer.question), "gold": _cell("\n".join(answer.gold)), "answer": _cell(said)}


def _remember(work: Work, path: Path) -> None:
    """Or a sheet in the study's folder would count as an input of the designs, and rerun them."""
    listed, name = work.study.path(SHEETS), os.path.relpath(path.resolve(), work.study.folder.resolve())
    names = listed.read_text(encoding="utf-8").splitlines() if listed.exists() else []
    if name not in names:
        write_text(listed, "".join(f"{one}\n" for one in [*names, name]))


def _refuse_labels_file(work: Work, path: Path) -> None:
    if path.resolve() == work.study.path(LABELS).resolve():
        raise BakeoffError(
            f"--sheet: {LABELS} is where bakeoff keeps the grades; name another file, such as sheet.xlsx"
        )


def write_sheet(work: Work, path: Path) -> str:
    _refuse_labels_file(work, path)
    if (kind := path.suffix.lower()) not in (".xlsx", ".csv", ".tsv"):
        raise BakeoffError(f"--sheet: there is no file {path}; the name of a new one ends in .xlsx, .csv or .tsv")
    grades, rows = work.grades, dict[str, dict[str, str]]()
    for number, item in enumerate(work.sample.items, 1):
        for answer in (answer for answer in item.answers if answer.id not in grades):
            rows.setdefault(answer.id, {"item": str(number), **_texts(answer), "id": answer.id})
    if not rows:
        return "Every answer has a grade, so no sheet was written."
    next(iter(rows.values()))["rubric"] = _cell(work.rubric)
    _remember(work, path)
    if kind == ".xlsx":
        _write_workbook(path, list(rows.values()))
    else:
        texts = (
            {name: as_text_cell(cell) for name, cell in row.items()} | {"item": row["item"]} for row in rows.values()
        )
        write_csv(path, list(_WIDTHS), texts)
    return (
        f"Wrote {len(rows):,} answers to {path}. Type pass or fail under `grade`, from the top and skipping none. "
        "Then run the same command to read them."
    )


def _write_workbook(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "answers", "A2"
    for column, (name, width) in enumerate(_WIDTHS.items(), 1):
        sheet.cell(1, column, name).font = Font(bold=True)
        sheet.column_dimensions[chr(ord("A") + column - 1)].width = width
        for number, row in enumerate(rows, 2):
            cell = sheet.cell(number, column, int(row[name]) if name == "item" else row.get(name) or None)
            cell.alignment = wrapped
            if isinstance(cell.value, str):
                # The prefix keeps it text even after someone has clicked into it.
                cell.data_type, cell.quotePrefix = "s", True
    with atomic(path) as partial:
        book.save(partial)


def _words(*texts: str) -> tuple[str, ...]:
    return tuple(" ".join(text.lstrip("'").split()) for text in texts)


def _may_be_mangled(answer: Answer) -> bool:
    text = answer.messages[-1]
    return as_text_cell(text) != text or not text.isascii()


def _answer_of(row: FileRow, by_text: Mapping[tuple[str, ...], Sequence[str]], work: Work) -> str:
    named, alike = id_in(row), by_text.get(_words(loose_text(row, "question"), loose_text(row, "answer")), [])
    # A spreadsheet turns "007" into 7, which may be another answer to the same question.
    if (
        named in work.sample.answers
        and alike
        and named not in alike
        and not _may_be_mangled(work.sample.answers[named])
    ):
        raise row.fault("its id is that of another row's answer, as after sorting only some columns; undo that sort")
    if named is None and len(alike) != 1:
        raise row.fault("its id is missing or changed, and its text does not tell which answer it is; put the id back")
    return named or alike[0]


def read_sheet(work: Work, path: Path) -> str:
    """All or nothing. A grade that this sheet gave before replaces none, so it undoes no later correction."""
    _refuse_labels_file(work, path)
    rows, answers = read_table(path, [["id", "answer"], ["grade"]]), work.sample.answers
    by_text: dict[tuple[str, ...], list[str]] = {}
    for answer in answers.values():
        texts = _texts(answer)
        by_text.setdefault(_words(texts["question"], texts["answer"]), []).append(answer.id)
    given: dict[str, Label] = {}
    for row in rows:
        if (grade := grade_in(row)) is None:
            continue
        name = _answer_of(row, by_text, work)
        # Also a column of the person's own, such as notes.
        cells = {key: excerpt(loose_text(row, key)) for key in row.cells if key not in _NOT_KEPT}
        cells |= (cells_of(answers[name]) if name in answers else {}) | {"source": excerpt(path.name)}
        if given.setdefault(name, Label(name, grade, cells)).grade != grade:
            raise row.fault("an earlier row gives the same answer the other grade; keep one")
    _remember(work, path)
    before = {label.id: label.grade for label in work.labels if label.cells.get("source") == excerpt(path.name)}
    grades = work.grades
    new = [label for name, label in given.items() if name not in grades or before.get(name) != label.grade]
    work.save(new)
    lines = [f"Read {len(given):,} grades from {path}, of which {len(new):,} are new. The sheet is left as it is."]
    if changed := sum(grades.get(label.id, label.grade) != label.grade for label in new):
        lines.append(f"{changed:,} of them replace an earlier grade.")
    if gone := len(given.keys() - answers.keys()):
        lines.append(f"{gone:,} are of answers that these results do not hold. They are kept, but do not count.")
    if lacking := len(answers.keys() - work.grades.keys() - set(map(id_in, rows))):
        lines.append(f"{lacking:,} answers without a grade are not in it; name a new file to get them.")
    return "\n".join(lines)
