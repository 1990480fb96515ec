"""A folder that `bakeoff compare` or `bakeoff score` wrote before they kept a record of their files in it.

A copy that has lost its record looks the same.
"""

from pathlib import Path

import polars as pl

from bakeoff.core.files import read_json
from bakeoff.core.tables import ANALYSIS, GATE, OF_WAVES, OUTCOMES, TRACES

_PAGES = ("manifest.json", "verdict.json", "report.md", "report.html", "gate.md")


def unrecorded_files(out: Path, command: str) -> list[Path]:
    """Those that the command wrote, as the manifest and the tables still tell."""
    if command == "score":
        return [file for name in ("scores", "citations", "exposure") if _is_table(file := out / f"{name}.parquet")]
    try:
        manifest = read_json(out / "manifest.json")
        if command != "compare" or not {"format_version", "sources", "plan"} <= manifest.keys():
            return []
        captions = out / "figures" / "captions.json"
        drawn = [entry["name"] for entry in read_json(captions)] if captions.exists() else []
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    pages = [out / name for name in _PAGES if name != "gate.md" or "gate" in manifest]
    figures = [file for file in captions.parent.glob("*") if file.suffix in (".svg", ".png") and file.stem in drawn]
    tables = [file for table in (*ANALYSIS, OUTCOMES, *OF_WAVES, GATE) if _is_table(file := table.path(out))]
    tables += filter(_is_table, (out / TRACES).glob("*.parquet"))
    return [file for file in (*pages, captions, *figures, *tables) if file.is_file()]


def _is_table(file: Path) -> bool:
    try:
        return file.is_file() and pl.read_parquet_metadata(file).get("bakeoff.table") == file.stem
    except (OSError, pl.exceptions.PolarsError):
        return False
