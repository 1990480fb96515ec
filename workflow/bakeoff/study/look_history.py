"""The paths that a study's looks have taken, so that neither paying for another nor having peeked goes unsaid.

It is in the journal, since deleting results/ does not make a look unseen. Only a look writes it, one at a time.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json

FORMAT = 1
FILE = "looks.json"


class Step(BaseModel):
    """What one look decided."""

    running: list[str]
    pick: str | None


class Setting(BaseModel):
    designs: dict[str, str]
    """Each with the hash of all that it ran with."""
    items: int
    order: str
    rule: dict[str, Any]
    questions: int | None = None
    repeats: int | None = None


class Walk(BaseModel):
    time: str
    setting: Setting
    steps: list[Step]
    approved: str | None = None

    def waves_of(self, design: str) -> int:
        """How many it was given, whether or not the last of them finished."""
        return 1 + sum(design in step.running for step in self.steps)

    def has_episodes_of(self, other: "Walk") -> bool:
        return self.setting.model_dump(exclude={"rule"}) == other.setting.model_dump(exclude={"rule"})

    def follows(self, other: "Walk") -> bool:
        """Whether the two are one path, as far as both go."""
        return self.setting == other.setting and all(a == b for a, b in zip(self.steps, other.steps, strict=False))


class LookHistory:
    def __init__(self, journal: Path) -> None:
        self._path = journal / FILE
        try:
            stored: Any = read_json(self._path) if self._path.exists() else {"format": FORMAT, "walks": []}
            if stored["format"] > FORMAT:
                raise BakeoffError(f"{self._path}: written by a newer bakeoff; upgrade bakeoff")
            self.walks = [Walk(**walk) for walk in stored["walks"]]
            self._after_fixed = bool(stored.get("after_fixed"))
        except (ValueError, KeyError, TypeError):
            raise BakeoffError(
                f"{self._path}: the file is damaged. Restore it, or delete this one file, which holds no paid call; "
                "the report can then no longer tell of earlier looks."
            ) from None

    def revived(self, walk: Walk) -> list[str]:
        """The designs that an earlier path had stopped, and that this one gives a wave which they have never had."""
        earlier = [one for one in self.walks if one.has_episodes_of(walk)]
        return [
            design
            for design in walk.steps[-1].running
            if any(design not in one.steps[-1].running for one in earlier)
            and walk.waves_of(design) > max(one.waves_of(design) for one in earlier)
        ]

    def has_approved(self, walk: Walk, token: str) -> bool:
        """The token alone is not enough: it stays the same when a file that the scorer reads changes."""
        return any(one.approved == token and walk.follows(one) for one in self.walks)

    def record_fixed_size(self) -> None:
        """That the test split had been scored at a fixed size before the first look."""
        self._after_fixed = True
        self._write()

    def record(self, walk: Walk) -> None:
        """A walk along the latest path only lengthens it."""
        last = self.walks[-1] if self.walks else None
        if last and walk.follows(last):
            last.steps, last.approved = max(last.steps, walk.steps, key=len), walk.approved or last.approved
        else:
            self.walks.append(walk)
        self._write()

    def _write(self) -> None:
        walks = [one.model_dump() for one in self.walks]
        write_json(self._path, {"format": FORMAT, "after_fixed": self._after_fixed, "walks": walks})

    def deviations(self, in_waves: bool) -> list[dict[str, Any]]:
        """For the manifest."""
        found: list[tuple[str | None, str, str]] = [
            (later.time, *change) for earlier, later in pairwise(self.walks) for change in _changes(earlier, later)
        ]
        if self._after_fixed and in_waves:
            found.insert(0, (None, "stopping", f"{_AFTER_FIXED} {_PEEKED}"))
        if self.walks and not in_waves:
            found.append((None, "stopping", f"{_after(self.walks[-1])}, the study went on at a fixed size. {_PEEKED}"))
        return [
            {"time": time, "reason": reason, "changed": [what], "automatic": True, "after_look": True}
            for reason, (time, what) in {reason: (time, what) for time, what, reason in found}.items()
        ]


_PEEKED = "The chance of a wrong pick may then be above alpha."
_AFTER_FIXED = (
    "Waves were chosen after the test split had been scored at a fixed size, so episodes that count as saved "
    "may have been paid for."
)


def _after(walk: Walk) -> str:
    return f"After look {len(walk.steps)}"


def _changes(earlier: Walk, later: Walk) -> Iterator[tuple[str, str]]:
    """An edit to a design or a model is none: it makes new episodes, and a freeze asks for its reason."""
    old, new = earlier.setting, later.setting
    changes = {}
    if old.items != new.items:
        changes["maximum size"] = f"the maximum went from {old.items:,} to {new.items:,} items"
    elif old.order != new.order:
        changes["order"] = "the items or their order changed"
    elif old.questions and new.questions and old.questions != new.questions:
        changes["questions"] = f"the same items went from {old.questions:,} to {new.questions:,} questions"
    if old.repeats and new.repeats and old.repeats != new.repeats:
        changes["repeats"] = f"the repeats went from {old.repeats} to {new.repeats}"
    if added := [name for name in new.designs if name not in old.designs]:
        changes["designs added"] = f"the study gained {', '.join(added)}"
    if removed := [name for name in old.designs if name not in new.designs]:
        changes["designs removed"] = f"the study lost {', '.join(removed)}"
    for key, value in new.rule.items():
        if value != old.rule.get(key):
            changes[key] = f"the plan's {key} went from {old.rule.get(key)} to {value}"
    for what, change in changes.items():
        yield what, f"{_after(earlier)}, {change}. {_PEEKED}"
    if old == new:
        yield "path", f"The looks were decided again from new scores or costs, and the path changed. {_path(earlier)}"


def _path(walk: Walk) -> str:
    last = walk.steps[-1]
    stops = [f"{name} after look {walk.waves_of(name)}" for name in walk.setting.designs if name not in last.running]
    return f"The earlier path had stopped {', '.join(stops) or 'no design'}, and picked {last.pick or 'none'}."
