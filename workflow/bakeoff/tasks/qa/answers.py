"""The gold of each row of a qa question file: its right answers, any one of which will do, and its options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.questions import Roles, is_filled
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.tasks.qa.options import (
    Choice,
    Option,
    chosen_letters,
    marks_the_answer,
    mostly_name_options,
    option_columns,
    read_options,
)
from bakeoff.tasks.qa.question_rows import CHOSEN, GOLDS, LAST_GOLDS, OTHER_GOLDS

UNANSWERABLE = "unanswerable"

_ALIASES = ["answer_aliases", "aliases", "validated_answers", "alternative_answers", "acceptable_answers"]
_NAME_IT = "name the column of right answers in config.yaml, as in questions.columns: {{answer: {}}}"


class Answer(NamedTuple):
    gold: list[str]
    """Empty only in a study with a scorer of its own."""
    options: Sequence[Option] = ()
    is_unanswerable: bool = False


class Answers:
    def __init__(self, roles: Roles, stated: str | None, has_scorer: bool, has_texts: bool) -> None:
        """`has_texts` is whether the file brings paragraphs or passages."""
        self._roles, self._stated, self._has_scorer, self._has_texts = roles, stated, has_scorer, has_texts
        self._options, self._surely_options = option_columns(roles)
        self._is_marked = marks_the_answer(self._options)
        self.columns = [] if self._is_marked else roles.take("answer", self._gold_columns())
        self.perhaps_options: list[str] = []
        """Columns that are named like options, but that the answers do not name."""
        roles.refuse_shown(self.columns)
        self._aliases = roles.take("aliases", roles.free(_ALIASES))
        self._flags = roles.take("unanswerable", roles.free(["is_impossible", "answerable"]))

    def _gold_columns(self) -> list[str]:
        roles = self._roles
        if any(map(roles.fills, sure := roles.named.get("answer") or roles.free(GOLDS))):
            return sure
        others = roles.free([*OTHER_GOLDS, *CHOSEN * bool(self._options), *LAST_GOLDS * (not sure)])
        if not (found := [name for name in others if roles.fills(name)][:1] or sure) and not self._has_scorer:
            raise BakeoffError(f"{roles.file}: no column holds an answer; {_NAME_IT.format('NAME')}")
        return found

    def read(self, are_spans: Sequence[bool]) -> list[Answer]:
        """`are_spans` says of each row whether its answer is part of a paragraph, where a bar separates nothing."""
        rows = self._roles.rows
        answers = [
            self._answer(row, choice, not is_span)
            for row, choice, is_span in zip(rows, self._choices(), are_spans, strict=True)
        ]
        if all(answer.is_unanswerable for answer in answers) and not any(map(self._is_flagged, rows)):
            if self._has_scorer:
                return [Answer([], answer.options) for answer in answers]
            raise BakeoffError(f"{self._roles.file}: no row has an answer, as in a test set whose answers are withheld")
        return answers if self._options or "answer" in self._roles.named else self._checked(answers)

    def _choices(self) -> list[Answer]:
        """Each row's options, and the letters of the right ones."""
        rows = self._roles.rows
        try:
            options = [read_options(row, self._options) if self._options else [] for row in rows]
        except BakeoffError:
            if self._surely_options:
                raise
            options = [[] for _ in rows]
        golds = [self._gold(row, bars_separate=False) if own else [] for row, own in zip(rows, options, strict=True)]
        choices = {place: Choice(rows[place], options[place], gold) for place, gold in enumerate(golds) if gold}
        named = list(choices.values())
        if not self._surely_options:
            may_be_golds = any(self._options[0].startswith(name) for name in self.columns)
            if not (mostly_name_options(named, may_be_golds) or self._stated):
                self.perhaps_options, self._options = self._options, []
                return [Answer([]) for _ in rows]
        self._roles.take("options", self._options)
        letters = dict(zip(choices, chosen_letters(named, self.columns[0], self._stated), strict=True)) if named else {}
        return [Answer(letters.get(place) or _marked_letters(own), own) for place, own in enumerate(options)]

    def _answer(self, row: FileRow, choice: Answer, bars_separate: bool) -> Answer:
        gold = choice.gold if choice.options else self._gold(row, bars_separate)
        # MuSiQue keeps the answer of a question whose paragraphs no longer hold it.
        is_flagged = (self._has_texts or not gold) and self._is_flagged(row)
        if is_flagged or (not gold and any(_lists_nothing(row, name) for name in self.columns)):
            return Answer([UNANSWERABLE], choice.options, is_unanswerable=True)
        if not gold and not self._has_scorer:
            present = [name for name in self.columns if name in row.cells] or self.columns
            raise row.fault(f"{present[0]} is empty" if present else f"{self._options[0]} marks no option as right")
        if choice.options or not gold:
            return choice
        if self._options and re.fullmatch("[A-Z]", gold[0]):
            raise row.fault(f"its answer is the letter {gold[0]}, but {', '.join(self._options)} hold no options")
        aliases = (alias for name in self._aliases for alias in read_gold(row, name))
        return Answer(list(dict.fromkeys([*gold, *aliases])))

    def _is_flagged(self, row: FileRow) -> bool:
        return any(row.flag(name) is (name != "answerable") for name in self._flags)

    def _gold(self, row: FileRow, bars_separate: bool) -> list[str]:
        """Of two columns such as `answer` and `ground_truth`, one may hold what a model said."""
        golds = {name: read_gold(row, name, bars_separate) for name in self.columns if not blank(row.cell(name))}
        if "answer" in self._roles.named or not golds:
            return list(dict.fromkeys(alternative for gold in golds.values() for alternative in gold))
        (name, gold), *others = golds.items()
        if other := next((other for other, its in others if its != gold), None):
            raise row.fault(f"{name} and {other} differ, and one may be what a model said; {_NAME_IT.format(other)}")
        return gold

    def _checked(self, answers: list[Answer]) -> list[Answer]:
        """`label` and `solution` are taken for answers only where a model could give what they hold."""
        golds = [(row, answer.gold[0]) for row, answer in zip(self._roles.rows, answers, strict=True) if answer.gold]
        if self.columns == ["label"] and all(re.fullmatch(r"-?\d+", gold) for _, gold in golds):
            # BoolQ, as SuperGLUE has it.
            if "passage" in self._roles.names and {gold for _, gold in golds} <= {"0", "1"}:
                return [Answer([str(gold == "1") for gold in answer.gold]) for answer in answers]
            odd, cause = golds, "is a number, which may stand for a class that the model is never told of"
        elif self.columns == ["solution"]:
            odd = [
                (row, gold) for row, gold in golds if gold == row.text("solution") and len(gold.split()) > MOST_WORDS
            ]
            cause = "is worked out, with no \\boxed{} or #### to mark its answer"
        else:
            return answers
        if odd and not self._has_scorer:
            raise odd[0][0].fault(f"{self.columns[0]} {cause}; {_NAME_IT.format('NAME')}")
        return answers


def _marked_letters(options: Sequence[Option]) -> list[str]:
    return [letter for letter, option in zip(ascii_uppercase, options, strict=False) if option.is_right]


def _lists_nothing(row: FileRow, column: str) -> bool:
    cell = row.cell(column)
    return not blank(cell) and (not is_filled(cell) or listed(row, column) == [])


MOST_WORDS = 8

_PRICE = re.compile(r"\s*(\w*\$ ?[\d.,]+\w*( [a-zA-Z]+)*|[\d.,]+ ?\$)\s*")
_VARIABLE = re.compile(r"\b\d*[a-zA-Z]\b")
_BEFORE_BARS = re.compile(
    r"((?<![a-zA-Z])(ln|log|sin|cos|tan|exp|sqrt|det)|\\(ln|log|cdot)|[\w)] ?[=<>≤≥/^]| [-+*]) ?$"
)
_AFTER_BARS = re.compile(r" ?([-+−*/^_=<>≤≥·×]+ ?[\w(\\{]|\\[a-zA-Z])")


def squad_answers(cell: Any) -> Any:
    """The texts of answers laid out as in SQuAD, or None."""
    match unpacked(cell):
        case {"text": list(texts)}:
            return texts
        case [{"text": _}, *_] as spans if all(isinstance(span, dict) for span in spans):
            return [span.get("text") for span in spans]
    return None


def listed(row: FileRow, column: str) -> list[str] | None:
    """The answers of a cell that is a list, or is laid out as in SQuAD; None for any other."""
    cell = row.cell(column)
    if (spans := squad_answers(cell)) is not None:
        return _texts(row, column, spans)
    if isinstance(cell, list) or re.match(r"""\s*\[\s*["']""", str(cell)):
        return _texts(row, column, row.texts(column, r"\|"))
    return None


def _final_answer(text: str) -> str | None:
    """GSM8K's follows ####."""
    return found[1] if (found := re.search(r"####\s*(\S.*)\Z", text)) else None


def _at_bars(text: str) -> list[str]:
    """In |x| and P(A|B) the bar belongs to the answer."""
    parts = [part.strip() for part in text.split("|")]
    apart = all(part and len(re.findall(r"[(\[{]", part)) == len(re.findall(r"[)\]}]", part)) for part in parts)
    return list(dict.fromkeys(parts)) if apart else [text]


def read_gold(row: FileRow, column: str, bars_separate: bool = True) -> list[str]:
    """Empty where the cell is."""
    cell = row.cell(column)
    if blank(cell) or (cell == "[]" and column.endswith("s")):
        return []
    if (answers := _structured(row, column, unpacked(cell))) is not None:
        return _texts(row, column, answers)
    if (answers := listed(row, column)) is not None:
        return answers
    if final := _final_answer(text := row.required(column)) or _boxed(text, column):
        return [final]
    return _at_bars(text) if bars_separate and not _is_formula(text) else [text]


def _texts(row: FileRow, column: str, values: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(text for value in values if (text := row.as_text(column, value))))


def _structured(row: FileRow, column: str, value: Any) -> list[Any] | None:
    """The layouts of TriviaQA and DROP."""
    match {str(key).lower(): inner for key, inner in value.items()} if isinstance(value, dict) else value:
        case {"value": first, "aliases": list(aliases)}:
            # Its test set has this in the place of each answer.
            return [] if first == "<unk>" else [first, *aliases]
        case {"number": list(numbers), "date": list(dates), "spans": list(spans)}:
            each = [{"number": n, "date": d, "spans": s} for n, d, s in zip(numbers, dates, spans, strict=False)]
            return _structured(row, column, each) or []
        case {"number": number, "date": dict(date), "spans": list(spans)}:
            day = " ".join(_texts(row, column, [date.get(part) for part in ("day", "month", "year")]))
            # All the spans together are one answer.
            return [row.as_text(column, number) or ", ".join(_texts(row, column, spans)) or day]
        case {"spans": list(spans), "types": list(types)}:
            if len({span for span, kind in zip(map(str, spans), types, strict=False) if kind == "span"}) > 1:
                raise row.fault(
                    f"{column} has several spans, which may be alternatives or the parts of one answer. Use DROP's own "
                    f"JSON file, or take them as alternatives with questions.columns: {{answer: {column}.spans}}"
                )
            return spans
        case [dict(), *_]:
            found = [_structured(row, column, inner) for inner in value]
            return None if None in found else [answer for answers in found for answer in answers or ()]
    return None


def _boxed(text: str, column: str) -> str | None:
    """MATH's answer is what the last box of a worked solution holds."""
    boxes = list(re.finditer(r"\\(?:boxed|fbox)(?:\s*\{| +([^\s${]+))", text))
    if not boxes or (column != "solution" and len(text[: boxes[-1].start()].split()) < 2):
        return None
    if boxes[-1][1]:
        return boxes[-1][1]
    depth, rest = 1, text[boxes[-1].end() :]
    for mark in re.finditer(r"\\.|[{}]", rest):
        if not (depth := depth + {"{": 1, "}": -1}.get(mark[0], 0)):
            return rest[: mark.start()].strip()
    return None


def _is_formula(text: str) -> bool:
    """Whether a bar stands inside $...$, or two stand around a term, as in ln|x| + C."""
    parts = text.split("|")
    # Those of prices, as in $5 | 5 dollars | 5$, open no formula.
    if any(part.count("$") % 2 and not _PRICE.fullmatch(part) for part in parts) and text.count("$") % 2 == 0:
        return bool(re.search(r"\$[^$]*\|[^$]*[^$|\s]\$(?!\d)", text))
    if any(re.search(r"\\(left|right|[bB]igg?[lr]?)?$", part) for part in parts[:-1]):
        return True
    return len(parts) % 2 == 1 and any(map(_is_absolute_value, parts[::2], parts[1::2], parts[2::2]))


def _is_absolute_value(before: str, term: str, after: str) -> bool:
    signs = [_BEFORE_BARS.search(before), _AFTER_BARS.match(after), _VARIABLE.search(term)]
    return term == term.strip() and sum(map(bool, signs)) > 1
