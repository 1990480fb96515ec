"""Article numbers as Japanese text writes them."""

import re
from collections.abc import Iterator

from bakeoff.tasks.statutes.citations.numerals import (
    BRANCH,
    COUNTED,
    IDEOGRAPH,
    JAPANESE_AND,
    JAPANESE_OR,
    JO,
    MEASURED,
    next_branch,
    read_mentions,
    read_parts,
)
from bakeoff.tasks.statutes.citations.plain import Before
from bakeoff.tasks.statutes.citations.spans import Mention
from bakeoff.tasks.statutes.numbers import ARABIC, KANJI_DIGITS, NUMBER, article_id

_JOIN = rf" ?(?:[、,~–]|{JAPANESE_AND}|{JAPANESE_OR}) ?"
_BRANCHES = rf"(?:{BRANCH}){{0,5}}+"
# Models repeat 条 after a branch (第7条の18条) or put it there alone (第415-2条).
_ARTICLE = re.compile(
    rf"(?=[第0-9{KANJI_DIGITS}])(?P<dai>第 ?)?(?<![0-9]\.)(?P<number>{NUMBER})(?:"
    rf"{_BRANCHES} ?(?P<jo>{JO}|(?(dai)条(?=文)|(?!))){_BRANCHES}(?P<again> ?{JO})?"
    rf"|(?= ?の)(?:{BRANCH}){{1,5}}+)"
)
_EARLIER_IN_LIST = Before(rf"第 ?(?:{NUMBER}{_JOIN}){{1,12}}|(?<=法)(?:{ARABIC}{_JOIN}){{1,12}}|{ARABIC}[・~]", 80)
_LIST_END = Before(rf"[0-9{KANJI_DIGITS}]{_JOIN}", 7)
_NUMBERS = re.compile(NUMBER)
_LATER_IN_LIST = re.compile(
    rf"(?P<join>{_JOIN})(?P<number>(?P<no>の ?)?{NUMBER}{_BRANCHES})(?!{COUNTED}|{MEASURED}| ?条)"
    rf"(?= ?(?:[、,。~–・():\nぁ-ん及又並等]|\Z))"
)
_COUNT = Before("(?:前|次|[以上]?[下記]の|次の|この|その|これらの|両|他の|残り) ?", 6)
_TOTAL = Before("(?:(?<![安保完])全|全部で|合?計|合わせて|(?<![契解規条予制特])約) ?", 6)
_NO_ARTICLE = Before("(?:別表|様式|別記|[0-9][-/]|[項号章節編]の?) ?", 4)
_INSIDE_WORD = Before(f"[{IDEOGRAPH}](?<![法律典令則例])", 1)
_WORD_GOES_ON = re.compile(f"(?![第及又並若乃等但本前後各参{KANJI_DIGITS}])[{IDEOGRAPH}]")


def japanese_mentions(text: str) -> Iterator[Mention]:
    """In order of position, except that a list such as 第5、6条 is found from its end."""
    position = 0
    while match := _ARTICLE.search(text, position):
        floor, position = position, match.end()
        if not _is_article(text, match):
            continue
        earlier = [] if match["dai"] else _earlier_in_list(text, match.start(), floor)
        # 第5条-7条 and 第27-29条 are ranges, but 第7-18条 is more likely a branch.
        span = bool(match["again"]) or (text[position - 1] == "条" and len(match["number"]) > 1)
        found = read_mentions(text, *match.span(), listed=bool(earlier), span=span)
        if not found:
            continue
        while later := _later_in_list(text, found[-1]):
            found.append(later)
            position = later.end
        yield from earlier + found


def _is_article(text: str, match: re.Match[str]) -> bool:
    start, number = match.start(), match["number"]
    if not match["jo"]:
        plausible = bool(match["dai"]) or (number.isascii() and len(number) > 1)
        return plausible and not _NO_ARTICLE.match(text, start)
    if match["dai"]:
        return True
    is_small = len(number) == 1 or number.startswith("十")
    if _TOTAL.match(text, start) or (is_small and _COUNT.match(text, start)):
        return match.end() > match.end("jo")
    # 同一条 and 三条市 hold a numeral by accident.
    if len(number) == 1 and not number.isascii():
        return not (_INSIDE_WORD.match(text, start) or _WORD_GOES_ON.match(text, match.end("jo")))
    return True


def _earlier_in_list(text: str, position: int, floor: int) -> list[Mention]:
    match = _LIST_END.match(text, position, floor) and _EARLIER_IN_LIST.match(text, position, floor)
    if not match:
        return []
    return [
        mention
        for index, number in enumerate(_NUMBERS.finditer(text, *match.span()))
        for mention in read_mentions(text, (number if index else match).start(), number.end(), index > 0)
    ]


def _later_in_list(text: str, previous: Mention) -> Mention | None:
    """The next item where it has no 条 of its own: 第425条の2〜4, 第5条の2及びの3, 第5条〜7."""
    match = _LATER_IN_LIST.match(text, previous.end)
    parts = read_parts(text, *match.span("number")) if match else []
    if not match or not parts:
        return None
    article = next_branch(previous, parts[0]) if len(parts) == 1 else None
    if not article and match["no"]:
        article = article_id([int(previous.article.partition("-")[0]), *parts])
    is_range = match["join"].strip() in "~–"
    if not article and is_range and parts > [int(part) for part in previous.article.split("-")]:
        article = article_id(parts)
    return Mention(article, *match.span("number"), listed=True) if article else None
