"""studies/bfcl: BFCL's multi-turn tasks as a plug-in."""

import importlib
import json
import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
import yaml

import bakeoff
from bakeoff.core.records import as_json
from bakeoff.gateway.managed.install import cache_folder
from bakeoff.study.folder import load_study
from real import unavailable
from scripted import MODEL, Say, text_of
from study_folder import ROOT, StudyFolder

SOURCE = ROOT / "studies" / "bfcl"
CATEGORIES = ["base", "long_context", "miss_param"]


def copy_study(folder):
    return shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns("data", "results", "journal", ".*", "__*"))


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """The task's module, from a copy of the study, so that nothing is downloaded into the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(copy_study(tmp_path_factory.mktemp("bfcl") / "study"))
        # Loading the bundled study, in another test, imports the checkout's.
        patch.delitem(sys.modules, "bfcl_wheel", raising=False)
        yield importlib.import_module("bfcl_task")
        del sys.modules["bfcl_task"], sys.modules["bfcl_wheel"]


@pytest.fixture(scope="module")
def wheel(plugin):
    try:
        cached = plugin.bfcl_wheel.fetch(cache_folder() / "bfcl")
    except bakeoff.BakeoffError as error:
        unavailable(error)
    data = Path(plugin.__file__).with_name("data")
    data.mkdir()
    shutil.copy(cached, data)
    return cached


@pytest.fixture(scope="module")
def questions(plugin, wheel):
    return {question.id.removeprefix("multi_turn_"): question for question in plugin.MultiTurn(CATEGORIES).questions()}


def gold_calls(plugin, question):
    apis = plugin.Apis(question.data)
    return [[apis.parse(text) for text in turn] for turn in question.gold]


def play(plugin, question, turns):
    """The record of an episode that makes these calls."""
    apis, calls, states = plugin.Apis(question.data), [], []
    tools = {tool.name: tool for tool in apis.tools()}
    for turn, made in enumerate(turns):
        calls += [{"turn": turn, "result": tools[name](args).text} for name, args in made]
        states.append(json.loads(as_json(apis.state())))
    return bakeoff.Episode("Done.", "answered", [], calls, states)


@pytest.mark.full
def test_the_gold_calls_score_200_and_doing_nothing_or_all_but_the_last_scores_0(
    plugin, wheel, questions, model, tmp_path
):
    base = [question for question in questions.values() if question.type == "base"]
    # Two scenarios open with the same words, but not with the same tools.
    scripts = {
        (question.text, frozenset(tool.name for tool in plugin.Apis(question.data).tools())): gold_calls(
            plugin, question
        )
        for question in base
    }
    assert len(scripts) == 200

    def script(request):
        system, *messages = request["messages"]
        asked = [text_of(message) for message in messages if message["role"] == "user"]
        turns = scripts[asked[0], frozenset(tool["function"]["name"] for tool in request["tools"])]
        calls, is_last = turns[len(asked) - 1], not any(turns[len(asked) :])
        calls = {"gold": calls, "nothing": [], "short": calls[:-1] if is_last else calls}[text_of(system).split()[0]]
        return Say(calls=calls) if calls and messages[-1]["role"] == "user" else Say("Done.")

    model.script = script
    study = StudyFolder(copy_study(tmp_path / "study"), model.url)
    study.config = yaml.safe_load((SOURCE / "config.yaml").read_text())
    names = ["gold", "nothing", "short"]
    for name in names:
        study.write(f"{name}.md", name)
    study.set(
        questions=None,
        model={"name": MODEL, "url": model.url, "slots": 4},
        designs=[{"name": name, "use": "react", "prompts": {"system": f"{name}.md"}} for name in names],
        shards=1,
    )
    (study.folder / "data").mkdir()
    shutil.copy(wheel, study.folder / "data")

    study.snakemake("results/scores.parquet", "results/replay.parquet")

    assert study.table("episodes")["status"].to_list() == ["answered"] * 600
    scores = study.table("scores").group_by("design").agg(pl.col("correct").sum(), pl.col("turns_passed").mean())
    all_but_one = sum(1 - 1 / sum(map(bool, question.gold)) for question in base) / 200
    assert sorted(scores.rows()) == [("gold", 200, 1), ("nothing", 0, 0), ("short", 0, pytest.approx(all_but_one))]
    assert study.table("replay")["matches"].to_list() == [True] * (1142 + 1142 - 200)


def test_the_variants_share_their_scenarios_item_and_their_gold_calls_pass_in_threads(plugin, questions):
    def passes(question):
        return plugin.MultiTurn().score(question, play(plugin, question, gold_calls(plugin, question)))["correct"]

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(passes, questions.values())) == 600
    assert {questions[f"{category}_7"].item_id for category in CATEGORIES} == {"multi_turn_base_7"}


def perturbed(turns, draw):
    turns = [list(calls) for calls in turns]
    for _ in range(draw.choice([1, 1, 2])):
        if not (filled := [calls for calls in turns if calls]):
            break
        calls = draw.choice(filled)
        name, args = calls.pop(place := draw.randrange(len(calls)))
        match draw.choice(["drop", "repeat", "reorder", "move", "copy", "retype", "change", "omit"]):
            case "repeat":
                calls[place:place] = [(name, args)] * 2
            case "reorder":
                calls.insert(draw.randint(0, len(calls)), (name, args))
            case "move":
                draw.choice(turns).append((name, args))
            case "copy":
                calls.insert(place, (name, args))
                draw.choice(turns).append((name, args))
            case "retype":
                other = draw.choice([float, str])
                calls.insert(place, (name, {k: other(v) if type(v) in (int, float) else v for k, v in args.items()}))
            case "change":
                doubled = {k: v * 2 for k, v in list(args.items())[-1:] if isinstance(v, str | int | float | list)}
                calls.insert(place, (name, args | doubled))
            case "omit":
                calls.insert(place, (name, dict(list(args.items())[:-1])))
    return turns


def bfcl_verdict(question, turns):
    checker = importlib.import_module("bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker")
    texts = [[[f"{name}(**{args!r})"] for name, args in calls] for calls in turns]
    entry = {
        "id": question.id,
        "initial_config": question.data["initial"],
        "involved_classes": question.data["classes"],
    }
    return checker.multi_turn_checker(texts, question.gold, entry, question.type, "scripted")["valid"]


@pytest.fixture
def forget_bfcl():
    """BFCL's own executor leaves writes in its modules, so they are imported anew."""
    yield
    for name in [name for name in sys.modules if name.startswith("bfcl_eval.")]:
        del sys.modules[name]


def test_the_scorer_agrees_with_bfcls_checker_on_perturbed_calls(plugin, questions, forget_bfcl):
    cases = [
        (question, perturbed(gold_calls(plugin, question), random.Random(name))) for name, question in questions.items()
    ]
    ours = {q.id: plugin.MultiTurn().score(q, play(plugin, q, turns))["correct"] for q, turns in cases}
    assert ours == {question.id: bfcl_verdict(question, turns) for question, turns in cases}
    assert 100 < sum(ours.values()) < 500


def test_turns_that_an_episode_did_not_reach_have_failed(plugin, questions):
    question = questions["base_1"]
    episode = play(plugin, question, gold_calls(plugin, question)[:1])
    assert plugin.MultiTurn().score(question, episode) == {"correct": False, "turns_passed": 1 / 4}


def tools_of(plugin, class_name, **initial):
    apis = plugin.Apis(
        {"classes": [class_name], "initial": {class_name: initial}, "excluded": [], "long_context": False}
    )
    return apis, {tool.name: tool for tool in apis.tools()}


def test_tools_have_json_schemas_and_an_excluded_one_is_not_offered(plugin, questions):
    offered = {tool.name for tool in plugin.Apis(questions["base_1"].data).tools()}
    assert "mv" in offered and "cp" not in offered
    schema = tools_of(plugin, "MathAPI")[1]["mean"].schema
    assert (schema["type"], schema["properties"]["numbers"]["items"]) == ("object", {"type": "number"})


def test_an_exception_in_a_method_is_a_result_that_the_model_reads(plugin, wheel):
    result = tools_of(plugin, "GorillaFileSystem")[1]["cd"]({"folder": 3})
    assert not result.ok and "'int' object has no attribute" in result.text


def test_a_mention_does_not_reach_another_episodes_tweet(plugin, wheel):
    for _ in range(2):
        _, tools = tools_of(plugin, "TwitterAPI", authenticated=True)
        tweet = json.loads(tools["post_tweet"]({"content": "Hello."}).text)
        assert tweet["mentions"] == []
        assert "success" in tools["mention"]({"tweet_id": tweet["id"], "mentioned_usernames": ["@ann"]}).text


def test_a_result_does_not_depend_on_the_order_of_a_set(plugin, wheel):
    _, tools = tools_of(plugin, "TicketAPI", ticket_queue=[{"id": 1}])
    assert "a, b, c, d, e, f" in tools["edit_ticket"]({"ticket_id": 1, "updates": dict.fromkeys("fedcba", 1)}).text


def test_a_directory_that_is_copied_into_itself_still_has_a_state(plugin, wheel):
    apis, tools = tools_of(plugin, "GorillaFileSystem")
    tools["mkdir"]({"dir_name": "a"})
    before = as_json(apis.state())
    tools["cp"]({"source": "a", "destination": "a"})
    assert as_json(apis.state()) != before


def test_recorded_values_are_equal_just_where_pythons_are(plugin):
    values = [1, 1.0, "1", {1: 0}, {1.0: 0}, {"1": 0}, {"#1": 0}, {1, 2}, {2, 1}, [1, 2], float("inf"), "inf", None]
    recorded = [json.loads(json.dumps(plugin.comparable(value), allow_nan=False)) for value in values]
    assert [a == b for a in recorded for b in recorded] == [a == b for a in values for b in values]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": ["miss_func"]}, "adds a tool in mid-conversation"),
        ({"categories": "base"}, "should be a list of some of base, long_context, miss_param"),
        ({"scenarios": [200]}, "should be a list of numbers from 0 to 199"),
    ],
)
def test_options_that_cannot_be_run_are_refused(plugin, options, message):
    with pytest.raises(bakeoff.BakeoffError, match=message):
        plugin.MultiTurn(**options)


def test_scenarios_are_chosen_by_number_also_when_it_comes_as_text(plugin, wheel):
    chosen = plugin.MultiTurn(scenarios=[7, "100"]).questions()
    assert [question.id for question in chosen] == ["multi_turn_base_7", "multi_turn_base_100"]


def test_loading_the_study_downloads_nothing(plugin, tmp_path, monkeypatch):
    monkeypatch.setattr(plugin.bfcl_wheel, "_wheel", lambda: pytest.fail("it asked for the wheel"))
    assert load_study(copy_study(tmp_path / "study")).task


@pytest.fixture
def local_index(tmp_path, monkeypatch):
    """The only place in which pip looks."""
    (index := tmp_path / "index").mkdir()
    for name, value in {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}.items():
        monkeypatch.setenv(name, value)
    return index


def test_downloads_that_start_at_once_leave_one_whole_wheel(plugin, wheel, local_index, tmp_path):
    shutil.copy(wheel, local_index)
    with ThreadPoolExecutor(3) as pool:
        fetched = set(pool.map(plugin.bfcl_wheel.fetch, [tmp_path / "data"] * 3))
    assert fetched == set((tmp_path / "data").iterdir()) == {tmp_path / "data" / wheel.name}


def test_a_failed_download_says_where_to_put_the_wheel(plugin, local_index, tmp_path):
    with pytest.raises(bakeoff.BakeoffError, match=r"cannot download BFCL .*No matching distribution.* put bfcl_eval"):
        plugin.bfcl_wheel.fetch(tmp_path / "data")
    assert not any((tmp_path / "data").iterdir())


def test_a_wheel_with_another_hash_is_neither_kept_nor_used(plugin, wheel, local_index, tmp_path):
    (local_index / wheel.name).write_bytes(wheel.read_bytes() + b"\0")
    with pytest.raises(bakeoff.BakeoffError, match=r"should have 3bb6dfa5.*Check pip's index"):
        plugin.bfcl_wheel.fetch(tmp_path / "data")
    assert not any((tmp_path / "data").iterdir())
    with pytest.raises(bakeoff.BakeoffError, match=r"should have 3bb6dfa5.*Delete"):
        plugin.bfcl_wheel.fetch(local_index)


def test_a_missing_mpmath_is_named(plugin, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpmath", None)
    with pytest.raises(bakeoff.BakeoffError, match="pip install mpmath"):
        plugin.bfcl_wheel._wheel.__wrapped__()
