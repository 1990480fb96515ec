"""Finding a gold in the reply of an agent that was never told to mark its answer.

One sentence counts: the first of those that share the most words with the question. So a reply gains nothing by
naming many things.
"""

import re

from bakeoff.tasks.qa.extraction import HEDGES, SENTENCE_END, takes_back, unmarked
from bakeoff.tasks.qa.kinds import number

_LONGEST = 20_000
_COURTESY = re.compile(
    r"(?i)(?:thanks?|sure|hi|hello|great|good question|of course|certainly|happy to|let me|feel free|i hope)\b[^:]*\Z"
)
_DENIES = re.compile(
    r"(?i)n[’']t\b|\b(?:no|not|never|neither|nor|cannot|except|unlike|instead|than|wrong|former\w*|verify|assum\w+)\b"
)
_ROUGHLY = re.compile(
    r"(?i)\b(?:about|around|roughly|approximately|nearly|almost|over|under|least|minus|half|twice) \Z"
)
_NUMBER = re.compile(r"(?<![\w.,])-?[$€£¥]?(\d+(?:[.,/]\d+)*)(?:%| ?[^\W\d]+(?:/\w+)?)?")
_LISTED_BEFORE = re.compile(r"(?:\band |& |/|[A-Z\d]\w*, )\Z")
_LISTED_AFTER = re.compile(r",? (?:and|&) (?:the )?[A-Z\d]|/| \([A-Z]\w*\)|, [A-Z]\w*(?:,| and)")


def _words(text: str) -> set[str]:
    """By their first letters, which a verb keeps in most of its forms."""
    return {word[:5] for word in re.findall(r"\w{3,}|\d+", text.lower())} - {"the", "what", "which", "you", "how"}


def _answering_sentence(reply: str, question: str) -> str | None:
    lines = (unmarked(line) for line in reply.splitlines() if not line.startswith("#"))
    sentences = [one for line in lines for one in SENTENCE_END.split(line) if one and not _COURTESY.match(one)]
    asked = _words(question)
    best = max(sentences, key=lambda one: len(_words(one) & asked), default=None)
    if best is None or HEDGES.search(best) or _DENIES.search(best):
        return None
    return None if takes_back(best, " ".join(sentences[sentences.index(best) + 1 :])) else best


def _number_in(sentence: str, gold: str, question: str) -> str | None:
    """Its only number that the question does not have, or else its only number, where that ends it."""
    known = {found[1] for found in _NUMBER.finditer(question)}
    every = list(_NUMBER.finditer(sentence))
    is_alone = len(every) == 1 and not sentence[every[0].end() :].strip(".!")
    new = [found for found in every if is_alone or found[1] not in known]
    if len(new) != 1 or _ROUGHLY.search(sentence[: new[0].start()]):
        return None
    return new[0][0] if number.judge(new[0][0], gold, question) else None


def _text_in(sentence: str, gold: str, question: str) -> str | None:
    """Not as one of a list, nor as part of a longer name. A gold that the question offers proves nothing."""
    whole = re.compile(rf"(?<![\w@.-]){re.escape(gold.strip().rstrip('.'))}(?![\w@+#-]|\.\w|[’']s)", re.IGNORECASE)
    if whole.search(question) or not (found := whole.search(sentence)):
        return None
    before, after = sentence[: found.start()], sentence[found.end() :]
    beside = [
        *re.findall(r"\b(?!The |An? |In |On |At |Our |Your )([A-Z]\w*) \Z", before),
        *re.findall(r"^ ([A-Z\d]\w*)", after),
    ]
    is_part = any(word not in question for word in beside)
    return None if is_part or _LISTED_BEFORE.search(before) or _LISTED_AFTER.match(after) else found[0]


def stated(reply: str, gold: str, kind: str, question: str) -> str | None:
    """The words in which the reply gives this gold, if it does."""
    find = {"number": _number_in, "text": _text_in}.get(kind)
    sentence = _answering_sentence(reply, question) if len(reply) <= _LONGEST else None
    return find(sentence, gold, question) if find and sentence else None
