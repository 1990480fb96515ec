"""What may not pass from a log into a comparison: costs that cannot be, and the keys and paths in error messages."""

import re
from dataclasses import replace
from typing import TypeVar

from bakeoff.core.secrets import KEY, scrub_error
from bakeoff.inputs.logs.log import Log, LoggedEpisode, Message

_Costly = TypeVar("_Costly", LoggedEpisode, Message)

_COSTS = ("tokens_in", "tokens_out", "tokens", "money", "seconds")
_MOST = 1e15
_PRIVATE = {
    KEY: re.compile(r"(?i)\b(sk-|hf_|AIza)[\w*.-]{8,}|(?<=key=)[^\s\"']{8,}"),
    "[folder]/": re.compile(r"(?<![\w.\]/\\])(~?/|[A-Za-z]:\\+)([^\s/\\\"']+[/\\]+)+"),
}


def screened(log: Log) -> Log:
    odd = [episode.question_id for episode in log.episodes if _impossible(episode)]
    warning = (
        f"{log.path.name}: in {len(odd):,} of its episodes a cost is not a number of 0 or more, and is left out "
        f"(first: {min(odd, default=''):.80})"
    )
    episodes = [
        replace(
            _with_possible_costs(episode),
            error=episode.error and public(episode.error),
            messages=list(map(_with_possible_costs, episode.messages)),
        )
        for episode in log.episodes
    ]
    return replace(log, episodes=episodes, warnings=[*log.warnings, *[warning] * bool(odd)])


def _impossible(costly: LoggedEpisode | Message) -> list[str]:
    costs = {name: cost for name in _COSTS if (cost := getattr(costly, name, None)) is not None}
    return [name for name, cost in costs.items() if type(cost) not in (int, float) or not 0 <= cost < _MOST]


def _with_possible_costs(costly: _Costly) -> _Costly:
    for name in _impossible(costly):
        costly = replace(costly, **{name: None})  # type: ignore[arg-type]
    return costly


def public(error: str) -> str:
    """A log's keys are in no config, so more is taken for one."""
    error = scrub_error(error)
    for mask, pattern in _PRIVATE.items():
        error = pattern.sub(mask, error)
    return error
