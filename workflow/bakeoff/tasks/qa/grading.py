"""Grading a short answer against its golds: by their kind, and by HotpotQA's exact match and F1 (Yang et al. 2018)."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import BOOL, FLOAT, KEY, TEXT, Row
from bakeoff.tasks.qa import prose
from bakeoff.tasks.qa.documents import SOURCE
from bakeoff.tasks.qa.extraction import Answer, extract, first_sentence, labelled, marks_an_answer, spoken, unmarked
from bakeoff.tasks.qa.kinds import UNSPACED, choice, expression, lists, number, text, yes_no
from bakeoff.tasks.qa.kinds.algebra import UndecidedError
from bakeoff.tasks.settings import Scoring

# A gold is of the first kind that it fits.
_KINDS = {"choice": choice, "yes_no": yes_no, "number": number, "expression": expression, "text": text}
_BY_OVERLAP = ("exact_match", "f1")


class Grade(NamedTuple):
    extracted: str | None
    exact_match: bool | None = False
    f1: float | None = 0.0
    correct: bool = False
    readable: bool = False


def evidence(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.select("question_id", law=pl.lit(SOURCE), article="evidence").explode("article").drop_nulls()


def _kind(gold: str, question: str, scoring: Scoring) -> str:
    """A gold that cannot be read as the kind that the study states goes by its own."""
    names = [scoring.correct, *_KINDS] if scoring.correct in _KINDS else list(_KINDS)
    if scoring.correct == "expression" and number.fits(gold, question):
        return "expression"
    return next(name for name in names if _KINDS[name].fits(gold, question))


def kind_of(question: Row, scoring: Scoring) -> str:
    """The kind of its first gold; or the rule, where that is `exact_match` or `f1`; or `none`, without gold."""
    if not question["gold"]:
        return "none"
    return (
        scoring.correct if scoring.correct in _BY_OVERLAP else _kind(question["gold"][0], question["question"], scoring)
    )


def _itself(reply: str, golds: Sequence[str]) -> Answer | None:
    """The gold as the whole reply, or as all that follows a label, whatever its length and whatever marks it holds."""
    wanted = {" ".join(gold.split()) for gold in golds} - {""}
    given = (form for part in (reply, *labelled(reply)) for form in (part.strip(), unmarked(part)))
    return next((Answer(form) for form in given if " ".join(form.split()) in wanted), None)


def _judge(said: str, golds: Sequence[str], question: str, scoring: Scoring) -> bool | None:
    verdicts = set()
    for gold in golds:
        kind = _KINDS[_kind(gold, question, scoring)]
        is_listed = kind in (text, expression) and lists.same(said, gold, question)
        verdicts.add(said == gold or is_listed or kind.judge(said, gold, question))
    return True if True in verdicts else False if False in verdicts else None


def _has_rival(first: str, rest: str, question: str) -> bool:
    """In "36. It is 27." and "Skerry. Norwick." the second sentence is another answer."""
    rest = first_sentence(rest)[0]
    if (given := number.read(first, question)) and (other := number.read(rest, question)):
        return other.value != given.value and not other.unit and str(other.value) not in question
    return len(rest.split()) < 2 and rest.isascii() and not rest.startswith(("Thank", "Done", "Cheers"))


def grade_reply(reply: str, golds: Sequence[str], question: str, scoring: Scoring) -> Grade:
    grade = _grade_short_answer(reply := spoken(reply), golds, question, scoring)
    if grade.correct or not scoring.prose or scoring.correct in _BY_OVERLAP or marks_an_answer(reply):
        return grade
    kinds = {gold: _kind(gold, question, scoring) for gold in golds}
    for gold, kind in kinds.items():
        if said := prose.stated(reply, gold, kind, question):
            return grade._replace(extracted=said, correct=True, readable=True)
    # It may well be right, in words that no rule reads. The report counts these apart.
    is_open = "yes_no" in kinds.values() or any(gold.lower() in reply.lower() for gold in golds)
    return (
        Grade(None)
        if is_open and grade.extracted and _judge(grade.extracted, golds, question, scoring) is None
        else grade
    )


def _grade_short_answer(reply: str, golds: Sequence[str], question: str, scoring: Scoring) -> Grade:
    by_kind = scoring.correct not in _BY_OVERLAP
    answer, itself = extract(reply), _itself(reply, golds)
    # Where the rules find the same text, they also know whether it is denied, as in "Wrong answer: B".
    if itself and not (answer and answer.stated and answer.text == unmarked(itself.text) and answer.doubted):
        answer = itself
    if not golds:
        said = answer.text if answer and answer.stated else None
        return Grade(said, None, None, readable=bool(reply))
    if (not answer or not answer.stated) and any(text.same(reply, gold) for gold in golds):
        answer = Answer(reply)
    if not answer or not (answer.stated or by_kind):
        return Grade(None)

    def right(said: str) -> bool | None:
        return _judge(said, golds, question, scoring) if by_kind else any(match(said, gold)[0] for gold in golds)

    said, (first, rest) = answer.text, first_sentence(answer.text)
    try:
        verdict = bool(itself) or right(said)
        if rest and not verdict and right(first) and not _has_rival(first, rest, question):
            said, verdict = first, True
    except UndecidedError:
        return Grade(said)
    if verdict is None and not answer.stated:
        return Grade(None)
    if answer.doubted:
        return Grade(said, readable=True)
    matches = [match(said, gold) for gold in golds]
    exact, f1 = any(exact for exact, _ in matches), max(f1 for _, f1 in matches)
    return Grade(said, exact, f1, f1 >= scoring.f1_threshold if scoring.correct == "f1" else bool(verdict), True)


def failing_golds(questions: pl.DataFrame, scoring: Scoring) -> list[str]:
    """The ids of the questions with a gold that is not credited when it is given as the answer."""
    return [
        question_id
        for question_id, question, golds in questions.select("question_id", "question", "gold").iter_rows()
        if not all(grade_reply(f"Answer: {gold}", golds, question, scoring).correct for gold in golds or ())
    ]


def grade(records: Records, scoring: Scoring) -> pl.DataFrame:
    once = cache(partial(grade_reply, scoring=scoring))
    asked = records.asked.select("answer", "gold", "question").iter_rows()
    return _table(records, [once(reply or "", tuple(golds or ()), question) for reply, golds, question in asked])


def ungraded(records: Records) -> pl.DataFrame:
    return _table(records, [Grade(None, None, None, readable=True)] * records.episodes.height)


def _table(records: Records, grades: Sequence[Grade]) -> pl.DataFrame:
    schema = {"extracted": TEXT, "exact_match": BOOL, "f1": FLOAT, "correct": BOOL, "readable": BOOL}
    graded = pl.DataFrame(grades, schema=schema, orient="row")
    return records.episodes.select(KEY).hstack(graded).with_columns(invented=pl.lit(None, BOOL))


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


def _number(text: str, *, units: bool) -> Fraction | None:
    """The value of `$1,250.50`; with `units`, also of `18 dollars`."""
    found = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").replace("\\$", "$").lower().strip())
    if not found or (found[4].strip(" %") and (not units or _NO_UNIT.search(found[4]))):
        return None
    return Fraction(found[3].replace(",", "")) * (-1 if "-" in found[1] + found[2] else 1)


def _words(text: str) -> list[str]:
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
    wanted, given = _number(gold, units=False), _number(answer, units=True)
    if wanted is not None and given is not None:
        return wanted == given, float(wanted == given)
    said, truth = _words(answer), _words(gold)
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
