"""studies/distilled-planner: its synthetic questions, and the rules of its loop."""

import json
import re
import runpy
import shutil
import subprocess
from collections import Counter

import pytest
import yaml

from scripted import MODEL, Say, text_of
from study_folder import BIN, ROOT, StudyFolder

SOURCE = ROOT / "studies" / "distilled-planner"
TEACHER, STUDENT = "other:test", "./student"
TWO_HOPS = "#E1 = search[{}]\n#E2 = read[#E1.id]\n#E3 = search[#E2]"


@pytest.fixture(scope="module")
def make_questions():
    return runpy.run_path(str(SOURCE / "small" / "make_questions.py"))["questions"]


@pytest.fixture
def copy(tmp_path):
    made = shutil.ignore_patterns("data", "results", "journal", "student", ".*")
    return shutil.copytree(SOURCE, tmp_path / "the loop", ignore=made)


def snakemake(copy, *args, succeeds=True):
    done = subprocess.run([BIN / "snakemake", "--cores", "8", *args], cwd=copy, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == succeeds, output
    return output


def planned(output):
    return set(re.findall(r"^(\w+) +\d+$", output, re.MULTILINE)) - {"all", "total"}


def test_the_questions_follow_from_the_seed(make_questions):
    assert list(make_questions()) == list(make_questions()) != list(make_questions(seed=1))


def test_no_two_questions_share_a_document_so_the_test_split_is_unseen(make_questions):
    rows = list(make_questions())
    assert Counter(row["split"] for row in rows) == {"dev": 200, "test": 120}
    names = [title.split()[0] for row in rows for title, _ in row["context"]]
    assert len(set(names)) == len(names) == 3 * 320


def test_a_question_names_its_first_document_and_only_the_last_holds_the_answer(make_questions):
    for row in make_questions():
        texts = {title: text for title, [text] in row["context"]}
        first, *second = (title for title, _ in row["supporting_facts"])
        assert first in row["question"] and row["answer"] not in row["question"]
        assert row["answer"] in texts[(first, *second)[-1]]
        assert len(second) == (row["type"] == "two_hop")
        for title in second:
            assert title in texts[first] and title not in row["question"] and row["answer"] not in texts[first]


@pytest.mark.full
def test_the_main_variant_plans_the_whole_loop_once_it_has_its_data(copy):
    (copy / "data").mkdir()
    (copy / "data" / "hotpot_dev_distractor_v1.json").write_text("[]")
    output = snakemake(copy, "--dry-run", "--printshellcmds")
    assert planned(output) == {"select_teacher", "collect_plans", "tune_student", "compare_planners"}
    assert (
        "distill results/blueprints.jsonl --base HuggingFaceTB/SmolLM2-1.7B-Instruct --out student --epochs=3" in output
    )


def script(request):
    """The teacher and the tuned student take the name from the question. The untuned one copies its example."""
    asked = text_of(request["messages"][-1])
    if not asked.startswith("Plan the #E steps"):
        return Say("Answer: nothing")
    name = re.search(r"[A-Z][a-z]{5,}", asked)[0]
    return Say(TWO_HOPS.format("Kestrel" if request["model"] == MODEL else name))


@pytest.mark.full
def test_the_small_loop_teaches_on_dev_compares_on_test_and_then_does_nothing(copy, model):
    model.script, model.names = script, [MODEL, TEACHER, STUDENT]
    study = StudyFolder(copy / "scratch", model.url)
    study.folder, study.config = copy / "small", yaml.safe_load((SOURCE / "small" / "config.yaml").read_text())
    names = {"teacher": TEACHER, "untuned": MODEL, "tuned": STUDENT}
    study.set(
        questions={"sample": {"dev": 6, "test": 4}},
        model={"name": MODEL, "url": model.url},
        models={role: {"name": name, "url": model.url} for role, name in names.items()},
    )
    plan = (study.folder / "preregistration.md").read_text()
    study.write("preregistration.md", plan[: plan.index("```\n", plan.index("```yaml")) + 4])

    snakemake(copy, "--directory", "small", "results/blueprints.jsonl")
    lines = [json.loads(line) for line in (study.folder / "results" / "blueprints.jsonl").read_text().splitlines()]
    assert [line["item_id"][:4] for line in lines] == ["dev-"] * 6
    assert {tuple(message["role"] for message in line["messages"]) for line in lines} == {
        ("system", "user", "assistant")
    }
    assert planned(snakemake(copy, "--directory", "small", "--dry-run")) == {"tune_student", "compare_planners"}

    # Tuning needs PyTorch, and has tests of its own. Here only its card stands in for it.
    items = [{"item_id": line["item_id"], "question_sha256": None, "prompt_sha256": "0" * 64} for line in lines]
    study.write("student/distill.json", json.dumps({"format_version": 1, "items": items}))
    model.requests.clear()
    snakemake(copy, "--directory", "small")
    read = dict(study.table("scores").group_by("design").agg("gold_read").rows())
    assert read["teacher"] == read["tuned"] == [True] * 4 and read["untuned"] == [False] * 4
    plans = [sent for sent in model.requests if text_of(sent["messages"][-1]).startswith("Plan the #E steps")]
    tuned = [sent["messages"] for sent in plans if sent["model"] == STUDENT]
    assert [[text_of(message) for message in sent[:-1]] for sent in tuned] == [[lines[0]["messages"][0]["content"]]] * 4
    assert sum(sent["model"] == TEACHER for sent in plans) == 4

    model.requests.clear()
    assert "Nothing to be done" in snakemake(copy, "--directory", "small")
    assert not model.requests
