"""The explorer's texts, stored so that a passage which recurs, such as a tool's result in a prompt, is held once."""

import re
from collections.abc import Iterator
from zlib import crc32

LONGEST = 100_000
"""No text is read beyond this many characters."""

_PHRASE = re.compile(r".{0,199}?(?:\n|。|[.,;] |\\n|\",)|.{1,200}")
_SHORT, _ENDS_A_PIECE = 200, 40

Stored = str | list[list[int] | None]


def _pieces(text: str) -> Iterator[str]:
    """Where a piece ends depends on its last phrase alone, so a passage is split alike whatever precedes it."""
    piece = ""
    for phrase in _PHRASE.findall(text):
        piece += phrase
        if len(phrase) >= _ENDS_A_PIECE or len(piece) >= _SHORT or crc32(phrase.encode()) % 4 == 0:
            yield piece
            piece = ""
    if piece:
        yield piece


class Texts:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._split: list[str | tuple[list[str], bool]] = []
        # The earliest that each piece starts in any text.
        self._starts: dict[str, int] = {}

    def add(self, text: str | None, spared: int = 0) -> int | None:
        """The text's number. Its first `spared` characters are never cut."""
        if text is None:
            return None
        if is_new := text not in self._numbers:
            self._numbers[text] = len(self._split)
            self._split.append(text if len(text) <= _SHORT else (list(_pieces(text[:LONGEST])), len(text) > LONGEST))
        split, start = self._split[self._numbers[text]], 0
        if not isinstance(split, str) and (is_new or spared):
            for piece in split[0]:
                self._starts[piece] = min(self._starts.get(piece, start), start if start >= spared else 0)
                start += len(piece)
        return self._numbers[text]

    def stored(self, length: int) -> tuple[list[Stored], list[str]]:
        """The texts and the pieces. A long text is a list of spans of pieces, with None wherever some are cut.

        A piece that starts within the first `length` characters of one text is kept in all. So a passage that the
        reader sees in a tool's result is also seen in a prompt that quotes it, however far down.
        """
        kept = [piece for piece, start in self._starts.items() if start < length]
        numbers = {piece: number for number, piece in enumerate(kept)}

        def spans(pieces: list[str], goes_on: bool) -> Stored:
            found: list[list[int] | None] = []
            for number in [*map(numbers.get, pieces), *[None] * goes_on]:
                if number is None:
                    found += [None] * (found[-1] is not None)
                elif found and (last := found[-1]) and last[1] == number:
                    last[1] += 1
                else:
                    found.append([number, number + 1])
            return found

        return [split if isinstance(split, str) else spans(*split) for split in self._split], kept
