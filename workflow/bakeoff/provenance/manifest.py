"""The manifest: the hash of every input, and the versions of all that ran. It holds no path and no address."""

import platform
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from bakeoff.core.files import hash_file, hash_value, read_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.text import guessed_encodings
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.freeze import LookHistory, freeze_status
from bakeoff.provenance.setup import Setup
from bakeoff.study.config import BASE, card_name
from bakeoff.study.layout import model_card
from bakeoff.study.models import MAIN, ChosenModel, Model
from bakeoff.study.prices import ListedPrices
from bakeoff.study.privacy import without_texts

FORMAT = 2
RUNTIME = ["agent-bakeoff", "langgraph", "langchain-core", "langchain"]
PACKAGES = [*RUNTIME, "snakemake", "bm25s", "polars", "scipy", "matplotlib"]


_version = cache(version)


def versions(packages: Sequence[str] = PACKAGES) -> dict[str, str]:
    return {"python": platform.python_version(), **{name: _version(name) for name in packages}}


def _decoding(model: Model, given: dict[str, Any], card: dict[str, Any] | None = None) -> dict[str, Any]:
    """With the temperature that is really sent and the context that really holds. Either may be none."""
    sent = {"temperature": card["sent"]["temperature"]} if card and card.get("sent") else {}
    sent |= {"context": model.context_limit} if "context" in given else {}
    return given | sent | {"extra_body": without_texts(given.get("extra_body", {}))}


def _card(setup: Setup, condition: str, chosen: ChosenModel) -> Any:
    return read_json(model_card(setup.study.results, card_name(condition, chosen, setup.config)))


def _numbered(chosen: ChosenModel, every: Sequence[ChosenModel]) -> dict[str, int]:
    """Which of the study's values each field has. That shows where models differ, and gives no text away."""

    def number(field: str) -> int:
        values = [hash_value(one.model.extra_body[field]) for one in every if field in one.model.extra_body]
        return list(dict.fromkeys(values)).index(hash_value(chosen.model.extra_body[field])) + 1

    return {field: number(field) for field in chosen.model.extra_body}


def _condition(setup: Setup, name: str) -> dict[str, Any]:
    """`model` and `decoding` are the study's own. `models` has all that designs call, by their keys in the config."""
    used = setup.used_models()
    models = {
        chosen.key: {
            "model": _card(setup, name, chosen),
            "decoding": _decoding(chosen.model, chosen.model.decoding, _card(setup, name, chosen)),
            "extra_body_values": _numbered(chosen, [one for _, one in used]),
            "prices": chosen.prices and chosen.prices.model_dump(exclude_none=True),
        }
        for condition, chosen in used
        if condition == name
    }
    settings = setup.condition(name, models.get(MAIN, {}).get("model"))
    return settings | {
        "decoding": _decoding(setup.config.under(name).model, settings["decoding"], settings["model"]),
        "models": models,
    }


def _user(setup: Setup, sent: dict[str, Any] | None) -> dict[str, Any]:
    return setup.user | {
        "decoding": _decoding(setup.config.user.model, setup.user["decoding"], {"sent": sent}),
        "sent": sent,
    }


def _grading(setup: Setup) -> dict[str, Any]:
    """`judge` and `scorer_models`, where the study has them."""

    def described(chosen: ChosenModel) -> dict[str, Any]:
        card, prices = _card(setup, BASE, chosen), chosen.prices and chosen.prices.model_dump(exclude_none=True)
        return {"model": card, "decoding": _decoding(chosen.model, chosen.model.decoding, card), "prices": prices}

    study, judge = setup.study, setup.config.judge_model
    found = {
        "judge": judge and described(judge) | {"rubric": study.rubric},
        "scorer_models": {name: described(one) for name, one in study.scorer_models.items()},
    }
    return {name: value for name, value in found.items() if value}


def build_manifest(
    hashes: Fingerprints, model_warnings: Sequence[str], sent_for_user: dict[str, Any] | None, with_test: bool
) -> dict[str, Any]:
    study, config, setup = hashes.study, hashes.config, hashes.setup
    conditions = {name: _condition(setup, name) for name in config.condition_names}
    questions = study.table(QUESTIONS)
    guessed = [study.question_file] if study.question_file and not config.questions.encoding else []
    is_listed = any(isinstance(chosen.prices, ListedPrices) for _, chosen in setup.called_models())
    preregistration = freeze_status(hashes)
    if with_test and config.repeats.test:
        preregistration["deviations"] += LookHistory(study.journal).deviations(setup.in_waves)
    return {
        "format_version": FORMAT,
        "fingerprint": hashes.manifest,
        "name": config.name,
        "note": config.note,
        "credit": config.attribution,
        "task": study.task_name,
        "seed": config.seed,
        "plan": setup.preregistration.plan.model_dump(mode="json"),
        "preregistration": preregistration,
        **({"waves": {"unpriced": setup.unpriced}} if with_test and setup.in_waves else {}),
        "floors": sorted(setup.floors),
        "verifiers": [name for name, entry in setup.entries.items() if entry.verifies],
        "prices": (prices := config.main(BASE).prices) and prices.model_dump(exclude_none=True),
        "currency": config.currency or ("USD" if is_listed else None),
        "warnings": [
            *setup.plan_warnings,
            *setup.idle_conditions(),
            *model_warnings,
            *study.extended.warnings(questions),
        ],
        "encodings": guessed_encodings(guessed),
        "scoring_rule": setup.scoring_rule,
        **_grading(setup),
        "repeats": config.repeats.model_dump(),
        **conditions.pop("base"),
        "conditions": conditions,
        "user": _user(setup, sent_for_user) if questions["persona"].count() else None,
        **study.extended.manifest(),
        "questions": {"file": hashes.question_file, "table": hash_file(QUESTIONS.path(study.results))},
        "designs": {
            name: setup.design(name) | {"options": without_texts(entry.design.options)}
            for name, entry in setup.entries.items()
        },
        **({"factors": config.factors, "sweeps": config.sweeps} if config.factors else {}),
        "tools": setup.tools | ({"task_options": without_texts(config.task_options)} if config.task_options else {}),
        "harness": hashes.harness,
        "reader": hashes.reader,
        "scoring": hashes.scoring_code,
        "analysis": hashes.analysis_code,
        "versions": versions(),
    }
