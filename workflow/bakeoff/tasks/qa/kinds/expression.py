"""A gold that is a formula, an equation, an interval or a set, compared by math-verify."""

import re

from bakeoff.tasks.qa.extraction import HEDGES, without_aside
from bakeoff.tasks.qa.kinds import plain, without_echo
from bakeoff.tasks.qa.kinds.algebra import equivalent

_LONGEST = 300
_FUNCTIONS = "sqrt|arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp|pi"
_AS_LATEX = {
    r"\*\*": "^",
    r"(?<=\d)e(-?\d+)\b": r"\\cdot 10^{\1}",
    r"\^\(([^()]*)\)|\^(-?\d+)": r"^{\1\2}",
    r"(?:√|(?<!\\)sqrt) ?(?:\(([^()]*)\)|(\d+|[a-z]))": r"\\sqrt{\1\2}",
    rf"(?<![\\a-z])({_FUNCTIONS})(?![a-z])": r"\\\1 ",
    "π": r"\\pi ",
    r"∞|(?<![\\a-z])inf(?:inity)?\b": r"\\infty ",
    "[×·]": r"\\cdot ",
    "∪": r"\\cup ",
    "±": r"\\pm ",
    r"<=|\\leq(?![a-z])": r"\\le ",
    r">=|\\geq(?![a-z])": r"\\ge ",
    "!=": r"\\ne ",
    r"\\[dt]frac": r"\\frac",
    r" and ": ", ",
}
_UNIT = re.compile(
    r"(?<=[\w})])(?:\\[, ]| )?\\(?:text|mathrm)"
    r"\{ ?(?:(?:square|cubic) )?(?:[ck]?m|units?|inches|feet|meters)\}(?:\^\{?[23]\}?)?$"
)
_MATH = re.compile(
    r"\\[A-Za-z{]|\^|[a-z\d)] ?(?:[+*=<>]|-(?= ?[a-z(])) ?[-a-z\d(]|\d[a-z]\b|\b[a-z] ?[-/] ?\d|\d/[a-z(]"
    r"|^[(\[{].+,.+[)\]}]$"
)


def _latex(text: str) -> str:
    text = plain(text).rstrip(". ")
    for pattern, replacement in _AS_LATEX.items():
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _tight(text: str) -> str:
    return re.sub(r"\s|(?<=\^)\{(\w)\}", r"\1", _latex(text))


def _is_formula(latex: str) -> bool:
    """math-verify would read a word as a product of its letters, in any order."""
    bare = re.sub(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+", " ", latex)
    allowed = re.fullmatch(r"[A-Za-z\dα-ω\s\\{}()\[\]+\-*/^_=<>|,.!&°%]+", bare + " ")
    return len(latex) <= _LONGEST and bool(allowed) and not re.search(r"[A-Za-z]{4}|\b(?:or|not?|is|the)\b|__", bare)


def fits(gold: str, question: str) -> bool:
    latex = _latex(gold[: _LONGEST + 1])
    is_name = "\\" not in latex and re.search(r"[A-Za-z]{3}|[A-Z]{2}|^[a-z]+-[a-z]{2}|^[a-z]{2}-|^\d+0s$", latex)
    return _is_formula(latex) and bool(_MATH.search(latex)) and not is_name


def judge(answer: str, gold: str, question: str) -> bool | None:
    if len(answer) > 2 * _LONGEST:
        return None
    head, aside = without_aside(answer)
    # In "2 (x + 1)" the brackets are no aside.
    text = head if re.search(r"(?<![\\A-Za-z])[A-Za-z]{4}", aside) else answer
    text = without_echo(text, question)
    if (sentence := re.match(r"[A-Za-z ,]+ (?:is|are|equals) (?!not)(.+)", text)) and not HEDGES.search(text):
        text = sentence[1]
    text = re.sub(r"(?<=\S) ?(?:≈|\\approx) ?-?[\d.]+(?=\$?\.?$)| (?:square |cubic )?units\.?$", "", text)
    if _tight(text) == _tight(gold):
        return True
    # Asked to expand (x+1)^2, a model has not done so by copying it.
    if fits(text, question) and _tight(text) in _tight(question):
        return False
    given, wanted = (_latex(_UNIT.sub("", side)) for side in (text, gold))
    if all(sides := [_UNIT.search(text), _UNIT.search(gold)]) and len({side and _tight(side[0]) for side in sides}) > 1:
        return False
    # math-verify takes [3, 1] for (3, 1).
    brackets = [re.findall(r"^[(\[]|[)\]]$", side) for side in (given, wanted) if "," in side]
    if len(brackets) == 2 and all(brackets) and brackets[0] != brackets[1]:
        return False
    if not (_is_formula(given) and _is_formula(wanted)):
        return None
    # math-verify folds case, and would take r for R.
    letters = [set(re.findall(r"[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", side))) for side in (given, wanted)]
    if any(letter.swapcase() in letters[1] for letter in letters[0] - letters[1]):
        return False
    return equivalent(given, wanted)
