"""A gold of several items. Their order is free only where the question asks for several things, and for no order."""

import re

from bakeoff.tasks.qa.kinds import asking_part, plain, text

_MOST_ITEMS = 30
_SEVERAL = re.compile(
    r"(?i)\b(?:(?:which|what|name|give|identify)(?: of)?(?: the)? (?:two|three|four|five|six|seven|[2-9]|all|both)"
    r"|(?:which|what|name the) (?:(?!is |was |does |has )\w+ )?(?!(?:is|was|does|has|\w+[sui]s)\b)\w+s"
    r"|(?:who|what|which) (?:are|were))\b|(?:^|[.?:,] |\n|please )list\b"
)
# In "Who came first and second?" and "What are x and y?" the place of an item says what it answers.
_ORDERED = re.compile(
    r"(?i)\b(?:(?<!any )order\w*|sort\w*|rank\w*|sequence\w*|respective\w*|chronolog\w+|alphabet\w+|arrang\w+"
    r"|(?:a|de)scending|(?:in|de)creasing|revers\w+|first|last|next|then|top|start\w*|begin\w*|followed|and"
    r"|from .{1,60} to|(?:north|south|east|west|left|right|high|low|old|new) to|\w*clockwise|as they|each"
    r"|(?:list|name|give) [^.?]{1,60} by(?! the| an? )"
    r"|\w{3,}est|routes?|paths?|steps|stages|phases|coordinates|dimensions|digits|terms|words|lyrics|output|returns?)\b"
)


def _items(listed: str) -> list[str]:
    """The comma of 1,250 separates nothing, nor does an "and" before the last comma."""
    listed = plain(listed).rstrip(".")
    inner = re.fullmatch(r"\[(.*)\]", listed)
    *items, last = re.split(r"[,;] ?" if inner else r"; ?|, |,(?!\d{3}\b)", inner[1] if inner else listed)
    return [item.strip("'\" ") for item in (*items, *re.split(r"(?:^| )(?:and|&) ", last)) if item]


def _is_a_set(wanted: list[str], asked: str) -> bool:
    if not (several := _SEVERAL.search(asked)) or _ORDERED.search(asked):
        return False
    # "What are the length, width, height?" gives each item a place. So may a gold of numbers that do not rise.
    numbers = [float(item) for item in wanted if re.fullmatch(r"-?\d+(?:\.\d+)?", item)]
    return not re.match(r"[^.?]*,", asked[several.end() :]) and numbers == sorted(numbers)


def same(answer: str, gold: str, question: str) -> bool:
    wanted = _items(gold)
    if not 1 < len(wanted) <= _MOST_ITEMS or re.search(r"[(){}]", gold):
        return False
    asked = asking_part(question)
    is_bracketed = gold.startswith("[")
    # Where no list is asked for, [1, 3] may be an interval.
    if is_bracketed and not re.search(r"(?i)\blist\b", asked):
        return False
    is_free = "any order" in asked or (not is_bracketed and _is_a_set(wanted, asked))
    if not (is_free or is_bracketed):
        return False
    return any(_pair_off(_items(claim), wanted, is_free) for claim in text.claims(answer, gold, question))


def _pair_off(given: list[str], wanted: list[str], in_any_order: bool) -> bool:
    if len(given) != len(wanted):
        return False
    for item in wanted:
        found = next((one for one in (given if in_any_order else given[:1]) if text.same(one, item)), None)
        if found is None:
            return False
        given.remove(found)
    return True
