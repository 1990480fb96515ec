"""An article number with the words that belong to it: its law, paragraphs, caption, translation and any denial."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from bakeoff.tasks.statutes.citations.mentions import (
    BRACKETED_SUBDIVISION,
    ENGLISH_SUBDIVISION,
    JAPANESE_AND,
    JAPANESE_OR,
    JAPANESE_SUBDIVISION,
)
from bakeoff.tasks.statutes.citations.text import SENTENCE_END, Before, Mention, Name
from bakeoff.tasks.statutes.library import NUMBER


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


_ABSENT = (
    r"(?:存在|実在)(?:し(?:ません|ない|なかった|てい(?:ません|ない)|ておらず)|せず)|ありません|ございません|な[いく]|無[いく]"
    r"|見(?:つか|付か|当た)(?:りません|ら(?:ない|なかった|ず))"
    r"|(?:欠番|不存在|誤り|間違い)(?:です|で|の(?=ため)|となって\w{1,3})?"
    r"|(?:削除|廃止)(?:され(?:て(?:います|いる|おり)|ました|た)?|済み?(?:です|で)?|です|で|となって\w{1,3})?"
)
# 存在しない may go on to qualify a noun, or end in 可能性, かもしれない or 場合.
_ASSERTED = (
    r"(?= ?(?:[。、,.:;!()」\n|]|\Z|ため|ので|から|が|で[しす]|の[でだ]|こと(?!も)|よう|旨"
    r"|と(?:の|いう|判|確|分|わ|表|返|出)))"
)
_JAPANESE_AFTER = re.compile(
    r"[」\"]? ?(?:まで)?(?:(?:という|なる|の)(?:条文|規定|条|もの)|自体|そのもの)? ?(?:"
    r"(?:については|[はがも]|を(?:確認|検索|取得)しましたが|(?:です|のはずです)が)、? ?"
    r"(?:(?:[^\s。、はがを]{1,20}(?<!結果)(?:に|には|では|上)|現在は?|既に|すでに|実際には|実は|そもそも|いずれも"
    r"|[^\s。、はがを]{0,16}改正(?:で|により)|(?:この|その)条文は)、? ?){0,2}"
    rf"(?:{_ABSENT}){_ASSERTED}"
    rf"|(?:では|じゃ)(?:なく|(?:ありません|ない){_ASSERTED}(?!でしょう|ですか))"
    r"|:? ?削除(?= ?(?:[。)\n|]|\Z))|(?:并)?不存在(?=[。,]))"
)
_DELETED_ASIDE = Before(r"\((?:削除|欠番|存在しない|(?i:deleted|repealed|does not exist|non-?existent))\)", 18)
_ENGLISH_AFTER = re.compile(
    r'"?(?:,? (?:which|but (?:it|this article|that article|such an article))|, however,| itself)? ?:? ?(?:'
    r"(?:actually |simply )?(?:(?:does|(?P<do>do)|did)(?: not|n't) (?:actually |even |appear to |seem to )?"
    r"exist(?! (?:in isolation|to|for)\b)|no longer exists?)"
    r"|(?:is|was|(?P<are>are|were|have)|has)(?: (?:since|now|both|all|been|already)){0,2} "
    r"(?:deleted|repealed|abolished|non-?existent|not (?:a (?:real|valid)|an existing) (?:article|provision)"
    r"|not the (?:right|correct) (?:article|one)|(?:incorrect|wrong)(?=[.,;:]))"
    r"|(?:is not|does not appear) in the(?= (?:[A-Z]\w+ ){0,5}(?:Act|Code|Law)\b)"
    r"|(?:(?:is|was|(?P<were>are|were)) )?(?:not|(?:can|could) ?not be) found(?! (?:to|(?:in|by) (?:the|my) search)\b)"
    r"|but (?:there is no such article|no such article exists)"
    r"|[Dd]eleted(?= ?(?:[.)\n|]|\Z)))\b"
)
# In "the article after Article 5 does not exist", it is another article that does not.
_OBJECT = Before(
    r"\b(?:of|to|in|under|after|before|following|follows|preceding|for|on|from|by|[Ii]f|[Ww]hether) (?:the )?", 16
)
_CUE = re.compile(r"\b[Nn]o(?:t|r|n-?existent)?\b|n't|cannot|unable|[Nn]either|存在しない|削除された")
_ENGLISH_BEFORE = Before(
    r"(?:(?:\b[Nn]o(?: such(?: (?:article|provision|thing)(?: as|:))?)?|\bno longer an"
    r"|(?:not|n't) (?:contain|have|include) (?:an|any)|(?:Act|Code|Law) does(?: not|n't) (?:contain|have|include)"
    r"|(?:(?:could|can|did) ?not|couldn't|can't|didn't|unable to) (?:find|locate)(?: an| any)?"
    r"|(?<!if )(?<!or )(?<!why )(?P<not>\b[Nn]ot|isn't|\bis neither)|(?P<neither>\b[Nn]either)) \"?"
    r"|(?P<adjective>non-?existent |存在しない ?|削除された ?))",
    48,
)
_ENDS_NOUN = re.compile(
    r"(?! (?:in|among) (?:the|my) search| text) ?(?:[^\w\s']|\n|\Z"
    r"|(?:in|of|or|nor|and|so|but|because|as|since|exists?|was|is|to|through|here|under|between|after)\b)"
)
_NOR_EXISTS = re.compile(r" nor [^.\n]{1,40}? exists?\b")
_PREDICATE = Before("(?<![にで])は、? ?", 4)


def find_denials(text: str, phrases: Sequence[Phrase]) -> list[bool]:
    """Whether each phrase is denied. Denying a paragraph says nothing against its article.

    Only wording that is about the article itself counts. "Article 5 does not apply" and "Article 5 may not exist"
    still cite it.
    """
    denied = [False] * len(phrases)
    has_cue = bool(_CUE.search(text))
    for index, phrase in enumerate(phrases):
        if has_cue and _is_denied_before(text, phrase):
            denied[index] = True
            later = index + 1
            while later < len(phrases) and phrases[later].link is Link.LIST and not denied[later]:
                denied[later] = True
                later += 1
        if phrase.end > phrase.mentions[0].end and _DELETED_ASIDE.match(text, phrase.end):
            denied[index] = True
        for subject in _denied_subjects(text, phrases, index):
            denied[subject] = True
    return [flag and not phrase.subdivided for flag, phrase in zip(denied, phrases, strict=True)]


def _is_denied_before(text: str, phrase: Phrase) -> bool:
    match = _ENGLISH_BEFORE.match(text, phrase.start)
    if match and match["neither"]:
        return bool(_NOR_EXISTS.match(text, phrase.end))
    return bool(match and (match["not"] or match["adjective"] or _ENDS_NOUN.match(text, phrase.end)))


def _denied_subjects(text: str, phrases: Sequence[Phrase], last: int) -> range:
    """The phrases that the words after phrase `last` deny: it, and the list that it ends."""
    end = phrases[last].end
    if _JAPANESE_AFTER.match(text, end):
        first = _list_start(phrases, last, (Link.LIST, Link.AND, Link.COMMA))
        # 次は第6条、第5条の2は存在しません: the first article ends a clause of its own.
        if first < last and phrases[first + 1].link is Link.COMMA and _PREDICATE.match(text, phrases[first].start):
            first += 1
        return range(first, last + 1)
    if match := _ENGLISH_AFTER.match(text, end):
        is_plural = match["do"] or match["are"] or match["were"]
        first = _list_start(phrases, last, (Link.LIST, Link.AND, Link.COMMA) if is_plural else (Link.LIST,))
        is_relative = match[0].lstrip('", ').startswith(("which", "but"))
        if is_relative or not _OBJECT.match(text, phrases[first].start):
            return range(first, last + 1)
    return range(0)


def _list_start(phrases: Sequence[Phrase], index: int, links: Sequence[Link]) -> int:
    while phrases[index].link in links:
        index -= 1
    return index
