"""Multiple choice: where a file keeps the options, lettering them in the question, and which one an answer names.

An answer names its option by label, by text or by place, and the whole file must agree on one way.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.inputs.questions import Roles
from bakeoff.inputs.rows import FileRow, blank, column_name, unpacked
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


_WORDS = {
    "label": "an option's label",
    "text": "an option's text",
    "index_from_0": "a place counted from 0",
    "index_from_1": "a place counted from 1",
}


class Choice(NamedTuple):
    row: FileRow
    options: Sequence[Option]
    answers: Sequence[str]


def _plain(text: str) -> str:
    """A table with a blank cell writes 2 as 2.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", folded(text))


def _by_label(answer: str, options: Sequence[Option]) -> list[int]:
    found = re.fullmatch(r"(?:option |choice )?[(\[]?([a-z]|\d+)(?: ?(?:[)\]:]|\.(?!\d)) ?(.*))?", _plain(answer))
    label, text = (found[1], found[2]) if found else (column_name(answer), None)
    places = [place for place, option in enumerate(options) if label in option.labels]
    if not any(re.fullmatch("[a-z]", own) for option in options for own in option.labels):
        places = places or [place for place in range(len(options)) if label == ascii_lowercase[place]]
    return [place for place in places if not text or text == folded(options[place].text)]


def _by_text(answer: str, options: Sequence[Option]) -> list[int]:
    """Options may differ in case alone."""
    exact = [place for place, option in enumerate(options) if option.text == answer]
    return exact or [place for place, option in enumerate(options) if _plain(option.text) == _plain(answer)]


def _by_place(first: int) -> Callable[[str, Sequence[Option]], list[int]]:
    return lambda answer, options: [place for place in range(len(options)) if str(place + first) == _plain(answer)]


_WAYS = {"label": _by_label, "text": _by_text, "index_from_0": _by_place(0), "index_from_1": _by_place(1)}


def _letters(way: str, choice: Choice) -> list[str]:
    """Empty where the answer names no option in this way. `A|C` takes either."""
    for answers in (choice.answers, choice.answers[0].split("|")) if len(choice.answers) == 1 else ():
        found = [[at for at in _WAYS[way](one.strip(), choice.options) if choice.options[at].text] for one in answers]
        if all(found):
            return [ascii_uppercase[place] for place in sorted(set().union(*found))]
    return []


def mostly_name_options(choices: Sequence[Choice], may_be_golds: bool) -> bool:
    """A few columns of numbers may be operands, and `answer_1` beside `answer` may be one more right answer."""
    texts = [option.text for choice in choices for option in choice.options]
    are_operands = len(texts) < 4 * len(choices) and all(re.fullmatch(r"[-\d.,]*", text) for text in texts)
    ways = [way for way in _WAYS if way == "label" or not (are_operands or (may_be_golds and way == "text"))]
    return any(2 * sum(bool(_letters(way, choice)) for choice in choices) > len(choices) for way in ways)


def chosen_letters(choices: Sequence[Choice], column: str, stated: str | None) -> list[list[str]]:
    """The gold of each."""
    if several := next((choice for choice in choices if len(choice.answers) > 1), None):
        raise several.row.fault(
            f"{column} lists several options, of which one or all may be wanted; write A|C if either will do"
        )
    read = {way: [_letters(way, choice) for choice in choices] for way in ([stated] if stated else _WAYS)}
    fitting = {way: letters for way, letters in read.items() if all(letters)}
    if not fitting:
        raise _misfit(choices, column, read)
    if "label" in fitting:
        fitting = {way: letters for way, letters in fitting.items() if way in ("label", "text")}
    first, *others = fitting.values()
    if any(other != first for other in others):
        raise BakeoffError(
            f"{choices[0].row.file}: {column} may be {' or '.join(_WORDS[way] for way in fitting)}; "
            f"say which in config.yaml, as questions.answer_is: {' or '.join(fitting)}"
        )
    return first


def _misfit(choices: Sequence[Choice], column: str, read: dict[str, list[list[str]]]) -> BakeoffError:
    way = max(read, key=lambda way: sum(map(bool, read[way])))
    row, options, (answer,) = choices[read[way].index([])]
    others = f", as {_WORDS[way]} does in other rows" if any(read[way]) else ""
    return row.fault(
        f'{column} "{answer:.40}" names none of its {len(options)} options{others}; '
        "give one option, by its letter, its text or its place, and alike in all rows"
    )
