"""The protocol of a study as named hashes, and holding the test split to the frozen ones."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from pydantic import BaseModel

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json
from bakeoff.core.tables import CORPUS, QUESTIONS
from bakeoff.study.config import BASE
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.layout import model_card
from bakeoff.study.preregistration import FILE, Hashes

PLAN = "analysis plan"


def _set(section: BaseModel, **only: Any) -> dict[str, Any]:
    """Defaults are left out, so that a key added by a later release changes no frozen hash."""
    return section.model_dump(mode="json", exclude_defaults=True, **only)


def protocol_hashes(
    hashes: Fingerprints, corpus: pl.DataFrame, questions: pl.DataFrame, digests: Mapping[str, str]
) -> Hashes:
    """It goes by content: where files are, the dev split, shards, slots and the server's address are not in it."""
    study, config = hashes.study, hashes.config
    asked = questions.filter(split="test").sort("question_id")
    parts: dict[str, Any] = {
        "corpus": corpus.select("law", "article", "caption", "text", "deleted").sort("law", maintain_order=True).rows(),
        "questions": [{name: value for name, value in row.items() if value} for row in asked.to_dicts()],
        "seed": config.seed,
        "repeats": config.repeats.test,
        "tools": hashes.tools,
        "scoring rule": hashes.scoring_rule,
        PLAN: _set(hashes.preregistration.plan),
    }
    for condition in config.condition_names:
        under, of = config.under(condition), "" if condition == BASE else f" of {condition}"
        parts[f"model{of}"] = [under.model.provider, study.model_name(under.model)]
        parts[f"decoding{of}"] = _set(under.model, include=set(under.model.decoding))
        parts[f"budget{of}"] = _set(under.budget)
        if stress := hashes.stress(condition):
            parts[f"tool faults{of}"] = stress
        if condition in digests:
            parts[f"model digest{of}"] = digests[condition]
    for name in hashes.entries:
        design = hashes.design(name)
        parts[f"design {name}"] = [sorted(design["code"].values()), design["options"], design["function"]]
        parts |= {f"prompt {prompt} of {name}": value for prompt, value in design["prompts"].items()}
    return {name: hash_value(value) for name, value in parts.items()}


def code_hashes(hashes: Fingerprints) -> Hashes:
    """What may change after the freeze without stopping anything, and is then listed as a deviation."""
    code = {"scoring code": hashes.scoring_code, "analysis code": hashes.analysis_code, "runtime code": hashes.harness}
    return {name: hash_value(sorted(files.values())) for name, files in code.items()}


def enforce(hashes: Fingerprints) -> Hashes:
    """The protocol as results/ has it, unless it departs from a frozen one."""
    results, frozen = hashes.study.results, hashes.preregistration.frozen
    # A job of a design without a model may come before the model has been checked.
    cards = {name: model_card(results, name) for name in hashes.config.condition_names if hashes.uses_model}
    digests = {name: read_json(card)["digest"] for name, card in cards.items() if card.exists()}
    protocol = protocol_hashes(hashes, CORPUS.read(results), QUESTIONS.read(results), digests)
    if frozen and (changed := frozen.unrecorded(protocol)):
        raise BakeoffError(
            f"{FILE} was frozen on {frozen.time[:10]}, and the protocol has changed since: {'; '.join(changed)}.\n"
            'The test split does not run until you revert that, or record it: bakeoff deviate "the reason". '
            "The `dev` target still runs."
        )
    return protocol


def standing(hashes: Fingerprints) -> dict[str, Any]:
    """For the manifest: whether the study was preregistered, and how it has deviated."""
    frozen = hashes.preregistration.frozen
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
        "plan_changed": frozen.protocol.get(PLAN) != hash_value(_set(hashes.preregistration.plan)),
        "deviations": deviations,
    }
