"""Support: how far what an answer says about an article is borne out by that article's text.

`assess` is the way in. `describe` cuts the answer up by article, and `_Claims` drops the words that claim nothing.
`overlap` (Japanese) or embeddings.py (English) matches the rest with the article and its rivals, and `_Scorer` makes
one number of that. Neither the gold nor the tool calls are known here.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from kanjize import kanji2number, number2kanji

from bakeoff.tasks.statutes.citations import Citation, find_citations
from bakeoff.tasks.statutes.library import Article, Library


@dataclass(frozen=True)
class Answer:
    """`question` is empty where it is not known."""

    text: str
    question: str
    law: str
    anchor: tuple[str, ...]


@dataclass(frozen=True)
class Assessment:
    """`cited` is what `read_citations` gives, each with its support, or None where that cannot be scored."""

    cited: list[tuple[str, str, float | None]]
    unsupported_quotes: int


def assess(answers: Iterable[Answer], library: Library, embeddings: bool) -> Iterator[Assessment]:
    """One assessment for each answer, in order. The model is loaded when an English description first needs it."""
    scorer = _Scorer(library, embeddings)
    captions = {article.caption for article in library.rows}
    for answer in answers:
        found = find_citations(answer.text, library.laws, answer.law)
        articles = {
            (cited.law, cited.article): library.get(cited.law, cited.article) for cited in found if not cited.denied
        }
        law = library.laws.resolve(answer.law) or answer.law
        anchors = [anchor for number in answer.anchor if (anchor := library.get(law, number))]
        quotations = _find_quotations(answer.text)
        # Without the question, any caption that the answer quotes may have come from it.
        asked = _find_quotations(answer.question) if answer.question else [q for q in quotations if q in captions]
        echoes = [*asked, *(anchor.caption for anchor in anchors)]

        said = describe(answer.text, found, library)
        scored: list[tuple[str, str, float | None]] = []
        sources = [answer.question, law, *echoes]
        for key, article in articles.items():
            support = None
            if article:
                sources += [article.caption, article.text]
                description = _without_echoes(said.get(key, ""), [*echoes, article.caption])
                support = scorer.support(description, article, anchors)
            scored.append((*key, support))
        yield Assessment(scored, _count_unsupported(quotations, sources))


Quantity = tuple[int, str]

_ONES = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORDS = {word: place for place, word in enumerate(_ONES.split("|"), 1)} | {
    word: 10 * place for place, word in enumerate(_TENS.split("|"), 2)
}
# One year is twelve months and two weeks fourteen days, however the text puts it.
_UNITS = {
    name: unit
    for names, unit in {
        ("年", "year"): (12, "months"),
        ("月", "month"): (1, "months"),
        ("週", "week"): (7, "days"),
        ("日", "day"): (1, "days"),
        ("時間", "hour"): (1, "hours"),
        ("円", "yen"): (1, "yen"),
        ("人", "名"): (1, "people"),
    }.items()
    for name in names
}
_DIGITS = "0-9一二三四五六七八九十百千万億"
_JAPANESE_QUANTITY = re.compile(rf"([{_DIGITS}][{_DIGITS},]{{0,14}}) ?[箇かカヵヶケ]?(年|月|週|日|時間|円|人|名)")
_ENGLISH_QUANTITY = re.compile(
    rf"(?<![\w.,])(?<!hundred )(?<!hundred and )(?:([0-9][0-9,]{{0,14}})|(?:({_TENS})[ -])?({_ONES}|{_TENS}))"
    r"( million)?[ -](year|month|week|day|hour|yen)"
)
_DATE = re.compile(rf"(?:明治|大正|昭和|平成|令和) ?[{_DIGITS}]{{1,4}} ?年|[12][0-9]{{3}} ?年|[同唯]一")


@lru_cache(maxsize=8192)
def _spelt(article: str) -> str:
    number, *branches = (number2kanji(int(part)) for part in article.split("-"))
    return "の".join([f"第{number}条", *branches])


def _refers_to(text: str, article: str) -> bool:
    """Whether the text of a statute mentions the article with this id."""
    return _spelt(article) in text


def _in_common_units(value: int, unit: str) -> Quantity:
    factor, name = _UNITS[unit]
    return value * factor, name


def _japanese_quantities(text: str) -> set[Quantity]:
    found = set()
    for number, unit in _JAPANESE_QUANTITY.findall(_DATE.sub(" ", text)):
        try:
            found.add(_in_common_units(int(kanji2number(number.replace(",", ""))), unit))
        except ValueError:
            continue
    return found


def _english_quantities(text: str) -> set[Quantity]:
    found = set()
    for digits, tens, ones, million, unit in _ENGLISH_QUANTITY.findall(text.lower()):
        value = int(digits.replace(",", "")) if digits else _WORDS.get(tens, 0) + _WORDS[ones]
        found.add(_in_common_units(value * (1_000_000 if million else 1), unit))
    return found


def misstates_a_quantity(claim: str, english: bool, text: str) -> bool:
    """Whether `claim` gives a period, a sum or a head count that the statute's `text` does not."""
    read = _english_quantities if english else _japanese_quantities
    stated = read(unicodedata.normalize("NFKC", claim))
    return bool(stated) and not stated <= _japanese_quantities(text)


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
        (subject and _refers_to(subject.text, citation.article))
        or _REFERS_AFTER.match(text, citation.end, citation.end + _REACH)
        or _REFERS_BEFORE.search(text, max(citation.start - _REACH, 0), citation.start)
    )


def describe(text: str, citations: Sequence[Citation], library: Library) -> dict[Cited, str]:
    """What `text` says about each article, a sentence to a line, with the article numbers left out.

    The text is read in order with a current subject. A citation becomes the subject, unless it only locates another
    article ("after Article 5") or is a cross-reference within what is said of the subject.
    """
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


def _without_echoes(description: str, captions: Iterable[str]) -> str:
    for caption in sorted(captions, key=len, reverse=True):
        if caption and caption in description:
            if len(caption) >= _SHORTEST_ECHO:
                description = description.replace(caption, " ")
            for opening, closing in ("「」", "（）", "()", "**", '""'):
                description = description.replace(opening + caption + closing, " ")
    return description


def _is_english(text: str) -> bool:
    """A word of English says about as much as three characters of Japanese."""
    words = len(_ENGLISH_WORD.findall(text))
    return words > 0 and 3 * words > sum(map(len, _JAPANESE.findall(text)))


def _says_something(line: str) -> bool:
    return len(set(_ENGLISH_WORD.findall(line.lower())) - _EMPTY_WORDS) > 1


class _Claims:
    """A description without the words that claim nothing: names of laws, and the answer's frame."""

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


_KANJI = re.compile(r"[一-鿿]")
_PAIR = re.compile(r"(?=([一-鿿ァ-ー]{2}))")
_FEWEST_PAIRS = 3


def overlap(claim: str, articles: Sequence[Article]) -> list[float] | None:
    """The match with each article, or None if too little is said to tell.

    It is the share of the claim's characters, and pairs of them, that the article has. Hiragana is left out, since it
    carries the grammar, which a summary changes freely.
    """
    pairs = set(_PAIR.findall(claim))
    if len(pairs) < _FEWEST_PAIRS:
        return None
    terms = pairs.union(_KANJI.findall(claim))
    texts = (f"{article.caption} {article.text}" for article in articles)
    return [sum(map(text.__contains__, terms)) / len(terms) for text in texts]


# The mean and standard deviation of match plus lead over the reference descriptions, whatever their labels.
_JAPANESE_SCALE = (1.0, 0.42)
_ENGLISH_SCALE = (0.66, 0.21)
# About what an unrelated article matches: the rival of an article that is alone in its law.
_CHANCE = 0.5
# Enough to take even a word-for-word description below the threshold.
_WRONG_QUANTITY = 1 / 3
_DECIMALS = 3


class _Scorer:
    """From what is said of an article to its support, on one scale for both languages."""

    def __init__(self, library: Library, embeddings: bool) -> None:
        self._library = library
        self._embeddings = embeddings
        self._claims = _Claims(library)

    @cached_property
    def _align(self) -> Callable[[str, Sequence[Article]], list[float]]:
        from bakeoff.tasks.statutes.embeddings import Alignment

        return Alignment()

    def support(self, description: str, article: Article, anchors: Sequence[Article]) -> float | None:
        english = _is_english(description)
        if english and not self._embeddings:
            return None
        claim = self._claims.english(description) if english else self._claims.japanese(description)
        if not claim:
            return None
        # A model that has not read an article tends to describe the one that it did read, or one close by.
        nearby = (self._library.beside(article, -1), self._library.beside(article, 1), *anchors)
        rivals = dict.fromkeys(rival for rival in nearby if rival and rival is not article)
        matches = (self._align if english else overlap)(claim, [article, *rivals])
        if matches is None:
            return None
        match, *others = matches
        lead = match - max(others, default=_CHANCE)
        mean, deviation = _ENGLISH_SCALE if english else _JAPANESE_SCALE
        support = 1 / (1 + math.exp(-(match + lead - mean) / deviation))
        if misstates_a_quantity(claim, english, article.text):
            support *= _WRONG_QUANTITY
        return round(support, _DECIMALS)


_QUOTATION = re.compile(r'「([^「」]+)」|『([^『』]+)』|“([^“”]+)”|"([^"\n]+)"')
_JAPANESE_LETTER = re.compile(r"[ぁ-ヿ一-鿿]")
_ELLIPSIS = re.compile(r"…+|‥+|\.{3,}|・{3,}|[（(]中?略[）)]")
_NOT_WORDING = re.compile(r"[\W_]+")
_NUMBER_ALONE = re.compile(r"\w{0,20}?第?[\d〇一二三四五六七八九十百千]+条[\d〇一二三四五六七八九十百千の第項号]*")


def _wording(text: str) -> str:
    # Older statutes write あつた for あった, and a quotation may modernise it.
    return _NOT_WORDING.sub("", unicodedata.normalize("NFKC", text)).replace("っ", "つ")


def _find_quotations(text: str) -> list[str]:
    return list(dict.fromkeys(match[match.lastindex or 0] for match in _QUOTATION.finditer(text)))


def _count_unsupported(quotations: Iterable[str], sources: Iterable[str]) -> int:
    """How many Japanese quotations no source holds, punctuation and ellipses aside.

    One in English is a translation, which no source could hold word for word.
    """
    japanese = [quotation for quotation in quotations if 2 * len(_JAPANESE_LETTER.findall(quotation)) > len(quotation)]
    if not japanese:
        return 0
    whole = "\0".join(sources)
    doubtful = [quotation for quotation in japanese if quotation not in whole]
    plain = "\0".join(map(_wording, whole.split("\0"))) if doubtful else ""
    return sum(
        any(part not in plain and not _NUMBER_ALONE.fullmatch(part) for part in map(_wording, _ELLIPSIS.split(quoted)))
        for quoted in doubtful
    )


EXTRA_MODULES = ("safetensors", "tokenizers")
# A citation whose support is below this is called unsupported.
THRESHOLD = 0.4


class Figures(NamedTuple):
    """How well support tells faithful descriptions from fabricated ones, as ``benchmarks/support.py`` measures it.

    `low` and `high` bound the AUC at 95%, by item. All but `null` count only the labels that got a score.
    """

    auc: float
    low: float
    high: float
    faithful: int
    false_alarms: int
    fabricated: int
    missed: int
    null: int


# "asked" is the language of the question, and "written" that of the description: a model may answer in the other.
WITH_EXTRA = {
    "pooled": Figures(0.90, 0.82, 0.96, faithful=58, false_alarms=3, fabricated=32, missed=12, null=2),
    "asked ja": Figures(0.95, 0.87, 1.00, faithful=29, false_alarms=2, fabricated=18, missed=5, null=2),
    "asked en": Figures(0.85, 0.68, 0.97, faithful=29, false_alarms=1, fabricated=14, missed=7, null=0),
    "written ja": Figures(0.95, 0.89, 0.99, faithful=38, false_alarms=2, fabricated=19, missed=6, null=0),
    "written en": Figures(0.83, 0.64, 0.97, faithful=20, false_alarms=1, fabricated=13, missed=6, null=0),
}
WITHOUT_EXTRA = {
    "pooled": Figures(0.95, 0.89, 0.99, faithful=38, false_alarms=2, fabricated=19, missed=6, null=35),
    "asked ja": WITH_EXTRA["asked ja"],
    "asked en": Figures(0.89, 0.62, 1.00, faithful=9, false_alarms=0, fabricated=1, missed=1, null=33),
    "written ja": WITH_EXTRA["written ja"],
}

_ALL = WITH_EXTRA["pooled"]
CAVEAT = (
    f"Support is experimental: on {_ALL.faithful + _ALL.fabricated} model-labelled descriptions, which also guided "
    f"its design, a threshold of {THRESHOLD} missed {_ALL.missed} of {_ALL.fabricated} fabricated ones and wrongly "
    f"flagged {_ALL.false_alarms} of {_ALL.faithful} faithful ones (AUC {WITH_EXTRA['written ja'].auc:.2f} in "
    f"Japanese and {WITH_EXTRA['written en'].auc:.2f} in English, which is scored only with the support extra)."
)
