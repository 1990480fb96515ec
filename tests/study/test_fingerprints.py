"""Code that is named by a string is still there, and each stage's fingerprint covers its own code and no later one."""

import re
from importlib.util import find_spec

import pytest

from bakeoff.core.bundle import BUNDLE, PACKAGE
from bakeoff.core.files import read_json
from bakeoff.pipeline import stages
from bakeoff.pipeline.driver import _imports_of
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from bakeoff.study.plugins import Plugin
from bakeoff.study.tools import FOR_ANY_TASK

RULES = "".join(file.read_text() for file in (BUNDLE / "workflow" / "rules").glob("*.smk"))
STAGES = set(re.findall(r'pipeline\.stage\(\s*"(\w+)', RULES))


@pytest.fixture(scope="module")
def quickstart():
    return Fingerprints(load_study(BUNDLE, afresh=True))


def test_each_rule_calls_a_stage_that_there_is():
    assert stages.READ_USERS_FILES < STAGES <= vars(stages).keys()


def test_each_fingerprint_that_a_rule_takes_can_be_made(quickstart):
    assert set(re.findall(r'pipeline\.fingerprint\("(\w+)"', RULES)) <= quickstart.all().keys()


def test_a_stages_code_is_its_own_and_not_that_of_a_later_stage(quickstart):
    def packages(code):
        return {name.split("/")[1] for name in code}

    running, scoring, analysis = map(packages, (quickstart.harness, quickstart.scoring_code, quickstart.analysis_code))
    assert {"episodes", "gateway", "tools", "designs", "tasks"} <= running
    assert running.isdisjoint({"scoring", "analysis", "report"})
    assert {"scoring", "tasks"} <= scoring
    assert scoring.isdisjoint({"gateway", "analysis", "report"})
    assert "analysis" in analysis
    assert analysis.isdisjoint({"gateway", "report"})


def test_the_code_that_makes_the_outcomes_reruns_neither_replay_nor_scoring(quickstart):
    outcomes = "bakeoff/scoring/outcomes.py"
    assert outcomes in quickstart.analysis_code
    assert outcomes not in quickstart._code("gather_records") | quickstart.scoring_code


def test_the_fork_server_is_told_only_of_modules_that_there_are(quickstart):
    needs = _imports_of(quickstart, STAGES | quickstart.task.own_tables.prepared.keys())
    assert "run_design" in needs
    assert all(needs.values())
    assert [module for modules in needs.values() for module in modules if not find_spec(module)] == []


def test_built_in_code_is_still_where_a_freeze_knows_it():
    for key in read_json(PACKAGE / "migrations" / "frozen_hashes.json"):
        assert list(PACKAGE.glob(f"**/{key.split()[0]}.py")), key
    stems = {name: Plugin.find(BUNDLE, use, None).file.stem for name, use in FOR_ANY_TASK.items()}
    assert stems == {"calculator": "calculator", "llm": "llm"}
