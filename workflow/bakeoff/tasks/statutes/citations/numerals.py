"""The grammar of numbers in running text: what follows an article number, and what shows a number is none."""

import re

from bakeoff.tasks.statutes.citations.spans import Mention
from bakeoff.tasks.statutes.numbers import NUMBER, article_id, must_be_range, read_number

IDEOGRAPH = "一-鿿々"

# 条 also begins 条件, 条項, 条文, 条約 and 条例; but 第5条例外 is an exception to an article.
JO = r"条(?![件項款令]|文(?!言)|約(?![款定])|例(?![外示])|理(?!由)|目(?!的))"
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
COUNTED = rf"(?:(?: ?[~–] ?{NUMBER})? ?(?:{_COUNTER})|{_FRACTION})"
MEASURED = (
    rf"(?:(?:(?: to | or | and |[~–-])[0-9]{{1,6}})?[ -]?(?:{_UNIT}|%)|(?:st|nd|rd|th)\b|\.[0-9]|/[0-9]"
    r"|,000)"
)
# No branch is numbered 1, so 一部, 一般 and the like need no list.
_ONE_IN_A_WORD = rf"[1一](?![第条及又])[{IDEOGRAPH}ァ-ヶ](?<![〇一二三四五六七八九十百千])"
# A space ends the number in 第234条の2 人の業務, but not where numbers are spaced on both sides: 第 5 条の 2 人.
BRANCH = (
    rf"(?: ?[のノ之] ?| ?[-ー](?=[0-9])|_)(?!{_ONE_IN_A_WORD})"
    rf"(?:(?<! ){NUMBER}(?= (?![~–項号]))|{NUMBER}(?!{COUNTED}))"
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


def read_parts(text: str, start: int, end: int) -> list[int]:
    """The number and branches written between two offsets, or nothing if one of them is malformed."""
    parts = [read_number(number) or 0 for number in _NUMBERS.findall(text, start, end)]
    return parts if all(parts) else []


def read_mentions(text: str, start: int, end: int, listed: bool = False, span: bool = False) -> list[Mention]:
    """The article between two offsets, or both ends where a hyphen marks a range.

    With `span`, the caller has reason to take two rising numbers for a range.
    """
    parts = read_parts(text, start, end)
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


def next_branch(previous: Mention, number: int) -> str | None:
    """The branch that a lone number continues to, as 4 does in 第425条の2〜4; None if it is an article."""
    *stem, last = map(int, previous.article.split("-"))
    if stem and last < number and (number <= stem[0] or stem[0] < last):
        return article_id([*stem, number])
    return None
