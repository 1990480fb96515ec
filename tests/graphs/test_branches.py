"""Branches that overlap, and samples."""

import json
import shutil
import threading

import pytest

from bakeoff.episodes import ledger
from scripted import Say, error, text_of

SERIAL = """\
from more_designs import branches

def build(model, tools, prompts):
    return branches(model, tools, prompts, calls=3).with_config(max_concurrency=1)
"""
PARALLEL = ["branches", "async_branches", "gathered", "sent", "functional"]


@pytest.mark.parametrize("name", PARALLEL)
def test_three_branches_overlap_and_are_recorded_in_the_graphs_order(graphs, name):
    all_three, reply_to = threading.Barrier(3, timeout=20), graphs.reply_to
    graphs.reply_to = lambda request: (all_three.wait(), reply_to(request))[1]
    calls = graphs.using(name).run().table("model_calls")
    assert calls.select("step", "reply").rows() == [(0, "a0"), (1, "b0"), (2, "c0")]
    assert graphs.episodes()[name]["seconds"] >= calls["seconds"].max()


def test_they_never_exceed_the_slots(graphs, model):
    model.delay = 0.25
    graphs.set(model={"slots": 2}).using("branches", "async_branches").run()
    assert model.most_in_flight == 2


@pytest.mark.parametrize(("budget", "made"), [({"calls": 2}, 2), ({"tokens": 110}, 1), ({"tokens": 200}, 2)])
def test_none_starts_a_call_on_a_spent_budget_and_the_first_go_first(graphs, budget, made):
    graphs.set(budget=budget).using(*PARALLEL).run()
    assert {row["status"] for row in graphs.episodes().values()} == {"budget_exhausted"}
    assert graphs.table("model_calls")["reply"].to_list() == ["a0", "b0"][:made] * len(PARALLEL)
    assert len(graphs.requests) == made * len(PARALLEL)


def test_a_race_for_the_last_calls_is_not_run_again(graphs):
    graphs.set(budget={"calls": 7}).using("branches", options={"calls": 4})
    tables = graphs.run().timeless()
    shutil.rmtree(graphs.folder / "results")
    assert graphs.run().timeless() == tables
    assert len(graphs.requests) == 7


@pytest.mark.parametrize("name", PARALLEL)
def test_when_one_branch_fails_the_calls_of_the_others_are_still_counted(graphs, name):
    reply_to, overflow = graphs.reply_to, error(400, "the input length exceeds the context length")
    graphs.reply_to = lambda request: overflow if "c0" in text_of(request["messages"][0]) else reply_to(request)
    episode = graphs.using(name).run().episodes()[name]
    assert (episode["status"], episode["model_calls"], episode["tokens"]) == ("context_overflow", 3, 220)


def test_branches_call_an_environment_in_the_graphs_order(graphs):
    graphs.talking(["Write."]).using("writers").run()
    assert json.loads(graphs.table("turns")["state"].item()) == ["a", "b", "c"]
    assert graphs.table("replay")["matches"].to_list() == [True] * 3


def test_where_a_lock_of_the_design_forbids_that_the_records_follow_the_effects(graphs, monkeypatch):
    monkeypatch.setattr(ledger, "_PATIENCE", 0.1)
    graphs.talking(["Write."]).using("writers", options={"locked": True}).run()
    words = json.loads(graphs.table("turns")["state"].item())
    assert [json.loads(args)["word"] for args in graphs.table("tool_calls")["args"]] == words
    assert graphs.table("replay")["matches"].to_list() == [True] * 3


@pytest.mark.parametrize(("temperature", "seeds"), [(0, 1), (0.7, 5)])
def test_above_temperature_0_a_repeated_request_has_a_seed_of_its_own(graphs, temperature, seeds):
    graphs.set(model={"temperature": temperature}).using("vote", "own_state").run()
    *samples, single = [request["seed"] for request in graphs.requests]
    assert (len(set(samples)), samples[0]) == (seeds, single)


def test_each_branch_gets_the_same_seed_in_every_run(graphs):
    graphs.set(model={"temperature": 0.7}).using("sent", options={"asked": ["SEED"] * 8})
    seeds = graphs.run().table("model_calls")["reply"].to_list()
    shutil.rmtree(graphs.folder / "journal")
    assert graphs.run().table("model_calls")["reply"].to_list() == seeds
    assert len(set(seeds)) == 8


def test_a_graph_that_asks_for_it_goes_one_branch_at_a_time(graphs):
    graphs.reply_to = lambda request: Say(text_of(request["messages"][0])[5:])
    graphs.set(budget={"calls": 4}).write("d.py", SERIAL).set(designs=["d.py"]).run()
    assert graphs.table("model_calls")["reply"].to_list() == ["a0", "a1", "a2", "b0"]
    assert len(graphs.requests) == 4
