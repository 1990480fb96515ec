import json

import polars as pl
import pytest
from scipy.stats import binomtest

import bakeoff
from bakeoff.analysis.summary import summarise_planners
from bakeoff.analysis.tables import Settings, analyse
from bakeoff.core import tables
from bakeoff.study.analysis_plan import AnalysisPlan
from scripted import MODEL, Say, ScriptedModel
from study_folder import StudyFolder

BOTH = "#E1 = search[owls]\n#E2 = search[cats]"
PARAGRAPHS = [["Owl", ["Owls hoot."]], ["Cat", ["Cats purr."]], ["Dog", ["Dogs bark."]]]
# The weak planner's reply to each question. A search for the first question fetches both gold paragraphs.
WEAK = {
    "Owls and cats?": "I cannot say.",
    "Who barks?": "I cannot say.",
    "Third?": "#E1 = google[owls]",
    **{f"Question {n}?": "#E1 = search[owls]" for n in range(7)},
}


def script(request):
    asked = request["messages"][-1]["content"]
    if not asked.startswith("Plan the #E steps"):
        return Say("Answer: owl", tokens=(1000, 1000))
    if request.get("format"):
        return Say(json.dumps({"lines": BOTH.splitlines()}), tokens=(300, 30))
    return Say(BOTH, tokens=(100, 10)) if request["model"] == MODEL else Say(WEAK[asked.split(": ")[1]], tokens=(50, 5))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    evidence = {"answer": "owl", "context": PARAGRAPHS, "supporting_facts": [["Owl", 0], ["Cat", 0]]}
    designs = [
        {"name": "weak", "use": "rewoo", "roles": {"planner": {"name": "other:test"}}},
        {"name": "strong", "use": "rewoo"},
        {"name": "held", "use": "rewoo", "roles": {"planner": {"protocol": "json_schema"}}},
        "direct",
    ]
    with ScriptedModel(script) as model:
        study = StudyFolder(tmp_path_factory.mktemp("planners"), model.url)
        study.write("q.json", json.dumps([{"question": text, **evidence} for text in WEAK]))
        study.write(
            "preregistration.md",
            "```yaml\nmetric: gold_read\npairs: [[weak, strong]]\n"
            "hypotheses: [{name: fetches, all: [{measure: gold_read, better: [strong, weak]}]}]\n```\n",
        )
        study.set(task="qa", corpus=None, questions=None, designs=designs).set(questions={"path": "q.json"})
        study.run("analyse_scores")
    return study.stages("write_report")


def test_a_planner_gets_no_credit_for_the_fallback_and_a_pattern_is_marked(ran):
    columns = "design models constrained sound empty gold_planned gold_read tokens_in_mean tokens_out_mean"
    weak, strong, held = ran.table("planners").select(columns.split()).rows()
    assert weak == ("weak", ["other:test"], False, 0.7, 0.2, 0.0, 0.1, 50, 5)
    assert strong == ("strong", [MODEL], False, 1, 0, 1, 1, 100, 10)
    assert held[2:] == (True, 1, 0, 1, 1, 300, 30)
    report = (ran.folder / "results/report.md").read_text().replace("\\", "")
    assert "| weak | other:test | 10 | 70.0% | 20.0% | 0.0% | 10.0% | 50 | 5 |" in report
    assert report.count("100.0% (held to a pattern)") == 1


def test_gold_read_as_the_metric_gets_the_paired_test(ran):
    pair = ran.table("comparisons").filter(family="primary").row(0, named=True)
    assert (pair["metric"], pair["difference"], pair["verdict"]) == ("gold_read", 0.9, "b_better")
    assert pair["p_mcnemar"] == pytest.approx(binomtest(0, 9).pvalue)
    assert ran.table("hypotheses")["held"].to_list() == [True]


def test_compare_goes_by_a_studys_gold_read(ran, tmp_path):
    bakeoff.compare(ran.folder / "results", out=tmp_path)
    assert pl.read_parquet(tmp_path / "summary.parquet")["accuracy"].to_list() == [0.1, 1, 1, 0]


@pytest.mark.parametrize(("secondary", "verdicts"), [(["gold_read"], [("b_better", False)]), (["f1"], [])])
def test_gold_read_is_a_secondary_metric_only_where_the_plan_names_it(ran, secondary, verdicts):
    outcomes = ran.table("outcomes").filter(pl.col("design").is_in(["weak", "strong"]))
    found = dict(analyse(outcomes, Settings(AnalysisPlan(secondary=secondary), frozenset())))
    assert found[tables.SECONDARY].filter(metric="gold_read").select("verdict", "post_hoc").rows() == verdicts
    assert ("gold_read_mean" in found[tables.SUMMARY].columns) == bool(verdicts)


def test_a_failed_call_is_no_sound_plan_and_a_second_plan_mends_no_first():
    def key(design, question):
        return {"split": "test", "condition": "base", "design": design, "question_id": question, "repeat": 0}

    call = {"node": "planner", "model": "m", "tokens_in": 10, "tokens_out": 1, "reply": "text"}
    made = [("a", "1", 0, ["cycle"]), ("a", "1", 2, []), ("a", "2", 0, []), ("a", "3", 0, None), ("b", "1", 0, None)]
    calls = tables.MODEL_CALLS.from_rows(key(d, q) | call | {"step": step} for d, q, step, _ in made)
    plans = tables.PLANS.from_rows(
        key(d, q) | {"step": step, "text": "text", "steps": [{"variable": "#E1"}], "findings": findings}
        for d, q, step, findings in reversed(made)
        if findings is not None
    )
    outcomes = tables.OUTCOMES.from_rows([key("a", "1"), key("a", "2"), key("a", "3"), key("b", "1"), key("c", "1")])
    found = summarise_planners(plans.lazy(), calls.lazy(), outcomes, ["b"])
    assert found.select("design", "plans", "sound", "gold_planned", "tokens_in_mean").rows() == [
        ("a", 3, pytest.approx(1 / 3), None, pytest.approx(40 / 3)),
        ("b", 0, 0, None, 10),
    ]
    assert summarise_planners(plans.clear().lazy(), calls.lazy(), outcomes, []).is_empty()
