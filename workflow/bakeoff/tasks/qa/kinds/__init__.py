"""The kinds of gold, a module each, and the plain form of text in which they all compare.

Each has `fits(gold, question)`, and `judge(answer, gold, question)`, which is None where the answer cannot be read as
one of that kind. An answer that hedges, or names two, is never right. `dates`, `lists` and `stated` serve the kinds.
"""

import re
import unicodedata

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"

_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‐‑‒–—−", "-"), **dict.fromkeys("‘’ʼ´", "'"), **dict.fromkeys("“”„«»「」『』《》", '"')}
    | {"≤": "<=", "≥": ">=", "≠": "!=", "⁄": "/", "。": ".", "।": ".", "、": ",", "♯": "#", "\ufe0f": ""}
)
_LATEX = {
    r"\\(?:text|textbf|textit|mathrm|mathbf|mbox)\s?\{([^{}]*)\}": r"\1",
    r"\^\{?\\circ\}?|\\degree": "°",
    r"\\[()\[\]!]|\\(?:left|right|displaystyle)\b": "",
    r"(?<![\\\w])\$\$?((?:[^$\\]|\\.){1,500})(?<!\s)\$\$?(?!\d)": r"\1",
    r"\{,\}": ",",
    r"(?<!\\)\\[,;: ]|\\q?quad": " ",
    r"\\([$%&#])": r"\1",
}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL = {word: n for n, word in enumerate([*_UNITS.split(), "seventeen", "eighteen", "nineteen"])}
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = _SMALL | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_TO_99 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_UNITS.split()[1:10])}))?|{'|'.join(_SMALL)})\b"
_TO_999 = rf"{_TO_99}(?: hundred\b(?:(?: and)? {_TO_99})?)?"
_IN_WORDS = re.compile(rf"\b{_TO_999}(?: (?:[mb]illion|thousand)\b(?:,?(?: and)? {_TO_999})?){{0,3}}", re.IGNORECASE)


def plain(text: str) -> str:
    """NFKC alone would make 22 of 2², and 21/2 of 2½."""
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    for pattern, replacement in _LATEX.items():
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split()).strip("✅✔✓☑👍🎉😊🙂👉 ")


def with_digits(text: str) -> str:
    """English number words become digits."""

    def digits(found: re.Match[str]) -> str:
        total = group = 0
        for word in re.findall(r"\w+", found[0].casefold()):
            if word == "hundred":
                group *= 100
            elif word in SCALES:
                total, group = total + group * SCALES[word], 0
            else:
                group += _VALUES.get(word, 0)
        return str(total + group)

    return _IN_WORDS.sub(digits, text)


def without_echo(text: str, question: str) -> str:
    """Of "12 times 3 is 36" the 36, where the question has "12 times 3"."""
    found = re.fullmatch(r"(.+?) (?:is equal to|equals|(?:simplifies|expands|evaluates) to|is) (.+)", text)
    is_echo = found and re.search(r"[\d+^]", found[1]) and plain(found[1]).casefold() in plain(question).casefold()
    return found[2] if found and is_echo else text


def asking_part(question: str) -> str:
    """From the last paragraph with a question mark on, so that a passage before it states nothing of the answer."""
    return question[max(0, question.rfind("\n\n", 0, max(0, question.rfind("?")))) :]


def is_english(question: str) -> bool:
    return bool(
        re.search(
            r"\b(?:the|what|which|who|how|where|when|is|are|of|and|many|find|there|she|he|it)\b",
            question,
            re.IGNORECASE,
        )
    )
