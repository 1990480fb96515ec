import pytest

from scripted import ScriptedModel
from two_models import with_two_models


@pytest.fixture
def big():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def pair(study, model, big):
    return with_two_models(study, model, big)
