"""Every name of a law in a text, whether or not the corpus has it.

Japanese has no spaces to show where a name begins. In English it is capitalised words around "Act" and the like.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from bakeoff.tasks.statutes.citations.mentions import IDEOGRAPH
from bakeoff.tasks.statutes.citations.text import Before, Name
from bakeoff.tasks.statutes.library import ENGLISH, KANJI_DIGITS, Laws

_JAPANESE_LETTER = f"[{IDEOGRAPH}ァ-ヶー]"
_STATUTE = "法律|法典|法|施行令|規則|[政省府]令|同令|[附付]則"
_DOCUMENT = "条例|条約|定款|規約|規程|約款|契約書"
_NAME_ENDS = f"(?=[第上中等及又並若{KANJI_DIGITS}]|(?!{_JAPANESE_LETTER}))"
# Both are matched against reversed text, to read leftwards from the end of a name.
_STEM = re.compile(f"(?:(?![条項号編章節][0-9{KANJI_DIGITS} ]){_JAPANESE_LETTER})*")
_LONG_STEM = re.compile(
    f"(?:(?![条項号][0-9{KANJI_DIGITS} ]){_JAPANESE_LETTER}|[のにるすめた]|び及|にび並|けお|を(?=部一))*"
)
_HARMLESS_PREFIX = re.compile(
    "(?:日本国?|現行|現在|改正後?|新|当該|該当|[上前下]記|前述|架空|一方|他方|場合|通常|原則|結果|結論|回答|根拠"
    "|参照|参考|関連|条文|実際|本来|本件|以下|以上|同様|[直以]後|今回|根据|依据|按照|[同又及或即尚但是在和])*"
)
_OTHER_VERSION = Before("(?:改正前|旧|ドイツ|フランス|スイス|韓国|中国|台湾)の? ?", 8)
_OF_A_LAW = re.compile(" ?の? ?(?:[附付]則|施行(?:令|規則))")
_JAPANESE_NO_LAW = re.compile(
    ".*(?:方法|違法|適法|不法|合法|治療法|寸法|計算法|算定法|表記法|使用法)"
    "|(?:手|司|立|文|作|私|公|国際私|準拠|特別|一般|慣習|実体|手続|判例|国内|債権|物権|相続|親族|家族|契約|労働"
    "|不法行為|本|当|各|両|根拠)?法典?|.*(?<!する)法律|[政省府]令"
)
_JAPANESE_SAME = re.compile("(?:(?<![共協合])同|当該)(?:法律?|法典)$")
_JAPANESE_CERTAIN = re.compile("(?:法律?|法典|施行令|(?:施行|訴訟|計算)規則|[附付]則)$")
_LONGEST_NAME = 80


class _JapaneseNames:
    """`known` are the corpus's names, longest first, and `resolve` gives the title for one."""

    def __init__(self, known: Sequence[str], resolve: Callable[[str], str | None]) -> None:
        self._known = known
        self._resolve = resolve
        endings = [re.escape(name) for name in known if not re.search(f"(?:{_STATUTE})$", name)]
        self._endings = re.compile(f"(?:{'|'.join([*endings, _STATUTE, _DOCUMENT])}){_NAME_ENDS}")

    def find(self, text: str) -> Iterator[Name]:
        floor = 0
        for ending in self._endings.finditer(text):
            if ending.end() > floor and (name := self._read(text, ending, floor)):
                if part := _OF_A_LAW.match(text, name.end):
                    name = Name(name.start, part.end(), text[name.start : part.end()].replace(" ", ""))
                floor = name.end
                yield name

    def _read(self, text: str, ending: re.Match[str], floor: int) -> Name | None:
        end = ending.end()
        floor = max(floor, end - _LONGEST_NAME)
        known = next((name for name in self._known if text.endswith(name, 0, end)), "")
        core = end - len(known) if known else ending.start()
        is_long = not known and text.endswith("する法律", 0, end)
        stem = (_LONG_STEM if is_long else _STEM).match(text[floor:core][::-1])
        start = core - (stem.end() if stem else 0)
        while is_long and text[start] in "のにるすめた":
            start += 1
        harmless = _HARMLESS_PREFIX.match(text, start, core)
        trimmed = harmless.end() if harmless else start
        if not known and _JAPANESE_SAME.search(text, start, end):
            return Name(start, end, None)
        if not known and _JAPANESE_NO_LAW.fullmatch(text, trimmed, end):
            return None
        if known and trimmed == core:
            start = core
        if version := _OTHER_VERSION.match(text, start, floor):
            start = version.start()
        written = text[start:end]
        title = self._resolve(written)
        return Name(start, end, title or written, bool(title or _JAPANESE_CERTAIN.search(written)))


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
_ENGLISH_SAME = Before(r"\b(?i:same|that|said) ", 6)
_FORMER = Before(r"\b(?:former|old|previous|pre-\w+) ", 20)
_SUPPLEMENT = re.compile("supplementary provisions?")
_ENGLISH_LETTER = Before("[a-z]", 1)
_HARMLESS_WORD = re.compile(
    r"Japan(?:ese|'s)?|Current|New|Revised|Amended|Fictional|Relevant|Applicable|Governing|Related|Answer|Summary"
)
_MODIFIER = re.compile(r"National|Local|Former|Old|Federal|Uniform|Model|Military|French|Swiss|\w+(?:an|ese|ish|s'|'s)")
_SENTENCE_START = Before(r"(?:^|[\n.:!?#>|-]) ?", 2)
_ENGLISH_NO_LAW = re.compile(
    r"(?:.* )?(?:Juridical|Juristic|Legal|Tortious|Unlawful|Illegal|Wrongful|Void|Voidable|Invalid|Fraudulent)"
    r" Act|Act|Code|Law|Order|Rules|(?!.*Supplementary).*Provisions?(?: .*)?"
)
_ENGLISH_CERTAIN = re.compile("Act|Code|Enforcement|Supplementary")


class _EnglishNames:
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
            if not _ENGLISH_LETTER.match(lower, match.start()):
                yield _dated(text, Name(*match.span(), self._resolve(match[0]) or text[slice(*match.span())]))
        for match in _SUPPLEMENT.finditer(lower):
            end = (_TAIL.match(text, match.end()) or match).end()
            yield Name(match.start(), end, text[match.start() : end])

    def _read(self, text: str, kind: re.Match[str], floor: int) -> Name | None:
        if kind[0].islower():
            return Name(*kind.span(), None)
        head = _HEAD.match(text, kind.start(), floor)
        if not head and (same := _ENGLISH_SAME.match(text, kind.start())):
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
        return (
            None
            if _ENGLISH_NO_LAW.fullmatch(written)
            else Name(start, end, written, bool(_ENGLISH_CERTAIN.search(written)))
        )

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


_GLOSS = re.compile(r" ?\((?:the )?")


def find_names(text: str, laws: Laws) -> list[Name]:
    """In order. A name and its translation in brackets are one name."""
    found = [name for reader in _readers(laws) for name in reader.find(text)]
    names: list[Name] = []
    for name in sorted(found, key=lambda name: (name.start, -name.end)):
        if not names:
            names.append(name)
        elif _GLOSS.fullmatch(text, (last := names[-1]).end, name.start) and text.startswith(")", name.end):
            is_translation = last.law not in laws.names and text[last.start].isascii()
            better = name if is_translation and not text[name.start].isascii() else last
            names[-1] = better._replace(start=last.start, end=name.end + 1)
        elif name.start >= last.end:
            names.append(name)
    return names


@lru_cache(maxsize=16)
def _readers(laws: Laws) -> tuple[_JapaneseNames, _EnglishNames]:
    resolve = lru_cache(maxsize=4096)(laws.resolve)
    names = {name for names in laws.names.values() for name in names} | set(ENGLISH.values())
    known = sorted(names, key=lambda name: (-len(name), name))
    return (
        _JapaneseNames([name for name in known if not name.isascii()], resolve),
        _EnglishNames([name for name in known if name.isascii()], resolve),
    )
