"""A description without the words that claim nothing: echoed captions, names of laws, and the answer's frame."""

import re
from collections.abc import Iterable

from bakeoff.tasks.statutes.library import Library

_FRAME = re.compile(
    r"条文|条番号|内容|要約|概要|規定|直後|(?<![年月日円人])以下の|次の|通り|該当|定め|関連|主要|質問|回答|答え|結論|見出し|具体的|位置"
    r"|同法|本条|同条|第 ?[\d一二三四五六七八九十]{1,3} ?[項号]"
)
_ENGLISH_FRAME = re.compile(
    r"\b(?:(?:which|it) )?(?:provides|states|stipulates|specifies|says|mandates)(?: that)?\b"
    r"|\b(?:the |this )?(?:(?:immediately|right|directly|next|following|primary|relevant) ){0,3}articles?\b"
    r"|\b(?:(?:comes|immediately|right|directly) ){0,3}(?:after|follow(?:s|ing))(?: it| the one)?(?=  | is\b| on ?「)"
    r"|\b(?:summary|titled|of the same (?:act|code))\b",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[*#>|`「」『』\"]|^\W*\d+\.", re.MULTILINE)
_JAPANESE = re.compile(r"[ぁ-ヿ一-鿿]+")
_ENGLISH_WORD = re.compile(r"[A-Za-z]{3,}")
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the this that these those which and are with one two both for about under comes after follows following next "
        "immediately deal deals dealing covers covered covering addresses addressed addressing governs governed "
        "concerns concerning regarding found set out answer number numbers here respectively japan japanese "
        "correct relevant main primary provision provisions topic caption law act code",
    )
)
# A shorter caption, such as 委任, is also the ordinary word that any description needs.
_SHORTEST_ECHO = 6


def without_echoes(description: str, captions: Iterable[str]) -> str:
    for caption in sorted(captions, key=len, reverse=True):
        if caption and caption in description:
            if len(caption) >= _SHORTEST_ECHO:
                description = description.replace(caption, " ")
            for opening, closing in ("「」", "（）", "()", "**", '""'):
                description = description.replace(opening + caption + closing, " ")
    return description


def is_english(text: str) -> bool:
    """A word of English says about as much as three characters of Japanese."""
    words = len(_ENGLISH_WORD.findall(text))
    return words > 0 and 3 * words > sum(map(len, _JAPANESE.findall(text)))


def _says_something(line: str) -> bool:
    return len(set(_ENGLISH_WORD.findall(line.lower())) - _EMPTY_WORDS) > 1


class Claims:
    def __init__(self, library: Library) -> None:
        titles = sorted(library.english, key=len, reverse=True)
        names = sorted(filter(None, library.english.values()), key=len, reverse=True)
        self._titles = re.compile("|".join(map(re.escape, titles)))
        self._names = re.compile(f"(?:of )?(?:[Tt]he )?(?:{'|'.join(map(re.escape, names)) or '(?!)'})")

    def japanese(self, description: str) -> str:
        return _FRAME.sub(" ", self._titles.sub(" ", description))

    def english(self, description: str) -> str:
        """Japanese words within an English description are glosses, and go too."""
        for pattern in (_MARKUP, self._names, _ENGLISH_FRAME, _JAPANESE):
            description = pattern.sub(" ", description)
        lines = (" ".join(line.split()).strip(" ,:;()") for line in description.splitlines())
        return " ".join(filter(_says_something, lines))
