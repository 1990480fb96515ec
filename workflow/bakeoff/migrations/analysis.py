"""Analysed results that lack what the report and `bakeoff compare` now read from them."""

import json
from collections.abc import Iterable
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import OUTCOMES, STOPPING, Row


def unnamed_cost_measure(summary: Iterable[Row]) -> str | None:
    """Until the recommendation named its measure, designs were ranked by tokens if all of them had some."""
    return "tokens" if all(row["tokens_mean"] is not None for row in summary) else None


def models_by_key(settings: Row) -> dict[str, Row]:
    """`settings` are a manifest, or one of its conditions. Without `models`, they have only the study's own model."""
    only = {"decoding": {}, **settings, "extra_body_values": {}, "prices": None}
    return dict(settings.get("models") or ({"model": only} if settings.get("model") else {}))


def waves_beside(file: Path) -> tuple[int, int] | None:
    """The seed and the most items of a study in waves. c52bb4d did not mark its outcomes, but the results tell."""
    folder, manifest = file.parent, file.parent / "manifest.json"
    if file != OUTCOMES.path(folder) or (stopping := STOPPING.scan_if_there(folder).collect()).is_empty():
        return None
    try:
        return int(json.loads(manifest.read_bytes())["seed"]), stopping["max_items"][0]
    except (OSError, ValueError, LookupError, TypeError):
        raise BakeoffError(f"{folder}: the record of its waves is damaged; run the study again") from None
