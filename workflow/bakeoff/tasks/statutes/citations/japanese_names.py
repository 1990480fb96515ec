"""The names of laws in Japanese text, which has no spaces to show where a name begins."""

import re
from collections.abc import Callable, Iterator, Sequence

from bakeoff.tasks.statutes.citations.numerals import IDEOGRAPH
from bakeoff.tasks.statutes.citations.plain import Before
from bakeoff.tasks.statutes.citations.spans import Name
from bakeoff.tasks.statutes.numbers import KANJI_DIGITS

_LETTER = f"[{IDEOGRAPH}ァ-ヶー]"
_STATUTE = "法律|法典|法|施行令|規則|[政省府]令|同令|[附付]則"
_DOCUMENT = "条例|条約|定款|規約|規程|約款|契約書"
_NAME_ENDS = f"(?=[第上中等及又並若{KANJI_DIGITS}]|(?!{_LETTER}))"
# Both are matched against reversed text, to read leftwards from the end of a name.
_STEM = re.compile(f"(?:(?![条項号編章節][0-9{KANJI_DIGITS} ]){_LETTER})*")
_LONG_STEM = re.compile(f"(?:(?![条項号][0-9{KANJI_DIGITS} ]){_LETTER}|[のにるすめた]|び及|にび並|けお|を(?=部一))*")
_HARMLESS_PREFIX = re.compile(
    "(?:日本国?|現行|現在|改正後?|新|当該|該当|[上前下]記|前述|架空|一方|他方|場合|通常|原則|結果|結論|回答|根拠"
    "|参照|参考|関連|条文|実際|本来|本件|以下|以上|同様|[直以]後|今回|根据|依据|按照|[同又及或即尚但是在和])*"
)
_OTHER_VERSION = Before("(?:改正前|旧|ドイツ|フランス|スイス|韓国|中国|台湾)の? ?", 8)
_OF_A_LAW = re.compile(" ?の? ?(?:[附付]則|施行(?:令|規則))")
_NO_LAW = re.compile(
    ".*(?:方法|違法|適法|不法|合法|治療法|寸法|計算法|算定法|表記法|使用法)"
    "|(?:手|司|立|文|作|私|公|国際私|準拠|特別|一般|慣習|実体|手続|判例|国内|債権|物権|相続|親族|家族|契約|労働"
    "|不法行為|本|当|各|両|根拠)?法典?|.*(?<!する)法律|[政省府]令"
)
_SAME = re.compile("(?:(?<![共協合])同|当該)(?:法律?|法典)$")
_CERTAIN = re.compile("(?:法律?|法典|施行令|(?:施行|訴訟|計算)規則|[附付]則)$")
_LONGEST_NAME = 80


class JapaneseNames:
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
        if not known and _SAME.search(text, start, end):
            return Name(start, end, None)
        if not known and _NO_LAW.fullmatch(text, trimmed, end):
            return None
        if known and trimmed == core:
            start = core
        if version := _OTHER_VERSION.match(text, start, floor):
            start = version.start()
        written = text[start:end]
        title = self._resolve(written)
        return Name(start, end, title or written, bool(title or _CERTAIN.search(written)))
