"""The protocol of a study as named hashes, and holding the test split to the frozen ones."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.designs import BUILT_IN
from bakeoff.study import sources
from bakeoff.study.analysis_plan import WAVES_VERSION
from bakeoff.study.config import BASE, MAIN
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.folder import Study
from bakeoff.study.layout import model_card, order_of_items
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_config import Model
from bakeoff.study.model_use import card_name
from bakeoff.study.preregistration import FILE
from bakeoff.study.setup import Setup
from bakeoff.study.versions import Hashes, by_bytes

PLAN = "analysis plan"


def _set(section: BaseModel, **only: Any) -> dict[str, Any]:
    """Defaults are left out, so that a key added by a later release changes no frozen hash."""
    return section.model_dump(mode="json", exclude_defaults=True, **only)


def _reads_data(study: Study) -> bool:
    """A built-in task keeps a file's spare columns for a scorer, and unless one asks for them they play no part."""
    scorer = study.scorer
    return not study.plugin.built_in or bool(scorer and "data" in sources.parameters(scorer.file, scorer.name))


DigestOf = Callable[[str, ChosenModel], str | None]
"""Of a model under a condition, where it is known."""


def _frozen(setup: Setup, model: Model) -> list[Any]:
    return [setup.config.server_owner(model), model.provider, model.name, model.decoding, model.failures]


def _model_parts(setup: Setup, digest_of: DigestOf) -> dict[str, Any]:
    """The study's model under each condition, and each further one that a design calls."""
    config, used = setup.config, setup.used_models()
    places = {"" if name == BASE else f" of {name}": (name, config.main(name)) for name in config.condition_names}
    in_base = {chosen.key: chosen.model for condition, chosen in used if condition == BASE}
    for condition, chosen in used:
        if chosen.key != MAIN and condition == BASE:
            places[f" of {chosen.key}"] = condition, chosen
        elif chosen.key != MAIN and _frozen(setup, chosen.model) != _frozen(setup, in_base[chosen.key]):
            places[f" of {chosen.key} under {condition}"] = condition, chosen
    parts: dict[str, Any] = {}
    for of, (condition, chosen) in places.items():
        model = chosen.model
        parts[f"model{of}"] = [model.provider, setup.study.model_name(model)]
        parts[f"decoding{of}"] = _set(model, include=set(model.decoding))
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
        PLAN: _set(setup.preregistration.plan),
    }
    if setup.in_waves:
        parts["waves"] = [WAVES_VERSION, order_of_items(study, setup.preregistration.plan.max_items)]
    if asked["persona"].count():
        parts["simulated user"] = setup.user
    parts |= _model_parts(setup, digest_of)
    for condition in config.condition_names:
        of = "" if condition == BASE else f" of {condition}"
        parts[f"budget{of}"] = _set(config.under(condition).budget)
        if faults := config.condition(condition).tool_faults:
            parts[f"tool faults{of}"] = faults
    for name in setup.entries:
        design = setup.design(name)
        parts[f"design {name}"] = [sorted(design["code"].values()), design["options"], design["function"]]
        parts |= {f"{key} of {name}": design[key] for key in ("models", "tools", "input", "output") if key in design}
        parts |= {f"prompt {prompt} of {name}": value for prompt, value in design["prompts"].items()}
    for place, inputs in setup.files.declared.items():
        parts[place] = sorted(setup.files.of_inputs(inputs).contents(real=True).values())
    return {name: hash_value(value) for name, value in parts.items()}


def code_hashes(hashes: Fingerprints) -> Hashes:
    """What may change after the freeze without stopping anything, and is then listed as a deviation."""
    # All built-in designs, or adding one to the study would also look like a change to the code.
    names = [f"bakeoff.designs.{name}" for name in BUILT_IN]
    floors = [use.partition(":")[0] for use in hashes.task.floors.values() if use.startswith("bakeoff.")]
    runtime = hashes.harness | by_bytes(sources.package_files(*names, *floors, stop=hashes.task.scoring_modules))
    code = {"scoring code": hashes.scoring_code, "analysis code": hashes.analysis_code, "runtime code": runtime}
    return {name: hash_value(sorted(files.values())) for name, files in code.items()}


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


def standing(hashes: Fingerprints) -> dict[str, Any]:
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
        "plan_changed": frozen.protocol.get(PLAN) != hash_value(_set(hashes.setup.preregistration.plan)),
        "deviations": deviations,
    }
