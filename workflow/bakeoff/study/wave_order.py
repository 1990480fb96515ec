"""The order in which a study in waves takes its items, and after how many of them it looks."""

from collections.abc import Iterable

from bakeoff.core.files import hash_text

_MOST_LOOKS, _LEAST_WAVE = 10, 20


def wave_order(items: Iterable[str], seed: int, most: int | None = None) -> list[str]:
    """Shuffled by a hash, which no library's upgrade can change, and in which further items move none of these."""
    return sorted(set(items), key=lambda item: hash_text(f"{seed} {item}"))[:most]


def look_sizes(items: int) -> list[int]:
    """The number of items at each look."""
    looks = max(min(_MOST_LOOKS, items // _LEAST_WAVE), 1)
    return [-(-look * items // looks) for look in range(1, looks + 1)]
