"""Citations that an answer makes only to say that the article does not exist, or is not the one.

Only wording that is about the article itself counts. "Article 5 does not apply" and "Article 5 may not
exist" still cite it.
"""

import re
from collections.abc import Sequence

from bakeoff.tasks.statutes.citations.phrases import Link, Phrase
from bakeoff.tasks.statutes.citations.plain import Before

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
    """Whether each phrase is denied. Denying a paragraph says nothing against its article."""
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
