"""An article number with the words that belong to it: its law, paragraphs, caption and translation."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from bakeoff.tasks.statutes.citations.numerals import (
    BRACKETED_SUBDIVISION,
    ENGLISH_SUBDIVISION,
    JAPANESE_AND,
    JAPANESE_OR,
    JAPANESE_SUBDIVISION,
)
from bakeoff.tasks.statutes.citations.plain import SENTENCE_END, Before
from bakeoff.tasks.statutes.citations.spans import Mention, Name
from bakeoff.tasks.statutes.numbers import NUMBER


class Link(Enum):
    """How a phrase is joined to the one before it. "And" or a comma may also begin a new clause."""

    NONE = auto()
    LIST = auto()
    AND = auto()
    COMMA = auto()


@dataclass
class Phrase:
    """`mentions` are all of one article, as in 第5条 (Article 5). `name_follows` in "Article 5 of the X Act"."""

    mentions: list[Mention]
    start: int
    end: int
    link: Link = Link.NONE
    name: Name | None = None
    name_follows: bool = False
    subdivided: bool = False


_SUBDIVISION = re.compile(f"{JAPANESE_SUBDIVISION}|{ENGLISH_SUBDIVISION}|{BRACKETED_SUBDIVISION}")
_ASIDE = re.compile(r' ?(?:\((?:[^()\n]|\([^()\n]{0,20}\)){0,160}+\)|「[^「」\n]{0,160}」|"[^"\n]{0,160}")| et seq\.')
_OF = re.compile(
    r"[\]】]?,? (?:(?:of|in) (?:Chapter|Part|Book) \w{1,6} )?(?:(?P<of>of)|in|under|from) (?:the )?"
    r"(?:(?:current|new|revised|amended|fictional|Japan's|Japanese) ){0,2}[\"「]?"
)
_APPOSED = re.compile(r"(?:,| [-–—/])? ")
_ENDS_ITEM = re.compile(r" ?(?:[.。;:)\n|]|\Z|,(?! (?:Art|§))|(?:provides|states|says|and)\b)")
_ALONE_IN_ASIDE = re.compile(r" ?\((?:the |日本の?|Japanese )? ?")
_DIVISION = (
    rf"(?:第 ?{NUMBER} ?[編章節款]|(?:Part|Book|Chapter|Section) \w{{1,6}}(?=[, ]))(?: ?[(「][^()\n]{{1,40}}?[)」])?"
)
_LEADS_TO = re.compile(
    r"(?:'s|[」\"\]】])? ?(?:\([^()\n]{1,60}\))? ?"
    rf"(?:[,の]? ?{_DIVISION}){{0,3}}"
    r"(?:の(?:うち|中の|(?:特定|関連|該当|各|一部)?の?(?:規定|条文|条項|一部)(?= ?[(:]|である)(?:である)?)?|上の?"
    r"|における| provisions?(?= \())? ?[,、:(/・「【\[–—-]? ?"
)
_LINK = re.compile(
    r"[」\]】]? ?(?:まで)?(?:の規定)? ?(?P<comma>[,、])? ?"
    rf"(?:(?P<list>{JAPANESE_OR}|[~–—/-]|to|through|thru|or|nor|and/or|も)|(?P<and>{JAPANESE_AND}|and|&|as well as))?"
    r" ?、?[「\[【]? ?"
)
_COMPARED = Before(r"(?i:like|than|with|from|to|of|besides|despite|as in) (?:the )?", 16)
_EXCLUDED = Before(r"(?i:(?:exclusion|exemption|application)s? (?:of|from) (?:the )?(?:provisions of the )?)", 48)
_LONGEST_GAP = 160


def find_phrases(text: str, mentions: Sequence[Mention], names: Sequence[Name]) -> list[Phrase]:
    return _Reader(text, mentions, names).phrases()


class _Reader:
    def __init__(self, text: str, mentions: Sequence[Mention], names: Sequence[Name]) -> None:
        self._text = text
        self._mentions = mentions
        self._starts = [mention.start for mention in mentions] + [len(text)]
        self._names = names
        self._name_ends = [name.end for name in names]

    def phrases(self) -> list[Phrase]:
        phrases: list[Phrase] = []
        index = floor = 0
        while index < len(self._mentions):
            mention = self._mentions[index]
            phrase = Phrase([mention], mention.start, mention.end)
            self._take_name_before(phrase, floor)
            while self._take_subdivision(phrase, index) or self._take_name(phrase) or self._take_aside(phrase, index):
                pass
            if phrases:
                phrase.link = Link.LIST if mention.listed else self._link(floor, phrase.start)
            phrases.append(phrase)
            index += len(phrase.mentions)
            floor = phrase.end
        return phrases

    def _take_name_before(self, phrase: Phrase, floor: int) -> None:
        index = bisect_right(self._name_ends, phrase.start)
        # A name may be passed over for the one whose aside holds it, as in 民法(以下「本法典」)第5条.
        for name in reversed(self._names[max(0, index - 2) : index]):
            if name.start < floor or phrase.start - name.end > _LONGEST_GAP:
                return
            gap = self._text[name.end : phrase.start]
            if gap.strip() and self._is_only_a_topic(name, gap, floor):
                return
            # 就業規則 第89条 is a topic and its article, unless the answer puts spaces around every number.
            is_tight = not gap or (gap == " " and not self._text.startswith("第", phrase.start))
            if _LEADS_TO.fullmatch(gap) if name.certain else is_tight:
                phrase.name, phrase.start = name, name.start
                return

    def _is_only_a_topic(self, name: Name, gap: str, floor: int) -> bool:
        """As in "Unlike the X Act, Article 5", and the caption in "Exclusion of the X Act (Article 5)"."""
        if gap == ", " and _COMPARED.match(self._text, name.start):
            return True
        is_content = floor > 0 and not SENTENCE_END.search(self._text, floor, name.start)
        return not is_content and bool(_EXCLUDED.match(self._text, name.start))

    def _take_subdivision(self, phrase: Phrase, index: int) -> bool:
        match = _SUBDIVISION.match(self._text, phrase.end, self._starts[index + len(phrase.mentions)])
        if match:
            phrase.end, phrase.subdivided = match.end(), True
        return bool(match)

    def _take_name(self, phrase: Phrase) -> bool:
        name = self._name_after(phrase.end)
        if phrase.name_follows or not name:
            return False
        if of := _OF.fullmatch(self._text, phrase.end, name.start):
            is_tied = bool(of["of"]) or (name.certain and not phrase.name)
        elif _APPOSED.fullmatch(self._text, phrase.end, name.start) and name.certain and not phrase.name:
            is_tied = not name.law or bool(_ENDS_ITEM.match(self._text, name.end))
        else:
            is_tied = False
        if is_tied:
            phrase.name, phrase.end, phrase.name_follows = name, name.end, True
        return is_tied

    def _name_after(self, position: int) -> Name | None:
        index = bisect_right(self._name_ends, position)
        return self._names[index] if index < len(self._names) else None

    def _take_aside(self, phrase: Phrase, index: int) -> bool:
        aside = _ASIDE.match(self._text, phrase.end)
        if not aside:
            return False
        first = index + len(phrase.mentions)
        inside = self._mentions[first : bisect_left(self._starts, aside.end(), first)]
        if any(mention.article != phrase.mentions[0].article for mention in inside):
            return False
        phrase.name = phrase.name or self._name_in(aside, restates=bool(inside))
        phrase.mentions += inside
        phrase.end = aside.end()
        return True

    def _name_in(self, aside: re.Match[str], restates: bool) -> Name | None:
        """The law that an aside gives. A caption can hold the name of another law, so it must stand alone."""
        name = self._name_after(aside.start())
        if not name or not name.certain or name.end > aside.end():
            return None
        is_alone = _ALONE_IN_ASIDE.fullmatch(self._text, aside.start(), name.start) and aside.end() - name.end < 3
        return name if restates or is_alone else None

    def _link(self, start: int, end: int) -> Link:
        match = _LINK.fullmatch(self._text, start, end)
        if not match:
            return Link.NONE
        if match["list"]:
            return Link.LIST
        return Link.AND if match["and"] else Link.COMMA if match["comma"] else Link.NONE
