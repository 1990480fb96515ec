"""The rows of a qa question file, and the names that its columns go by in well-known sets."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.question_config import Questions
from bakeoff.inputs.questions import QUESTION, needed
from bakeoff.inputs.rows import FileRow, Needs, NoColumnsError, blank, unpacked
from bakeoff.inputs.table import Nesting, read_table
from bakeoff.inputs.text import NO_TEXT, decode, read_bytes

QUESTIONS = [
    *(*QUESTION, "problem", "prompt", "query", "question_text", "question_stem", "user_input"),
    *("ctx", "goal", "sentence", "質問", "問題"),
]
PASSAGES = [
    *("body", "passage", "context", "passages", "contexts"),
    *("paragraphs", "paragraph", "article", "story", "premise", "本文", "文脈"),
]
ANSWER = ["answer", "target", "gold", "answers"]
GOLDS = [
    *(*ANSWER, "ground_truth", "ground_truths", "groundtruth", "gold_answer", "gold_answers", "golden_answer"),
    *("golden_answers", "correct_answer", "true_answer", "reference_answer", "expected_answer", "expected_output"),
    "expected",
]
"""Each of these says that it is the right answer, so where a file has two, they must agree."""
OTHER_GOLDS = [
    *("answerkey", "answer_key", "final_answer", "answers_spans", "answers.text", "possible_answers", "ideal"),
    *("正解", "答え", "解答", "回答", "label"),
]
"""These may also hold something else, so the first counts only in a file with none of `GOLDS`."""
CHOSEN = ["correct", "correct_option", "correct_answer_num", "answer_index", "answer_idx", "cop"]
"""Likewise, and only beside options."""
LAST_GOLDS = ["solution", "reference"]
"""Beside any of those, these hold the working or a source."""
MARKED = ["target_scores", "mc1_targets"]
"""Options, each with a mark of whether it is right."""

_NESTING = Nesting(QUESTIONS, [*PASSAGES, "task_prefix"])
_HEADLESS = [(["question", *"abcd", "answer"], "[A-D]"), (["question", "answer"], r"""\[["'].*["']\]""")]
_ARRAY = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|,\s*dtype=[^)]*|\barray(?=\()""")


def read_rows(file: Path, settings: Questions, needs_answers: bool) -> list[FileRow]:
    """The plainest names are sought first, so that a title above the header is not taken for it."""
    plain = [*needed(settings, "question", QUESTION), *needed(settings, "answer", ANSWER)]
    asked = needed(settings, "question", QUESTIONS)
    answered = [*asked, *needed(settings, "answer", [*GOLDS, *OTHER_GOLDS, *CHOSEN, *LAST_GOLDS, *MARKED])]
    with suppress(NoColumnsError):
        return _read(file, plain, settings.encoding)
    try:
        return _read(file, answered, settings.encoding)
    except NoColumnsError as error:
        fault = str(error)
    if rows := _headless(file, settings.encoding):
        return rows
    if not needs_answers:
        with suppress(NoColumnsError):
            return _read(file, asked, settings.encoding)
    if re.search(r"\(found: .*annotations", fault) and "document" in fault:
        raise BakeoffError(f"{file}: these Natural Questions are answered by places in a web page; use NQ-open")
    raise BakeoffError(
        f"{fault}. The first row must name the columns; where yours have other names, give them in config.yaml, as in "
        "questions.columns: {question: NAME, answer: NAME}. With a scorer of your own, no answer is needed"
    )


def _read(file: Path, needs: Needs, encoding: str | None) -> list[FileRow]:
    return [_without_arrays(row) for row in read_table(file, needs, _NESTING, encoding)]


def _headless(file: Path, encoding: str | None) -> list[FileRow]:
    """MMLU's own files, and Natural Questions as DPR has them. Each is known by what all its rows end in."""
    if (content := read_bytes(file)).startswith(NO_TEXT):
        return []
    text = decode(content, file, encoding)
    for mark, (names, last) in product(",\t;", _HEADLESS):
        with suppress(csv.Error):
            lines = enumerate(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=True), 1)
            filled = [(number, cells) for number, cells in lines if not all(map(blank, cells))]
            if all(re.fullmatch(last, mark.join(cells[len(names) - 1 :]).strip(f" {mark}")) for _, cells in filled):
                return [FileRow(file, number, dict(zip(names, cells, strict=False))) for number, cells in filled]
    return []


def _without_arrays(row: FileRow) -> FileRow:
    """A data set saved as CSV by pandas holds cells such as {'text': array(['Ada'], dtype=object)}."""

    def plain(cell: Any) -> Any:
        if not (isinstance(cell, str) and cell.startswith(("{", "[")) and "array([" in cell):
            return cell
        read = unpacked(_ARRAY.sub(lambda found: found[1] or "", cell))
        return cell if isinstance(read, str) else read

    return replace(row, cells={name: plain(cell) for name, cell in row.cells.items()})
