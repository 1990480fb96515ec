"""Every article number in a text.

First comes the grammar that both languages share: what follows an article number, and what shows that a number is none.
Then Japanese, English, and numbers that only a law's name or a column's heading marks as articles.
"""

import re
from collections.abc import Iterator, Sequence

from bakeoff.tasks.statutes.citations.text import Before, Cell, Mention, Name
from bakeoff.tasks.statutes.library import ARABIC, KANJI_DIGITS, NUMBER, article_id, must_be_range, read_number

IDEOGRAPH = "一-鿿々"

# 条 also begins 条件, 条項, 条文, 条約 and 条例; but 第5条例外 is an exception to an article.
_JO = r"条(?![件項款令]|文(?!言)|約(?![款定])|例(?![外示])|理(?!由)|目(?!的))"
_COUNTER = (
    r"つ(?!まり|いて)|[項号款章節編倍円万億兆歳才%]|割(?![合賦増])|[かヶケカヵ箇][月年国所条]|分の|週|時間(?!外)"
    r"|年(?![金度齢次少])|月(?![額給])|日(?![本雇常額])|人(?![事格身権])|名(?![称義簿誉])|個(?![人別])|件|点"
    r"|種(?!類株)|回(?![復収避])|番|段階|段落|要件|要素|類型|原則|条[件項文]|文(?![書言化])|親等|者|通り|パーセント"
    r"|(?<=二)[重次]|(?<=十)分|(?<=四)半|(?<=三)[権役]"
)
_UNIT = (
    r"(?i:(?:(?:business|calendar|working|full) )?(?:year|month|week|day|hour|minute)s?|yen|jpy|per ?cent"
    r"|million|billion|times|persons?|people|others?|(?:more|further|additional|related) \w+s|articles?|paragraphs"
    r"|items|or (?:more|less|fewer)|january|february|march|april|june|july|august|september|october"
    r"|november|december)\b"
)
_FRACTION = r"\.[0-9]|,[0-9]{3}(?![0-9])|/[0-9]"
# The first half of 2〜3年 is as much a quantity as the second.
_COUNTED = rf"(?:(?: ?[~–] ?{NUMBER})? ?(?:{_COUNTER})|{_FRACTION})"
_MEASURED = (
    rf"(?:(?:(?: to | or | and |[~–-])[0-9]{{1,6}})?[ -]?(?:{_UNIT}|%)|(?:st|nd|rd|th)\b|\.[0-9]|/[0-9]"
    r"|,000)"
)
# No branch is numbered 1, so 一部, 一般 and the like need no list.
_ONE_IN_A_WORD = rf"[1一](?![第条及又])[{IDEOGRAPH}ァ-ヶ](?<![〇一二三四五六七八九十百千])"
# A space ends the number in 第234条の2 人の業務, but not where numbers are spaced on both sides: 第 5 条の 2 人.
_BRANCH = (
    rf"(?: ?[のノ之] ?| ?[-ー](?=[0-9])|_)(?!{_ONE_IN_A_WORD})"
    rf"(?:(?<! ){NUMBER}(?= (?![~–項号]))|{NUMBER}(?!{_COUNTED}))"
)

_ORDINAL = r"\(?(?:[0-9]{1,3}(?:-[0-9]{1,2})?|[ivx]{1,5}|[a-z])\b\)?"
_DIVISION = r"(?i:(?:sub-?)?(?:paragraph|para|item|clause|section)|no)"
_AND = r"(?:,? (?:and|or|to|through) |, ?|[–-])"
ENGLISH_SUBDIVISION = (
    rf",? ?{_DIVISION}s\.? {_ORDINAL}(?:{_AND}{_ORDINAL}){{0,9}}|,? ?{_DIVISION}\.? {_ORDINAL}"
    r"|,? (?:the )?(?:first|second|third|last|main) (?:sentence|paragraph|clause)|,? proviso"
)
BRACKETED_SUBDIVISION = rf"{_AND}?? ?\((?:[0-9]{{1,2}}|[ivx]{{1,5}}|[a-z])\)|\.[0-9]{{1,2}}\b| ?[①-⑳]"
JAPANESE_AND = r"及[びビヒ]|および|並びに|ならびに|と|や|・"
JAPANESE_OR = r"又は|または|若しくは|もしくは|あるいは|乃至|ないし|から"
JAPANESE_SUBDIVISION = (
    rf" ?(?:{JAPANESE_AND}|{JAPANESE_OR}|[、,~の])? ?(?:第? ?{NUMBER}(?:[、・~]{NUMBER}){{0,9}} ?[項号]"
    rf"(?:の{NUMBER})?[イロハニホ]?(?:まで)?|各[項号]|前段|後段|ただし書き?|但し?書き?|柱書き?)|本文"
)

_NUMBERS = re.compile(NUMBER)


def _read_parts(text: str, start: int, end: int) -> list[int]:
    """The number and branches written between two offsets, or nothing if one of them is malformed."""
    parts = [read_number(number) or 0 for number in _NUMBERS.findall(text, start, end)]
    return parts if all(parts) else []


def _read_mentions(text: str, start: int, end: int, listed: bool = False, span: bool = False) -> list[Mention]:
    """The article between two offsets, or both ends where a hyphen marks a range.

    With `span`, the caller has reason to take two rising numbers for a range.
    """
    parts = _read_parts(text, start, end)
    for index in range(1, len(parts)):
        number = list(_NUMBERS.finditer(text, start, end))[index]
        rising = span and len(parts) == 2 and parts[0] < parts[1]
        # The other end of 424-2-424-5 begins with the same number.
        far = must_be_range(parts[0], parts[index] + (index > 1))
        if text[number.start() - 1] in "-ー" and (rising or far):
            return [
                Mention(article_id(parts[:index]), start, number.start() - 1, listed),
                Mention(article_id(parts[index:]), number.start(), end, True),
            ]
    return [Mention(article_id(parts), start, end, listed)] if parts else []


def _next_branch(previous: Mention, number: int) -> str | None:
    """The branch that a lone number continues to, as 4 does in 第425条の2〜4; None if it is an article."""
    *stem, last = map(int, previous.article.split("-"))
    if stem and last < number and (number <= stem[0] or stem[0] < last):
        return article_id([*stem, number])
    return None


_JOIN = rf" ?(?:[、,~–]|{JAPANESE_AND}|{JAPANESE_OR}) ?"
_BRANCHES = rf"(?:{_BRANCH}){{0,5}}+"
# Models repeat 条 after a branch (第7条の18条) or put it there alone (第415-2条).
_ARTICLE = re.compile(
    rf"(?=[第0-9{KANJI_DIGITS}])(?P<dai>第 ?)?(?<![0-9]\.)(?P<number>{NUMBER})(?:"
    rf"{_BRANCHES} ?(?P<jo>{_JO}|(?(dai)条(?=文)|(?!))){_BRANCHES}(?P<again> ?{_JO})?"
    rf"|(?= ?の)(?:{_BRANCH}){{1,5}}+)"
)
_EARLIER_IN_LIST = Before(rf"第 ?(?:{NUMBER}{_JOIN}){{1,12}}|(?<=法)(?:{ARABIC}{_JOIN}){{1,12}}|{ARABIC}[・~]", 80)
_LIST_END = Before(rf"[0-9{KANJI_DIGITS}]{_JOIN}", 7)
_LATER_IN_LIST = re.compile(
    rf"(?P<join>{_JOIN})(?P<number>(?P<no>の ?)?{NUMBER}{_BRANCHES})(?!{_COUNTED}|{_MEASURED}| ?条)"
    rf"(?= ?(?:[、,。~–・():\nぁ-ん及又並等]|\Z))"
)
_COUNT = Before("(?:前|次|[以上]?[下記]の|次の|この|その|これらの|両|他の|残り) ?", 6)
_TOTAL = Before("(?:(?<![安保完])全|全部で|合?計|合わせて|(?<![契解規条予制特])約) ?", 6)
_NO_ARTICLE = Before("(?:別表|様式|別記|[0-9][-/]|[項号章節編]の?) ?", 4)
_INSIDE_WORD = Before(f"[{IDEOGRAPH}](?<![法律典令則例])", 1)
_WORD_GOES_ON = re.compile(f"(?![第及又並若乃等但本前後各参{KANJI_DIGITS}])[{IDEOGRAPH}]")


def _japanese_mentions(text: str) -> Iterator[Mention]:
    """In order of position, except that a list such as 第5、6条 is found from its end."""
    position = 0
    while match := _ARTICLE.search(text, position):
        floor, position = position, match.end()
        if not _is_japanese_article(text, match):
            continue
        earlier = [] if match["dai"] else _earlier_in_list(text, match.start(), floor)
        # 第5条-7条 and 第27-29条 are ranges, but 第7-18条 is more likely a branch.
        span = bool(match["again"]) or (text[position - 1] == "条" and len(match["number"]) > 1)
        found = _read_mentions(text, *match.span(), listed=bool(earlier), span=span)
        if not found:
            continue
        while later := _later_in_list(text, found[-1]):
            found.append(later)
            position = later.end
        yield from earlier + found


def _is_japanese_article(text: str, match: re.Match[str]) -> bool:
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
        for mention in _read_mentions(text, (number if index else match).start(), number.end(), index > 0)
    ]


def _later_in_list(text: str, previous: Mention) -> Mention | None:
    """The next item where it has no 条 of its own: 第425条の2〜4, 第5条の2及びの3, 第5条〜7."""
    match = _LATER_IN_LIST.match(text, previous.end)
    parts = _read_parts(text, *match.span("number")) if match else []
    if not match or not parts:
        return None
    article = _next_branch(previous, parts[0]) if len(parts) == 1 else None
    if not article and match["no"]:
        article = article_id([int(previous.article.partition("-")[0]), *parts])
    is_range = match["join"].strip() in "~–"
    if not article and is_range and parts > [int(part) for part in previous.article.split("-")]:
        article = article_id(parts)
    return Mention(article, *match.span("number"), listed=True) if article else None


# An en dash may join a branch, but only where the numbers fall: rising ones are a range.
_ID = rf"{ARABIC}(?: ?{_JO})?(?:(?:[-_ー]| ?の ?){ARABIC}(?!{_COUNTED}|[ -](?:year|month|day)s?\b)){{0,5}}+"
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
    rf"(?P<number>{_ID})(?!{_MEASURED}| ?条)"
)
# What may follow an article number, as opposed to the noun that follows a quantity.
_CLOSED = re.compile(
    rf"(?!{_COUNTED}|{_MEASURED}) ?(?:[^\w\s]|[\nはがをにでとも及又]|の(?![0-9])|\Z"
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
_YEARS = range(1860, 2100)


def _english_mentions(text: str) -> Iterator[Mention]:
    position = 0
    while head := _HEAD.search(text, position):
        position = head.end()
        number = _NUMBER.match(text, position)
        if not number or not _is_english_article(text, head, number):
            continue
        word = (head["word"] or head["sign"] or "").lower().rstrip(".") + (head["label"] or "").rstrip(".")
        found = _read_list(text, head.start(), number.end(), plural=word.endswith(("s", "§§")))
        if found:
            position = found[-1].end
            yield from found


def _is_english_article(text: str, head: re.Match[str], number: re.Match[str]) -> bool:
    if head["section"]:
        # Statutes have sections too, which lie between chapters and articles.
        if _IN_A_DIVISION.match(text, head.start()) or _OF_A_DIVISION.match(text, number.end()):
            return False
        return bool(
            max(_read_parts(text, *number.span()), default=0) > _MOST_SECTIONS_IN_A_CHAPTER
            or _OF_A_LAW.match(text, number.end())
            or _AFTER_A_LAW.match(text, head.start())
        )
    if head["gap"].strip() and not head["label"]:
        is_bullet = len(number[0]) == 1 and text.startswith((". ", ") "), number.end())
        return bool(_CLOSED.match(text, number.end())) and not is_bullet
    return not (head[0].startswith("article") and _QUANTITY.match(text, number.end()))


def _bare_mentions(text: str, position: int) -> list[Mention]:
    """The articles at `position`, where a law's name or a column heading has announced one."""
    number = _NUMBER.match(text, position)
    if not number or not _CLOSED.match(text, number.end()) or (number[0].isdigit() and int(number[0]) in _YEARS):
        return []
    return _read_list(text, position, number.end(), plural=False)


def _read_list(text: str, start: int, end: int, plural: bool) -> list[Mention]:
    """The article between two offsets, and those that follow it with no "Article" of their own."""
    # "Articles 5-7" alone can only be a range; beside other items it is one where a branch is unlikely.
    parts = _read_parts(text, start, end)
    found = _read_mentions(text, start, end, span=plural and (not _NEXT.match(text, end) or parts >= [10]))
    is_open = plural
    while found and (match := _NEXT.match(text, found[-1].end)):
        previous, (start, end) = found[-1], match.span("number")
        parts = _read_parts(text, start, end)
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
        if not (is_open or is_neighbour or (_CLOSED.match(text, end) and (rising or match["last"]))):
            break
        if parts[0] in _YEARS or not (more := _read_mentions(text, start, end, True, plural and parts >= [10])):
            break
        found += more
        is_open = is_open and not match["last"]
    return found


def _shortened(text: str, previous: Mention, match: re.Match[str], plural: bool) -> list[Mention]:
    """`previous` and what follows it, if a dash or "to" is followed by less than a whole article number."""
    start, end = match.span("number")
    (number,) = _read_parts(text, start, end)
    stem, *branches = previous.article.split("-")
    is_dash = start == previous.end + 1 and match["range"] == "–"
    dashed_before = text[max(0, previous.end - 3) : previous.end].count("–")
    branch = _next_branch(previous, number)
    if branch and not dashed_before and (plural or _CLOSED.match(text, end)):
        return [previous, Mention(branch, start, end, True)]
    if not is_dash or number > int(stem) or len(branches) > 3:
        return []
    # "Articles 840–49" leaves out the hundreds, and "Article 415–2" has the wrong dash.
    whole = stem[: -len(str(number))] + str(number)
    if plural and not branches and number > 9 and int(whole) > int(stem):
        return [previous, Mention(whole, start, end, True)]
    return [previous._replace(article=f"{previous.article}-{number}", end=end)]


_BEFORE_DIGIT = re.compile(" ?(?=[0-9])")
_ARTICLE_COLUMN = re.compile(
    r" ?(?:(?:該当|根拠)?条文?(?:番号|数)?|条項|(?i:articles?|art\.?)(?i: (?:numbers?|no\.?|id|#))?) ?"
)


def find_mentions(text: str, names: Sequence[Name], cells: Sequence[Cell]) -> list[Mention]:
    """In order. Of two readings that overlap, the one that starts first, or else the longer, is kept."""
    found = [*_japanese_mentions(text), *_english_mentions(text)]
    marked = {mention.start for mention in found}
    reached = 0
    for position in sorted(_announced(text, names, cells)):
        if position >= reached and position not in marked and (bare := _bare_mentions(text, position)):
            found += bare
            reached = bare[-1].end
    mentions: list[Mention] = []
    for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
        if not mentions or mention.start >= mentions[-1].end:
            mentions.append(mention)
    return mentions


def _announced(text: str, names: Sequence[Name], cells: Sequence[Cell]) -> Iterator[int]:
    """Where a number needs no 条 or "Article": after a law's name, and in a column of articles."""
    positions = [name.end for name in names if name.certain]
    for cell in cells:
        if cell.header and _ARTICLE_COLUMN.fullmatch(text, cell.header.start, cell.header.end):
            positions.append(cell.start)
    for position in positions:
        if gap := _BEFORE_DIGIT.match(text, position):
            yield gap.end()
