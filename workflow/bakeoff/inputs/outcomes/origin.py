"""What the files say of the task, the models and the days on which they ran."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import PureWindowsPath
from typing import Any

from bakeoff.core.files import read_json
from bakeoff.core.tables import EPISODES, Row
from bakeoff.inputs.logs.log import Log
from bakeoff.inputs.outcomes.parts import Part
from bakeoff.inputs.rows import whole_text


def _day(time: Any) -> str | None:
    """As the log wrote it: most give no time zone."""
    try:
        return date.fromisoformat(str(time)[:10]).isoformat()
    except ValueError:
        return None


def _without_folders(name: str) -> str:
    """A local model is named by its path, and a report must not say where files are."""
    path = PureWindowsPath(name)
    return path.name if path.root or name.startswith((".", "~")) else name


def model_of(log: Log) -> str | None:
    model = log.model or log.design.get("model") or log.design.get("provider")
    # A promptfoo provider may be an address, with a key in it.
    return _without_folders(whole_text(str(model))) if model and "://" not in str(model) else None


def _of(part: Part) -> dict[str, Iterable[Any]]:
    if log := part.log:
        return {"tasks": [log.task or log.dataset], "models": [model_of(log)], "days": map(_day, log.times)}
    if not (part.is_study and (file := part.file.with_name("manifest.json")).is_file()):
        return {}
    if "task" not in (manifest := read_json(file)):
        return dict(manifest.get("origin") or {})
    cards = [one["model"] for one in (manifest.get("models") or {}).values()] or [manifest.get("model")]
    days = EPISODES.scan_if_there(file.parent).select("date").unique().collect()["date"]
    return {"tasks": [manifest["task"]], "models": [card["name"] for card in cards if card], "days": days}


def origin_of(parts: Sequence[Part]) -> Row:
    """`partial` names the lists to which some file had nothing to add."""
    told = list(map(_of, parts))
    origin: Row = {"partial": []}
    for key in ("tasks", "models", "days"):
        each = [[_without_folders(whole_text(str(value))) for value in one.get(key, ()) if value] for one in told]
        origin[key] = sorted({value for values in each for value in values})
        if any(each) and (not all(each) or any(key in one.get("partial", ()) for one in told)):
            origin["partial"].append(key)
    return origin
