"""What release 6f0b130 read of a study's files. Its freeze holds that, so a study that it froze is read so still."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.questions import read_questions
from bakeoff.inputs.roles import QUESTION, Roles
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.table import read_table
from bakeoff.study.question_config import Questions
from bakeoff.tasks.listing import Listing
from bakeoff.tasks.qa import golds, paragraphs
from bakeoff.tasks.qa.question_rows import ANSWER
from bakeoff.tasks.qa.questions import Reading

_KEPT = "The study was frozen by a bakeoff that {}, and stays as it was frozen"
_TAKE_IN = 'set {}.read_all: true, and run bakeoff deviate "the reason"'


def frozen_questions(file: Path, in_full: Callable[[], Reading]) -> Reading:
    """A file that the release refused has come since the freeze."""
    try:
        first = _read_file(file)
    except BakeoffError:
        return in_full()
    try:
        full = in_full()
        if not (difference := _difference(first, full)):
            return first._replace(unused=full.unused, warnings=full.warnings)
    except BakeoffError as error:
        difference = f"Read in full, the file is refused: {str(error).replace(str(file), file.name)}"
    kept, take_in = _KEPT.format("read less of this file"), _TAKE_IN.format("questions")
    return first._replace(warnings=[f"{file.name}: {kept}. {difference}. To read it in full, {take_in}."])


def _difference(first: Reading, full: Reading) -> str | None:
    pairs = list(zip(first.questions, full.questions, strict=False))
    counts = {
        "questions": sum(a.text != b.text for a, b in pairs) + abs(len(first.questions) - len(full.questions)),
        "golds": sum(a.gold != b.gold for a, b in pairs),
        "lists of supporting documents": sum(a.data["evidence"] != b.data["evidence"] for a, b in pairs),
        "documents": len({*first.documents} ^ {*full.documents}),
    }
    if not (changed := ", ".join(f"{count} {what}" for what, count in counts.items() if count)):
        return None
    left_out = ", ".join(name for name in first.unused if name not in full.unused)
    return f"It leaves out {left_out}, which would change {changed}" if left_out else f"It misreads {changed}"


def _read_file(file: Path) -> Reading:
    roles = Roles(read_table(file, [QUESTION, ANSWER]), Questions())
    asked, used = roles.question_columns(QUESTION), roles.take("answer", [*ANSWER, "context", "supporting_facts"])
    known = paragraphs.ids(paragraph for row in roles.rows for paragraph in _paragraphs(row))

    def fields(row: FileRow) -> dict[str, Any]:
        evidence = paragraphs.evidence(paragraphs.supporting_titles(row, "supporting_facts"), _paragraphs(row), known)
        data = {"law": None, "anchor": [], "evidence": evidence}
        return {"text": roles.text(row, asked), "gold": _gold(row), "data": data}

    questions = list(read_questions(roles, fields, [*asked, *used]))
    return Reading(questions, [(name, text) for (_, text), name in known.items()], roles.unused(), [])


def _paragraphs(row: FileRow) -> list[paragraphs.Paragraph]:
    if (found := paragraphs.titled(row.cell("context"))) is not None:
        return found
    if golds.squad_answers(row.cell("answers")) is None:
        raise row.fault("context was refused")
    return paragraphs.read_paragraphs(row, "context")


def _gold(row: FileRow) -> list[str]:
    found = [_alternatives(row, name) for name in ANSWER if not blank(row.cell(name))]
    has_options = not (blank(row.cell("choices")) and blank(row.cell("options")))
    if has_options or not found or not found[0] or any(other != found[0] for other in found):
        raise row.fault("the answer was refused")
    return found[0]


def _alternatives(row: FileRow, name: str) -> list[str]:
    if (listed := golds.listed(row, name)) is not None:
        return listed
    if final := golds.final_answer(text := row.required(name)):
        return [final]
    return [text] if _paragraphs(row) else golds.at_bars(text)


def frozen_documents(listing: Listing, root: Path) -> Listing:
    """Text and Markdown that is in no linked folder."""

    def was_read(name: Path) -> bool:
        is_text = name.suffix.lower() in (".txt", ".md") or name.suffix == ".markdown"
        return is_text and not any((root / folder).is_symlink() for folder in name.parents[:-1])

    if not (files := {name: path for name, path in listing.files.items() if was_read(Path(name))}):
        return listing
    cause = f"the study was frozen by a bakeoff that did not read them (to read them, {_TAKE_IN.format('corpus')})"
    return Listing(files, listing.skipped | {name: cause for name in listing.files if name not in files})


def frozen_page_warning(name: str) -> str:
    kept, take_in = _KEPT.format("read a web page with its markup"), _TAKE_IN.format("corpus")
    return f"{name}: {kept}. To read its text alone, {take_in}."
