import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from study_folder import ROOT


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"desings": []}, 'unknown key "desings"; did you mean "designs"'),
        ({"model": {"slot": 2}}, 'unknown key "model.slot"; did you mean "slots"'),
        ({"designs": [{"use": "react", "option": {}}]}, 'did you mean "options"'),
        ({"designs": ["recat"]}, 'unknown design "recat"; did you mean "react"'),
        ({"designs": ["react", "react"]}, '"react" is entered twice'),
        ({"designs": [{"use": "react", "options": {"turn": 2}}]}, 'no option "turn"; did you mean "turns"'),
        ({"designs": [{"use": "react", "options": {"turns": 0}}]}, "turns should be a whole number"),
        ({"designs": [{"name": "../out", "use": "react"}]}, "cannot be a name"),
        ({"designs": ["retrieval"], "tools": ["get_article"]}, "needs the tool search_articles"),
        ({"tools": ["get_articel"]}, 'did you mean "get_article"'),
        ({"prompts": {"sytem": "config.yaml"}}, 'did you mean "system"'),
        ({"prompts": {"system": "gone.md"}}, "there is no file gone.md"),
        ({"shards": 0}, "shards: should be greater than or equal to 1"),
        ({"model": {"url": "localhost:11434"}}, "model.url: write it in full"),
        ({"model": {"url": "http://127.0.0.1:8080v1"}}, "model.url: write it in full"),
        ({"conditions": {"base": {}}}, "always runs as it is"),
        ({"model": "qwen"}, "model: expected keys under it"),
        ({"task": None}, "task is missing"),
    ],
)
def test_a_bad_config_names_the_key_and_the_cause(study, changes, message):
    with pytest.raises(BakeoffError, match=f"^config.yaml: .*{message}"):
        Setup(load_study(study.set(**changes).folder))


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "found none"), ("a: [", "not valid YAML"), ("seed: 1\nseed: 2", 'line 2.*"seed" is given twice')],
)
def test_bad_yaml_is_a_clear_error(study, text, message):
    with pytest.raises(BakeoffError, match=message):
        load_study(study.write("config.yaml", text).folder)


# studies/frameworks loads only once its agents are installed, as in test_replicate.py.
BUNDLED = [ROOT, *sorted(set(ROOT.glob("studies/*")) - {ROOT / "studies/frameworks"})]


@pytest.mark.parametrize("folder", BUNDLED, ids=lambda folder: folder.name)
def test_the_bundled_studies_load(folder):
    assert len(Setup(load_study(folder)).entries) >= 3


def test_a_hypothesis_about_a_design_that_is_gone_is_undecided_and_stops_a_freeze(study):
    study.write("preregistration.md", (ROOT / "preregistration.md").read_text()).run("analyse_scores")
    assert study.table("hypotheses")["held"].to_list() == [None] * 3
    assert "plan_execute" in (study.folder / "results/manifest.json").read_text().partition('"warnings"')[2]
    assert 'unknown design "plan_execute"' in study.bakeoff("freeze", succeeds=False)
