"""From a cell to the right answers that it holds, any one of which will do."""

import re
from collections.abc import Sequence
from typing import Any

from bakeoff.inputs.rows import FileRow, blank, unpacked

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


def final_answer(text: str) -> str | None:
    """GSM8K's follows ####."""
    return found[1] if (found := re.search(r"####\s*(\S.*)\Z", text)) else None


def at_bars(text: str) -> list[str]:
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
    if final := final_answer(text := row.required(column)) or _boxed(text, column):
        return [final]
    return at_bars(text) if bars_separate and not _is_formula(text) else [text]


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
