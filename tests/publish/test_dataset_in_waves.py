from contextlib import chdir
from pathlib import Path

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json
from bakeoff.publish.dataset import build_dataset
from bakeoff.study.folder import load_study
from scripted import ScriptedModel, diligent
from study_folder import StudyFolder

ADDED = "The design rewoo was added after a look."


def test_a_dataset_has_the_waves_where_its_plan_has_them_and_can_be_redrawn_and_rescored(tmp_path):
    with ScriptedModel(diligent) as model:
        study = StudyFolder(tmp_path / "study", model.url).set(designs=["react", "rewoo"])
        study.set(publish={"include_corpus": True}).run("write_manifest")
    results, dataset = study.folder / "results", tmp_path / "dataset"
    # So few items make one wave, so these episodes are also those of the study in waves.
    manifest = read_json(results / "manifest.json")
    manifest |= {"plan": manifest["plan"] | {"stopping": "waves", "max_items": 30}, "waves": {"unpriced": []}}
    write_json(results / "manifest.json", manifest)
    study.stages("analyse_scores", "draw_figures")

    def build(**changes):
        write_json(results / "manifest.json", manifest | changes)
        with chdir(study.folder):
            build_dataset(load_study(Path()), dataset)

    added = {"time": None, "reason": ADDED, "changed": ["designs"], "automatic": True, "after_look": True}
    build(preregistration={"status": "exploratory", "deviations": [added]})
    assert read_json(dataset / "manifest.json")["plan"] == manifest["plan"]
    assert "data_files: looks.parquet" in (dataset / "README.md").read_text()
    for command in ("redraw", "rescore"):
        study.bakeoff(command, dataset, "--out", again := tmp_path / command)
        assert all(table.read(again).equals(table.read(results)) for table in tables.OF_WAVES)
        assert "figures/bounds.png" in (again / "report.md").read_text()
        assert f"**Warning:** {ADDED}" in (again / "report.md").read_text()
    assert (tmp_path / "redraw" / "report.md").read_text() == (dataset / "report.md").read_text()

    study.set(publish={"include_corpus": False})
    build()
    assert all(table.read(dataset).equals(table.read(results)) for table in tables.OF_WAVES)
    assert all(cell.startswith("waves seed=") for cell in tables.OUTCOMES.read(dataset)["stopping"])
    build(plan=manifest["plan"] | {"stopping": "fixed"})
    assert not any(table.path(dataset).exists() for table in tables.OF_WAVES)
