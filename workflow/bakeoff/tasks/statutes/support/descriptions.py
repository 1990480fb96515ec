"""Cutting an answer into what it says about each article.

The text is read in order with a current subject. A citation becomes the subject, unless it only locates
another article ("after Article 5") or is a cross-reference within what is said of the subject.
"""

import re
from collections.abc import Iterator, Sequence

from bakeoff.tasks.statutes.citations import Citation
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support.numerals import refers_to

Cited = tuple[str, str]

_BREAK = re.compile(
    r"[。\n;；]|\.(?<!Art\.)(?<!Arts\.)(?<!No\.)[*\")]{0,3} (?=[A-Z*(「第])"
    r"|、(?=後者)|, (?=while |whereas |(?:and )?the latter )"
)
_ASIDE = r"(?:[（(][^（()）]{0,60}[）)])?"
_LOCATES_BEFORE = re.compile(r"(?:[Aa]fter|[Ff]ollow(?:s|ing)|before|preced(?:es|ing))[ *]+\Z")
_LOCATES_AFTER = re.compile(rf"[条 *]*{_ASIDE}[ *]*(?:の(?:直後|直前|次|すぐ)|に続く)")
_REFERS_BEFORE = re.compile(r"[a-z,] (?:under|pursuant to|in accordance with|subject to|see) \Z")
_REFERS_AFTER = re.compile(
    r"(?:[第項号各\d一二三四五六七八九十 ]|及び)*+(?:の規定(?:に|の|を)|に規定する|に基づ|に定める|に掲げる|の場合)"
)
_OPENING = re.compile(r"[\W\d_]*(?:[一-鿿]{0,12}法 ?)?(?:第|(?i:articles?|arts?\.))? ?")
_HEADS = re.compile(rf"[条 *]*{_ASIDE}[ *]*(?:[はで:：\n]|の内容|の要約|(?!and |or |through |to )[a-z])")
_JOINING = re.compile(r"(?:[\W_条第]|と|や|及び|および|から|(?i:and|to|through|articles?))*")
_ABOUT_THE_SEARCH = re.compile(
    r"存在しません|存在しないため|見つかりま|見当たりま|検索結果|検索し|ご質問|提供された|ご確認|おそらく"
    r"|(?i:\bnote:|search results?|provided (?:findings|text)|could not (?:find|locate)|related articles|let me know)"
)
_FORMER_OR_LATTER = re.compile(r"(前者|[Tt]he former )|後者|(?:while |whereas |and )?[Tt]he latter ")
_REACH = 40
_MOST_SUBJECTS = 10
# More than any summary needs, and it bounds the work on an answer that repeats itself without end.
_LONGEST = 2000


def _sentences(text: str, citations: Sequence[Citation]) -> Iterator[tuple[int, int, Sequence[Citation]]]:
    start = first = 0
    for end in [*(match.end() for match in _BREAK.finditer(text)), len(text)]:
        last = first
        while last < len(citations) and citations[last].start < end:
            last += 1
        if last > first or text[start:end].strip():
            yield start, end, citations[first:last]
        start, first = end, last


def _locates(text: str, citation: Citation) -> bool:
    return bool(
        _LOCATES_AFTER.match(text, citation.end, citation.end + 2 * _REACH)
        or _LOCATES_BEFORE.search(text, max(citation.start - _REACH, 0), citation.start)
    )


def _is_heading(text: str, before: str, citation: Citation) -> bool:
    return bool(
        len(before) <= _REACH
        and _OPENING.fullmatch(before)
        and _HEADS.match(text, citation.end, citation.end + 2 * _REACH)
    )


def _is_cross_reference(text: str, citation: Citation, subjects: Sequence[Cited], library: Library) -> bool:
    if not subjects or (citation.law, citation.article) in subjects:
        return False
    subject = library.get(*subjects[-1])
    return bool(
        (subject and refers_to(subject.text, citation.article))
        or _REFERS_AFTER.match(text, citation.end, citation.end + _REACH)
        or _REFERS_BEFORE.search(text, max(citation.start - _REACH, 0), citation.start)
    )


def describe(text: str, citations: Sequence[Citation], library: Library) -> dict[Cited, str]:
    """What `text` says about each article, a sentence to a line, with the article numbers left out."""
    said: dict[Cited, str] = {}
    subjects: list[Cited] = []
    previous: list[Cited] = []

    def give(words: str, to: Sequence[Cited]) -> None:
        for cited in to:
            if len(so_far := said.get(cited, "")) < _LONGEST:
                said[cited] = f"{so_far}{words[:_LONGEST]}\n"

    for start, end, inside in _sentences(text, citations):
        if pointer := _FORMER_OR_LATTER.match(text, start):
            pair = subjects if len(subjects) > 1 else previous[-1:] + subjects
            edges = [pointer.end(), *(edge for citation in inside for edge in (citation.start, citation.end)), end]
            gaps = (text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True))
            give(" ".join(gaps), pair[:1] if pointer[1] else pair[-1:])
            continue
        words: list[str] = []
        position, named, listing = start, False, False
        for citation in inside:
            cited = (citation.law, citation.article)
            gap = text[position : citation.start]
            opens = position == start and _is_heading(text, gap, citation)
            joins = listing and len(gap) <= _REACH and _JOINING.fullmatch(gap)
            words.append(gap)
            position = citation.end
            listing = not _locates(text, citation) and bool(
                opens or joins or not _is_cross_reference(text, citation, subjects, library)
            )
            if not listing:
                continue
            if joins:
                subjects = subjects if cited in subjects else [*subjects[1 - _MOST_SUBJECTS :], cited]
            elif [cited] != subjects:
                if named:
                    # In Japanese, what follows the last comma leads up to the next article.
                    own, comma, leading = words.pop().rpartition("、")
                    give(" ".join([*words, own if comma else leading]), subjects)
                    words = [leading] if comma else []
                previous, subjects = subjects, [cited]
            named = True
        if named or not _ABOUT_THE_SEARCH.search(text, start, end):
            give(" ".join([*words, text[position:end]]), subjects)
    return said
