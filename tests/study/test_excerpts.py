"""Which edits to a task's files count against its finished episodes and its freeze."""

import pytest

from bakeoff.core.files import hash_value
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study

FILES = {
    "t.py": """\
import re
import bakeoff
import shelf_parts
from shelf_helpers import judge, send

CASES = ["a case"]
LIMITS = {}
TOOLS = []


def register(function):
    TOOLS.append(function)


@register
def explain():
    return "registered"


def tidy(text):
    return re.sub("tidy", "", text)


class Shelf(bakeoff.Environment):
    def __init__(self, task):
        self.task, self.score = task, 0

    def tools(self):
        return [self.look, *TOOLS]

    def look(self):
        score = self.score
        return [self.task.fetch(), send(), shelf_parts.used(), LIMITS, score]


class Mine(bakeoff.Task):
    system = "the prompt"

    def fetch(self):
        return "fetched"

    def remember(self):
        self.policy = "remembered"
        LIMITS["refund"] = "the limit"

    def questions(self):
        self.remember()
        return [bakeoff.Question(case, "asked") for case in CASES]

    def environment(self, question):
        return Shelf(self) if self.policy else None

    def score(self, question, episode):
        return judge(tidy(episode.answer)) and shelf_parts.spare() and self.environment(question) and "scored"
""",
    "shelf_helpers.py": 'WORD = "sent"\n\ndef send():\n    return WORD\n\ndef judge(text):\n    return "judged"\n',
    "shelf_parts.py": 'def used():\n    return "in use"\n\ndef spare():\n    return "spared"\n',
}


@pytest.fixture
def running(study):
    for name, text in FILES.items():
        study.write(name, text)
    study.own_task("t.py:Mine")
    return lambda: hash_value(Setup(load_study(study.folder)).tools)


@pytest.mark.parametrize(
    ("file", "old", "counts"),
    [
        *(("t.py", old, True) for old in ("registered", "fetched", "remembered", "the limit", "the prompt")),
        ("shelf_helpers.py", "sent", True),
        ("shelf_parts.py", "in use", True),
        *(("t.py", old, False) for old in ("a case", "asked", "scored", '"tidy')),
        ("shelf_helpers.py", "judged", False),
        ("shelf_parts.py", "spared", False),
    ],
)
def test_an_edit_counts_only_where_an_episode_can_reach_it(study, running, file, old, counts):
    before = running()
    study.edit(file, old, f"{old} again")
    assert (running() != before) == counts


def test_a_function_that_the_scorer_no_longer_calls_does_not_count(study, running):
    before = running()
    study.edit("t.py", "tidy(episode.answer)", "episode.answer")
    assert running() == before


def test_with_a_lookup_by_a_computed_name_any_function_may_be_reached(study, running):
    study.edit("t.py", "shelf_parts.used()", "getattr(shelf_parts, 'spa' + 're')()")
    before = running()
    study.edit("shelf_parts.py", "spared", "other")
    assert running() != before


def test_the_hash_that_a_freeze_holds_does_not_change_with_bakeoff(running):
    assert running() == "8cc37003f1eb6f4717a359bcacd381935bf224c0f9fb7fb87bbe2b14e44dabe4"
