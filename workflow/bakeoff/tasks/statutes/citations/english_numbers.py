"""Article numbers as English text writes them, and numbers that only a label marks as articles."""

import re
from collections.abc import Iterator

from bakeoff.tasks.statutes.citations.numerals import (
    BRACKETED_SUBDIVISION,
    COUNTED,
    ENGLISH_SUBDIVISION,
    JO,
    MEASURED,
    next_branch,
    read_mentions,
    read_parts,
)
from bakeoff.tasks.statutes.citations.plain import Before
from bakeoff.tasks.statutes.citations.spans import Mention
from bakeoff.tasks.statutes.numbers import ARABIC

# An en dash may join a branch, but only where the numbers fall: rising ones are a range.
_ID = rf"{ARABIC}(?: ?{JO})?(?:(?:[-_ー]| ?の ?){ARABIC}(?!{COUNTED}|[ -](?:year|month|day)s?\b)){{0,5}}+"
_NUMBER = re.compile(_ID)
_HEAD = re.compile(
    r"(?=[AaSsIi§条])(?:(?<![A-Za-z])(?i:(?P<word>articles?|arts?\.|(?-i:Arts?)|id|(?P<section>sections?|secs?\.))"
    r"(?P<label> (?:numbers?|nos?\.?|id))?)|(?P<sign>§§?)|条文?番号|条文(?= ?:))"
    r'(?P<gap>"? ?(?:[:=#|は]|(?(label)(?:is|are) |(?!)))? ?["\[]?)(?=[0-9])'
)
_NEXT = re.compile(
    rf"(?:{BRACKETED_SUBDIVISION}|(?P<worded>{ENGLISH_SUBDIVISION})){{0,9}}+"
    r"(?: ?\((?![^()]{0,120}(?i:article|art\.|§) ?[0-9])[^()\n]{1,120}\)| ?「[^「」\n]{1,120}」)?"
    r"(?:(?P<range> ?[–—~] ?| - | (?:to|through|thru) )|(?P<last>,? (?:and/or|and|or|nor|&|as well as) )|[,、] ?|/)"
    rf"(?P<number>{_ID})(?!{MEASURED}| ?条)"
)
# What may follow an article number, as opposed to the noun that follows a quantity.
CLOSED = re.compile(
    rf"(?!{COUNTED}|{MEASURED}) ?(?:[^\w\s]|[\nはがをにでとも及又]|の(?![0-9])|\Z"
    r"|(?:of th(?:e|is|at)(?! [a-z]+s\b)|of [A-Z]\w+|in|on|under|and|or|to|through|respectively|are|is|do|does"
    r"|were|was|both|all|also|which|appl(?:y|ies)|specif(?:y|ies)|address(?:es)?"
    r"|(?:provide|state|stipulate|govern|deal|cover|define|set|establish|regulate|require|allow|concern)s?)\b)"
)
_IN_A_DIVISION = Before(r"(?i:(?:chapter|part|book|title|article) [\w-]+(?: \([^()]*\))?,? )", 80)
_OF_A_DIVISION = re.compile(r"(?i: of (?:chapter|part|book|article))")
_OF_A_LAW = re.compile(r" of (?:the )?[A-Z]")
_AFTER_A_LAW = Before(r"(?:Code|Act|Law),? ", 6)
_QUANTITY = re.compile(r" (?:years|months|days|times)\b")
_MOST_SECTIONS_IN_A_CHAPTER = 15
YEARS = range(1860, 2100)


def english_mentions(text: str) -> Iterator[Mention]:
    position = 0
    while head := _HEAD.search(text, position):
        position = head.end()
        number = _NUMBER.match(text, position)
        if not number or not _is_article(text, head, number):
            continue
        word = (head["word"] or head["sign"] or "").lower().rstrip(".") + (head["label"] or "").rstrip(".")
        found = read_list(text, head.start(), number.end(), plural=word.endswith(("s", "§§")))
        if found:
            position = found[-1].end
            yield from found


def _is_article(text: str, head: re.Match[str], number: re.Match[str]) -> bool:
    if head["section"]:
        # Statutes have sections too, which lie between chapters and articles.
        if _IN_A_DIVISION.match(text, head.start()) or _OF_A_DIVISION.match(text, number.end()):
            return False
        return bool(
            max(read_parts(text, *number.span()), default=0) > _MOST_SECTIONS_IN_A_CHAPTER
            or _OF_A_LAW.match(text, number.end())
            or _AFTER_A_LAW.match(text, head.start())
        )
    if head["gap"].strip() and not head["label"]:
        is_bullet = len(number[0]) == 1 and text.startswith((". ", ") "), number.end())
        return bool(CLOSED.match(text, number.end())) and not is_bullet
    return not (head[0].startswith("article") and _QUANTITY.match(text, number.end()))


def bare_mentions(text: str, position: int) -> list[Mention]:
    """The articles at `position`, where a law's name or a column heading has announced one."""
    number = _NUMBER.match(text, position)
    if not number or not CLOSED.match(text, number.end()) or (number[0].isdigit() and int(number[0]) in YEARS):
        return []
    return read_list(text, position, number.end(), plural=False)


def read_list(text: str, start: int, end: int, plural: bool) -> list[Mention]:
    """The article between two offsets, and those that follow it with no "Article" of their own."""
    # "Articles 5-7" alone can only be a range; beside other items it is one where a branch is unlikely.
    parts = read_parts(text, start, end)
    found = read_mentions(text, start, end, span=plural and (not _NEXT.match(text, end) or parts >= [10]))
    is_open = plural
    while found and (match := _NEXT.match(text, found[-1].end)):
        previous, (start, end) = found[-1], match.span("number")
        parts = read_parts(text, start, end)
        if not parts or (match["worded"] and not plural):
            break
        if match["range"] and len(parts) == 1 and (short := _shortened(text, previous, match, plural)):
            found[-1:] = short
            continue
        rising = parts > [int(part) for part in previous.article.split("-")]
        if match["range"] and not rising:
            break
        # After a singular "Article", or once a list has had its "and", a number may well be a quantity.
        is_neighbour = rising and match["last"] and parts[0] - int(previous.article.partition("-")[0]) < 2
        if not (is_open or is_neighbour or (CLOSED.match(text, end) and (rising or match["last"]))):
            break
        if parts[0] in YEARS or not (more := read_mentions(text, start, end, True, plural and parts >= [10])):
            break
        found += more
        is_open = is_open and not match["last"]
    return found


def _shortened(text: str, previous: Mention, match: re.Match[str], plural: bool) -> list[Mention]:
    """`previous` and what follows it, if a dash or "to" is followed by less than a whole article number."""
    start, end = match.span("number")
    (number,) = read_parts(text, start, end)
    stem, *branches = previous.article.split("-")
    is_dash = start == previous.end + 1 and match["range"] == "–"
    dashed_before = text[max(0, previous.end - 3) : previous.end].count("–")
    branch = next_branch(previous, number)
    if branch and not dashed_before and (plural or CLOSED.match(text, end)):
        return [previous, Mention(branch, start, end, True)]
    if not is_dash or number > int(stem) or len(branches) > 3:
        return []
    # "Articles 840–49" leaves out the hundreds, and "Article 415–2" has the wrong dash.
    whole = stem[: -len(str(number))] + str(number)
    if plural and not branches and number > 9 and int(whole) > int(stem):
        return [previous, Mention(whole, start, end, True)]
    return [previous._replace(article=f"{previous.article}-{number}", end=end)]
