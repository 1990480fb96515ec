"""The frozen block of preregistration.md in earlier formats.

Format 1 was written by release 6f0b130. It has today's keys, but does not give its format. Its hashes cannot be
made again from anything but what they were made of, so two things of that release live on here: its scoring rule, and
the hashes of its built-in code.
"""

from functools import cache
from pathlib import Path
from typing import Any

from bakeoff.core.files import read_json

UNSAID_RULE = "exact_match"
"""That release's default for `scoring.correct`. A frozen hash or a manifest that names no rule means this one."""


def with_format(block: dict[str, Any]) -> dict[str, Any]:
    return {"format": 1} | block


def scoring_defaults(block_format: int) -> dict[str, str]:
    """The keys of `scoring` whose defaults were others when a block of this format was frozen."""
    return {"correct": UNSAID_RULE} if block_format == 1 else {}


def knew_listed_prices(block_format: int) -> bool:
    """Before format 3, a study without `prices` was ranked by tokens, and so that is what it froze."""
    return block_format >= 3


def hashes_of_version(file: Path, version: int) -> dict[str, str] | None:
    """That release knew built-in code by its bytes, and the hashes that it wrote stand for version 1 ever since."""
    return _hashes().get(f"{file.parent.name}/{file.stem} {version}")


@cache
def _hashes() -> dict[str, dict[str, str]]:
    hashes: dict[str, dict[str, str]] = read_json(Path(__file__).with_name("frozen_hashes.json"))
    return hashes
