"""How wide a text is, and how to fit it into a given width. All lengths are in inches."""

import re
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import LoadFlags

from bakeoff.report.results import one_line

# One size for all text, in points: the least that a phone shows at 11 px.
FONT = 10
LEADING = 0.175

_WORD = re.compile(r"[\u2e80-\U0010ffff]|[^ /:._\-\u2e80-\U0010ffff]*[ /:._\-]*")


@cache
def _ems(character: str, bold: bool) -> float:
    """DejaVu Sans is wider than the fonts that a browser puts in its place. What it lacks counts as a full em."""
    if character >= "\U0001f000":
        return 1.3
    look = font_manager.FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")
    font = font_manager.get_font(font_manager.findfont(look))
    if character >= "\u2e80" or not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).horiAdvance / 6400


def inches(text: str, bold: bool = False) -> float:
    return sum(_ems(character, bold) for character in text) * FONT / 72


def words(text: str) -> list[str]:
    """The pieces between which a line may break, each with the marks that end it."""
    return [word for word in _WORD.findall(one_line(text)) if word]


def short(name: str, most: float, bold: bool = False) -> str:
    """Cut in the middle, since the variants of a design tend to differ at the end."""
    name = text = one_line(name)
    keep = min(len(name) // 2, 40)
    while inches(text, bold) > most and keep > 0:
        text, keep = f"{name[:keep]}…{name[-keep:]}", keep - 1
    return text


def wrap(text: str, most: float, lines: int = 3, bold: bool = False) -> list[str]:
    """Only what passes the last line is cut."""
    made = [""]
    for word in words(text):
        for piece in [word] if inches(word.rstrip(), bold) <= most else word:
            if len(made) < lines and made[-1] and inches((made[-1] + piece).rstrip(), bold) > most:
                made.append("")
            made[-1] += piece
    return [short(line.strip(), most, bold) for line in made if line.strip()]


def tick(value: float, _: object = None) -> str:
    size, unit = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{round(value / size, 9) + 0:g}".replace("-", "−") + unit
