"""An answer without its typography, and the spans that are found in it: names, article numbers and tables' cells."""

import re
from bisect import bisect_right
from typing import NamedTuple

from bakeoff.tasks.statutes.library import HYPHENS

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


class Name(NamedTuple):
    """`law` is None for 同法 and "the same Act". One like 就業規則 is not `certain`: it may be a mere topic."""

    start: int
    end: int
    law: str | None
    certain: bool = True


class Mention(NamedTuple):
    """An article number in the text. `listed`: it shares its 条 or "Articles" with the one before."""

    article: str
    start: int
    end: int
    listed: bool = False


_ROW = re.compile(r"^[^|\n]*+\|.*", re.MULTILINE)
_CELL = re.compile(r"[^|]+|(?<=\|)(?=\|)")


class Cell(NamedTuple):
    start: int
    end: int
    row: int
    header: "Cell | None"


def find_cells(text: str) -> list[Cell]:
    """Every cell in order. The first of consecutive rows is the header of the others."""
    cells: list[Cell] = []
    if "|" not in text:
        return cells
    headers: dict[int, Cell] = {}
    previous_end = -2
    for row, line in enumerate(_ROW.finditer(text)):
        is_header = line.start() != previous_end + 1
        if is_header:
            headers = {}
        for column, match in enumerate(_CELL.finditer(text, *line.span())):
            cells.append(Cell(*match.span(), row, headers.get(column)))
            if is_header:
                headers[column] = cells[-1]
        previous_end = line.end()
    return cells
