"""Which rule a study is scored by. Release 6f0b130 froze frozen/format-1.md, and format-2.md is of the same study."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.tables import SCORES
from bakeoff.publish.checksums import write_checksums
from bakeoff.publish.dataset import build_dataset
from bakeoff.study.folder import load_study
from bakeoff.study.preregistration import FILE, read_preregistration
from scripted import MODEL, Say, in_turn, text_of
from study_folder import ROOT, StudyFolder, one_episode

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def quiz(study, model):
    """Both answers are right, but "yes" is no exact match of True."""
    shutil.copy(FROZEN / "questions.csv", study.folder)
    study.config = yaml.safe_load((FROZEN / "config.yaml").read_text())
    model.script = lambda request: Say("Answer: yes" if "ferry" in str(request["messages"]) else "Answer: 36")
    return study.set(model={"url": model.url})


def frozen_in(version, study):
    """With the prompts that it was frozen with."""
    study.set(prompts={name: str(ROOT / f"tests/released/prompts/qa_{name}.md") for name in ("system", "example")})
    return study.write(FILE, (FROZEN / f"format-{version}.md").read_text())


def correct(study):
    return study.run().table("scores")["correct"].sum()


@pytest.mark.parametrize(("version", "right"), [(1, 1), (2, 2)])
def test_a_frozen_study_keeps_its_default_and_its_format_through_a_deviation(quiz, version, right):
    assert correct(frozen_in(version, quiz)) == right
    assert "seed" in quiz.set(seed=7).bakeoff("deviate", "another seed")
    frozen = read_preregistration(quiz.folder / FILE).frozen
    assert (frozen.format, list(frozen.deviations[0].changed), correct(quiz)) == (version, ["seed"], right)


@pytest.mark.parametrize(("version", "own", "other"), [(1, "exact_match", "auto"), (2, "auto", "exact_match")])
def test_stating_the_frozen_rule_is_no_change_and_stating_another_is(quiz, version, own, other):
    frozen_in(version, quiz).set(scoring={"correct": own})
    assert "no deviation" in quiz.bakeoff("deviate", "why", succeeds=False)
    with pytest.raises(BakeoffError, match="changed since: scoring rule"):
        quiz.set(scoring={"correct": other}).run()


def test_a_study_that_is_frozen_today_goes_by_the_kind(quiz):
    quiz.write(FILE, "```yaml\nmargin: 0.05\n```\n").bakeoff("freeze")
    assert (read_preregistration(quiz.folder / FILE).frozen.format, correct(quiz)) == (3, 2)


def test_a_study_of_statutes_has_the_hash_that_the_release_gave_its_rule(study):
    study.write(FILE, "```yaml\nmargin: 0.05\n```\n").bakeoff("freeze")
    assert read_preregistration(study.folder / FILE).frozen.protocol["scoring rule"] == hash_value({})


def test_a_published_study_is_rescored_by_the_rule_that_it_was_published_with(quiz, tmp_path):
    quiz.set(publish={"include_corpus": True}).run("write_report")
    build_dataset(load_study(quiz.folder), dataset := tmp_path / "dataset")
    quiz.bakeoff("rescore", dataset, "--out", tmp_path / "today")
    # The release left its rule unsaid.
    manifest = json.loads((dataset / "manifest.json").read_text())
    (dataset / "manifest.json").write_text(json.dumps(manifest | {"scoring_rule": {}}))
    (dataset / "SHA256SUMS").unlink()
    write_checksums(dataset)
    quiz.bakeoff("rescore", dataset, "--out", tmp_path / "released")
    assert [SCORES.read(tmp_path / name)["correct"].sum() for name in ("today", "released")] == [2, 1]


def test_a_new_study_asks_with_its_own_prompt_which_does_not_suggest_yes_or_no(study, model):
    study.bakeoff("init", "new", "--task", "qa")
    new = StudyFolder(study.folder.parent / "copy", None)
    shutil.copytree(study.folder / "new", new.folder, dirs_exist_ok=True)
    new.config = yaml.safe_load((study.folder / "new/config.yaml").read_text())
    model.script = in_turn(Say("Answer: Northquay"))
    one_episode(new, model={"name": MODEL, "url": model.url}, designs=["direct"], shards=1)
    asked = text_of(model.requests[-1]["messages"][0])
    assert (new.folder / "prompts/system.md").read_text().strip() in asked
    assert "yes or no" not in asked
