"""Telling results that release 6f0b130 made, and finished, from all others."""

from pathlib import Path

from bakeoff.core.files import hash_file, read_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.study.folder import Study


def results_without_journal(study: Study) -> list[Path]:
    if (study.journal / "calls").exists():
        return []
    return [out for out in (study.results, study.dev) if _is_whole(study, out)]


def _is_whole(study: Study, out: Path) -> bool:
    """A run that was killed may have left a new manifest beside old episodes, but then also beside an old report."""
    try:
        manifest = read_json(out / "manifest.json")
        return (
            "bakeoff/contract.py" in manifest["harness"]
            and manifest["task"] == study.config.task
            and manifest["fingerprint"] in (out / "report.html").read_text(encoding="utf-8")
            and manifest["questions"]["table"] == hash_file(QUESTIONS.path(study.results))
            and all(manifest[t.name]["table"] == hash_file(t.path(study.results)) for t in study.extended.published)
            and (out / "episodes.parquet").exists()
        )
    except (OSError, ValueError, KeyError):
        return False
