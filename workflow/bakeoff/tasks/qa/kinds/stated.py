"""What a question states of the number that it asks for: its scale, its decimal places, and what a dot means."""

import re
from functools import lru_cache

from bakeoff.tasks.qa.kinds import SCALES, asking_part, is_english, with_digits

_MONEY = r"(?:US ?)?[$€£¥₹]|USD|EUR|GBP|JPY|INR|(?:US )?dollars|euros"
_SHORT = {"k": "thousand", "m": "million", "mm": "million", "mn": "million", "b": "billion", "bn": "billion"}
_WORDS, _LETTERS = "thousand|million|billion|trillion", "|".join(_SHORT)
_SCALE = re.compile(
    rf"(?:\bin (?:units of )?|\bhow many |\(|\bunits?: ?)(?:(?:{_MONEY}) ?)?({_WORDS})s?\b"
    rf"|(?:\bin |\()(?:{_MONEY}) ?({_LETTERS})\b",
    re.IGNORECASE,
)
_NEAREST = {"whole number": 0, "integer": 0, "tenth": 1, "hundredth": 2, "cent": 2, "thousandth": 3}
_PLACES = re.compile(rf"\b(\d)[ -](?:decimals?\b|d\.?p\b|nachkomma|dezimal|decimales)|nearest ({'|'.join(_NEAREST)})\b")
# German, Spanish, Portuguese, Italian, Dutch and Indonesian.
_DOTTED_LANGUAGE = re.compile(
    r"(?i)\b(?:wie ?viele?|wie (?:hoch|groß)|welche\w?|cu[aá]nt[oa]s?|quant(?:[oie]|[oa]s)|hoeveel|berapa)\b"
)
_DOTTED_NUMBER = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:(?:\.\d{3}){2}(?!\.?\d)|\.\d{3},\d\d?(?![\d.]\d))")
_INSTRUCTS = re.compile(r"\b(?:answer|respon[ds]e?|round|express|give|provide|write|calculate|compute|find|runde)\b")


def _request(question: str) -> str:
    """Without its premises: "Sales are in thousands." and "If sales are 5 (in thousands)," speak of other figures."""
    sentences = re.split(r"(?<=[.?!])\s", asking_part(question).lower())
    first = next((place for place, one in enumerate(sentences) if "?" in one), len(sentences) - 1)
    leading = [one for one in sentences[:first] if _INSTRUCTS.search(one)]
    premise = r"\b(?:if|given|suppose)\b[^?]{0,300}?, (?=what|how)"
    return re.sub(premise, "", " ".join(leading + sentences[first:]))


@lru_cache(maxsize=1024)
def scale(question: str) -> int:
    """A million for "in USD millions"; 1 where it states none, or several."""
    named = {word or _SHORT[short] for word, short in _SCALE.findall(_request(question))}
    return SCALES[named.pop()] if len(named) == 1 else 1


def with_scale_in_words(text: str, question: str) -> str:
    """$4.2B is 4.2 billion. Where a scale is asked for, so are 4.2B and 4.2 (USD billions)."""
    is_asked = scale(question) > 1
    if is_asked:
        after = rf"(?i)(?<=\d),? (\()?(?:in )?(?:({_MONEY}) ?)?({_WORDS})s?(?: of)?\b(?(1)([^()]*)\))"
        text = re.sub(after, lambda found: f" {found[3]} {found[2] or ''}{found[4] or ''}".rstrip(), text)
    lead = "" if is_asked else f"(?:{_MONEY}) ?"
    short = rf"(?i)({lead}(?<![\d.,])[\d.,]*\d) ?({_LETTERS})\b(?![-/^²³])"
    return re.sub(short, lambda found: f"{found[1]} {_SHORT[found[2].lower()]}", text)


@lru_cache(maxsize=1024)
def places(question: str) -> int | None:
    asked = with_digits(_request(question))
    named = {int(count) if count else _NEAREST[word] for count, word in _PLACES.findall(asked)}
    return named.pop() if len(named) == 1 else None


@lru_cache(maxsize=1024)
def dots_group(question: str) -> bool | None:
    """Whether 45.000 is 45,000. None where it may be either."""
    if places(question) == 3:
        return False
    if _DOTTED_NUMBER.search(question) or _DOTTED_LANGUAGE.search(question):
        return True
    has_points = re.search(r"(?i)\d\.(?!\d{3}\b)\d|\b0\.\d|decimal|significant", question)
    is_foreign = not is_english(question) and len(re.findall(r"[A-Za-zÀ-ӿ]{3,}", question)) > 2
    return None if is_foreign or re.search(r"(?i)[1-9]0*\.000\b|how many", question) or not has_points else False
