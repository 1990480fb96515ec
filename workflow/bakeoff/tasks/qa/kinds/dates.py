"""A date in another spelling, read by dateutil. 03/04/1987 is a day only where the question says which comes first."""

import re
from datetime import date, datetime

from dateutil import parser

from bakeoff.tasks.qa.kinds import asking_part, plain

_NAMES = parser.parserinfo()
_IDLE = re.compile(r"^(?:on )?(?:the )?|[t ]00:00(?::00(?:\.0+)?)?z?$|(?<=\d)(?:st|nd|rd|th)\b|\bof\b|\.$")
_ORDERS = {False: r"(?i)\bmm?[-/.]dd?[-/.]yy|month[-/]day[-/]year", True: r"(?i)\bdd?[-/.]mm?[-/.]yy|day[-/]month"}


def _read(text: str, day_first: bool) -> tuple[date, bool] | None:
    """And whether it names a day. dateutil fills in what is missing and skips what it can, so it gets only dates."""
    parts = re.split(r"[-/., ]+", _IDLE.sub("", plain(text).casefold()).strip())
    weekday = _NAMES.weekday(parts[0])
    parts = parts[weekday is not None :]
    shape = "".join(sorted(map(_shape, parts)))
    if shape not in ("nny", "mny", "my"):
        return None
    try:
        day_first &= _shape(parts[0]) != "y"
        found = parser.parse(" ".join(parts), default=datetime(2000, 1, 1), dayfirst=day_first).date()
    except ValueError:
        return None
    return (found, shape != "my") if weekday in (None, found.weekday()) else None


def _shape(part: str) -> str:
    if re.fullmatch("[12][0-9]{3}", part):
        return "y"
    return "n" if re.fullmatch("0?[1-9]|[12][0-9]|3[01]", part) else "m" if _NAMES.month(part) else "?"


def is_copied(answer: str, gold: str, question: str) -> bool:
    """Asked to rewrite a date, a model has not done so by copying it."""
    asked = asking_part(question)
    is_given = answer.rstrip(".") in asked and gold not in asked
    return bool(is_given and re.search(r"(?i)\b(?:convert|rewrite|write|reformat)\b", asked) and _read(gold, False))


def same(answer: str, gold: str, question: str) -> bool:
    if not _read(gold, False):
        return False
    asked = asking_part(question)
    orders = [day_first for day_first, stated in _ORDERS.items() if re.search(stated, asked)] or list(_ORDERS)
    return all((day := _read(gold, order)) and day == _read(answer, order) for order in orders)
