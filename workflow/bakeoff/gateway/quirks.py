"""The ways in which a server departs from its API, and the errors that give each away.

Services are told apart by what they say, never by their address, so a proxy or a new service is served as well.
"""

import re
from collections.abc import Iterator
from enum import StrEnum, auto


class Quirk(StrEnum):
    """The values are stored in pins and published in manifests."""

    NO_TEMPLATE_KWARGS = auto()
    NO_MAX_TOKENS = auto()
    NO_SEED = auto()
    NO_RANDOM_SEED = auto()
    NO_TEMPERATURE = auto()
    NO_EFFORT = auto()
    NO_ENCRYPTED_REASONING = auto()
    NO_STOP = auto()
    NO_NAMED_TOOL = auto()
    NO_TOOL_CHOICE = auto()
    NO_FORMAT_WITH_TOOLS = auto()
    NO_JSON_SCHEMA = auto()
    NO_JSON_OBJECT = auto()
    NO_REASONING_BACK = auto()
    NO_SPEAKER_NAMES = auto()
    NO_TOOL_NAMES = auto()
    NO_USER_AFTER_TOOL = auto()
    NO_EMPTY_TURNS = auto()
    NEEDS_SIGNATURE = auto()
    NEEDS_REASONING = auto()
    ONLY_OWN_CALLS = auto()
    IGNORES_FORMAT = auto()
    NO_ADAPTIVE_THINKING = auto()
    NO_DISABLED_THINKING = auto()
    NO_THINKING_BETWEEN_TOOLS = auto()
    NO_EARLIER_THINKING = auto()


# Not a complaint about a value's range, which is the user's to mend.
_REFUSAL = (
    r"unsupported|not (be )?(support|permitted|allowed|compatible)|unknown|unrecogni[sz]ed|unexpected|deprecated"
    r"|unavailable|incompatible|cannot be combined|may (only|not)|only \S+ is allowed|must be '|supported string values"
)
_RANGE = (
    r"range|between|\bthan\b|at (most|least)|up to|too \w+|exceed|above|below|m(ax|in)imum|limit|positive|[<>≤≥]"
    r"|\d ?(to|and|-|\.\.|,) ?\d"
)
_DEMAND = r"missing|\black|\bneed|must (be (passed|sent|included|preserved)|have|include)|require|expected `"
_NAME = r"""['"`.]name\b"""

_SIGNS: dict[Quirk, tuple[str, ...]] = {
    Quirk.NO_TEMPLATE_KWARGS: ("chat_template_kwargs",),
    Quirk.NO_MAX_TOKENS: (r"\bmax_tokens\b", f"{_REFUSAL}|use .?max_completion_tokens"),
    Quirk.NO_SEED: (r"\bseed\b", _REFUSAL),
    Quirk.NO_RANDOM_SEED: (r"\brandom_seed\b", _REFUSAL),
    Quirk.NO_TEMPERATURE: (r"\btemperature\b", _REFUSAL),
    Quirk.NO_EFFORT: (r"reasoning\.effort|think value|not support thinking", f"{_REFUSAL}|invalid"),
    Quirk.NO_ENCRYPTED_REASONING: ("encrypted.content", _REFUSAL),
    Quirk.NO_STOP: (r"\bstop\b", _REFUSAL),
    Quirk.NO_NAMED_TOOL: ("tool_choice", _REFUSAL),
    Quirk.NO_TOOL_CHOICE: ("tool_choice", _REFUSAL),
    Quirk.NO_FORMAT_WITH_TOOLS: ("response.format|json mode|response mime type", "tool|function call", _REFUSAL),
    Quirk.NO_JSON_SCHEMA: ("response.format|json_schema|output.(config.)?format", f"{_REFUSAL}|explicitly set"),
    Quirk.NO_JSON_OBJECT: ("response.format|json_object", _REFUSAL),
    Quirk.NO_REASONING_BACK: (r"\b(reasoning(_content|_details)?|extra_content)\b", _REFUSAL),
    Quirk.NO_SPEAKER_NAMES: (_NAME, "messages", _REFUSAL),
    Quirk.NO_TOOL_NAMES: (_NAME, "messages", _REFUSAL),
    Quirk.NO_USER_AFTER_TOOL: ("role 'user' after role 'tool'",),
    Quirk.NO_EMPTY_TURNS: ("non-empty|must not be empty|either content or tool_calls",),
    Quirk.NEEDS_SIGNATURE: ("thought.?signature", _DEMAND),
    Quirk.NEEDS_REASONING: ("reasoning_content", _DEMAND),
    Quirk.NO_ADAPTIVE_THINKING: ("adaptive", f"{_REFUSAL}|does not match"),
    Quirk.NO_DISABLED_THINKING: ("thinking", "disabled", _REFUSAL),
    Quirk.NO_THINKING_BETWEEN_TOOLS: ("between_tools", f"{_REFUSAL}|does not match"),
    Quirk.NO_EARLIER_THINKING: ("thinking` block", "signature|invalid|cannot be modified"),
    Quirk.ONLY_OWN_CALLS: ("thought.?signature|reasoning.(content|details)|`thinking`", f"{_DEMAND}|not valid|corrupt"),
}


_SETTINGS = {
    "max_tokens": Quirk.NO_MAX_TOKENS,
    "seed": Quirk.NO_SEED,
    "random_seed": Quirk.NO_RANDOM_SEED,
    "temperature": Quirk.NO_TEMPERATURE,
}


def suggested_by(error: str, *, probing: bool) -> Iterator[Quirk]:
    """The quirks that would explain an error, the mildest first.

    A probe holds no text of the user's, so a setting that its error names alone is refused, in whatever words.
    """
    # A complaint about a schema names the properties in it, which may be called anything.
    if re.search("invalid schema", error, re.IGNORECASE):
        return
    error = re.sub(r"did you mean \S+", "", error)
    yield from (quirk for quirk, signs in _SIGNS.items() if all(re.search(s, error, re.IGNORECASE) for s in signs))
    named = [quirk for field, quirk in _SETTINGS.items() if re.search(rf"\b{field}\b", error, re.IGNORECASE)]
    if probing and len(named) == 1 and not re.search(_RANGE, error, re.IGNORECASE):
        yield from named
