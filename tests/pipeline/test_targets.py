import threading

import pytest

from played import plan
from scripted import Say


def test_dev_asks_no_test_question(study, model):
    study.snakemake("dev")
    asked = {request["messages"][1]["content"] for request in model.requests}
    assert asked == set(study.table("questions").filter(split="dev")["question"])
    assert (study.folder / "results/dev/report.html").exists()
    assert not (study.folder / "results/episodes.parquet").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shard": 2}, 'unknown key "shard"; did you mean "shards"?'),
        ({"corpus": {"path": "broken"}}, "law.xml"),
        ({"questions": {"generate": {"test": 500}}}, "too few eligible articles"),
        ({"model": {"name": "missing:1b"}}, 'has no model "missing:1b"'),
    ],
)
@pytest.mark.full
def test_bad_input_gets_one_message_and_no_traceback(study, model, changes, message):
    output = study.write("broken/law.xml", "<Law>").set(**changes).snakemake(succeeds=False)
    assert output.count(message) == 1
    assert model.requests == []


@pytest.mark.full
def test_an_unreachable_server_gets_one_message(study, model):
    model.stop()
    assert study.set(shards=3).snakemake(succeeds=False).count(f"{model.url} is unreachable") == 1


@pytest.mark.full
@pytest.mark.parametrize(
    ("keys", "more", "together"),
    [
        ({}, [], True),
        ({"cost": "seconds"}, [], False),
        ({"require": {"seconds_p95": 8}}, ["--resources", "stopwatch=2"], True),
        ({"require": {"seconds_p95": 8}}, [], False),
    ],
)
def test_designs_share_the_server_unless_the_plan_minds_time(study, model, keys, more, together):
    met = threading.Event()

    def waits_for_the_other(request):
        if model.in_flight > 1:
            met.set()
        met.wait(60 if together else 2)
        return Say("Answer: 1")

    model.script = waits_for_the_other
    study.write("q.csv", "question,answer\nOne?,1\n").own_task("qa", questions={"path": "q.csv"})
    plan(study.set(designs=["direct", "cot"]), **keys).snakemake("results/episodes.parquet", *more)
    assert (len(model.requests), met.is_set()) == (2, together)
