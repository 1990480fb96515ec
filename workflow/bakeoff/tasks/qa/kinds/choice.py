"""A gold that is one or more of the question's lettered options."""

import re
from functools import lru_cache
from itertools import pairwise
from string import ascii_uppercase

from bakeoff.tasks.qa.extraction import HEDGES, takes_back, without_aside
from bakeoff.tasks.qa.kinds import number, plain, text

_LONGEST = 2000
_MARKER = re.compile(
    r"(?:(?<!\S)([A-Z])[.):]|[(\[]([A-Za-z])[)\]]|(?<!\S)([a-z])\)|^([a-z])\.)(?=\s|[^\x00-\x7f])", re.M
)
_ONE = r"""(?i:(?:the )?(?:option|choice|letter|選択肢|选项)s?:? ?)?[(\["']?\b([A-Za-z])(?![A-Za-z\d])[)\]"']?"""
_LETTERS = re.compile(rf"{_ONE}(?:(?: ?[,/&;] ?(?:and )?| and | |と|和){_ONE}(?=$|[^\w ]| and | [A-Z]\b))*")
_LEAD = re.compile(
    r"(?i)^(?:(?:so|therefore|thus|hence|both|clearly),? )*(?:(?:it is|it's|i (?:choose|pick|select|would choose)"
    r"|the (?:\w+ ){1,6}is):? )?"
)
_IS_RIGHT = re.compile(r"(?i) (?:is|are) (?:the )?(?:correct|right|best|answer)\b[\w ]{0,12}|です")


@lru_cache(maxsize=1024)
def options(question: str) -> dict[str, str]:
    """The last run of A, B, C… in the question, in a line or a line each."""
    runs: list[dict[str, re.Match[str]]] = []
    marks = list(_MARKER.finditer(question))
    # Where options open their lines, the "vitamin C." inside one is no marker.
    opening = [mark for mark in marks if question[max(0, mark.start() - 1) : mark.start()] in ("", "\n")]
    in_lines = len(opening) > 1
    for mark in opening if in_lines else marks:
        letter = mark[mark.lastindex or 0].upper()
        if letter == "A":
            runs.append({letter: mark})
        # An option that the file left blank has no line.
        elif runs and 0 < ord(letter) - ord(max(runs[-1])) <= 1 + in_lines:
            runs[-1][letter] = mark
    if not (run := next((run for run in reversed(runs) if len(run) > 1), None)):
        return {}
    texts = [question[mark.end() : after.start()] for mark, after in pairwise(run.values())]
    # What follows the last option and its indented lines is an instruction.
    texts += re.split(r"\n(?! )" if in_lines else r"\n|\. (?=[A-Z])", question[run[max(run)].end() :].lstrip())[:1]
    return {letter: option.strip(" \n,;") for letter, option in zip(run, texts, strict=True)}


def _by_text(said: str, offered: dict[str, str]) -> set[str]:
    """The options that have this text or this value; those that have it to the letter, if any do."""
    exact = {letter for letter, option in offered.items() if plain(option).rstrip(".") == said.rstrip(".")}
    same = exact or {letter for letter, option in offered.items() if text.same(said, option)}
    return same or {
        letter for letter, option in offered.items() if number.read(said, "") and number.judge(said, option, "")
    }


def _gold(gold: str, offered: dict[str, str]) -> set[str]:
    gold = plain(gold)
    if not offered:
        return set(re.findall("[A-J]", gold)) if re.fullmatch(r"[A-J]|\([A-J]\)", gold) else set()
    named = _by_text(gold, offered) if len(gold) > 1 or gold.upper() not in offered else set()
    if not named and gold.isupper() and set(gold) <= offered.keys():
        return set(gold)
    return (named if len(named) == 1 else _chosen(gold, offered, strictly=True)) or set()


def _chosen(said: str, offered: dict[str, str], strictly: bool = False) -> set[str] | None:
    """Empty for an answer that hedges or contradicts itself."""
    if (line := re.fullmatch(r"\(?([A-Z])[.):] (.+)", said)) and line[1] in _by_text(line[2], offered):
        return {line[1]}
    found = _LETTERS.match(said)
    rest = _IS_RIGHT.sub("", said[found.end() :], count=1) if found else said
    alone = found and not rest.strip(". ")
    if not (alone and len(said) <= 4) and len(named := _by_text(said, offered)) == 1:
        return named
    letters = {letter.upper() for letter in re.findall(_ONE, found[0])} if found else set()
    if not found or not letters <= set(offered or ascii_uppercase):
        return _after_text(said, offered)
    described = _by_text(rest.strip(".:,-) ").removeprefix("("), offered) or _by_text(rest.lstrip(".:,- "), offered)
    if alone or described:
        return letters if alone or letters & described else set()
    if strictly:
        return None
    # A bare letter before a word is the article in "A gas", and before a sign the grade A-.
    if not (found[0][-1] in ")]" or re.match(r"[.:,] | - | \(| ?(?:because|since|as) ", rest)):
        return _after_text(said, offered)
    for own in (plain(offered.get(letter, "")).rstrip(".") for letter in letters):
        rest = re.sub(re.escape(own), "", rest, count=1, flags=re.IGNORECASE)
    claim = re.split(r"\b(?:because|since|as|not)\b|(?<=\w)\. ", rest, maxsplit=1)[0]
    others = {"".join(pair) for pair in re.findall(r"\b([A-Z])(?:[).]|$)|(?:and|[Oo]ption) ([A-Z])\b", claim)} - letters
    is_denied = re.match(r"\W*is (?:not|wrong|incorrect)", rest)
    named = {other for part in re.split(r"\band\b|,", claim) for other in _by_text(part.strip(".:-() "), offered)}
    value = number.read(claim.strip(".:,() "), "")
    is_other_value = offered and value and not value.lead and not value.unit
    is_doubted = HEDGES.search(claim) or is_denied or takes_back("", rest)
    return set() if is_doubted or is_other_value or others & offered.keys() or named - letters else letters


def _after_text(said: str, offered: dict[str, str]) -> set[str] | None:
    """`carbon dioxide (B)`, or the text of an option with an aside; or `AC`."""
    if re.fullmatch(r"[A-Z]{2,}\.?", said) and set(said) - {"."} <= offered.keys():
        return set(said) - {"."}
    listed = [_by_text(part, offered) for part in re.split(r",? and |, ", said, maxsplit=len(offered))]
    if all(len(named) == 1 for named in listed):
        return set().union(*listed)
    head, aside = without_aside(said)
    if len(named := _by_text(head, offered)) != 1:
        return None
    return named & {letter[1].upper()} if (letter := re.fullmatch(_ONE, aside)) else named


def fits(gold: str, question: str) -> bool:
    return len(gold) <= _LONGEST and bool(_gold(gold, options(question)))


def judge(answer: str, gold: str, question: str) -> bool | None:
    if len(answer) > _LONGEST:
        return None
    offered, said = options(question), re.sub(r"^\$(?=[A-Z]$)", "", plain(answer))
    chosen = _chosen(said, offered)
    if chosen is None:
        chosen = _chosen(_LEAD.sub("", said), offered)
    return None if chosen is None else bool(chosen) and chosen == _gold(gold, offered)
