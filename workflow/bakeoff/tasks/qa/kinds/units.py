"""Units, as far as it takes to see that two are the same or are not. Nothing is converted."""

import re

# A line is a dimension, and each word a unit, with its spellings.
_TABLE = """
mg|milligram g|gram|gramme|グラム kg|kilogram|kilo|キログラム|公斤 lb|pound oz|ounce ton|tonne|トン
mm|millimeter|millimetre cm|centimeter|centimetre m|meter|metre|メートル km|kilometer|kilometre|キロメートル|公里 \
inch|inches ft|foot|feet yd|yard mi|mile
ml|milliliter|millilitre l|liter|litre|リットル gal|gallon cup pint quart
ms|millisecond s|sec|second|秒 min|minute|分|分間 h|hr|hour|時間|小时 \
day|日|日間|天 week|週間 month|か月|ヶ月 yr|year|年|年間
$|dollar|usd|us$|ドル|美元 ¢|cent €|eur|euro|ユーロ £|gbp ¥|yen|jpy|円 ₹|rs|inr|rupee
°c|celsius|c °f|fahrenheit|f kelvin
°|degree|deg|度 rad|radian
%|percent|pct|パーセント
"""
_UNITS = {
    spelling: (dimension, unit.split("|")[0])
    for dimension, line in enumerate(_TABLE.splitlines())
    for unit in line.split()
    for spelling in unit.split("|")
}
_COMPOUNDS = {
    r"\bper ?cent\b": "%",
    r"(?:°|degrees?) ?([cf])(?:elsius|ahrenheit)?\b": r"°\1",
    r"\bmph\b": "mi/h",
    r"\bkph\b": "km/h",
    r" (?:per|an?) ": "/",
    r"\b(?:square|sq\.?) (\w+)": r"\1^2",
    r"\bcubic (\w+)": r"\1^3",
}


def _known(word: str) -> tuple[int, str] | None:
    word = word.lower()
    return _UNITS.get(word) or (_UNITS.get(word[:-1]) if len(word) > 2 and word.endswith("s") else None)


def is_known(word: str) -> bool:
    return _known(word) is not None


def unit_of(text: str) -> tuple[str, ...]:
    """Its words, each in one spelling. A short symbol keeps its case, since mW is not MW."""
    for pattern, replacement in _COMPOUNDS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    words = re.findall(r"°?[^\W\d]+|[^\s().,-]", text)
    return tuple(
        dict.fromkeys(
            known[1] if (known := _known(word)) else word if len(word) < 3 else word.lower().removesuffix("s")
            for word in words
        )
    )


def closing(question: str) -> str:
    """The unit of a question that ends as "…, in km?" does. Pounds may be money, and "18 degrees" any scale."""
    found = re.search(r"(?i)\bin (?!pounds|celsius|fahrenheit|kelvin|degrees)([a-z]{2,})[?.]\Z", question)
    return found[1] if found and is_known(unit_of(found[1])[0]) else ""


def agree(given: tuple[str, ...], wanted: tuple[str, ...], question: str) -> bool:
    """No unit agrees with any. Where the gold has none, the question's "in kg" or "how many hours" stands in."""
    if wanted:
        more = given[len(wanted) :] if given[: len(wanted)] == wanted else given
        # "12 km away" and "$40 a month" say no more than the gold, but 12 km/h is something else.
        is_price = wanted[0] in "$€£¥₹%" and more[:1] == ("/",)
        is_same = len(more) < len(given) and (is_price or not any(word in "^/" or is_known(word) for word in more))
        return not given or is_same or given == wanted[: len(given)] == tuple(filter(is_known, wanted))
    if not given or not (unit := _known(given[0])):
        return True
    named = re.findall(r"(?:\bin|how many(?: more)?) (?:square |cubic )?(°?[^\W\d]+)", question, re.IGNORECASE)
    asked = {found for word in named if (found := _known(word)) and found[0] == unit[0]}
    return unit in asked if asked else unit[1] != "¢" or "cent" in question
