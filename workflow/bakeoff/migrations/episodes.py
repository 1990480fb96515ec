"""Finished episodes and their seconds, as the journals of releases 6f0b130 and c52bb4d hold them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bakeoff.core.files import hash_value

_NOTICEABLE_SECONDS = 1.0


def upgrade(kept: Mapping[str, Any]) -> dict[str, Any]:
    """Before format 4 of the journal, an episode was kept without its requests."""
    return {**kept, "requests": kept.get("requests") or []}


def replayable_was_the_default(kept: Mapping[str, Any]) -> bool:
    """If so, that its turns say `replayable` does not show that its environment touches nothing real."""
    return "files" not in kept


def may_have_shared_a_store(kept: Mapping[str, Any]) -> bool:
    """With other episodes, if its design has one. Not said of one whose tools would have to run again."""
    return "files" not in kept and not any(call["origin"] == "recorded" for call in kept["tool_calls"])


def earlier_seconds(find: Callable[[str], Any], episode: object, calls: Sequence[str], measured: float) -> float:
    """The time of the calls alone was stored. It stands unless the design proves to take time of its own."""
    stored = find(hash_value([episode, "seconds", calls]))
    return float(stored) if stored is not None and measured < stored + _NOTICEABLE_SECONDS else measured
