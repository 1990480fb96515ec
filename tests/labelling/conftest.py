"""A small study of scripted answers. Every grade that these tests give is test data."""

import shutil

import pytest

from labelled_study import make_study
from scripted import ScriptedModel
from study_folder import StudyFolder


@pytest.fixture(scope="session")
def answered(tmp_path_factory):
    with ScriptedModel() as model:
        return make_study(tmp_path_factory.mktemp("labelling") / "harbour", model)


@pytest.fixture
def study(answered, tmp_path):
    copy = StudyFolder(tmp_path / "harbour", "")
    shutil.copytree(answered.folder, copy.folder, dirs_exist_ok=True)
    copy.config = answered.config
    return copy
