"""A sweep stands for its combinations, under names that are readable, safe and lasting."""

import json
import re
import shutil

import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.analysis.timing import timed_apart
from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import NAME
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.publish.dataset import public_config
from bakeoff.study.folder import load_study
from bakeoff.study.sweeps import expand
from scripted import MODEL

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"


def designs(text):
    return expand(yaml.safe_load(f"[{text}]"), "config.yaml")


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ("prompts.system: [p/short.md], options.turns: [3, 6], model: [big]", "big-turns_3-short big-turns_6-short"),
        ("model.temperature: [0, 0.7, 1.0]", "temperature_0 temperature_0_7 temperature_1"),
        ("options.bias: [-1, 1]", "bias_minus1 bias_1"),
        ("options.examples: [yes, false, null]", "examples_true examples_false examples_null"),
        ("prompts.system: [null, long.md]", "system_default long"),
        ("model.name: ['qwen3.5:9b', /home/ann/tuned.gguf, org/gpt-4o]", "qwen3_5_9b tuned gpt-4o"),
        ("model: [{use: big, think: true}, {name: m, url: 'http://u:pw@h'}]", "think_true_big m"),
        ("tools: [[], [search, {mcp: shop, command: x, args: [pw]}]]", "tools_none search_shop"),
        ("model.extra_body.reasoning_effort: [low, high]", "low high"),
        (f"options.api_key: {{ours: {KEY}, 3: other}}", "ours api_key_3"),
        ("options.style: [丁寧, ../a b]", "丁寧 a_b"),
    ],
)
def test_a_design_is_named_after_its_levels(sweep, expected):
    found = designs(f"{{use: react, sweep: {{{sweep}}}}}")
    assert [one["name"] for one in found] == [f"react-{name}" for name in expected.split()]


def test_the_design_itself_and_agents_as_shipped_are_swept():
    found = designs(
        "{sweep: {options.k: [1], use: [react, my/graph.py:build]}},"
        "{agent: app/bot.py:answer, sweep: {roles.gpt-4.1: [big], roles.gpt-4.1.temperature: [1]}},"
        f"{{sweep: {{command: [[node, a.mjs, --key, {KEY}], [node, b.mjs]]}}}}"
    )
    assert [one["name"] for one in found] == ["react-k_1", "graph-k_1", "bot-big-temperature_1", "a", "b"]
    assert found[2]["roles"] == {"gpt-4.1": {"use": "big", "temperature": 1}}
    assert [one["sweep"]["part_of"] for one in found] == ["sweep", "sweep", "bot", "sweep 2", "sweep 2"]


def test_a_level_joins_what_the_entry_sets_and_reaches_no_other_design():
    found = designs("{use: react, model: big, options: {a: 1}, sweep: {model.think: [true, null], options.b: [2]}}")
    assert [(one["model"], one["options"]) for one in found] == [
        ({"use": "big", "think": True}, {"a": 1, "b": 2}),
        ("big", {"a": 1, "b": 2}),
    ]


LEVELS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=90),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=50)
@given(LEVELS, LEVELS)
def test_any_level_gets_a_safe_name_that_another_does_not_change_or_is_refused(old, new):
    def names(*levels):
        return [one["name"] for one in expand([{"use": "a.py", "sweep": {"options.x": list(levels)}}], "")]

    try:
        before, after = names(old), names(new, old)
    except BakeoffError as error:
        assert "give the levels names" in str(error) or "are the same" in str(error)
        return
    assert after[1:] == before and after[0] != after[1]
    assert all(re.fullmatch(NAME, name) and len(name) <= 60 for name in after)


def test_a_long_text_stays_out_of_the_name():
    (found,) = designs("{use: a.py, sweep: {options.system: [You work for Initech and must never mention the merger]}}")
    assert re.fullmatch("a-system_text_[0-9a-f]{6}", found["name"])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("sweep: [model]", "designs[1].sweep: give keys"),
        ("sweep: {modle: [a]}", 'did you mean "model"'),
        ("sweep: {temperature: [0]}", "write model.temperature"),
        ("sweep: {model.temprature: [0]}", 'did you mean "temperature"'),
        ("sweep: {model.temperature: [hot]}", "designs[1] (react-hot): model.temperature: should be a valid number"),
        ("sweep: {options.turns: 3}", "as a list"),
        ("sweep: {options.turns: []}", "as a list"),
        ("sweep: {options: {turns: [3, 6]}}", "options.turns: [...]"),
        ("sweep: {options.turns: [3, 6, 3]}", "levels 1 and 3 are the same"),
        ("sweep: {prompts.system: [a/p.md, b/P.md]}", "levels 1 and 2 would both be called"),
        ("options: {turns: 3}, sweep: {options.turns: [6]}", "options.turns is set twice"),
        ("sweep: {model: [{think: true}], model.think: [false]}", "model.think is set twice"),
        (f"sweep: {{model.url: ['http://u:{KEY}@h']}}", "give the levels names"),
        ("sweep: {model.extra_body.user: [Ann-7]}", "give the levels names"),
        ("sweep: {options.password: [1234]}", "give the levels names"),
        (f"sweep: {{options.x: [{KEY}]}}", "give the levels names"),
        (f"sweep: {{{', '.join(f'options.o{n}: [1, 2]' for n in range(30))}}}", "1,073,741,824 designs"),
        (
            "sweep: {options.turns: [1, 2]}}, {use: cot, sweeps: {}",
            'designs[2]: unknown key "sweeps"; did you mean "sweep"',
        ),
    ],
)
def test_a_sweep_that_cannot_be_meant_is_refused_at_its_place(rest, message):
    with pytest.raises(BakeoffError) as refusal:
        designs(f"direct, {{use: react, {rest}}}")
    assert message in str(refusal.value) and KEY not in str(refusal.value)


def test_more_than_fifty_designs_need_waves(study):
    study.set(designs=[{"use": "react", "sweep": {"options.turns": list(range(1, 52))}}])
    assert re.search("51 designs.*stopping: waves", study.bakeoff("check", succeeds=False))
    study.write("preregistration.md", "```yaml\nstopping: waves\n```\n")
    assert len(Fingerprints(load_study(study.folder)).setup.entries) == 51


def test_check_lists_each_design_with_the_most_that_it_can_cost(study):
    models = {
        name: {"name": MODEL, "url": study.config["model"]["url"], "context": 4000, "prices": {"input": p, "output": p}}
        for name, p in (("small", 1), ("big", 10))
    }
    study.set(models=models, budget={"tokens": 6000}, designs=[{"use": "react", "sweep": {"model": ["small", "big"]}}])
    printed = study.bakeoff("check")
    # Six questions, each with its budget and one context more.
    assert 'The sweep "react" stands for 2 designs: model (small, big).' in printed
    assert re.search(r"react-small  at most 60,000 tokens at a cost of 0\.060*\n", printed)
    assert re.search(r"react-big    at most 60,000 tokens at a cost of 0\.60*\n", printed)


def test_a_new_level_runs_alone_is_timed_apart_and_departs_from_the_freeze(study, model, monkeypatch):
    def run(day, *turns, through="score_answers"):
        monkeypatch.setenv("BAKEOFF_RUN", day)
        shutil.rmtree(study.folder / "results", ignore_errors=True)
        study.set(designs=["retrieval", {"use": "react", "sweep": {"options.turns": list(turns)}}]).run(through)
        monkeypatch.chdir(study.folder)
        return Fingerprints(load_study(study.folder)).all()

    before = run("monday", 3)
    paid = len(model.requests)
    after = run("tuesday", 6, 3, through="analyse_scores")
    assert len(model.requests) == 2 * paid
    assert before["run/base/react-turns_3"] == after["run/base/react-turns_3"]

    manifest = json.loads((study.folder / "results/manifest.json").read_text())
    assert manifest["factors"] == {"react-turns_6": {"options.turns": "6"}, "react-turns_3": {"options.turns": "3"}}
    assert manifest["sweeps"] == {"react": ["react-turns_6", "react-turns_3"]}
    published = load_study(study.folder, document=public_config(load_study(study.folder)))
    assert published.config.factors == manifest["factors"]

    of = {name: rows for (name,), rows in study.table("outcomes").group_by("design")}
    assert timed_apart(of["react-turns_3"], of["react-turns_6"])
    assert not timed_apart(of["react-turns_3"], of["retrieval"])
    changes = study.table("factors").filter(split="test").select("factor", "level", "against", "timed_apart")
    assert changes.rows() == [("options.turns", "3", "6", True)]

    study.write("preregistration.md", "```yaml\nmargin: 0.05\n```\n").bakeoff("freeze")
    with pytest.raises(BakeoffError, match="react-turns_9"):
        run("friday", 6, 3, 9)


@pytest.mark.parametrize(("late", "apart"), [(0, False), (2, False), (3, True)])
def test_a_few_episodes_from_a_resumed_run_leave_times_comparable(late, apart):
    first = pl.DataFrame({"question_id": range(20), "timed_in": "monday"})
    second = first.with_columns(timed_in=pl.when(pl.col("question_id") >= late).then("timed_in"))
    assert timed_apart(first, second) == apart
    assert not timed_apart(first.drop("timed_in"), second)


@pytest.mark.full
def test_designs_take_turns_shard_by_shard_in_one_run(study):
    study.set(shards=3, designs=[{"use": "react", "sweep": {"model.temperature": [0, 0.5]}}])
    study.snakemake("--cores", "1", "results/episodes.parquet")
    done = sorted(study.folder.glob("results/shards/*/*/*/episodes.parquet"), key=lambda file: file.stat().st_mtime_ns)
    assert [file.parent.name[0] for file in done] == list("001122")
    (run,) = study.table("episodes")["timed_in"].unique()
    assert re.fullmatch(r"[\d-]+T[\d:]+Z", run)
