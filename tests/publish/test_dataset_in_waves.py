from contextlib import chdir
from pathlib import Path

from bakeoff.analysis.tables import Settings, analyse
from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json
from bakeoff.publish.dataset import build_dataset
from bakeoff.report.figures import draw_all
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.folder import load_study
from bakeoff.study.wave_order import wave_order
from scripted import ScriptedModel, diligent
from study_folder import StudyFolder

ADDED = "The design rewoo was added after a look."


def test_a_dataset_has_the_waves_where_its_plan_has_them_and_can_be_redrawn(tmp_path):
    with ScriptedModel(diligent) as model:
        study = StudyFolder(tmp_path / "study", model.url).set(designs=["react", "rewoo"]).run("write_report")
    results, dataset = study.folder / "results", tmp_path / "dataset"

    def build():
        with chdir(study.folder):
            build_dataset(load_study(Path()), dataset)

    # So few items make one wave, so these episodes are also those of the study in waves.
    outcomes, plan = tables.OUTCOMES.read(results), AnalysisPlan(stopping="waves", max_items=30)
    order = wave_order(outcomes.filter(split="test")["item_id"], 0)
    analysed = dict(analyse(outcomes, Settings(plan, frozenset(), order=order)))
    for table in tables.OF_WAVES:
        table.write(analysed[table], results)
    build()
    assert not any(table.path(dataset).exists() for table in tables.OF_WAVES)

    for table, frame in analysed.items():
        table.write(frame, results)
    deviation = {"time": None, "reason": ADDED, "changed": ["designs"], "automatic": True, "after_look": True}
    changes = {
        "plan": plan.model_dump(mode="json"),
        "preregistration": {"status": "exploratory", "deviations": [deviation]},
    }
    write_json(results / "manifest.json", read_json(results / "manifest.json") | changes)
    draw_all(results)
    build()
    assert all(table.read(dataset).equals(analysed[table]) for table in tables.OF_WAVES)
    assert changes.items() <= read_json(dataset / "manifest.json").items()
    assert "data_files: looks.parquet" in (dataset / "README.md").read_text()

    study.bakeoff("redraw", dataset, "--out", tmp_path / "again")
    again = (tmp_path / "again" / "report.md").read_text()
    assert again == (dataset / "report.md").read_text()
    assert "figures/bounds.png" in again
    assert f"**Warning:** {ADDED}" in again
