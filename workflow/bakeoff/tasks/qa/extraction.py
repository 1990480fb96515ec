"""From a reply to its short answer. No rule knows the design, the question or the gold.

`extract` holds the ordered list of rules. Before it stand the words by which a reply denies an answer, doubts it or
takes it back, and the main rule: what follows a label or "the answer is", or stands in a box.

A reply can be a megabyte of one repeated phrase, so each pattern consumes what it looks at or looks a bounded distance.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bakeoff.tasks.grading import without_thinking

_DENIES = re.compile(
    r"(?:\b(?:if|whether|unless|suppose|assum\w+|maybe|perhaps|possibly|doubt|(?:some|might|may) (?:say|think|claim)"
    r"|(?:not|\w+n[’']t) (?:think|believe|sure|say|mean))"
    r"(?: that)?(?: the| my)?(?: final| correct)?|\b(?:wrong|incorrect|tempting|not|isn[’']t|alternative))[ _$\\(*]*\Z",
    re.IGNORECASE,
)
"""At the end of what stands before a mark."""

_OPENS_A_SENTENCE = (
    r"(?:but |no,? |oh,? |hmm,? )?(?:wait(?= ?[^\w ]| no| i | let)|actually|oops|scratch that)\b|(?:(?-i:Or)|^or)\b"
    r"|(?:up)?on (?:second thought|reflection)|correction\b|edit:|update:|just kidding|sorry,|i mean"
    r"|(?:maybe|perhaps|possibly)\b(?! you| i | we | (?:the )?(?:most|best)| because| due)"
    r"|alternative(?:ly,? (?:it|the answer)| answer)|no, (?:it|that|the answer)"
    r"|(?:however|but),? if [^.\n]{1,120} would be|いや|訂正|または|あるいは|不对|或者"
)
_ANYWHERE = (
    r"(?:it|this|that|answer) (?:could|might|may) (?:also|instead|equally) be (?!written|expressed|called|known)"
    r"|(?:on the other hand|then again),? it (?:could|might|may) be"
    r"|(?:is|are) (?:also|equally) (?:correct|possible|right)|i(?:[’']m| am) not (?:sure|certain)"
    r"|i (?:was wrong|mis(?:read|counted|calculated)|made an? (?:mistake|error))"
    r"|(?:that|this)(?:[’']s| is| was) (?:wrong|incorrect|not (?:right|correct))[.,;!]"
)
_RETRACTS = re.compile(rf"(?im)(?:^|[.!?。] ?)[ *_(]{{0,6}}(?:{_OPENS_A_SENTENCE})|\b(?:{_ANYWHERE})")
_OBJECTS = re.compile(r"n[’']t|\b(?:not?|wrong|incorrect|mistake|instead|or|also|could|might|may|if)\b", re.IGNORECASE)

HEDGES = re.compile(
    r"\?|❌|\b(?:or|either|maybe|perhaps|possibly|probably|presumably|likely|unlikely|might|may be|could be|if|unless"
    r"|but|however|although|though|actually|wait|guess|unsure|uncertain|unknown|unclear|depends|alternatively"
    r"|whether|(?<!no )doubt|suppose|unanswerable"
    r"|not (?:sure|certain|really)|(?:not|n[’']t|cannot) (?:know|tell|say|be sure)"
    r"|oder|ou|oppure|или|vielleicht|quizás?)\b|または|あるいは|もしくは|かも|たぶん|おそらく|或|可能|也许|또는",
    re.IGNORECASE,
)
"""In the answer's own sentence."""

_ASIDE = re.compile(
    r" \((?=[^()]*(?:\([^()]*\)[^()]*)?\)\W*$)|（| (?=\[\d+\]\W*$)|,? (?=because\b|since\b)"
    r"|, (?=(?:which|who|where|as|not|i\.e\.) )"
    r"| [—–-] (?=[A-Za-z]+ [A-Za-z]+ )|—(?=[a-z]+ )"
)
_NAYS = re.compile(
    r"^(?:and|plus|no|sorry)\b|^not\W*$|^(?:which is |that is )?(?:wrong|incorrect|false)\b"
    r"|\b(?:also(?! (?:known|called))|possible|instead|rather)\b",
    re.IGNORECASE,
)


def takes_back(answer: str, rest: str) -> bool:
    """Whether the sentences after an answer withdraw it. "Wait, let me check: it is 36" only ends where it began."""
    if not (cue := _RETRACTS.search(rest)):
        return False
    after = rest[cue.start() :]
    last = re.findall(r"-?\d+(?:[.,/]\d+)*", after)[-1:]
    said = answer.rstrip(". ")
    is_repeated = last == [said] if re.search(r"\d", said) else len(said) > 2 and said in after
    return not is_repeated or bool(_OBJECTS.search(after))


def without_aside(text: str) -> tuple[str, str]:
    """`36 (four rows of nine)` is 36, and its aside. One that hedges is no aside, and stays."""
    head, *rest = _ASIDE.split(text, maxsplit=1)
    aside = "".join(rest).rstrip(".)） ")
    return (text, "") if HEDGES.search(aside) or _NAYS.search(aside) or not head else (head, aside)


_MOST_BOXED = 2000
_LOOK_BACK = 80

_WORD = "answer|respuesta|resposta|réponse|antwort|risposta|antwoord|ответ|odpowiedź|jawaban|cevap|đáp án"
_CJK_WORD = "答え|回答|解答|正解|答案|정답|답변"
_NAME = (
    rf"(?:(?<![^\W_])(?:{_WORD})(?:s|\(s\)| finale?| correcta| letter| choice)?|{_CJK_WORD}"
    r"|(?<!\w)(?:答|답|उत्तर|الإجابة))"
)
_LABEL = re.compile(
    rf"{_NAME}[*_ \xa0]{{0,4}}[:：]|【(?:{_CJK_WORD})】|<(?:final_)?answer>|^#### (?=[-$]?\d[\d,./]*[ \t]*$)"
    rf"|^[#*_ ]{{0,9}}(?:final |correct )?{_NAME}[*_ ]{{0,4}}(?:$|[-–—] |[=→])"
    r"|^[#*_ ]{0,9}(?:correct|best) (?:option|choice)[*_ ]{0,4}:",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(
    r"\b(?:answer(?: to (?:the|this|your) question)?|(?:correct|best|right) (?:option|choice)) "
    r"(?:is|would be)\b[*_]{0,2}:?"
    rf"|\b(?:{_WORD})(?: finale?| correcta| correcte)? (?:es|est|ist|lautet|é|è)\b:?"
    rf"|(?:{_CJK_WORD})(?:は、?|是|为|為|은)[:：]?",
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
_FENCE = re.compile(r"^ {0,3}```[\w+#-]*[ \t]*\n(.*?)(?:\n? {0,3}```|\Z)", re.MULTILINE | re.DOTALL)
_BULLET = re.compile(r"\s*(?:[-*•]|\d[.)]) +")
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


def _last_mark(reply: str) -> Answer | None:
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
    said = [mark for mark in marks[-20:] if not _DENIES.search(_lead(reply, mark))]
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
    if block := _FENCE.match(rest) or re.match(r"(?s)(?:\\\[|\$\$)(.*?)(?:\\\]|\$\$)(?=\.?\s*(?:\n|\Z))", rest):
        return block[1].strip(), rest[block.end() :]
    lines = re.sub(r"</(?:final_)?answer>", "\n", rest).split("\n")
    count = 1
    is_item = _BULLET.match if below and _BULLET.match(rest) else (_ITEM if below else _LETTER_OR_NUMBER).fullmatch
    while count < len(lines) and is_item(lines[count - 1]) and is_item(lines[count]):
        count += 1
    items = [_BULLET.sub("", line, count=1) if below and _BULLET.match(line) else line for line in lines[:count]]
    text = re.sub(r"(?i)^the (?:final )?answer is:? ", "", unmarked(", ".join(items).removeprefix("> " * below)))
    # In \text{The answer is } (J) \] the mark stands inside the formula.
    text = re.sub(r"^\} ?|\}? ?\\\]$", "", text) if "\\[" not in text and text.endswith("\\]") else text
    return text, "\n".join([first_sentence(text)[1], *lines[count:]])


_BARE_WORDS, _BARE_CHARACTERS = 8, 80

_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]{1,30}[|｜]>|<end_of_turn>|<eos>|</s>|</?solution>|[\u200b\ufeff]")
_ANSWER_KEY = re.compile(rf"(?:final|short|correct)?[_ ]?(?:{_WORD}|{_CJK_WORD})", re.IGNORECASE)
_SIDE_KEY = re.compile(
    r"(?-i:(?<![a-z])|(?=[A-Z]))(?:reason|expla|rational|justif|thought|think|step|work|analy|confiden|certain|source"
    r"|citat|eviden|quot|question|note|quer|search|error|wrong|incorrect|found$|success$|tool|action$)",
    re.IGNORECASE,
)
_CALL_KEY = re.compile(r"tool(?:_?name)?|action|arguments|args", re.IGNORECASE)
_OPENS = re.compile(
    r"[*_]*(?:(?:yes|no|true|false|はい|いいえ)[*_]*(?:[,.!、。]|$)|\(?[A-Z][.)](?!\w\.)|[-$]?[\d,.]+[*_]*$)", re.I
)
_COURTESY = re.compile(r"\b(?:Let me know|(?:I h|H)ope th|Feel free|Is there anything)[^\n\d]{0,120}\Z")
_LETTER = re.compile(r"(?<![\w.])[A-Z][.)] ")
_NAMES_LETTER = re.compile(r"The [^.\n]{1,300} (?:is|are|as) (?=[*(]{0,3}[A-Z][.)] )")


def spoken(reply: str) -> str:
    """Without thinking, and without the tokens that a server should have kept to itself."""
    return _SPECIAL_TOKEN.sub("", without_thinking(reply)).replace("\r\n", "\n").strip()


def extract(reply: str) -> Answer | None:
    """`reply` is as `spoken` gives it."""
    found = (rule(reply) for rule in (_json_object, _last_mark, _last_fence, _short_reply, _opening, _closing))
    answer = next(filter(None, found), None)
    return answer if answer and answer.text else None


def marks_an_answer(reply: str) -> bool:
    return bool(_json_object(reply) or _last_mark(reply) or _last_fence(reply))


def _json_object(reply: str) -> Answer | None:
    """One that is the reply, ends it or is its last fenced block; or a list of texts."""
    blocks = _FENCE.findall(reply)
    fenced = [blocks[-1].strip()] if blocks else []
    for given in (reply, *fenced, reply[reply.rfind("\n{") + 1 :], reply[max(0, reply.find("{")) :]):
        if not re.match(r"""\{\s*["']|\[\s*["']""", given):
            continue
        # Python prints a dictionary in single quotes.
        written = given if '"' in given else given.replace("'", '"')
        try:
            # Numbers stay as they were written.
            value = json.loads(written, strict=False, parse_float=str, parse_int=str)
            text = _field(value)
        except (ValueError, RecursionError):
            continue
        before, _, after = reply.rpartition(given)
        # After a label, it is the answer only if it says so.
        is_named = any(_ANSWER_KEY.fullmatch(str(key)) for key in value)
        if _last_mark(after) or (_last_mark(before) and not is_named):
            return None
        return _last_mark(text) or Answer(unmarked(text), takes_back(text, after))
    return None


def _field(value: Any) -> str:
    """The field that is named as the answer, or else all but reasons, sources and the like. A tool call has none."""
    match value:
        case dict():
            named = sorted(filter(_ANSWER_KEY.fullmatch, value), key=len)[-1:]
            is_call = any(map(_CALL_KEY.fullmatch, value)) and value.get("action") != "Final Answer"
            keys = named or [key for key in value if not (is_call or _SIDE_KEY.search(key))]
            apart = " " if any(key.lower() in ("unit", "units", "currency") for key in keys) else ", "
            return apart.join(_field(value[key]) for key in keys)
        case list():
            return ", ".join(map(_field, value))
    return value if isinstance(value, str) else json.dumps(value)


def _last_fence(reply: str) -> Answer | None:
    blocks = list(_FENCE.finditer(reply))
    return Answer(blocks[-1][1].strip()) if blocks and blocks[-1].end() == len(reply) else None


def _short_reply(reply: str) -> Answer | None:
    is_short = "\n" not in reply and len(reply.split()) <= _BARE_WORDS and len(reply) <= _BARE_CHARACTERS
    return Answer(unmarked(reply), takes_back(*first_sentence(reply))) if is_short else None


def _opening(reply: str) -> Answer | None:
    """A yes, a no, a letter or a lone number, ahead of its reasons. A list of options opens with a letter too."""
    first, _, rest = reply.partition("\n")
    if len(_LETTER.findall(reply)) == 1 and (named := _NAMES_LETTER.match(first)):
        first = first[named.end() :]
    if not _OPENS.match(first):
        return None
    sentence, more = first_sentence(first)
    doubted = takes_back(sentence, f"{more}\n{rest}") or any(map(_OPENS.match, rest.split("\n")))
    return Answer(unmarked(first), doubted, stated=False)


def _closing(reply: str) -> Answer | None:
    """The last sentence, unless it was cut short or is one of a list; or a last line that stands alone."""
    before, _, line = _COURTESY.sub("", reply).rstrip().rpartition("\n")
    last, earlier = unmarked(SENTENCE_END.split(line)[-1]), before.rstrip()
    is_whole = line.rstrip("*").endswith((".", "!", "。")) or not earlier
    stands_alone = len(last.split()) <= 4 and earlier.endswith((".", ":", "。", "\\]", "$$", ":**"))
    return Answer(last, stated=False) if (is_whole or stands_alone) and not _BULLET.match(line) else None
