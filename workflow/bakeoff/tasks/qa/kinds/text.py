"""Any other gold: the same words, whatever the case and typography, with the symbols that carry meaning."""

import re
import unicodedata
from functools import lru_cache

from bakeoff.tasks.qa.answers import UNANSWERABLE
from bakeoff.tasks.qa.extraction import HEDGES, without_aside
from bakeoff.tasks.qa.kinds import UNSPACED, dates, is_english, plain, with_digits

_LONGEST, _MOST_WORDS = 2000, 40
_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november"]
_MONTH = {name: n for n, month in enumerate([*_MONTHS, "december"], 1) for name in (month, month[:3])} | {"sept": 9}
_NAMED, _DAY = rf"(?P<m>{'|'.join(_MONTH)})\b\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th)?\b"
_DATES = [
    rf"\b(?:on )?(?:the )?{_DAY} (?:of )?{_NAMED}(?:,? (?P<y>\d{{4}})\b)?",
    rf"\b(?:on )?{_NAMED} {_DAY}(?:,? (?P<y>\d{{4}})\b)?",
    r"(?<![\d-])(?P<y>\d{4})[-/年](?P<m>\d\d?)[-/月](?P<d>\d\d?)(?![\d-])日?",
]
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth "
    "sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINAL = {word: f"{n}{word[-2:]}" for n, word in enumerate(_ORDINALS.split(), 1)}
_SAME_AS = {
    r"(?<=\b[a-z])\. ?(?=[a-z]\b)": "",
    r"(?:です|でした|である|だ|입니다)?[. ]*$": "",
    r"^(?:an?|the) (?!(?:major|minor|sharp|flat|positive|negative|and|or)\b)(?=\w\w)|(?<= )the (?=\w)": "",
    r"(?<=\d),(?=\d{3}(?!\d))|'(?=[^\W\d])|[・·]": "",
    r"(?<=\d) ?(?:-|to|~|〜) ?(?=\d)": "-",
    r"(?<=\d)(?=[ap]m\b)": " ",
    r",? (?:and|&) ": ", ",
    r" ?\bper ?cent\b": "%",
}
# Punctuation that means nothing in prose. Between digits, before a word or after one, some of it does.
_IDLE = re.compile(r"""(?<!\d)[,;:]|[,;:](?!\d)|\.(?!\w)|(?<!\d)["'](?!'*\()|(?<!\d)!(?![=\w])|[¡¿]""")
_HYPHEN = re.compile(r"(?<=[^\W\d])-(?=\w)|(?<=\d)-(?=[^\W\d])|(?<=[^\W\d]{2}) - (?=[^\W\d]{2})")
_TOKEN = re.compile(rf"\d+|[{UNSPACED}]|[^\W\d{UNSPACED}]+|\S")
_LINKS = {"is", "was", "are", "were", "in", "at", "on", "by", "from", "called", "named", "は", "是"}
_FILLERS = {*_LINKS, "the", "a", "an", "it", "its", "he", "she", "they", "that", "this", "so", "therefore", "of", "s"}
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_REMARK = re.compile(
    r"(?:an?|in|from|near|of|with|see|as|per|according to|based on|born|which|who|because|since|not"
    r"|also (?:known|called)) |[Ss]ources?\b|id |the [a-z]+ (?:of|in) "
)
_NO_ANSWER = re.compile(
    r"(?:(?:this|the) (?:question|answer|information) (?:is )?|it is |it |this is |there is )?"
    r"(?:unanswerable|unknown|none|n/a|null|no ?answer"
    r"|not (?:answerable|known|stated|mentioned|given|specified|provided"
    r"|available|found|in the \w+)|(?:can ?not|can't) be (?:answered|determined|found)|i (?:do not|don't) know"
    r"|(?:i )?(?:can ?not|can't|am unable to|unable to) (?:answer|determine|tell|find)"
    r"|impossible to (?:answer|say|tell)"
    r"|(?:no|not enough|insufficient) information"
    r"|(?:the )?(?:given |provided )?(?:passage|text|context|document|paragraph)s? "
    r"(?:does not|doesn't|do not) (?:say|state|mention|specify|provide|contain|give|answer))\b"
    r"|不明|回答不能|答えられません|わかりません|分かりません|記載(?:が|は)?(?:ありません|なし)|无法回答"
)


def _date(found: re.Match[str]) -> str:
    return f"{found['y'] or ''}/{_MONTH.get(found['m']) or int(found['m'])}/{int(found['d'])}"


@lru_cache(maxsize=4096)
def _keys(text: str) -> frozenset[tuple[str, ...]]:
    """Two, since a hyphen may stand for a space or for nothing."""
    text = with_digits(plain(text).casefold()).strip('" ')
    if len(text) <= _LONGEST:
        text = re.sub(r"[a-z]+", lambda word: _ORDINAL.get(word[0], word[0]), text)
        for pattern in _DATES:
            text = re.sub(pattern, _date, text)
        for pattern, replacement in _SAME_AS.items():
            text = re.sub(pattern, replacement, text)
    if not re.search(r"[-+*/=<>^|&]|[\w']\(", _HYPHEN.sub("", text)):
        text = re.sub(r"[()]", " ", text)
    bare = _IDLE.sub(" ", text)
    return frozenset(tuple(_TOKEN.findall(_HYPHEN.sub(gap, bare)) or [text]) for gap in (" ", ""))


def same(answer: str, gold: str) -> bool:
    # CO is carbon monoxide, and Co cobalt; -v and -V are two flags.
    if all(re.fullmatch(r"[-A-Z][A-Za-z]\.?", side) for side in (answer, gold)):
        return answer[:2] == gold[:2]
    return bool(answer) and bool(_keys(answer) & _keys(gold.rstrip("?") if "?" not in answer else gold))


def _unaccented(text: str) -> str:
    return re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))


def _without_repeated(answer: str, question: str) -> list[str]:
    """Ada, of "The mill was built by Ada" and of "Ada built the mill", where the rest only repeats the question."""
    stems = {word[:4] for word in _WORD.findall(question.casefold())} - {"not", "no", "t", "or", "and", "than"}
    words = list(_WORD.finditer(answer))[:_MOST_WORDS]
    known = [word[0].casefold() in _FILLERS or word[0].casefold()[:4] in stems for word in words]
    claims = []
    for at, word in enumerate(words):
        is_link = word[0].casefold() in _LINKS or answer[: word.end()].casefold() == "it's"
        if is_link and all(known[: at + 1]):
            claims.append(answer[word.end() :].lstrip(", "))
        goes_on = word[0].islower() and word[0] != "of" and answer[word.start() - 1] == " "
        if goes_on and 0 < at < len(words) - 2 and len(words) < _MOST_WORDS and all(known[at:]):
            claims.append(answer[: word.start()])
    return claims


def _declines(said: str) -> bool:
    """Not so "not stated, but probably 1890" or "unknown; 1890", which are guesses, nor "Unknown Pleasures"."""
    if not (found := _NO_ANSWER.match(said)):
        return False
    rest = said[found.end() :]
    goes_on = re.match(
        r"$|[.,;:で]| [-(]| (?:in|from|by|based|with|is|to|about|wh\w+|how|the|this|that|an?|any)\b", rest
    )
    guesses = re.search(r"\b(?:but|however|though|maybe|perhaps|possibly|probably|likely|guess)\b|^\W*or\b", rest)
    offers = re.fullmatch(r" ?[,;:(-] ?(\S+(?: \S+)?)", rest)
    return bool(goes_on and not guesses and (not offers or _NO_ANSWER.match(offers[1])))


def _is_remark(bracketed: str, head: str, gold: str) -> bool:
    """Nothing tells `Ghent (Belgium)` from `Ghent (Bruges)`, so brackets must hold what cannot be a second answer."""
    # As in `in Ghent (in Bruges)` and `apple (a pear)`.
    opens_alike = bracketed.casefold().split()[:1] == head.casefold().split()[:1] != ["the"]
    if opens_alike or (gold.islower() and re.fullmatch(r"an? \S+( \S+)?", bracketed)):
        return same(bracketed, gold)
    initials = "".join(word[0] for word in gold.split() if word[0].isupper())
    is_number = not re.search(r"[^\W\d]", bracketed) and not re.search(r"\d", gold)
    # Kana after kanji give their reading.
    is_reading = re.fullmatch("[ぁ-ゖー ]+", bracketed) and re.search("[一-鿿]", gold)
    return bool(_REMARK.match(bracketed) or is_number or is_reading or bracketed == initials or same(bracketed, gold))


def fits(gold: str, question: str) -> bool:
    return True


def judge(answer: str, gold: str, question: str) -> bool | None:
    if dates.is_copied(answer, gold, question):
        return False
    if same(answer, gold) or len(answer) > _LONGEST:
        return same(answer, gold) or None
    if gold == UNANSWERABLE:
        return _declines(plain(answer).casefold().strip("\"'<>[]()")) or None
    said = [claim for claim in claims(answer, gold, question) if not dates.is_copied(claim, gold, question)]
    if is_english(question) and gold[:1].isupper():
        said, gold = list(map(_unaccented, said)), _unaccented(gold)
    return any(same(claim, gold) or dates.same(claim, gold, question) for claim in said) or None


def claims(answer: str, gold: str, question: str) -> list[str]:
    """The answer without its remark, and without the words that only repeat the question."""
    if len(answer) > _LONGEST:
        return []
    head, aside = without_aside(answer)
    if re.match(r" ?[(（]", answer.removeprefix(head)) and not _is_remark(aside, head, gold):
        return []
    if HEDGES.search(head):
        return [head]
    # Where the question names the gold, as in "A or B?", a sentence of its words can say either.
    is_named = gold.casefold() in question.casefold()
    return [head, *_without_repeated(plain(head), "" if is_named else question)]
