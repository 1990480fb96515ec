"""The statutes as something to look up: the names of laws, article numbers such as ``415-2``, and search terms."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from kanjize import kanji2number

from bakeoff.tasks.corpus import weigh

# The first name is the usual English one. Spelling, word order and Act, Code or Law need no entry.
_KNOWN: dict[str, tuple[str, ...]] = {
    "民法": ("Civil Code", "民法典", "Minpo", "Minpou"),
    "会社法": ("Companies Act", "Corporation Act", "Corporate Act", "公司法", "Kaishaho"),
    "刑事訴訟法": ("Code of Criminal Procedure", "刑訴法", "刑訴", "刑事诉讼法"),
    "地方自治法": ("Local Autonomy Act", "Local Government Act", "地自法", "自治法"),
    "健康保険法": ("Health Insurance Act", "健保法", "健康保险法"),
    "刑法": ("Penal Code", "Criminal Code", "刑法典", "Keiho"),
    "商法": ("Commercial Code", "商法典", "Shoho"),
    "国家公務員法": (
        "National Public Service Act",
        "National Civil Service Act",
        "National Public Servants Act",
        "National Public Employees Act",
        "国公法",
        "国家公务员法",
    ),
    "労働基準法": ("Labor Standards Act", "労基法", "劳动基准法"),
    "民法施行法": ("Civil Code Enforcement Act",),
    "国家賠償法": (
        "State Redress Act",
        "State Compensation Act",
        "National Compensation Act",
        "State Liability Act",
        "国賠法",
    ),
    "日本国憲法": ("Constitution of Japan", "憲法"),
    "民事訴訟法": ("Code of Civil Procedure", "民訴法", "民訴"),
    "民事執行法": ("Civil Execution Act", "民執法"),
    "民事保全法": ("Civil Provisional Remedies Act",),
    "民事再生法": ("Civil Rehabilitation Act",),
    "非訟事件手続法": ("Non-Contentious Case Procedures Act",),
    "破産法": ("Bankruptcy Act",),
    "会社更生法": ("Corporate Reorganization Act",),
    "借地借家法": ("Act on Land and Building Leases",),
    "不動産登記法": ("Real Property Registration Act", "不登法"),
    "商業登記法": ("Commercial Registration Act",),
    "戸籍法": ("Family Register Act",),
    "消費者契約法": ("Consumer Contract Act",),
    "製造物責任法": ("Product Liability Act", "PL法"),
    "金融商品取引法": ("Financial Instruments and Exchange Act", "金商法"),
    "労働契約法": ("Labor Contracts Act", "労契法"),
    "労働組合法": ("Labor Union Act", "労組法"),
    "労働安全衛生法": ("Industrial Safety and Health Act", "安衛法"),
    "国民健康保険法": ("National Health Insurance Act", "国保法"),
    "地方公務員法": ("Local Public Service Act", "地公法"),
    "行政手続法": ("Administrative Procedure Act", "行手法"),
    "行政事件訴訟法": ("Administrative Case Litigation Act", "行訴法"),
    "行政不服審査法": ("Administrative Complaint Review Act", "行審法"),
    "個人情報の保護に関する法律": ("Act on the Protection of Personal Information", "個人情報保護法"),
    "著作権法": ("Copyright Act",),
    "特許法": ("Patent Act",),
    "商標法": ("Trademark Act",),
    "所得税法": ("Income Tax Act",),
    "道路交通法": ("Road Traffic Act", "道交法"),
    "少年法": ("Juveniles Act",),
}
ENGLISH: dict[str, str] = {title: names[0] for title, names in _KNOWN.items()}

_FILLER = frozenset(["the", "of", "for", "on", "s", "japan", "japanese", "act", "code", "law"])
_JAPAN = re.compile("^(?:日本国?|現行)の?")
_PARTS = re.compile(r"[()/]| - ")
_OTHER_TEXT = re.compile(r"[附付]則|旧|改正前|施行[令規]|\b(?:supplementary|former|old)\b")
_LONGEST_NAME = 300


def _exact(name: str) -> str:
    return "".join(re.findall(r"[^\W_]+", name))


def _loose(name: str) -> str:
    """What is left of a name without its word order, plurals and filler: translations vary in those."""
    words = re.findall(r"[^\W_]+", name.replace("labour", "labor").replace("ō", "o"))
    if not name.isascii() and not all(word.isascii() for word in words):
        return _JAPAN.sub("", "".join(word for word in words if word != "the"))
    return " ".join(sorted(re.sub("ies$", "y", w).removesuffix("s") for w in words if w not in _FILLER))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _index(names: Mapping[str, Sequence[str]], key: Callable[[str], str]) -> dict[str, str | None]:
    """Titles by key; None where two laws share one, since a guess would open the wrong law."""
    index: dict[str, str | None] = {}
    for title, others in names.items():
        for name in filter(None, (key(_plain(other)) for other in others)):
            index[name] = title if index.get(name, title) == title else None
    return index


class Laws:
    """The laws of a corpus. `names` maps each Japanese title to its other names."""

    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        self.names: dict[str, tuple[str, ...]] = {
            title: tuple(dict.fromkeys(filter(None, (title, *others, *_KNOWN.get(title, ())))))
            for title, others in names.items()
        }
        # A title outranks a name that the study gave, which outranks one that is only customary.
        self._exact = _index(self.names, _exact) | _index(names, _exact) | _index({t: [t] for t in names}, _exact)
        self._loose = _index(self.names, _loose)

    def resolve(self, name: str) -> str | None:
        """The title of the corpus law that `name` stands for, or None."""
        if len(name) > _LONGEST_NAME:
            return None
        name = _plain(name)
        if title := self._look_up(name):
            return title
        parts = [part for part in map(str.strip, _PARTS.split(name)) if part]
        if len(parts) < 2 or _OTHER_TEXT.search(name):
            return None
        titles = [self._look_up(part) for part in parts]
        # A gloss can explain a free translation, but cannot turn one Japanese title into another.
        if not titles[0] and not parts[0].isascii():
            return None
        found = set(filter(None, titles))
        return found.pop() if len(found) == 1 else None

    def _look_up(self, name: str) -> str | None:
        return self._exact.get(_exact(name)) or self._loose.get(_loose(name))


KANJI_DIGITS = "〇一二三四五六七八九十百千"
HYPHENS = "‐‑‒−"

# Whole runs only, so that the tail of a long number is never taken for an article.
ARABIC = r"(?<![0-9])(?:1,[0-9]{3}(?!,?[0-9])|[0-9]{1,6}(?![0-9]))"
KANJI = rf"(?<![{KANJI_DIGITS}])[{KANJI_DIGITS}]{{1,8}}(?![{KANJI_DIGITS}])"
NUMBER = rf"(?:{ARABIC}|{KANJI})"

_WELL_FORMED = re.compile("(?:{0}?千)?(?:{0}?百)?(?:{0}?十)?{0}?|{0}(?:{0}|〇)+".format("[一二三四五六七八九]"))
_PLAIN = str.maketrans(
    {"條": "条", **dict.fromkeys(HYPHENS + "–—ー_", "-"), **dict.fromkeys("*`\"'“”‘’「」『』【】[]#", " ")}
)
_LAW = r"[^0-9]*?(?:法|法律|法典|令|規則|条例|\b(?:code|act|law)\b[^0-9]*?)(?: ?\([^()]*\))? ?[の,:]? ?"
_SUBDIVISION = (
    rf" ?[,の]? ?(?:第? ?{NUMBER} ?[項号](?:の{NUMBER})?|前段|後段|本文|ただし書き?|但し?書き?|柱書き?"
    r"|(?:paragraph|para\.?|item) ?\(?(?:[0-9]+|[ivx]+)\)?|\((?:[0-9]+|[ivx]+)\))"
)
_ARTICLE = re.compile(
    rf"(?:{_LAW})??\(?(?:(?:article|art\.?|section|sec\.?|§|id)[ :=-]*)?(?:no\. ?)?第? ?"
    rf"(?P<number>{NUMBER}(?: ?条)?(?:(?: ?[のノ之] ?|-){NUMBER})*?)(?: ?条)*\)?(?:{_SUBDIVISION})*"
    r"(?: ?\((?P<aside>[^()]*)\))?(?:(?:,| of| in) [^0-9]*\b(?:code|act|law)\b[^0-9]*)? ?[.。:]?"
)
_SUPPLEMENTARY = re.compile("[附付]則|supplementary")
_LONGEST_ARGUMENT = 200


def read_number(text: str) -> int | None:
    """The value of one match of `NUMBER`, or None for zero and for kanji that spell no number."""
    if text.isascii():
        return int(text.replace(",", "")) or None
    return int(kanji2number(text)) if _WELL_FORMED.fullmatch(text) else None


def article_id(parts: Sequence[int]) -> str:
    """The id of an article, from its number and those of its branches."""
    return "-".join(map(str, parts))


def must_be_range(first: int, second: int) -> bool:
    """Whether ``first-second`` cannot be a branch: 7-18 and 72-117 exist, but nothing like 415-417."""
    return 100 <= first < second


def read_article(text: str) -> str | None:
    """The id of the one article that `text` names, or None if it names none, or might name several."""
    if len(text) > _LONGEST_ARGUMENT:
        return None
    # Normalising would turn 709① into 7091. Which paragraph it is does not matter.
    text = re.sub("[①-⑳¹²³⁴-⁹]", "(1)", text)
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().translate(_PLAIN).split()).strip("-")
    match = _ARTICLE.fullmatch(plain)
    if not match or _SUPPLEMENTARY.search(plain) or text.lstrip().startswith("-"):
        return None
    numbers = re.findall(NUMBER, match["number"])
    parts = [value for value in map(read_number, numbers) if value]
    if len(parts) < len(numbers):
        return None
    if len(parts) == 2 and (must_be_range(*parts) or ("–" in text and parts[0] < parts[1])):
        return None
    article = article_id(parts)
    aside = match["aside"] or ""
    if re.search(rf"[0-9]|{KANJI}条", aside) and read_article(aside) != article:
        return None
    return article


def japanese(article: str) -> str:
    """An id as Japanese text cites it: ``415-2`` is 第415条の2."""
    number, *branches = article.split("-")
    return "の".join([f"第{number}条", *branches])


@dataclass(frozen=True)
class Article:
    law: str
    id: str
    caption: str
    text: str
    deleted: bool


class Library:
    def __init__(self, corpus: pl.DataFrame) -> None:
        self.rows = [Article(*row) for row in corpus.select("law", "article", "caption", "text", "deleted").rows()]
        names = corpus.unique("law", maintain_order=True).select("law", "law_en", "aliases").rows()
        self.english: dict[str, str | None] = {law: english or ENGLISH.get(law) for law, english, _ in names}
        self.laws = Laws({law: [*([english] if english else []), *aliases] for law, english, aliases in names})
        self.articles = [article for article in self.rows if not article.deleted]
        self._places = {(article.law, article.id): place for place, article in enumerate(self.articles)}

    def get(self, law: str, article: str) -> Article | None:
        """A deleted article does not exist."""
        place = self._places.get((law, article))
        return None if place is None else self.articles[place]

    def beside(self, article: Article, offset: int) -> Article | None:
        """The article of the same law that is `offset` existing articles further on."""
        place = self._places[article.law, article.id] + offset
        if 0 <= place < len(self.articles) and self.articles[place].law == article.law:
            return self.articles[place]
        return None


def bigrams(text: str) -> list[str]:
    """Japanese has no spaces, so the terms are pairs of characters, which never span punctuation."""
    runs = re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower())
    return [run[start : start + 2] for run in runs for start in range(max(len(run) - 1, 1))]


def build_index(corpus: pl.DataFrame) -> pl.DataFrame:
    """Captions are left out: questions quote them, so with them the search alone would answer."""
    return weigh([[] if deleted else bigrams(text) for text, deleted in corpus.select("text", "deleted").rows()])
