"""Article numbers: from any spelling that people use to an id such as ``415-2``, and back."""

import re
import unicodedata
from collections.abc import Sequence

from kanjize import kanji2number

KANJI_DIGITS = "〇一二三四五六七八九十百千"
HYPHENS = "‐‑‒−"

# Whole runs only, so that the tail of a long number is never taken for an article.
ARABIC = r"(?<![0-9])(?:1,[0-9]{3}(?!,?[0-9])|[0-9]{1,6}(?![0-9]))"
KANJI = rf"(?<![{KANJI_DIGITS}])[{KANJI_DIGITS}]{{1,8}}(?![{KANJI_DIGITS}])"
NUMBER = rf"(?:{ARABIC}|{KANJI})"

_WELL_FORMED = re.compile("(?:{0}?千)?(?:{0}?百)?(?:{0}?十)?{0}?|{0}(?:{0}|〇)+".format("[一二三四五六七八九]"))
_PLAIN = str.maketrans(
    {"條": "条", **dict.fromkeys(HYPHENS + "–—ー_", "-"), **dict.fromkeys("*`\"'“”‘’「」『』【】[]#", " ")}
)
_LAW = r"[^0-9]*?(?:法|法律|法典|令|規則|条例|\b(?:code|act|law)\b[^0-9]*?)(?: ?\([^()]*\))? ?[の,:]? ?"
_SUBDIVISION = (
    rf" ?[,の]? ?(?:第? ?{NUMBER} ?[項号](?:の{NUMBER})?|前段|後段|本文|ただし書き?|但し?書き?|柱書き?"
    r"|(?:paragraph|para\.?|item) ?\(?(?:[0-9]+|[ivx]+)\)?|\((?:[0-9]+|[ivx]+)\))"
)
_ARTICLE = re.compile(
    rf"(?:{_LAW})??\(?(?:(?:article|art\.?|section|sec\.?|§|id)[ :=-]*)?(?:no\. ?)?第? ?"
    rf"(?P<number>{NUMBER}(?: ?条)?(?:(?: ?[のノ之] ?|-){NUMBER})*?)(?: ?条)*\)?(?:{_SUBDIVISION})*"
    r"(?: ?\((?P<aside>[^()]*)\))?(?:(?:,| of| in) [^0-9]*\b(?:code|act|law)\b[^0-9]*)? ?[.。:]?"
)
_SUPPLEMENTARY = re.compile("[附付]則|supplementary")
_LONGEST_ARGUMENT = 200


def read_number(text: str) -> int | None:
    """The value of one match of `NUMBER`, or None for zero and for kanji that spell no number."""
    if text.isascii():
        return int(text.replace(",", "")) or None
    return int(kanji2number(text)) if _WELL_FORMED.fullmatch(text) else None


def article_id(parts: Sequence[int]) -> str:
    """The id of an article, from its number and those of its branches."""
    return "-".join(map(str, parts))


def must_be_range(first: int, second: int) -> bool:
    """Whether ``first-second`` cannot be a branch: 7-18 and 72-117 exist, but nothing like 415-417."""
    return 100 <= first < second


def read_article(text: str) -> str | None:
    """The id of the one article that `text` names, or None if it names none, or might name several."""
    if len(text) > _LONGEST_ARGUMENT:
        return None
    # Normalising would turn 709① into 7091. Which paragraph it is does not matter.
    text = re.sub("[①-⑳¹²³⁴-⁹]", "(1)", text)
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().translate(_PLAIN).split()).strip("-")
    match = _ARTICLE.fullmatch(plain)
    if not match or _SUPPLEMENTARY.search(plain) or text.lstrip().startswith("-"):
        return None
    numbers = re.findall(NUMBER, match["number"])
    parts = [value for value in map(read_number, numbers) if value]
    if len(parts) < len(numbers):
        return None
    if len(parts) == 2 and (must_be_range(*parts) or ("–" in text and parts[0] < parts[1])):
        return None
    article = article_id(parts)
    aside = match["aside"] or ""
    if re.search(rf"[0-9]|{KANJI}条", aside) and read_article(aside) != article:
        return None
    return article


def japanese(article: str) -> str:
    """An id as Japanese text cites it: ``415-2`` is 第415条の2."""
    number, *branches = article.split("-")
    return "の".join([f"第{number}条", *branches])
