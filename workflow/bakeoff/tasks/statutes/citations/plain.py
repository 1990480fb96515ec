"""An answer without its typography, and the way back to the original offsets."""

import re
from bisect import bisect_right

from bakeoff.tasks.statutes.numbers import HYPHENS

# Character for character, unlike NFKC, which would also read the paragraph mark in 709① as a digit.
_PLAIN = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {
        "條": "条",
        "İ": "I",  # the one character that grows in lower case
        "､": "、",
        "｡": "。",
        "･": "・",
        **dict.fromkeys("〜∼", "~"),
        **dict.fromkeys(HYPHENS, "-"),
        **dict.fromkeys("“”", '"'),
        **dict.fromkeys("‘’", "'"),
        **dict.fromkeys("『｢《", "「"),
        **dict.fromkeys("』｣》", "」"),
    }
)
_TYPOGRAPHIC = re.compile(f"[{re.escape(''.join(map(chr, _PLAIN)))}]")
_BLANK = r"(?:[^\S\n]|[*`\\\u200b\u2060\ufeff]|_(?![0-9])|(?<![0-9])_|&nbsp;|</?(?:b|i|u|em|strong)>)"
_BLANKS = re.compile(rf"(?=[\s*`\\\u200b\u2060\ufeff_&<])(?! [^\W_])(?:{_BLANK})++")

SENTENCE_END = re.compile(r"[。!?\n]|\.(?= [A-Z])")


class PlainText:
    """`text` has ASCII for full-width forms, and one space for each run of blanks and Markdown emphasis."""

    def __init__(self, original: str) -> None:
        self._starts = [0]
        self._dropped = [0]
        self.text = _BLANKS.sub(self._squeeze, _TYPOGRAPHIC.sub(lambda m: m[0].translate(_PLAIN), original))

    def _squeeze(self, run: re.Match[str]) -> str:
        if len(run[0]) > 1:
            self._starts.append(run.start() - self._dropped[-1] + 1)
            self._dropped.append(self._dropped[-1] + len(run[0]) - 1)
        return " "

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        return self._original(start), self._original(end - 1) + 1

    def _original(self, position: int) -> int:
        return position + self._dropped[bisect_right(self._starts, position) - 1]


class Before:
    """A pattern that has to end at a given position, and begins within `reach` characters of it."""

    def __init__(self, pattern: str, reach: int) -> None:
        self._pattern = re.compile(rf"(?:{pattern})\Z")
        self._reach = reach

    def match(self, text: str, position: int, floor: int = 0) -> re.Match[str] | None:
        return self._pattern.search(text, max(floor, position - self._reach), position)
