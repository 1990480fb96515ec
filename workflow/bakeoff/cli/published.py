"""Redrawing and rescoring a downloaded study, with no model. The download itself is never changed."""

import shutil
from dataclasses import replace
from pathlib import Path

from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json
from bakeoff.pipeline import stages
from bakeoff.publish.checksums import verify
from bakeoff.study.folder import Study, load_study


def _copy(folder: Path, out: Path) -> Study:
    names = verify(folder)
    if out.exists() and any(out.iterdir()):
        raise BakeoffError(f"{out} is not empty; choose another --out")
    for name in names:
        if name.endswith((".parquet", ".json")):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, out / name)
    return replace(load_study(folder), elsewhere=out)


def redraw(folder: Path, out: Path) -> None:
    study = _copy(folder, out)
    stages.draw_figures(study, out)
    stages.write_report(study, out)


def rescore(folder: Path, out: Path) -> None:
    """No code from the download is run: the results of a study's own tools stand as they were recorded."""
    if tables.CORPUS.path(folder).name not in verify(folder):
        raise BakeoffError(f"{folder} was published without its corpus, so it can be redrawn, but not rescored")
    if load_study(folder).config.scorer:
        raise BakeoffError(f"{folder} was scored by its author's own code, which is not in it; it can be redrawn")
    study = _copy(folder, out)
    manifest = read_json(out / "manifest.json")
    manifest["warnings"].append("This is a published study, scored and analysed again by the installed bakeoff.")
    write_json(out / "manifest.json", manifest)
    stages.build_index(study)
    stages.replay_tools(study, out, own_tools=False)
    for stage in (stages.score_answers, stages.analyse_scores, stages.draw_figures, stages.write_report):
        stage(study, out)
