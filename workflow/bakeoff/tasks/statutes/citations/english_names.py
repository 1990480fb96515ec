"""The names of laws in English text: capitalised words around "Act", "Code" and the like."""

import re
from collections.abc import Callable, Iterator, Sequence

from bakeoff.tasks.statutes.citations.plain import Before
from bakeoff.tasks.statutes.citations.spans import Name

_KIND = "Act|Code|Law|Ordinance|Regulations?|Rules|Order|Constitution|Convention|Treaty|Provisions?"
_KINDS = re.compile(rf"\b(?:{_KIND})\b|(?:same|that|said) (?:act|code|law|statute)\b|thereof\b")
_NO_WORD = (
    "The|An?|This|That|Same|Said|In|Under|See|Per|Both|And|Or|But|Also|While|Of|By|From|For|To|As|With|If|It|No"
    "|Articles?|Arts?|Sections?|Chapter|Part|Book|Paragraph|Item"
)
_WORD = rf"(?<![\w'-])(?!(?:{_NO_WORD})\b)[A-Z][A-Za-z'-]{{1,24}}+"
_HEAD = Before(rf"(?:(?!(?:{_KIND}) and ){_WORD} (?:and (?=[A-Z]))?){{1,7}}", 100)
_COMPOUND = re.compile(rf"(?:'s)?(?: (?:Enforcement|Implementation|Supplementary) (?:{_KIND})\b){{1,2}}")
_TAIL = re.compile(
    rf" (?:of|on|for|to|[Cc]oncerning) (?:the )?{_WORD}"
    rf"(?: (?:(?:of|for) (?:the )?|and (?!(?:\S+ ){{0,3}}(?:{_KIND})\b))?{_WORD}){{0,9}}"
)
_SAME = Before(r"\b(?i:same|that|said) ", 6)
_FORMER = Before(r"\b(?:former|old|previous|pre-\w+) ", 20)
_SUPPLEMENT = re.compile("supplementary provisions?")
_LETTER = Before("[a-z]", 1)
_HARMLESS_WORD = re.compile(
    r"Japan(?:ese|'s)?|Current|New|Revised|Amended|Fictional|Relevant|Applicable|Governing|Related|Answer|Summary"
)
_MODIFIER = re.compile(r"National|Local|Former|Old|Federal|Uniform|Model|Military|French|Swiss|\w+(?:an|ese|ish|s'|'s)")
_SENTENCE_START = Before(r"(?:^|[\n.:!?#>|-]) ?", 2)
_NO_LAW = re.compile(
    r"(?:.* )?(?:Juridical|Juristic|Legal|Tortious|Unlawful|Illegal|Wrongful|Void|Voidable|Invalid|Fraudulent)"
    r" Act|Act|Code|Law|Order|Rules|(?!.*Supplementary).*Provisions?(?: .*)?"
)
_CERTAIN = re.compile("Act|Code|Enforcement|Supplementary")


class EnglishNames:
    """`known` names come longest first, and `resolve` gives the corpus title for one."""

    def __init__(self, known: Sequence[str], resolve: Callable[[str], str | None]) -> None:
        self._resolve = resolve
        choices = "|".join(re.escape(name.lower()) for name in known) or "(?!)"
        self._known = re.compile(f"(?:{choices})(?![a-z])")

    def find(self, text: str) -> Iterator[Name]:
        """In no order, and a name may lie inside a longer one."""
        floor = 0
        for kind in _KINDS.finditer(text):
            if kind.start() >= floor and (name := self._read(text, kind, floor)):
                floor = name.end
                yield _dated(text, name)
        # A known name needs no capitals.
        lower = text.lower()
        for match in self._known.finditer(lower):
            if not _LETTER.match(lower, match.start()):
                yield _dated(text, Name(*match.span(), self._resolve(match[0]) or text[slice(*match.span())]))
        for match in _SUPPLEMENT.finditer(lower):
            end = (_TAIL.match(text, match.end()) or match).end()
            yield Name(match.start(), end, text[match.start() : end])

    def _read(self, text: str, kind: re.Match[str], floor: int) -> Name | None:
        if kind[0].islower():
            return Name(*kind.span(), None)
        head = _HEAD.match(text, kind.start(), floor)
        if not head and (same := _SAME.match(text, kind.start())):
            return Name(same.start(), kind.end(), None)
        start = (head or kind).start()
        end = (_COMPOUND.match(text, kind.end()) or kind).end()
        tail = _TAIL.match(text, end)
        words = head[0].split() if head else []
        while words and self._is_no_part(words[0], text, start, end):
            start += len(words.pop(0)) + 1
        # "on Torts" after a whole name is its topic, whereas "of Quebec" makes it another law.
        if tail and (not words or tail[0].startswith(" of ") or words[-1] == "Enforcement"):
            end = tail.end()
        written = text[start:end]
        if title := self._resolve(written):
            return Name(start, end, title)
        return None if _NO_LAW.fullmatch(written) else Name(start, end, written, bool(_CERTAIN.search(written)))

    def _is_no_part(self, word: str, text: str, start: int, end: int) -> bool:
        """Whether the first word of a name has its capital for another reason, as in "Compare Civil Code"."""
        if self._resolve(text[start:end]):
            return False
        if _HARMLESS_WORD.fullmatch(word):
            return True
        if _MODIFIER.fullmatch(word) or not _SENTENCE_START.match(text, start):
            return False
        rest, tail = text[start + len(word) + 1 : end], _TAIL.match(text, end)
        return bool(self._resolve(rest) or (tail and self._resolve(rest + tail[0])))


def _dated(text: str, name: Name) -> Name:
    former = _FORMER.match(text, name.start)
    return Name(former.start(), name.end, text[former.start() : name.end]) if former else name
