"""Numbers and verdicts as words. A missing number becomes an empty string."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from math import isfinite
from typing import TypeGuard

from bakeoff.core.metrics import write_money
from bakeoff.core.tables import Row

ERROR_KINDS = {
    "token_excess": "the budget or the context ran out",
    "not_answered": "the model failed, or gave no answer",
    "no_citation": "the answer cites nothing",
    "no_extraction": "no answer could be extracted from the reply",
    "invented": "the answer cites a source that does not exist",
    "unread": "right, although the tools did not return all of the gold text",
    "cut_short": "wrong, after a reply was cut at the limit on output",
    "call_as_text": "wrong, after a tool call came back as text and was not run",
    "tool_failure": "wrong, after the condition made a tool call fail",
    "no_tool": "wrong, and no tool was called",
    "tool_misuse": "a distractor tool was called, and the tools did not return all of the gold text",
    "search_partial": "the tools returned some of the gold text, but not all",
    "search_miss": "the tools returned none of the gold text",
    "answer_miss": "all of the gold text was returned, in full or as a search hit, and the answer is still wrong",
    "unexplained": "wrong, and the records do not say why",
}

# strftime would go by the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _known(value: float | None) -> TypeGuard[float]:
    return value is not None and isfinite(value)


def number(value: float | None, digits: int = 0, sign: str = "") -> str:
    """A half goes to the even digit. Float dust goes first, or 1.25 would round by how it had been worked out."""
    if not _known(value):
        return ""
    text = f"{Decimal(f'{value:.9f}'):{sign},.{digits}f}"
    return text.replace("-", "−") if text.strip("+-0.") else f"{0:.{digits}f}"


def points(share: float | None, sign: str = "") -> str:
    return number(share and 100 * share, 1, sign)


def gap(share: float | None) -> str:
    return points(share, "+")


def percent(share: float | None, sign: str = "") -> str:
    return (text := points(share, sign)) and f"{text}%"


def chance(share: float | None) -> str:
    """It is an approximation, so it never reads as certain."""
    if not _known(share):
        return ""
    return "under 1%" if share < 0.005 else "over 99%" if share >= 0.995 else f"{share:.0%}"


def money(value: float | None, currency: str | None = None) -> str:
    """A sign such as $ stands before the amount, and a code such as EUR after it."""
    if not _known(value):
        return ""
    amount = re.sub(r"(\.\d\d\d*?)0+$", r"\1", write_money(value)).replace("-", "−")
    if not currency:
        return amount
    return f"{amount} {currency}" if currency[-1].isalpha() else f"{currency}{amount}"


def days(dates: Sequence[str]) -> str:
    """When something ran, from its days in ISO form."""
    first, last = (date.fromisoformat(day) for day in (min(dates), max(dates)))
    start, end = (f"{day.day} {_MONTHS[day.month - 1]} {day.year}" for day in (first, last))
    return f"on {start}" if first == last else f"between {start} and {end}"


def ratio(value: float | None) -> str:
    return (text := number(value, 2)) and f"{text}×"


def times(value: float) -> str:
    return number(value, 2).removesuffix(".00")


def p_value(p: float | None) -> str:
    return "under 0.0001" if _known(p) and p < 0.0001 else number(p, 4)


def span(low: str, high: str) -> str:
    return "" if not (low and high) else low if low == high else f"{low} to {high}"


def margin(plan: Row) -> str:
    return f"{100 * plan['margin']:g} point{'' if plan['margin'] == 0.01 else 's'}"


def interval(in_waves: bool) -> str:
    """What to call one of accuracy, or of a difference in it."""
    return "repeated 95% interval" if in_waves else "95% interval"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def place(group: Mapping[str, str]) -> str:
    return f"{group['split']} split, {group['condition']}"


def pair_name(pair: Row) -> str:
    """Everywhere, the design that a difference or a ratio is of comes first, and what it is set against second."""
    return f"{pair['design_b']} against {pair['design_a']}"


def winner(pair: Row) -> str | None:
    return {"a_better": pair["design_a"], "b_better": pair["design_b"]}.get(pair["verdict"])


def pair_verdict(pair: Row, word: str = "better") -> str:
    return str(pair["verdict"] or "") if (better := winner(pair)) is None else f"{better} is {word}"
