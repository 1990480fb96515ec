"""What follows a label or "the answer is", or stands in a box: the second rule of extraction.py."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.tasks.qa.hedges import DENIES, takes_back

_MOST_BOXED = 2000
_LOOK_BACK = 80

WORD = "answer|respuesta|resposta|réponse|antwort|risposta|antwoord|ответ|odpowiedź|jawaban|cevap|đáp án"
CJK_WORD = "答え|回答|解答|正解|答案|정답|답변"
_NAME = (
    rf"(?:(?<![^\W_])(?:{WORD})(?:s|\(s\)| finale?| correcta| letter| choice)?|{CJK_WORD}"
    r"|(?<!\w)(?:答|답|उत्तर|الإجابة))"
)
_LABEL = re.compile(
    rf"{_NAME}[*_ \xa0]{{0,4}}[:：]|【(?:{CJK_WORD})】|<(?:final_)?answer>|^#### (?=[-$]?\d[\d,./]*[ \t]*$)"
    rf"|^[#*_ ]{{0,9}}(?:final |correct )?{_NAME}[*_ ]{{0,4}}(?:$|[-–—] |[=→])"
    r"|^[#*_ ]{0,9}(?:correct|best) (?:option|choice)[*_ ]{0,4}:",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(
    r"\b(?:answer(?: to (?:the|this|your) question)?|(?:correct|best|right) (?:option|choice)) "
    r"(?:is|would be)\b[*_]{0,2}:?"
    rf"|\b(?:{WORD})(?: finale?| correcta| correcte)? (?:es|est|ist|lautet|é|è)\b:?"
    rf"|(?:{CJK_WORD})(?:は、?|是|为|為|은)[:：]?",
    re.IGNORECASE,
)
# "To check this answer: …" is prose, and "The answer is based on …" names no answer.
_IN_PROSE = re.compile(
    r"(?i)\b(?:this|that|your|an|long|detailed|(?:check|verify|of|for|at|explain)\w* (?:the|my|our))[ *_]+\Z"
)
_VALUE = re.compile(r"""[\s*_]{0,9}(?:[-\dA-Z(\[$\\"'`}]|(?:yes|no|true|false|option)\b)""")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_AFTER_BOX = re.compile(r"[$\\)\]* ]{0,9}(,? ?(?:or\b|[mb]illion|thousand|[/^]\d|\\(?:times|cdot|div)).{0,80})")
_OPERATOR = re.compile(r"(?:-|(?:[+×/^]|\d -|\\times|\\cdot|\\div) ?)\Z")
FENCE = re.compile(r"^ {0,3}```[\w+#-]*[ \t]*\n(.*?)(?:\n? {0,3}```|\Z)", re.MULTILINE | re.DOTALL)
BULLET = re.compile(r"\s*(?:[-*•]|\d[.)]) +")
_ITEM, _LETTER_OR_NUMBER = re.compile(r"(?!Thank)\w[^\s:]*(?: [^\s:]+)?(?<![.!])"), re.compile(r"[A-Z]|\d+")
SENTENCE_END = re.compile(
    r"(?<=[.!])(?<!\b[A-Z]\.)(?<!\b(?:St|Mt|Dr|Mr|Ms|Jr|Sr|vs|Rs)\.)(?<!Mrs\.) +(?=[A-Z])"
    r"|(?<=\.) +(?=(?:It|This|That|Let|I|He|She|They|There|Hope)\b[ '’])|(?<=。)(?=.)"
)


@dataclass(frozen=True)
class Answer:
    text: str
    doubted: bool = False
    """The words around it deny it, take it back or offer another."""
    stated: bool = True
    """False for a guess at which sentence holds it, which counts only if it can be read as the gold's kind."""


def first_sentence(text: str) -> tuple[str, str]:
    """And the rest."""
    first, *rest = SENTENCE_END.split(text, maxsplit=1)
    return first, "".join(rest)


def unmarked(text: str) -> str:
    """Without Markdown's emphasis. The stars of A* and 2**3 stay."""
    text = re.sub(r"(?<![\w)])\*\*|\*\*(?![A-Za-z0-9(])", "", text).strip()
    if whole := re.fullmatch(r"(`{1,3}|\*|_{1,3})(.+?)\1([.。]?)", text):
        text = whole[2] + whole[3]
    return text.rstrip("。").strip()


def labelled(reply: str) -> Iterator[str]:
    """All that follows the first label and the last, for a gold that is long, or has a label of its own."""
    marks = list(_LABEL.finditer(reply))
    return (reply[mark.end() :] for mark in marks[:1] + marks[-1:])


def last_mark(reply: str) -> Answer | None:
    """The last label, box or "the answer is". One that reads as prose counts only where there is no other."""
    labels, phrases = list(_LABEL.finditer(reply)), list(_PHRASE.finditer(reply))
    clear = [mark for mark in labels if not _IN_PROSE.search(_lead(reply, mark))]
    # Nor does "The answer is Paris because …" add anything to "Answer: Paris".
    again = re.escape(_marked(reply, clear[-1])[0].rstrip(".")[:_LOOK_BACK]) if clear else ""
    repeats = re.compile(rf"[\s*_]{{0,9}}{again}(?![.,/]?\w| or\b)" if again else "(?!)")
    clear += [
        mark
        for mark in phrases
        if _VALUE.match(reply, mark.end())
        and not (repeats.match(reply, mark.end()) or _IN_PROSE.search(_lead(reply, mark)))
    ]
    marks = sorted([*clear, *_BOX.finditer(reply)], key=re.Match.start) or labels or phrases
    # "A wrong answer is B" and "if the answer is B" give none.
    said = [mark for mark in marks[-20:] if not DENIES.search(_lead(reply, mark))]
    if not marks:
        return None
    mark = (said or marks)[-1]
    text, rest = _marked(reply, mark)
    if takes_back(text, rest) and (later := [other for other in labels + phrases if other.start() > mark.end()]):
        mark = max(later, key=re.Match.start)
        text, rest = _marked(reply, mark)
    lead = _lead(reply, mark)
    offered = re.search(r"(?i)\bor(?: (?:maybe|perhaps|possibly|the|final))*[\s$\\(\[*,]*\Z", lead)
    is_operand = mark.re is _BOX and _OPERATOR.search(lead)
    # The same mark on the line above, with no word of correction between them.
    above = re.search(rf"{re.escape(mark[0])}(.+)\n+(?:The )?$", lead) if mark.re is not _BOX else None
    earlier = unmarked(above[1]) if above else text
    rival = earlier.rstrip(".") != text.rstrip(".") and _shape(earlier) == _shape(text)
    return Answer(text, doubted=bool(takes_back(text, rest) or offered or is_operand or rival or not said))


def _shape(text: str) -> str:
    """(A) and (D) have one shape, and so are two answers; 95% and (D) may be one, said in two ways."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", text.rstrip(".")))


def _lead(reply: str, mark: re.Match[str]) -> str:
    return reply[max(0, mark.start() - _LOOK_BACK) : mark.start()]


def _marked(reply: str, mark: re.Match[str]) -> tuple[str, str]:
    """The answer that a mark gives, and what comes after it."""
    if mark.re is _BOX:
        return _boxed(reply, mark)
    text, rest = _following(reply[mark.end() :])
    # In *Answer: 36* the emphasis opened before the mark.
    opened = re.search(r"(?:^|\s)([*_`]+)[\w ]*$", _lead(reply, mark)) if text.endswith(("*", "_", "`")) else None
    return text.removesuffix(opened[1]) if opened else text, rest


def _braced(reply: str, start: int) -> tuple[str, int]:
    """What stands between an open brace and its partner, and where that ends."""
    depth = 1
    for brace in re.finditer(r"\\.|[{}]", reply[start : start + _MOST_BOXED]):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return reply[start : start + brace.start()].strip(), start + brace.end()
    return "", start


def _boxed(reply: str, mark: re.Match[str]) -> tuple[str, str]:
    """Several boxes side by side are one answer, a list."""
    text, end = _braced(reply, mark.end())
    parts, start = [text], mark.start()
    for box in reversed(list(_BOX.finditer(reply, max(0, start - _MOST_BOXED), start))):
        part, stop = _braced(reply, box.end())
        if not re.fullmatch(r"(?:[\s$\\()\[\],;*]|and|quad|text\{|\}|[a-z] ?=){0,30}", reply[stop:start]):
            break
        parts, start = [part, *parts], box.start()
    more = _AFTER_BOX.match(reply, end)
    text = re.sub(r"^\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}$", r"\1", ", ".join(dict.fromkeys(parts)))
    return f"{text} {more[1]}" if more else text.strip(), reply[end:]


def _following(rest: str) -> tuple[str, str]:
    """The next line, fenced block, displayed formula or list, and what comes after it."""
    rest = re.sub(r"\A *[*_]{1,3}(?=\s)", "", rest)
    below, rest = rest.lstrip(" \t").startswith("\n"), rest.lstrip()
    if block := FENCE.match(rest) or re.match(r"(?s)(?:\\\[|\$\$)(.*?)(?:\\\]|\$\$)(?=\.?\s*(?:\n|\Z))", rest):
        return block[1].strip(), rest[block.end() :]
    lines = re.sub(r"</(?:final_)?answer>", "\n", rest).split("\n")
    count = 1
    is_item = BULLET.match if below and BULLET.match(rest) else (_ITEM if below else _LETTER_OR_NUMBER).fullmatch
    while count < len(lines) and is_item(lines[count - 1]) and is_item(lines[count]):
        count += 1
    items = [BULLET.sub("", line, count=1) if below and BULLET.match(line) else line for line in lines[:count]]
    text = re.sub(r"(?i)^the (?:final )?answer is:? ", "", unmarked(", ".join(items).removeprefix("> " * below)))
    # In \text{The answer is } (J) \] the mark stands inside the formula.
    text = re.sub(r"^\} ?|\}? ?\\\]$", "", text) if "\\[" not in text and text.endswith("\\]") else text
    return text, "\n".join([first_sentence(text)[1], *lines[count:]])
