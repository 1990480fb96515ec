"""From a reply to its short answer, by one ordered list of rules. No rule knows the design, the question or the gold.

A reply can be a megabyte of one repeated phrase, so each pattern consumes what it looks at or looks a bounded distance.
"""

import json
import re
from typing import Any

from bakeoff.tasks.qa.hedges import takes_back
from bakeoff.tasks.qa.marks import (
    BULLET,
    CJK_WORD,
    FENCE,
    SENTENCE_END,
    WORD,
    Answer,
    first_sentence,
    last_mark,
    unmarked,
)
from bakeoff.tasks.thinking import without_thinking

_BARE_WORDS, _BARE_CHARACTERS = 8, 80

_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]{1,30}[|｜]>|<end_of_turn>|<eos>|</s>|</?solution>|[\u200b\ufeff]")
_ANSWER_KEY = re.compile(rf"(?:final|short|correct)?[_ ]?(?:{WORD}|{CJK_WORD})", re.IGNORECASE)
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
    found = (rule(reply) for rule in (_json_object, last_mark, _last_fence, _short_reply, _opening, _closing))
    answer = next(filter(None, found), None)
    return answer if answer and answer.text else None


def _json_object(reply: str) -> Answer | None:
    """One that is the reply, ends it or is its last fenced block; or a list of texts."""
    blocks = FENCE.findall(reply)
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
        if last_mark(after) or (last_mark(before) and not is_named):
            return None
        return last_mark(text) or Answer(unmarked(text), takes_back(text, after))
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
    blocks = list(FENCE.finditer(reply))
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
    return Answer(last, stated=False) if (is_whole or stands_alone) and not BULLET.match(line) else None
