"""Making a journal from the results of release 6f0b130, for a study that has kept only those.

That release took such a study for finished. Any later one makes the results again, and must not pay for that.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.core.files import read_json, write_text
from bakeoff.core.records import by_episode, question_of
from bakeoff.core.tables import EPISODES, QUESTIONS, RECORDS, REQUESTS
from bakeoff.episodes.finished import journal_key
from bakeoff.episodes.ledger import Assignment, Key
from bakeoff.gateway.cards import pin
from bakeoff.gateway.client import Identity
from bakeoff.gateway.journal import Journal
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study
from bakeoff.study.layout import TEST_SPLIT_RAN
from bakeoff.study.setup import ran_with


def restore_journal(study: Study, folders: list[Path]) -> None:
    """Each episode is kept whole under what its manifest says it ran with, and so is used only while that holds."""
    partial = study.journal / "calls.partial"
    shutil.rmtree(partial, ignore_errors=True)
    for out in folders:
        _restore(replace(study), out, partial)
    partial.rename(study.journal / "calls")


def _restore(study: Study, out: Path, calls: Path) -> None:
    manifest, graphs = read_json(out / "manifest.json"), read_json(out / "graphs.json")
    conditions = {BASE: manifest, **manifest["conditions"]}
    for name, settings in conditions.items():
        model, card = study.config.under(name).model, settings["model"]
        if card and (card["provider"], card["name"]) == (model.provider, study.model_name(model)):
            pin(study, model, Identity(card["digest"], card["server"], card["protocol"] == "native"))
    questions = {row["question_id"]: question_of(row) for row in study.table(QUESTIONS).iter_rows(named=True)}
    task = study.extended.protocol()
    for (condition, design), episodes in EPISODES.read(out).group_by("condition", "design"):
        settings = conditions[condition] | ({"model": None} if design in manifest["floors"] else {})
        setup = ran_with(manifest["designs"][design], manifest["tools"], settings, task)
        # That release recorded no requests. The job that finds the episode recovers them.
        records = {t.name: by_episode(t.scan_if_there(out), episodes) for t in RECORDS if t != REQUESTS}
        journal = Journal(calls / condition / design, ())
        for key in map(Key._make, records[EPISODES.name]):
            finished: dict[str, Any] = {
                name: [key._asdict() | row for row in rows.get(key, ())] for name, rows in records.items()
            }
            episode = Assignment.of(questions[key.question_id], condition, design, key.repeat, manifest["seed"])
            stored = journal_key(episode, [setup, None])
            journal.put(stored, key.question_id, finished | {"graph": graphs[design]})
        journal.sync()
        if "test" in episodes["split"]:
            write_text(study.path(TEST_SPLIT_RAN), "")
