"""A gold that is yes or no, in any of the words for them."""

import re

from bakeoff.tasks.qa.extraction import HEDGES
from bakeoff.tasks.qa.kinds import plain

_GOLDS = {
    **dict.fromkeys(["yes", "true", "plausible", "はい", "是"], True),
    **dict.fromkeys(["no", "false", "implausible", "いいえ", "否"], False),
}
_WORDS = {
    **_GOLDS,
    **dict.fromkeys(["yeah", "yep", "correct", "oui", "ja", "sí", "sì", "sim", "да", "是的", "对", "네", "예"], True),
    **dict.fromkeys(["nope", "incorrect", "non", "nein", "não", "нет", "不是", "不", "아니요", "아니오"], False),
    **dict.fromkeys(["not true", "not plausible", "not correct", "untrue"], False),
}
_ANY = "|".join(sorted(_WORDS, key=len, reverse=True))
_OPENING = re.compile(
    r"(?:(?:so|therefore|thus|hence),? )?(?:(?:it|this|that|the (?:statement|claim|sentence))(?: is|'s) )?"
    rf"""["'(]?({_ANY})["')]?(?:です)?(?=$|[,.;:!]| ?- | ?\(| (?:because|since|as|it|they|he|she|there)\b)"""
)
# The "no" of "there is no ferry" answers nothing.
_ALONE = re.compile(rf"(?:^|[,.;:!(/-] ?|\band |\balso )({_ANY})(?=$|[,.;:!)]| \(| (?:for|in|and)\b)")
_UNSURE = re.compile(r"\b(?:know|unsure|depends|not sure|maybe|i (?:can ?not|can't) (?:answer|determine|tell|say))\b")


def _bare(gold: str) -> str:
    return plain(gold).casefold().rstrip(".")


def fits(gold: str, question: str) -> bool:
    return _bare(gold) in _GOLDS


def judge(answer: str, gold: str, question: str) -> bool | None:
    said = plain(answer.replace("—", " - ")).casefold()
    if not (found := _OPENING.match(said)):
        return None
    verdict, rest = _WORDS[found[1]], said[found.end() :]
    # Further on, an "or" or an "if" belongs to the reasons.
    hedged = HEDGES.search(" ".join(rest.split()[:3])) or _UNSURE.search(rest)
    return verdict == _GOLDS.get(_bare(gold)) and not hedged and all(_WORDS[w] == verdict for w in _ALONE.findall(rest))
