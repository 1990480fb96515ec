"""Cutting an answer into what it says about each article.

The text is read in order with a current subject. A citation becomes the subject, unless it only locates
another article ("after Article 5") or is a cross-reference that the subject's own text makes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bakeoff.tasks.statutes.citations import Citation
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support.numerals import refers_to

Cited = tuple[str, str]

_BREAK = re.compile(
    r"[。\n;；]|(?<!\bArt)(?<!\bArts)(?<!\bNo)\.[*\")]{0,3} (?=[A-Z*(「第])|, (?=while |whereas )|(?=後者[はが])|(?=the latter )"
)
_ASIDE = r"(?:[（(][^（()）]{0,60}[）)])?"
_LOCATES_BEFORE = re.compile(r"(?i:after|follow(?:s|ing)|before|preced(?:es|ing))[ *]+(?i:art\w*\.? ?|第 ?)?\Z")
_LOCATES_AFTER = re.compile(rf"[条 *]*{_ASIDE}[ *]*(?:の(?:直後|直前|次|すぐ)|に続く)")
_OPENING = re.compile(r"[\W\d_]*(?:\w{0,12}法 ?)?(?:第|(?i:articles?|arts?\.))? ?")
_JOINING = re.compile(r"(?:[\W_条第]|と|や|及び|および|から|(?i:and|to|through|articles?))*")
_ABOUT_THE_SEARCH = re.compile(
    r"存在しません|存在しないため|見つかりま|見当たりま|検索|ご質問|提供された|ご確認|おそらく"
    r"|(?i:\bnote:|search results?|provided (?:findings|text)|could not (?:find|locate)|related articles|let me know)"
)
_FORMER_OR_LATTER = re.compile(r"(前者|[Tt]he former )|後者|[Tt]he latter ")
_REACH = 40
# More than any summary needs, and it bounds the work on an answer that repeats itself without end.
_LONGEST = 2000


def _sentences(text: str, citations: Sequence[Citation]) -> Iterator[tuple[int, int, Sequence[Citation]]]:
    start = first = 0
    for end in [*(match.end() for match in _BREAK.finditer(text)), len(text)]:
        last = first
        while last < len(citations) and citations[last].start < end:
            last += 1
        if end > start:
            yield start, end, citations[first:last]
        start, first = end, last


def _locates(text: str, citation: Citation) -> bool:
    return bool(
        _LOCATES_AFTER.match(text, citation.end, citation.end + 2 * _REACH)
        or _LOCATES_BEFORE.search(text, max(citation.start - _REACH, 0), citation.start)
    )


def _is_cross_reference(citation: Citation, subjects: Sequence[Cited], library: Library) -> bool:
    subject = library.get(*subjects[-1]) if subjects else None
    return subject is not None and subject.id != citation.article and refers_to(subject.text, citation.article)


def describe(text: str, citations: Sequence[Citation], library: Library) -> dict[Cited, str]:
    """What `text` says about each article, a sentence to a line, with the article numbers left out."""
    said: dict[Cited, str] = defaultdict(str)
    subjects: list[Cited] = []
    previous: list[Cited] = []

    def give(words: str, to: Sequence[Cited]) -> None:
        for cited in to:
            if len(said[cited]) < _LONGEST:
                said[cited] += words[:_LONGEST] + "\n"

    for start, end, inside in _sentences(text, citations):
        if not inside:
            if pointer := _FORMER_OR_LATTER.match(text, start):
                pair = subjects if len(subjects) > 1 else previous[-1:] + subjects
                give(text[pointer.end() : end], pair[:1] if pointer[1] else pair[-1:])
            elif not _ABOUT_THE_SEARCH.search(text, start, end):
                give(text[start:end], subjects)
            continue
        words: list[str] = []
        position, named, listing = start, False, False
        for citation in inside:
            cited = (citation.law, citation.article)
            gap = text[position : citation.start]
            opens = position == start and _OPENING.fullmatch(gap[: _REACH + 1]) is not None
            words.append(gap)
            position = citation.end
            if _locates(text, citation) or (not opens and _is_cross_reference(citation, subjects, library)):
                listing = False
                continue
            if listing and len(gap) <= _REACH and _JOINING.fullmatch(gap):
                if cited not in subjects:
                    subjects = [*subjects[-9:], cited]
            elif [cited] != subjects:
                if named:
                    give(" ".join(words), subjects)
                    words = []
                previous, subjects = subjects, [] if citation.denied else [cited]
            named = listing = True
        give(" ".join([*words, text[position:end]]), subjects)
    return said
