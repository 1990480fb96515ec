"""Which option an answer names: by its label, its text, or its place. The whole file must agree on one way."""

import re
from collections.abc import Callable, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.columns import column_name
from bakeoff.inputs.rows import FileRow
from bakeoff.tasks.qa.options import Option, folded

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
