"""One rule for short answers and for prose: the answer must hold the gold's words."""

import re
import unicodedata

_MARKS = (r"(?i)\banswer\W{0,2}:", r"(?i)\banswer (?:to [^.\n]{1,40} )?is\b:?")
_PREAMBLE = r"(?i)\A(?:based on|according to|between)\b[^,:]*[,:]"


def _words(text: str) -> str:
    """Without case, punctuation, possessives or articles, with a date's day first, and between spaces."""
    text = re.sub(r"['’]s\b", "", text.casefold())
    words = "".join(char for char in text if not unicodedata.category(char).startswith("P")).split()
    text = " ".join(word for word in words if word not in ("a", "an", "the"))
    return " " + re.sub(r"\b([a-z]{3,9}) (\d\d?) (\d{4})\b", r"\2 \1 \3", text) + " "


def _answer_in(reply: str) -> str:
    """What follows the last "Answer:", or else the last "the answer is"; with neither, the whole reply."""
    for mark in _MARKS:
        if len(parts := re.split(mark, reply)) > 1:
            return parts[-1].strip("* \n").partition("\n\n")[0]
    return reply.strip()


def _chooses(answer: str, wanted: str) -> bool:
    """A reply to "A or B?" may name both. So its first and last sentences must each put the gold before any "than"."""
    sentences = re.split(r"(?<=[a-z\d]{3})\.\s+|\n+", re.sub(_PREAMBLE, "", answer).strip())
    clauses = [re.split(r" than |, (?:while|but|not) ", one)[0] for one in (sentences[0], sentences[-1])]
    return all(wanted in _words(clause) and " not " not in clause for clause in clauses)


def score(answer: str, gold: list[str], question: str) -> dict[str, bool]:
    given, wanted = _answer_in(answer), _words(gold[0])
    if wanted.strip() in ("yes", "no"):
        correct = re.findall(r"\b(yes|no)\** *(?:[,.!;\n]|\Z)", given.casefold())[:1] == [wanted.strip()]
    elif wanted in _words(question):
        correct = _chooses(given, wanted)
    else:
        correct = wanted in _words(given)
    return {"correct": correct, "gold_alone": _words(given) == wanted}
