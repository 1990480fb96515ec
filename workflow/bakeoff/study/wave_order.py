"""The order in which a study in waves takes its items, and after how many of them it looks."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from bakeoff.core.files import hash_text

_MOST_LOOKS, _LEAST_WAVE = 10, 20


def wave_order(items: Iterable[str], seed: int, most: int | None = None) -> list[str]:
    """Shuffled by a hash, which no library's upgrade can change, and in which further items move none of these."""
    return sorted(set(items), key=lambda item: hash_text(f"{seed} {item}"))[:most]


def look_sizes(items: int) -> list[int]:
    """The number of items at each look."""
    looks = max(min(_MOST_LOOKS, items // _LEAST_WAVE), 1)
    return [-(-look * items // looks) for look in range(1, looks + 1)]


class Waves(NamedTuple):
    """What sets the looks of a study in waves. Its outcomes carry this, in the column `stopping` of each test row."""

    seed: int
    max_items: int

    @classmethod
    def parse(cls, cell: str | None) -> "Waves | None":
        found = re.fullmatch(r"waves seed=(-?\d{1,30}) max_items=(\d{1,7})", cell or "")
        return cls(int(found[1]), int(found[2])) if found else None

    def mark(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        cell = f"waves seed={self.seed} max_items={self.max_items}"
        return outcomes.with_columns(stopping=pl.when(split="test").then(pl.lit(cell)))
