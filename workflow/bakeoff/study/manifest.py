"""The manifest: the hash of every input, and the versions of all that ran. It holds no path and no address."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from bakeoff.core.files import hash_file, read_json
from bakeoff.core.tables import CORPUS, QUESTIONS
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.layout import model_card
from bakeoff.study.privacy import scrub
from bakeoff.study.protocol import standing
from bakeoff.tasks.base import load_task
from bakeoff.tasks.catalog import uses_embeddings

FORMAT = 1
RUNTIME = ["agent-bakeoff", "langgraph", "langchain-core", "langchain-ollama", "langchain-openai"]
PACKAGES = [*RUNTIME, "snakemake", "bm25s", "polars", "scipy", "statsmodels", "matplotlib"]


def versions(packages: Sequence[str] = PACKAGES) -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


def build_manifest(hashes: Fingerprints) -> dict[str, Any]:
    study, config = hashes.study, hashes.config

    def condition(name: str) -> dict[str, Any]:
        under = config.under(name)
        card = read_json(model_card(study.results, name)) if hashes.uses_model else None
        return {
            "model": card,
            "decoding": scrub(under.model.decoding),
            "budget": under.budget.model_dump(),
            **hashes.stress(name),
        }

    conditions = {name: condition(name) for name in config.condition_names}
    return {
        "format_version": FORMAT,
        "fingerprint": hashes.manifest,
        "name": config.name,
        "note": config.note,
        "credit": config.corpus.credit,
        "task": config.task,
        "seed": config.seed,
        "plan": hashes.preregistration.plan.model_dump(mode="json"),
        "preregistration": standing(hashes),
        "floors": sorted(hashes.floors),
        "verifiers": [name for name, entry in hashes.entries.items() if entry.verifies],
        "prices": config.prices and config.prices.model_dump(),
        "embeddings": uses_embeddings(config.scoring),
        "warnings": hashes.plan_warnings + load_task(config.task).warnings(QUESTIONS.read(study.results)),
        "scoring_rule": hashes.scoring_rule,
        "repeats": config.repeats.model_dump(),
        **conditions.pop("base"),
        "conditions": conditions,
        "corpus": {"files": hashes.documents, "table": hash_file(CORPUS.path(study.results))},
        "questions": {"file": hashes.question_file, "table": hash_file(QUESTIONS.path(study.results))},
        "designs": {
            name: hashes.design(name) | {"options": scrub(entry.design.options)}
            for name, entry in hashes.entries.items()
        },
        "tools": hashes.tools,
        "harness": hashes.harness,
        "reader": hashes.reader,
        "scoring": hashes.scoring_code,
        "analysis": hashes.analysis_code,
        "versions": versions(),
    }
