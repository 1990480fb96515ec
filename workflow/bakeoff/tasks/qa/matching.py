"""Exact match and F1 as HotpotQA defines them (Yang et al. 2018)."""

import re
import string
import unicodedata
from collections import Counter
from fractions import Fraction

_NUMBER = re.compile(
    r"([-+]?)[$€£¥]? ?([-+]?)(\d{1,3}(?:,\d{3}){1,9}(?:\.\d{1,30})?"
    r"|\d{1,30}/[1-9]\d{0,29}|\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})"
    r"( ?%|(?:[ /][a-z]+){0,3}|[個人円本枚回歳台匹冊点日年分秒])\.?"
)
# Words after a number that are no unit, since they change it.
_NO_UNIT = re.compile(
    r"\b(hundred|thousand|[mb]illion|trillion|dozen|k|m|bn|bce?|half|third|quarter|times|squared|cubed|or|and|to|is|not"
    r"|january|february|march|april|may|june|july|august|september|october|november|december)s?\b"
)
_FIGURES = re.compile(r"(?:(?<![\w.])-)?\d+(?:\.\d+)?")
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_CLOSED = {"yes", "no", "noanswer"}
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"


def number(text: str, *, units: bool) -> Fraction | None:
    """The value of `$1,250.50`; with `units`, also of `18 dollars`."""
    found = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").replace("\\$", "$").lower().strip())
    if not found or (found[4].strip(" %") and (not units or _NO_UNIT.search(found[4]))):
        return None
    return Fraction(found[3].replace(",", "")) * (-1 if "-" in found[1] + found[2] else 1)


def words(text: str) -> list[str]:
    """Lower case, without punctuation and articles. An answer of nothing else, such as option A, keeps them."""
    bare = text.lower().translate(_PUNCTUATION)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split() or bare.split() or text.split()


def _characters(said: list[str]) -> list[str]:
    """In a script without spaces each character is a word, and its punctuation goes as ASCII's does."""
    text = unicodedata.normalize("NFKC", " ".join(said))
    bare = "".join(character for character in text if not unicodedata.category(character).startswith("P"))
    return re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", bare) or said


def match(answer: str, gold: str) -> tuple[bool, float]:
    """Exact match and F1. Two numbers are compared as numbers, where dropping punctuation would make 1.5 equal 15."""
    answer, gold = (re.sub(r"(?<=.)。\.?$", "", text.replace("：", ":")) for text in (answer, gold))
    wanted, given = number(gold, units=False), number(answer, units=True)
    if wanted is not None and given is not None:
        return wanted == given, float(wanted == given)
    said, truth = words(answer), words(gold)
    if said == truth:
        # Where only a point or a sign differs, it is another number.
        first, second = (_FIGURES.findall(text.replace(",", "")) for text in (answer, gold))
        return (False, 0.0) if len(first) == len(second) and first != second else (True, 1.0)
    if " ".join(said) in _CLOSED or " ".join(truth) in _CLOSED:
        return False, 0.0
    if re.search(f"[{UNSPACED}、。「」]", answer + gold):
        said, truth = _characters(said), _characters(truth)
    shared = sum((Counter(said) & Counter(truth)).values())
    return False, 2 * shared / (len(said) + len(truth))
