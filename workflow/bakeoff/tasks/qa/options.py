"""Multiple choice: where a file keeps the options, and lettering them in the question."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from bakeoff.core.files import hash_value
from bakeoff.inputs.roles import Roles
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.tasks.qa.question_rows import GOLDS, MARKED

_LISTS = ["choices", "options", "endings", "answer_choices", "answer_options", "choices.text", "選択肢"]
_STEMS = ["choice", "option", "opt", "op", "ending", "sol", "mc_answer", "選択肢"]
_DOUBTFUL_STEMS = ["", "answer", "ans"]
_WRONG = re.compile(r"(distractor|(incorrect|wrong)_answer)(s|_?\d)")
_LABEL = r"\(?({}) ?[).:：）]\s*"
_NUMBERED = r"\(?({})(?:[)）]\s*|\.\s+)"


class Option(NamedTuple):
    text: str
    labels: tuple[str, ...] = ()
    """What the file calls it, in lower case."""
    is_right: bool = False
    """In a file that marks the right option, instead of naming it."""


def option_columns(roles: Roles) -> tuple[list[str], bool]:
    """With whether they surely are options: `a`, `b` and `c` may as well be coefficients."""
    if named := roles.named.get("options"):
        return named, True
    free = [name for name in roles.free(roles.names) if roles.fills(name)]
    if listed := [name for name in _LISTS if name in free][:1]:
        return listed, True
    if isinstance(roles.rows[0].cell("question.choices"), list) and "question" not in roles.ignored:
        return ["question.choices"], True
    if not roles.free(GOLDS) and (marked := [name for name in MARKED if name in free][:1]):
        return marked, True
    if roles.free(GOLDS) == ["correct_answer"] and (wrong := list(filter(_WRONG.fullmatch, free))):
        return ["correct_answer", *wrong], True
    for stem in (*_STEMS, *_DOUBTFUL_STEMS):
        for marks in (ascii_lowercase, range(26), range(1, 27)):
            for joint in ("", "_"):
                if len(run := list(takewhile(free.__contains__, (f"{stem}{joint}{mark}" for mark in marks)))) > 1:
                    return run, stem in _STEMS
    return [], True


def marks_the_answer(columns: Sequence[str]) -> bool:
    return any(name in MARKED or _WRONG.fullmatch(name) for name in columns)


def read_options(row: FileRow, columns: Sequence[str]) -> list[Option]:
    """One that is blank keeps its place, since an answer may count places."""
    if marks_the_answer(columns):
        # These files put the right one first.
        marked = _marked(row, columns)
        options = sorted(marked, key=lambda option: hash_value([option.text, sorted(other.text for other in marked)]))
    elif len(columns) > 1:
        options = _without_labels([Option(row.text(name), _labels_of(name, columns)) for name in columns])
    else:
        options = _without_labels(_in_cell(row, columns[0]))
    while options and not options[-1].text:
        options.pop()
    if len(options) == 1 or len(options) > len(ascii_uppercase):
        raise row.fault(f"there should be 2 to 26 options in {', '.join(columns)}, found {len(options)}")
    return options


def _labels_of(name: str, columns: Sequence[str]) -> tuple[str, ...]:
    """Beside choice1 and choice2, the answer 1 means the first in some sets, and the second in others."""
    return (name, str(columns.index(name))) if re.search(r"(?<!\d)0$", columns[0]) else (name,)


def _marked(row: FileRow, columns: Sequence[str]) -> list[Option]:
    match unpacked(row.cell(columns[0])):
        case {"choices": list(texts), "labels": list(marks)}:
            pairs = list(zip(texts, marks, strict=False))
        case dict(scores):
            pairs = list(scores.items())
        case _:
            wrong = [text for name in columns[1:] for text in row.texts(name, "(?!)")]
            pairs = [(row.required(columns[0]), 1), *((text, 0) for text in wrong)]
    return [Option(row.as_text(columns[0], text), is_right=mark == 1) for text, mark in pairs]


def _in_cell(row: FileRow, column: str) -> list[Option]:
    pairs: list[tuple[Any, Any]]
    match unpacked(row.cell(column)):
        case cell if blank(cell):
            return []
        case {"text": list(texts), "label": list(labels)} if len(texts) == len(labels):
            pairs = list(zip(labels, texts, strict=True))
        case dict(by_label):
            pairs = [(label, text) for label, text in by_label.items() if not blank(text)]
        case list(entries) if all(isinstance(entry, dict) and "text" in entry for entry in entries):
            pairs = [(entry.get("label", entry.get("key")), entry["text"]) for entry in entries]
        case list(texts):
            # HellaSwag's label counts from 0.
            pairs = [(place if column == "endings" else None, text) for place, text in enumerate(texts)]
        case _:
            pairs = [(None, text) for text in _split(row, column)]
    options = [
        Option(row.as_text(column, text), () if label is None else (str(label).lower(),)) for label, text in pairs
    ]
    # An option may speak of the others, as "both A and B" does.
    in_order = sorted(options, key=lambda option: option.labels)
    return (
        in_order if [option.labels for option in in_order] == [(a,) for a in ascii_lowercase[: len(pairs)]] else options
    )


def _split(row: FileRow, column: str) -> list[str]:
    """At labels that run on, as in `a) 38, b) 27`, or else at line ends, bars or semicolons."""
    text, starts = row.text(column), [0]
    if first := re.match(_LABEL.format("[aA]"), text):
        for letter in (ascii_lowercase if first[1] == "a" else ascii_uppercase)[1:]:
            if not (found := re.compile(r"(?<=[\s,;|])" + _LABEL.format(letter)).search(text, starts[-1] + 1)):
                break
            starts.append(found.start())
    if len(starts) > 1:
        return [text[start:end].rstrip(" \n,;|") for start, end in zip(starts, [*starts[1:], None], strict=True)]
    marks = ["\n"] if "\n" in text else [mark for mark in "|;" if mark in text]
    if len(marks) == 1 and not text.startswith(("[", "{")):
        return [part for part in text.split(marks[0]) if part.strip()]
    raise row.fault(f'{column} cannot be told apart in "{text:.40}"; write them like ["tin", "salt"], or one on a line')


def _without_labels(options: list[Option]) -> list[Option]:
    """AQuA writes its options as A)21. Those such as `1: 2`, `1.5` and `(1) only` have no label."""
    for pattern, marks in ((_LABEL, ascii_lowercase), (_NUMBERED, range(1, 27))):
        pairs = zip(marks, options, strict=False)
        found = [re.fullmatch(f"(?is){pattern.format(mark)}(.+)", option.text) for mark, option in pairs]
        bare = [
            Option(parts[2], (*option.labels, parts[1].lower())) if parts else option
            for option, parts in zip(options, found, strict=False)
            if parts or not option.text
        ]
        if len(bare) == len(options) and len({option.text for option in bare}) > 1:
            return bare
    return options


def lettered(options: Sequence[Option]) -> str:
    lines = (
        f"{letter}. {option.text}" for letter, option in zip(ascii_uppercase, options, strict=False) if option.text
    )
    return "\n".join(line.replace("\n", "\n   ") for line in lines)


def are_lettered_in(text: str, options: Sequence[Option]) -> bool:
    plain = folded(text)
    return all(
        re.search(rf"(?<![a-z]){letter}\W{{1,4}}{re.escape(folded(option.text))}", plain)
        for letter, option in zip(ascii_lowercase, options, strict=False)
        if option.text
    )


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())
