import json
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import bakeoff
from bakeoff.pipeline import stages
from bakeoff.study.folder import load_study
from scripted import MODEL, ScriptedModel
from study_folder import StudyFolder
from two_models import BIG, BIG_CALL, DEAR, MIXED, SMALL_CALL, with_two_models

DESIGNS = [
    "rewoo",
    MIXED,
    {"name": "rewoo_big", "use": "rewoo", "model": "big"},
    {"name": "warm", "use": "react", "model": {"temperature": 0.7, "prices": DEAR}},
]
REPORT = ("gather_records", "write_manifest", "analyse_scores", "write_report")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with ScriptedModel() as small, ScriptedModel() as big:
        study = with_two_models(StudyFolder(tmp_path_factory.mktemp("pricing"), small.url), small, big)
        study.set(designs=DESIGNS).run("write_report").requests = small.requests, big.requests
    return study


def by_design(frame, column):
    return dict(frame.select("design", column).rows())


def report(study):
    return (study.folder / "results/report.md").read_text().replace("\\", "")


def test_a_dear_planner_with_a_cheap_solver_is_priced_call_by_call(finished):
    calls = finished.table("model_calls").filter(design="mixed").select("node", "model", "money").rows()
    assert calls == [("planner", BIG, approx(BIG_CALL)), ("solver", MODEL, approx(SMALL_CALL))] * 4
    assert finished.table("outcomes").filter(design="mixed")["money"].to_list() == approx([0.0222] * 4)
    nodes = finished.table("nodes").filter(design="mixed").select("models", "money_mean").rows()
    assert nodes == [([BIG], approx(BIG_CALL)), ([MODEL], approx(SMALL_CALL))]
    small, big = finished.requests
    assert [request["options"]["temperature"] for request in small] == [0] * 12 + [0.7] * 8
    assert [request["model"] for request in big] == [BIG] * 12


def test_the_pick_goes_by_money_and_not_by_tokens(finished):
    summary = finished.table("summary")
    assert by_design(summary, "tokens_mean") == {"rewoo": 2200, "mixed": 1430, "rewoo_big": 660, "warm": 2200}
    assert by_design(summary, "money_mean") == approx(
        {"rewoo": 0.0024, "mixed": 0.0222, "rewoo_big": 0.042, "warm": 0.14}
    )
    assert finished.table("recommendation").select("design", "cost").rows() == [("rewoo", "money")]
    assert "no price" not in report(finished)


def test_the_report_and_the_manifest_say_what_differs(finished):
    text = report(finished)
    assert "The designs differ in model, decoding and roles, so" in text
    assert f"| mixed | {MODEL} | temperature 0.0 | planner: {BIG} |" in text
    assert f"| warm | {MODEL} (designs.warm.model) | temperature 0.7 | – |" in text
    manifest = json.loads((finished.folder / "results/manifest.json").read_text())
    big = manifest["models"]["models.big"]
    assert (big["model"]["digest"], big["prices"]) == (f"sha256:{BIG}", DEAR)
    assert manifest["designs"]["mixed"]["models"]["roles"] == {"planner": "models.big"}


def test_a_published_study_keeps_its_models_and_money_and_no_address(finished, tmp_path):
    with chdir(finished.set(publish={"include_corpus": True}).folder):
        stages.build_dataset(load_study(Path()))
    dataset = finished.folder / "results/dataset"
    assert not [file.name for file in dataset.glob("*.*") if b"127.0.0.1" in file.read_bytes()]
    finished.bakeoff("rescore", dataset, "--out", tmp_path / "again")
    again = bakeoff.load(tmp_path / "again")
    assert by_design(again.summary, "money_mean") == by_design(finished.table("summary"), "money_mean")
    assert f"planner: {BIG}" in (tmp_path / "again/report.html").read_text()


def test_a_call_without_prices_leaves_money_unknown_and_the_report_distrusts_tokens(pair, model, big):
    pair.config["models"]["big"].pop("prices")
    pair.set(designs=["direct", "escalate.py"]).run("analyse_scores").stages("write_report")
    assert pair.table("outcomes").filter(design="escalate")["money"].to_list() == [None, *[approx(SMALL_CALL)] * 3]
    assert by_design(pair.table("summary"), "money_mean") == {"direct": approx(SMALL_CALL), "escalate": None}
    assert pair.table("recommendation").select("design", "cost", "doubt").rows() == [
        ("escalate", "tokens", "no_prices")
    ]
    assert f"no price: the design with the fewest may be the dearest. Give prices for {BIG}." in report(pair)

    model.stop()
    big.stop()
    pair.set(models={"big": {"prices": DEAR}}).stages(*REPORT)
    assert by_design(pair.table("summary"), "money_mean")["escalate"] == approx((BIG_CALL + 3 * SMALL_CALL) / 4)
    assert pair.table("recommendation").select("design", "cost", "robust").rows() == [("direct", "money", True)]


SILENT = """\
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def build(model, tools, prompts):
    graph = StateGraph(MessagesState).add_node("answer", lambda state: {"messages": [AIMessage("Answer: 7")]})
    return graph.add_edge(START, "answer").compile()
"""


def test_no_metered_call_is_an_unknown_cost_and_a_stated_price_of_zero_is_a_known_one(pair):
    designs = [{"name": "own", "use": "own.py:build"}, "direct", {"name": "large", "use": "direct", "model": "big"}]
    pair.write("own.py", SILENT).set(designs=designs, prices={"input": 0, "output": 0}).run("write_report")
    for name in ("episodes", "outcomes", "summary"):
        costs = pair.table(name).filter(design="own").select(pl.col("^(tokens|money)(_in|_out|_mean)?$"))
        assert {value for row in costs.rows() for value in row} == {None}
    expected = {"own": None, "direct": 0, "large": approx(BIG_CALL)}
    assert by_design(pair.table("summary"), "money_mean") == expected
    assert by_design(bakeoff.compare(pair.folder).summary, "money_mean") == expected


def test_the_report_shows_tools_and_fields_that_differ_without_their_texts(pair, model):
    def effort(level):
        return {"name": level, "use": "direct", "model": {"extra_body": {"effort": f"secret-{level}", "top_k": 5}}}

    pair.write("s.py", "def score(correct):\n    return {'correct': correct, 'error': 0.25}\n").set(scorer="s.py")
    designs = [effort("low"), effort("high") | {"tools": ["calculator"]}]
    pair.set(model={"provider": "openai", "url": f"{model.url}/v1"}, designs=designs)
    text = report(pair.run("analyse_scores").stages("write_report"))
    assert f"| low | {MODEL} | extra_body.effort value 1 | any that the task has |" in text
    assert f"| high | {MODEL} | extra_body.effort value 2 | calculator |" in text
    assert "secret" not in text
    # The episodes have a column of that name too.
    assert pair.table("summary")["error_mean"].to_list() == [0.25, 0.25]


def test_check_gives_the_most_that_a_study_can_cost(pair):
    said = pair.set(designs=["direct", MIXED], budget={"tokens": 5000, "calls": 2}).bakeoff("check")
    # An episode writes at most 2 x 400 tokens, and reads the rest of its budget and one more context.
    read = 5000 - 800 + 16384
    assert f"costs at most {4 * (800 * 2 + read * 1 + 800 * 200 + read * 50) / 1e6:.2f}." in said
    assert f"models.big: {BIG} (" in said
    own = pair.set(designs=["direct"], model={"extra_body": {"options": {"num_predict": 9000}}}).bakeoff("check")
    assert f"costs at most {4 * ((5000 + 9000) * 2 + 16384 * 1) / 1e6:.3f}." in own
    pair.set(designs=["direct", MIXED])
    assert f"not known, for want of prices for {MODEL}." in pair.set(prices=None).bakeoff("check")
