"""A gold that is one number, with or without a unit. Values are compared exactly, and no unit is converted."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction

from kanjize import kanji2number

from bakeoff.tasks.qa.extraction import HEDGES, without_aside
from bakeoff.tasks.qa.kinds import SCALES, asking_part, expression, is_english, plain, stated, with_digits, without_echo

_LONGEST = 400
_KANJI = "〇一二三四五六七八九十百千万億兆"
_SCALES = SCALES | {"dozen": 12, "lakh": 10**5, "crore": 10**7, "k": 10**3, "bn": 10**9, "mn": 10**6, "m": 10**6}
_SCALE_WORDS = "|".join(word for word in _SCALES if len(word) > 1)
_PARTS = {"half": 2, "halve": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_CURRENCY = r"(?:US)?[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|INR|Rs\.?)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+] ?|(?:minus|negative) |マイナス|负)?(?:(?P<currency>{_CURRENCY}) ?(?P<inner>-)?)?(?:"
    r"(?:(?P<whole>\d+) (?:and )?)?(?P<above>\d+) ?/ ?(?P<below>\d+)"
    r"|(?P<grouped>(?!0)(?:\d{1,3}(?P<mark>[, '])\d{3}(?:(?P=mark)\d{3})*|\d\d?(?:,\d\d)+,\d{3})(?:\.\d+)?)(?!\d)"
    r"|(?P<european>\d{1,3}(?:[. ]\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}|\d+,\d+)"
    r"|(?P<decimal>\d*\.\d+|\d+))"
    r"(?:(?:e| ?(?:[x×*]|\\times|\\cdot) ?10\^[{(]?)(?P<power>[-+]?\d{1,3})(?!\d)[})]?)?"
    rf"(?P<scales>(?: ?(?:{_SCALE_WORDS})\b|(?-i:k|(?<=\d)M)\b)*)",
    re.IGNORECASE,
)
# Beside a number, these deny it, or make it a bound, another number or a date.
_DENIALS = "not|no|never|cannot|neither|nor|except|too|wrong|incorrect|assuming|verify|nicht|kein\\w*|pas|non|não|не"
_BOUNDS = (
    "than|at (?:least|most)|up to|under|below|above|between|almost|nearly|close to|and (?:up|more|a)|max|ish"
    "|(?:the least|the most|over|near|tops|before|after|minimum|odd)$"
    "|als|mindestens|höchstens|über|moins|más|menos|mais|più|meno|более|менее|больше|меньше"
)
_OPERATIONS = (
    "plus|minus|negative|twice|double|triple|(?:square|cube) root|sqrt|squared|cubed|factorial|pi|log|ln|sin|cos|tan"
    "|(?:multiple|factor|divisor|fraction) of$"
    f"|power|(?:{'|'.join(_PARTS)}|{_SCALE_WORDS})s?"
    "|million(?:en|es)|milliards?|mio|mil|mille|mila|tausend|medio|demi|тысяч|млн|آلاف|ألف|مليون"
)
_DATES = (
    r"bce?|b\.c|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_UNSPACED = (
    "以[上下内外前降]|未満|ない|ません|より|前後|紀元前|年代|世紀|最[低大多]|至少|左右|[大小]于|ダース"
    "|[超不多余半強弱割頃]|이상|이하|미만|아니|[만천억]"
)
_CHANGES = re.compile(rf"n't\b|\b(?:{_DENIALS}|{_BOUNDS}|{_OPERATIONS}|{_DATES})\b|{_UNSPACED}", re.IGNORECASE)
_ABOUT = re.compile(
    r"\b(?:about|around|roughly|approx(?:imately|\.)?|circa|environ|etwa)(?!\w)|\\approx|およそ|ほぼ|[≈~約约]", re.I
)
# "5 fewer" and "a loss of 5" are 5 only where that is what was asked.
_IF_ASKED = [
    r"(?i)\b(?:more|fewer|less|than|difference)\b",
    r"(?i)\b(?:loss|los[et]|deficit)\b",
    r"(?i)\b(?:off|sav\w+)\b",
]
# Outside English, and as a single word, only these are known to leave the number as it is.
_PLAIN_LEAD = re.compile(
    r"(?:^|\b(?:exactly|only|just|in|total|all|is|it's|year|ad|so|thus|hence|therefore|es|son|hay|quedan|ist|sind"
    r"|beträgt|est"
    r"|sont|y a|reste|é|são|è|sono|равно|равен|осталось|всего)|[:\u3040-\ud7af])[,\"']*$",
    re.IGNORECASE,
)
_LEAD = re.compile(r"""(?:[^\W\d]|[ ,.:'"]|(?<=\w)-(?=\w))*(?<![A-Za-z.])""")
_UNIT = re.compile(r"""(?:[^\W\d]|[ ,.'"%°$€£¥¢₹]|[-/](?=[^\W\d])|(?<=[a-z])\^\{?[23]\}?)*""")
_NO_UNIT = re.compile(r"(?:st|nd|rd|th|'?s|e|[a-z]\^.*)\b| ?(?:[abijknxyzMBπ])(?![\w-]|\s\w)|,")


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    places: int
    """After the point, as it was written."""
    unit: str
    lead: str
    """The words before it."""
    has_scale: bool
    """It was written with a word such as million, which `value` includes."""


def _kanji(found: re.Match[str]) -> str:
    if not re.search(f"[{_KANJI}]", found[0]):
        return found[0]
    if decimal := re.fullmatch(r"(\d+\.\d+)([万億])", found[0]):
        return f"{decimal[1]}e{4 if decimal[2] == '万' else 8}"
    try:
        # 三四 is "three or four".
        return (
            found[0] if re.search("[一二三四五六七八九]{2}", found[0]) else str(kanji2number(found[0].replace(",", "")))
        )
    except ValueError:
        return found[0]


def _in_digits(text: str) -> str:
    text = re.sub(r"\\[dt]?frac ?(?:\{(-?\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))", r" \1\2/\3\4", plain(text))
    text = with_digits(re.sub(r"(?i)^(?:a )?half\W*$", "1/2", text)).replace("亿", "億").replace("两", "二")
    text = re.sub(r"(?i)\b(\d+) and a half\b", r"\1 1/2", text)
    text = re.sub(rf"\b(\d+)[ -]({'|'.join(_PARTS)})s?\b(?! ?\w)", lambda m: f"{m[1]}/{_PARTS[m[2]]}", text)
    text = re.sub(rf"\d(?:[\d{_KANJI}]|[.,](?=\d))*|(?<![^\W\u3040-\u309f是为有])[{_KANJI}]+", _kanji, text)
    return " ".join(re.sub(r"(\d+)分[の之](\d+)", r"\2/\1", text).split())


def read(text: str, question: str, *, dots_group: bool | None = False) -> Quantity | None:
    """The one number in a phrase such as "There are 36 crates left", where nothing around it changes it.

    `dots_group` is whether 45.000 is 45,000, or None where that is not known.
    """
    if len(text) > _LONGEST:
        return None
    # Before number words become digits, after which "two million" would show no scale.
    has_scale = bool(re.search(rf"(?i)\b(?:{_SCALE_WORDS})\b|[万億亿]", text))
    text = stated.with_scale_in_words(_in_digits(text), question).rstrip(". ")
    text = re.sub(r"(?<=[^\W\d])!$|(?:です|でした|である|になります|입니다)$", "", text)
    if not (found := _NUMBER.search(text)) or HEDGES.search(text):
        return None
    lead, unit = text[: found.start()], text[found.end() :]
    if not (_LEAD.fullmatch(lead) and _UNIT.fullmatch(unit)) or _NO_UNIT.match(unit):
        return None
    if _CHANGES.search(lead.strip()) or _CHANGES.search(unit.replace("left over", "")):
        return None
    is_sentence = len(lead.split()) > 1 and (is_english(question) or is_english(lead))
    if not (is_sentence or _PLAIN_LEAD.search(lead.strip())):
        return None
    if any(re.search(words, f"{lead} {unit}") and not re.search(words, question) for words in _IF_ASKED):
        return None
    if found["european"] and is_english(question) and not dots_group:
        return None
    # In 1.577 billion the dot is a point.
    is_dotted = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", found["decimal"] or "") and not (found["scales"] or found["power"])
    if is_dotted and dots_group is None and found["decimal"].endswith("000"):
        return None
    if found["above"]:
        if not int(found["below"]):
            return None
        digits, value = "", int(found["whole"] or 0) + Fraction(int(found["above"]), int(found["below"]))
    else:
        european = re.sub("[. ]", "", found["european"] or "").replace(",", ".")
        digits = european or re.sub("[, ']", "", found["grouped"] or found["decimal"])
        digits = digits.replace(".", "") if is_dotted and dots_group else digits
        value = Fraction(digits)
    value *= Fraction(10) ** int(found["power"] or 0)
    for scale in re.findall(r"\w+", found["scales"].casefold()):
        value *= _SCALES.get(scale, 0)
    negative = ((found["sign"] or "+").strip() != "+") != bool(found["inner"])
    places = len(digits.partition(".")[2])
    unit = f"{found['currency'] or ''} {unit}".strip()
    return Quantity(-value if negative else value, places, unit, lead.strip(), has_scale or bool(found["scales"]))


def _gold(gold: str, question: str) -> Quantity | None:
    """Not "Apollo 11", "12 Angry Men", 007 or the 3m of algebra."""
    # In any language, a file holds the fraction 9/8 as 1.125. It does not hold 45 as 45.000.
    dots_group = bool(stated.dots_group(question)) and not re.search(r"(?<![\d.])\d+\.\d\d[1-9](?![\d.,])", gold)
    found = read(re.sub(r" \(([a-z ]+)\)$", r" \1", gold), question, dots_group=dots_group)
    if not found or found.lead or re.match(rf"0\d|[\d.]+[a-zA-Z]$|[{_KANJI}]+[^{_KANJI}人個年円歳回日]", gold):
        return None
    is_unit = re.fullmatch(r"[a-z]+|[kmμMG]?(?:[WVJNB]|Hz|Pa|Wh)|[^\x00-\u2fff]{0,2}", found.unit) or _is_known_unit(
        _unit_of(f"{found.unit} ?")[0]
    )
    return found if is_unit and len(found.unit.split()) <= 3 else None


def fits(gold: str, question: str) -> bool:
    return _gold(gold, question) is not None


def _as_asked(given: Quantity, wanted: Quantity, question: str) -> tuple[Quantity, Quantity]:
    """Both in the scale that the question states, and the answer to its decimal places."""
    # Asked to round 3.14159, or for 5,000,000 in millions, a model has not done so by copying it.
    figures = re.findall(r"(?<![\d.])\d{1,30}(?:\.\d{1,30})?", re.sub(r",(?=\d{3})", "", asking_part(question)))
    if not given.has_scale and abs(given.value) in map(Fraction, figures) and not wanted.has_scale:
        return given, wanted
    if (scale := stated.scale(question)) > 1 and "%" not in _unit_of(f"{given.unit} {wanted.unit}"):
        # Nobody counts a million millions, so such a gold is written in full.
        if is_full := wanted.has_scale or abs(wanted.value) >= scale >= 10**6:
            wanted = replace(wanted, value=wanted.value / scale)
        # To "How many thousand hours?", 17,000 hours is 17, but a bare 17000 is not.
        if given.has_scale or (given.value == wanted.value * scale and (given.unit or is_full)):
            given = replace(given, value=given.value / scale)
    places = stated.places(question)
    if places is None or not given.places or given.value in (wanted.value, wanted.value * 100):
        return given, wanted
    rounded = Fraction(math.floor(abs(given.value) * 10**places + Fraction(1, 2)), 10**places)
    return replace(given, value=rounded if given.value > 0 else -rounded), wanted


def _same(given: Quantity, wanted: Quantity, question: str) -> bool:
    given, wanted = _as_asked(given, wanted, question)
    said = _unit_of(given.unit)
    if said and _is_known_unit(said[0]) and not wanted.unit:
        wanted = replace(wanted, unit=_closing_unit(question))
    meant = _unit_of(wanted.unit)
    if ("%" in said) != ("%" in meant):
        # 25% is 25 where a percentage is asked for, and otherwise 0.25 where the other side can be a share.
        percent, other = (given, wanted) if "%" in said else (wanted, given)
        asked = re.search(r"%|per ?cent|パーセント|百分|prozent|pourcent|porcent", question, re.IGNORECASE)
        if not asked and abs(other.value) <= 1 and not other.unit:
            return percent.value == other.value * 100
        counted = other.unit or (not asked and re.search("how many", question, re.IGNORECASE))
        return percent.value == other.value and not counted
    # 0.333333 is how a file holds 1/3.
    rounded = any(
        a.places >= 6 and not b.places and a.value * 10**a.places >= 10**4 and round(b.value, a.places) == a.value
        for a, b in ((given, wanted), (wanted, given))
    )
    return (given.value == wanted.value or rounded) and _units_agree(said, meant, question)


def _without_working(text: str, question: str) -> str:
    """Of "4 × 9 = 36" its result, and "36 in 4 days" without the number that it takes from the question."""
    text = re.sub(r"^(?:(?!\b(?:or|and|not|if)\b|[,;]\s|[<>]|!=).)*=", "", text).strip()
    known = set(re.findall(r"\d+", with_digits(question)))
    for found in re.finditer(
        r"(?i)^(?:after|with|given) \D*(\d+)\D*?, |\b(?:in|for|after|on|the|all) (\d+) (?=[a-z])", text
    ):
        if (found[1] or found[2]) in known and re.search(r"\d", shorter := text.replace(found[0], "", 1)):
            text = shorter
    return text


def judge(answer: str, gold: str, question: str) -> bool | None:
    if (wanted := _gold(gold, question)) is None or len(answer) > _LONGEST:
        return None
    head, aside = without_aside(stated.with_scale_in_words(answer, question))
    head = _without_working(without_echo(head, question), question)
    if wanted.value.denominator > 1:
        # Of "5/36 ≈ 0.139", the side that is written as the gold is.
        sides = [side for side in re.split(r"≈|\\approx", head) if re.search(r"\d", side)] or [head]
        head = _ABOUT.sub("", sides[-1] if wanted.places else sides[0]).strip()
    has_thousandths = wanted.places > 2 or (wanted.value * 100).denominator > 1
    if (given := read(head, question, dots_group=not has_thousandths and stated.dots_group(question))) is None:
        is_formula = re.search(r"[\\^√²³]", head) and expression.fits(head, question) and not wanted.unit
        if is_formula:
            return expression.judge(head, rf"\frac{{{wanted.value.numerator}}}{{{wanted.value.denominator}}}", question)
        return None
    other = read(_ABOUT.sub("", aside), question)
    rival = other and not other.lead and not other.unit and other.value != given.value
    rescaled = re.fullmatch(r"(?:in )?\w+|at \w+", aside) and _CHANGES.search(aside) and not aside.startswith("not")
    return _same(given, wanted, question) and not (rival or rescaled or _ABOUT.search(head))


# A line is a dimension, and each word a unit, with its spellings.
_UNIT_TABLE = """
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
    for dimension, line in enumerate(_UNIT_TABLE.splitlines())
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


def _known_unit(word: str) -> tuple[int, str] | None:
    word = word.lower()
    return _UNITS.get(word) or (_UNITS.get(word[:-1]) if len(word) > 2 and word.endswith("s") else None)


def _is_known_unit(word: str) -> bool:
    return _known_unit(word) is not None


def _unit_of(text: str) -> tuple[str, ...]:
    """Its words, each in one spelling. A short symbol keeps its case, since mW is not MW."""
    for pattern, replacement in _COMPOUNDS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    words = re.findall(r"°?[^\W\d]+|[^\s().,-]", text)
    return tuple(
        dict.fromkeys(
            known[1] if (known := _known_unit(word)) else word if len(word) < 3 else word.lower().removesuffix("s")
            for word in words
        )
    )


def _closing_unit(question: str) -> str:
    """The unit of a question that ends as "…, in km?" does, or says "(Unit: km)".

    Pounds may be money, and "18 degrees" any scale.
    """
    found = re.search(r"(?i)\(units?: ?(?!pounds|degrees|°)([^\s().,-][^()]{0,19})\)", question)
    found = found or re.search(r"(?i)\bin (?!pounds|celsius|fahrenheit|kelvin|degrees)([a-z]{2,})[?.]\Z", question)
    return found[1] if found and _is_known_unit(_unit_of(found[1])[0]) else ""


def _units_agree(given: tuple[str, ...], wanted: tuple[str, ...], question: str) -> bool:
    """No unit agrees with any. Where the gold has none, the question's "in kg" or "how many hours" stands in."""
    if wanted:
        more = given[len(wanted) :] if given[: len(wanted)] == wanted else given
        # "12 km away" and "$40 a month" say no more than the gold, but 12 km/h is something else.
        is_price = wanted[0] in "$€£¥₹%" and more[:1] == ("/",)
        is_same = len(more) < len(given) and (
            is_price or not any(word in "^/" or _is_known_unit(word) for word in more)
        )
        return not given or is_same or given == wanted[: len(given)] == tuple(filter(_is_known_unit, wanted))
    if not given or not (unit := _known_unit(given[0])):
        return True
    asks = rf"(?:\bin|how many(?: more)?|\bunits?:) (?:(?:{_SCALE_WORDS})s? (?:of )?)?(?:square |cubic |US )?"
    named = re.findall(rf"{asks}([$€£¥₹]|°?[^\W\d]+)", question, re.IGNORECASE)
    asked = {found for word in named if (found := _known_unit(word)) and found[0] == unit[0]}
    return unit in asked if asked else unit[1] != "¢" or "cent" in question
