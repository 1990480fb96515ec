"""The numbers in a description and in an article: cross-references, periods, sums and head counts."""

import re
import unicodedata
from functools import lru_cache

from kanjize import kanji2number, number2kanji

Quantity = tuple[int, str]

_ONES = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORDS = {word: place for place, word in enumerate(_ONES.split("|"), 1)} | {
    word: 10 * place for place, word in enumerate(_TENS.split("|"), 2)
}
# One year is twelve months and two weeks fourteen days, however the text puts it.
_UNITS = {
    name: unit
    for names, unit in {
        ("年", "year"): (12, "months"),
        ("月", "month"): (1, "months"),
        ("週", "week"): (7, "days"),
        ("日", "day"): (1, "days"),
        ("時間", "hour"): (1, "hours"),
        ("円", "yen"): (1, "yen"),
        ("人", "名"): (1, "people"),
    }.items()
    for name in names
}
_DIGITS = "0-9一二三四五六七八九十百千万億"
_JAPANESE = re.compile(rf"([{_DIGITS}][{_DIGITS},]{{0,14}}) ?[箇かカヵヶケ]?(年|月|週|日|時間|円|人|名)")
_ENGLISH = re.compile(
    rf"(?<![\w.,])(?<!hundred )(?<!hundred and )(?:([0-9][0-9,]{{0,14}})|(?:({_TENS})[ -])?({_ONES}|{_TENS}))"
    r"( million)?[ -](year|month|week|day|hour|yen)"
)
_DATE = re.compile(rf"(?:明治|大正|昭和|平成|令和) ?[{_DIGITS}]{{1,4}} ?年|[12][0-9]{{3}} ?年|[同唯]一")


@lru_cache(maxsize=8192)
def _spelt(article: str) -> str:
    number, *branches = (number2kanji(int(part)) for part in article.split("-"))
    return "の".join([f"第{number}条", *branches])


def refers_to(text: str, article: str) -> bool:
    """Whether the text of a statute mentions the article with this id."""
    return _spelt(article) in text


def _in_common_units(value: int, unit: str) -> Quantity:
    factor, name = _UNITS[unit]
    return value * factor, name


def _japanese_quantities(text: str) -> set[Quantity]:
    found = set()
    for number, unit in _JAPANESE.findall(_DATE.sub(" ", text)):
        try:
            found.add(_in_common_units(int(kanji2number(number.replace(",", ""))), unit))
        except ValueError:
            continue
    return found


def _english_quantities(text: str) -> set[Quantity]:
    found = set()
    for digits, tens, ones, million, unit in _ENGLISH.findall(text.lower()):
        value = int(digits.replace(",", "")) if digits else _WORDS.get(tens, 0) + _WORDS[ones]
        found.add(_in_common_units(value * (1_000_000 if million else 1), unit))
    return found


def misstates_a_quantity(claim: str, english: bool, text: str) -> bool:
    """Whether `claim` gives a period, a sum or a head count that the statute's `text` does not."""
    read = _english_quantities if english else _japanese_quantities
    stated = read(unicodedata.normalize("NFKC", claim))
    return bool(stated) and not stated <= _japanese_quantities(text)
