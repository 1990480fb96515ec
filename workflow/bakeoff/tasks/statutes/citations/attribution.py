"""The law that each citation belongs to.

In order of strength: the law named with it, or with the list that it is in; the law of its table row or
column; the law that the same number was last given; the law under discussion; the question's law.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from bakeoff.tasks.statutes.citations.phrases import Link, Phrase
from bakeoff.tasks.statutes.citations.text import SENTENCE_END, Before, Cell, Name

_BULLET = r" ?(?:#{1,6}|[-+>・■●]|[0-9]{1,2}[.)])? ?[【\[]?"
_OPENS_LINE = Before(rf"(?:^|\n){_BULLET}(?:(?i:law|statute)|法令名?|法律名?)?:? ?(?:The |Japanese |日本の?)*", 32)
_OPENS_SENTENCE = Before(
    rf"(?:^|[\n。.!?;]){_BULLET}(?:(?:また|一方|なお|他方|さらに|次に)、? ?|[A-Z]\w+(?: \w+)?, )?"
    r"(?P<frame>(?i:in|under|within|according to|as for|for) )?(?i:the )?(?:Japanese |日本の?)?[「\"]?",
    48,
)
_ENDS_HEADING = re.compile(
    r"(?:の?(?:関連|該当)?(?:条文|規定|場合)|について|(?i: provisions| articles))?[】\]]? ?:? ?(?:\n|\Z)"
)
_FRAMES = re.compile(r"[」\"]? ?(?:で[はも]?|に[はも]|上|は|において|における|によ(?:れば|ると)|の場合|について|:)")
_GOVERNS = re.compile(" ?[がにで](?:規定|定め)")
_GOVERNED = Before(r"(?:governed|regulated|covered|found|provided|dealt with) (?:by|in) (?:the )?", 24)
_INTRODUCES = re.compile(r"(?::|(?:以下|次)の[^。\n]{0,20}。?) ?(?=\n)")
_HEADING = re.compile(r"^ ?(#{1,6}) ", re.MULTILINE)
_LINE_END = re.compile("\n")
_PARAGRAPH_END = re.compile(r"\n ?\n")
# What an article applies or excludes is its content, and no change of subject.
_CROSS_REFERENCE = re.compile("適用|準用|除外|(?i:appl(?:y|ies|ic)|exclu[ds]|mutatis)")


def attribute(
    text: str, phrases: Sequence[Phrase], names: Sequence[Name], cells: Sequence[Cell], default: str
) -> list[str]:
    """The law of each phrase."""
    if all(name.law in (default, None) for name in names):
        return [default] * len(phrases)
    given = _shared_in_lists(phrases)
    tabled = _laws_of_cells(text, names, cells)
    cell_starts = [cell.start for cell in cells]
    tied = {phrase.name for phrase in phrases}
    events: list[tuple[int, Name | int]] = [(name.start, name) for name in names if name not in tied]
    events += [(phrase.start, index) for index, phrase in enumerate(phrases)]
    discussion = _Discussion(text, default)
    laws: list[str] = []
    for position, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, Name):
            discussion.name(event)
            continue
        cell = bisect_right(cell_starts, position) - 1
        in_table = tabled[cell] if cell >= 0 and position < cells[cell].end else None
        laws.append(discussion.cite(phrases[event], given[event] or in_table))
    return laws


def _shared_in_lists(phrases: Sequence[Phrase]) -> list[Name | None]:
    """A name before a list reaches to its end, and one after it back to its start."""
    given = [phrase.name for phrase in phrases]
    carried: Name | None = None
    in_list = False
    for index in reversed(range(len(phrases))):
        phrase = phrases[index]
        if phrase.name:
            # A name in brackets labels one article, or a list with a single "Articles".
            is_label = phrase.name.start > phrase.start and phrase.link is Link.LIST
            carried, in_list = phrase.name if phrase.name_follows or is_label else None, False
        else:
            given[index] = carried
        # A comma alone makes no list: "Under Article 5, Article 7 of the X Act does not apply".
        in_list = phrase.link in (Link.LIST, Link.AND) or (in_list and phrase.link is Link.COMMA)
        if not in_list:
            carried = None
    carried = None
    for index, phrase in enumerate(phrases):
        if phrase.name:
            carried = None if phrase.name_follows else phrase.name
        elif phrase.link is Link.NONE:
            carried = None
        elif carried and not (given[index] and phrase.link is not Link.LIST):
            given[index] = carried
    return given


def _laws_of_cells(text: str, names: Sequence[Name], cells: Sequence[Cell]) -> list[Name | None]:
    """For each cell, the law that fills another cell of its row, or else the head of its column."""
    name_at = {name.start: name for name in names if name.certain}
    filling: dict[int, Name] = {}
    rows: dict[int, Name] = {}
    for cell in cells:
        name = name_at.get(cell.start + text.startswith(" ", cell.start))
        if name and cell.end - name.end <= 1:
            filling[cell.start] = name
            rows.setdefault(cell.row, name)
    return [rows.get(cell.row) or (filling.get(cell.header.start) if cell.header else None) for cell in cells]


class _Marks:
    """The positions of a pattern, found once, since searching on from each citation would be quadratic."""

    def __init__(self, pattern: re.Pattern[str], text: str) -> None:
        self._positions = [match.start() for match in pattern.finditer(text)] + [len(text)]

    def next(self, position: int) -> int:
        return self._positions[bisect_left(self._positions, position)]


class _Discussion:
    """Follows, from the start of an answer, which law it is talking about.

    An answer is expected to be about the question's law, so another takes over only for a stretch of text.
    """

    def __init__(self, text: str, default: str) -> None:
        self._text = text
        self._default = default
        self._sentences = _Marks(SENTENCE_END, text)
        self._lines = _Marks(_LINE_END, text)
        self._paragraphs = _Marks(_PARAGRAPH_END, text)
        self._introductions = _Marks(_INTRODUCES, text)
        self._cross_references = _Marks(_CROSS_REFERENCE, text)
        self._headings = [(match.start(), len(match[1])) for match in _HEADING.finditer(text)]
        self._section = self._passage = (default, 0)
        self._last_named = default
        self._last_given: dict[str, str] = {}
        self._cited_until = -1
        self._default_seen = False

    def name(self, name: Name) -> None:
        """Take note of a law that is named without an article."""
        text = self._text
        if not name.law or not name.certain or self._is_in_caption(name):
            return
        is_content = name.start < self._cited_until
        if not (is_content and text.startswith(("の", "第"), name.end)):
            self._last_named = name.law
        self._default_seen |= name.law == self._default
        if is_content:
            return
        opening = _OPENS_SENTENCE.match(text, name.start)
        is_frame = _FRAMES.match(text, name.end) or (opening and (opening["frame"] or not self._default_seen))
        line_end = self._lines.next(name.end)
        is_heading = _OPENS_LINE.match(text, name.start) and _ENDS_HEADING.match(text, name.end)
        if is_heading or (is_frame and self._introductions.next(name.end) < line_end):
            self._section, self._passage = (name.law, self._section_end(name.start)), (name.law, 0)
            self._last_given.clear()
        elif (
            name.law == self._default
            or self._is_pointed_to(name)
            or (is_frame and (opening or not self._default_seen) and not self._is_cross_reference(name.end))
        ):
            self._passage = (name.law, self._paragraphs.next(name.end))
            self._last_given.clear()

    def cite(self, phrase: Phrase, name: Name | None) -> str:
        """The law of the next citation, given the name that goes with it, if any."""
        article = phrase.mentions[0].article
        if name:
            law = self._last_named = name.law or self._last_named
            if phrase.start > self._cited_until:
                self._lead(phrase, law)
        else:
            stretch = next((law for law, end in (self._passage, self._section) if phrase.start < end), self._default)
            law = self._last_given.get(article, stretch)
        self._last_given[article] = law
        self._default_seen |= law == self._default
        self._cited_until = self._sentences.next(phrase.end)
        return law

    def _is_pointed_to(self, name: Name) -> bool:
        """Whether an answer that has cited nothing yet says that the matter is in this law."""
        text = self._text
        return self._cited_until < 0 and bool(_GOVERNS.match(text, name.end) or _GOVERNED.match(text, name.start))

    def _lead(self, phrase: Phrase, law: str) -> None:
        """The first citation of a sentence sets its subject."""
        if law == self._default:
            ends = self._paragraphs
        elif self._is_cross_reference(phrase.end):
            return
        elif not self._default_seen:
            ends = self._paragraphs
        else:
            ends = self._lines if _OPENS_SENTENCE.match(self._text, phrase.start) else self._sentences
        self._passage = (law, ends.next(phrase.end))

    def _is_cross_reference(self, position: int) -> bool:
        return self._cross_references.next(position) < self._sentences.next(position)

    def _is_in_caption(self, name: Name) -> bool:
        before = self._text[max(0, name.start - 60) : name.start]
        is_quoted = before.rfind("「") > before.rfind("」")
        return is_quoted and not (before.endswith("「") and self._text.startswith("」", name.end))

    def _section_end(self, position: int) -> int:
        """The next Markdown heading that is not below the one at `position`."""
        index = bisect_right(self._headings, (position, 0))
        start, level = self._headings[index - 1] if index else (0, 6)
        if self._lines.next(start) < position:
            level = 6
        following = self._headings[index : index + 50]
        return next((start for start, other in following if other <= level), len(self._text))
