"""Redrawing and rescoring a downloaded study, with no model. The download itself is never changed."""

import shutil
from dataclasses import replace
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json
from bakeoff.migrations.frozen import UNSAID_RULE
from bakeoff.pipeline import stages
from bakeoff.publish.checksums import verify
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.study.folder import built_in_tasks, load_study, read_config


def _copy(folder: Path, out: Path) -> None:
    for name in verify(folder):
        if name.endswith((".parquet", ".json")):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, out / name)


def redraw(folder: Path, out: Path) -> None:
    _copy(folder, out)
    draw_all(out)
    write_report(out, out)


def rescore(folder: Path, out: Path) -> None:
    """No code from the download is run: the results of a study's own tools stand as recorded, and a judge's grades."""
    names, config = verify(folder), read_config(folder)
    if config.get("scorer") or config.get("task") not in built_in_tasks():
        raise BakeoffError(f"{folder} was scored by its author's own code, which is not in it; it can be redrawn")
    # By the rule that it was published with, whatever the default is today.
    rule = {"correct": UNSAID_RULE} | read_json(folder / "manifest.json").get("scoring_rule", {})
    study = replace(load_study(folder, {"scoring": rule}), elsewhere=out)
    if any(table.path(folder).name not in names for table in study.extended.own_tables.published):
        raise BakeoffError(f"{folder} was published without its corpus, so it can be redrawn, but not rescored")
    _copy(folder, out)
    manifest = read_json(out / "manifest.json")
    again = "analysed again, with its judge's grades," if study.config.judge else "scored and analysed again"
    manifest["warnings"].append(f"This is a published study, {again} by the installed bakeoff.")
    write_json(out / "manifest.json", manifest)
    for step, table in study.extended.own_tables.prepared.items():
        if table not in study.extended.own_tables.published:
            stages.prepare_table(study, step)
    stages.replay_tools(study, out, own_code=False)
    if not study.config.judge:
        stages.score_answers(study, out)
    for stage in (stages.analyse_scores, stages.draw_figures, stages.write_report):
        stage(study, out)
