"""The protocol of a study as named hashes, holding the test split to the frozen ones, and listing each deviation.

A study in waves can also deviate by what it does after a look. `LookHistory` keeps the paths that its looks have
taken, so that neither paying for another nor having peeked goes unsaid.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json, write_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.provenance.code import Hashes, by_bytes
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.setup import Setup
from bakeoff.study import sources
from bakeoff.study.analysis_plan import WAVES_VERSION
from bakeoff.study.config import BASE, card_name
from bakeoff.study.designs import BUILT_IN
from bakeoff.study.folder import Study
from bakeoff.study.layout import model_card, order_of_items
from bakeoff.study.models import MAIN, ChosenModel, Model
from bakeoff.study.preregistration import FILE

PLAN = "analysis plan"


def _without_defaults(section: BaseModel, **only: Any) -> dict[str, Any]:
    """Defaults are left out, so that a key added by a later release changes no frozen hash."""
    return section.model_dump(mode="json", exclude_defaults=True, **only)


def _reads_data(study: Study) -> bool:
    """A built-in task keeps a file's spare columns for a scorer, and unless one asks for them they play no part."""
    scorer = study.scorer
    return not study.plugin.built_in or bool(scorer and "data" in sources.parameters(scorer.file, scorer.name))


DigestOf = Callable[[str, ChosenModel], str | None]
"""Of a model under a condition, where it is known."""


def _identity(setup: Setup, model: Model) -> list[Any]:
    return [setup.config.server_owner(model), model.provider, model.name, model.decoding, model.failures]


def _model_parts(setup: Setup, digest_of: DigestOf) -> dict[str, Any]:
    """The study's model under each condition, and each further one that a design calls, or that grades."""
    config, used = setup.config, setup.called_models()
    places = {"" if name == BASE else f" of {name}": (name, config.main(name)) for name in config.condition_names}
    in_base = {chosen.key: chosen.model for condition, chosen in used if condition == BASE}
    for condition, chosen in used:
        if chosen.key != MAIN and condition == BASE:
            places[f" of {chosen.key}"] = condition, chosen
        elif chosen.key != MAIN and _identity(setup, chosen.model) != _identity(setup, in_base[chosen.key]):
            places[f" of {chosen.key} under {condition}"] = condition, chosen
    parts: dict[str, Any] = {}
    for of, (condition, chosen) in places.items():
        model = chosen.model
        parts[f"model{of}"] = [model.provider, setup.study.model_name(model)]
        parts[f"decoding{of}"] = _without_defaults(model, include=set(model.decoding))
        if model.failures:
            parts[f"declared failures{of}"] = sorted(model.failures)
        if (condition, chosen) in used and (digest := digest_of(condition, chosen)):
            parts[f"model digest{of}"] = digest
    return parts


def protocol_hashes(setup: Setup, digest_of: DigestOf) -> Hashes:
    """It goes by content: where files are, the dev split, shards, slots and the server's address are not in it."""
    study, config = setup.study, setup.config
    asked = study.table(QUESTIONS).filter(split="test").sort("question_id").drop([] if _reads_data(study) else "data")
    parts: dict[str, Any] = {
        **study.extended.protocol(),
        "questions": [{name: value for name, value in row.items() if value} for row in asked.to_dicts()],
        "seed": config.seed,
        "repeats": config.repeats.test,
        "tools": setup.tools,
        "scoring rule": setup.scoring_rule,
        PLAN: _without_defaults(setup.preregistration.plan),
    }
    if setup.in_waves:
        parts["waves"] = [WAVES_VERSION, order_of_items(study, setup.preregistration.plan.max_items)]
    if asked["persona"].count():
        parts["simulated user"] = setup.user
    if config.judge:
        parts["rubric"] = study.rubric
    parts |= _model_parts(setup, digest_of)
    for condition in config.condition_names:
        of = "" if condition == BASE else f" of {condition}"
        parts[f"budget{of}"] = _without_defaults(config.under(condition).budget)
        if faults := config.condition(condition).tool_faults:
            parts[f"tool faults{of}"] = faults
    for name in setup.entries:
        design = setup.design(name)
        parts[f"design {name}"] = [sorted(design["code"].values()), design["options"], design["function"]]
        parts |= {f"{key} of {name}": design[key] for key in ("models", "tools", "input", "output") if key in design}
        parts |= {f"prompt {prompt} of {name}": value for prompt, value in design["prompts"].items()}
        if (entry := setup.entries[name]).agent:
            parts[f"files of {name}"] = setup.files.of_design(entry.design).frozen()
            for condition in config.condition_names:
                of = "" if condition == BASE else f" under {condition}"
                parts[f"settings stated for {name}{of}"] = setup.stated(condition, name)
    for place, inputs in setup.files.declared.items():
        parts[place] = sorted(setup.files.of_inputs(inputs).contents(real=True).values())
    return {name: hash_value(value) for name, value in parts.items()}


def code_hashes(hashes: Fingerprints) -> Hashes:
    """What may change after the freeze without stopping anything, and is then listed as a deviation."""
    # All built-in designs, or adding one to the study would also look like a change to the code.
    names = [f"bakeoff.designs.{name}" for name in BUILT_IN]
    floors = [use.partition(":")[0] for use in hashes.task.for_designs.floors.values() if use.startswith("bakeoff.")]
    runtime = hashes.harness | by_bytes(sources.package_files(*names, *floors, stop=hashes.task.scoring_modules))
    code = {"scoring code": hashes.scoring_code, "analysis code": hashes.analysis_code, "runtime code": runtime}
    agents = {name: entry.agent for name, entry in hashes.setup.entries.items() if entry.agent}
    libraries = {f"Python environment of {name}": hash_value(agent.libraries) for name, agent in agents.items()}
    return {name: hash_value(sorted(files.values())) for name, files in code.items()} | libraries


def enforce(setup: Setup) -> Hashes:
    """The protocol as results/ has it, unless it departs from a frozen one."""
    frozen = setup.preregistration.frozen

    def digest_of(condition: str, chosen: ChosenModel) -> str | None:
        # A job may come before the models of other designs have been checked.
        card = model_card(setup.study.results, card_name(condition, chosen, setup.config))
        return read_json(card)["digest"] if card.exists() else None

    protocol = protocol_hashes(setup, digest_of)
    if frozen and (changed := frozen.unrecorded(protocol)):
        raise BakeoffError(
            f"{FILE} was frozen on {frozen.time[:10]}, and the protocol has changed since: {'; '.join(changed)}.\n"
            'The test split does not run until you revert that, or record it: bakeoff deviate "the reason". '
            "The `dev` target still runs."
        )
    return protocol


def freeze_status(hashes: Fingerprints) -> dict[str, Any]:
    """For the manifest: whether the study was preregistered, and how it has deviated."""
    frozen = hashes.setup.preregistration.frozen
    if frozen is None:
        return {"status": "exploratory", "deviations": []}
    deviations: list[dict[str, Any]] = [
        {"time": d.time, "reason": d.reason, "changed": list(d.changed), "automatic": False} for d in frozen.deviations
    ]
    for name, value in code_hashes(hashes).items():
        if value != frozen.code.get(name, value):
            reason = f"The {name} is not what it was at the freeze."
            deviations.append({"time": None, "reason": reason, "changed": [name], "automatic": True})
    return {
        "status": "frozen_after_test" if frozen.after_test_run else "frozen",
        "time": frozen.time,
        "commit": frozen.commit,
        "plan_changed": frozen.protocol.get(PLAN) != hash_value(_without_defaults(hashes.setup.preregistration.plan)),
        "deviations": deviations,
    }


_LOOKS_FORMAT = 1
_LOOKS_FILE = "looks.json"


class Step(BaseModel):
    """What one look decided."""

    running: list[str]
    pick: str | None


class Setting(BaseModel):
    """All but the scores that the looks go by."""

    designs: dict[str, str]
    """Each with the hash of all that it ran with."""
    items: int
    order: str
    rule: dict[str, Any]
    questions: int | None = None
    repeats: int | None = None


class Walk(BaseModel):
    """The path that the looks took in one setting."""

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
    """It is in the journal, since deleting results/ does not make a look unseen. Only a look writes it."""

    def __init__(self, journal: Path) -> None:
        self._path = journal / _LOOKS_FILE
        try:
            stored: Any = read_json(self._path) if self._path.exists() else {"format": _LOOKS_FORMAT, "walks": []}
            if stored["format"] > _LOOKS_FORMAT:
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
        write_json(self._path, {"format": _LOOKS_FORMAT, "after_fixed": self._after_fixed, "walks": walks})

    def deviations(self, in_waves: bool) -> list[dict[str, Any]]:
        """For the manifest."""
        found: list[tuple[str | None, str, str]] = [
            (later.time, *change) for earlier, later in pairwise(self.walks) for change in _changes(earlier, later)
        ]
        if self._after_fixed and in_waves:
            found.insert(0, (None, "stopping", f"{_AFTER_FIXED} {_ABOVE_ALPHA}"))
        if self.walks and not in_waves:
            found.append(
                (None, "stopping", f"{_after(self.walks[-1])}, the study went on at a fixed size. {_ABOVE_ALPHA}")
            )
        return [
            {"time": time, "reason": reason, "changed": [what], "automatic": True, "after_look": True}
            for reason, (time, what) in {reason: (time, what) for time, what, reason in found}.items()
        ]


_ABOVE_ALPHA = "The chance of a wrong pick may then be above alpha."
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
    for key in new.rule | old.rule:
        if (value := new.rule.get(key)) != old.rule.get(key):
            changes[key] = f"the plan's {key} went from {old.rule.get(key)} to {value}"
    for what, change in changes.items():
        yield what, f"{_after(earlier)}, {change}. {_ABOVE_ALPHA}"
    if old == new:
        yield (
            "path",
            f"The looks were decided again from new scores or costs, and the path changed. {_describe_path(earlier)}",
        )


def _describe_path(walk: Walk) -> str:
    last = walk.steps[-1]
    stops = [f"{name} after look {walk.waves_of(name)}" for name in walk.setting.designs if name not in last.running]
    return f"The earlier path had stopped {', '.join(stops) or 'no design'}, and picked {last.pick or 'none'}."
