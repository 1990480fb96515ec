"""The names that laws go by, and the law of the corpus that a name stands for."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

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
