"""Results in the layouts that people have. Those in cases/ were written for this project."""

import json
from pathlib import Path

import polars as pl
import pytest

from bakeoff.analysis.tables import Settings, analyse
from bakeoff.cli.commands import power
from bakeoff.comparison.logs.log import Choice
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.comparison.parts import Given
from bakeoff.comparison.scores import Scale
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import COMPARISONS
from bakeoff.study.analysis_plan import AnalysisPlan

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def read(paths, metric=None, scale=None, **columns):
    return read_outcomes(paths, columns, (), Choice(metric), scale=scale and Scale.parse(scale))


def means(outcomes):
    return dict(outcomes.table.group_by("design").agg(pl.col(outcomes.metric).mean()).rows())


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gives_its_accuracies_or_its_refusal(name, monkeypatch):
    case, path = EXPECTED[name], CASES / name
    monkeypatch.chdir(path if path.is_dir() else CASES)
    paths, args = [Given.parse(one) for one in case.get("paths", [path])], case.get("args", [])
    options = {key.removeprefix("--"): value for key, value in zip(args[::2], args[1::2], strict=True)}
    if "refused" in case:
        with pytest.raises(BakeoffError, match=case["refused"]):
            read(paths, **options)
        return
    outcomes = read(paths, **options)
    assert means(outcomes) == pytest.approx(case["accuracy"], abs=1e-5)
    if case.get("no_difference"):
        settings = Settings(AnalysisPlan(metric=outcomes.metric), frozenset(), [], {}, 0)
        assert dict(analyse(outcomes.table, settings, outcomes.unanalysed))[COMPARISONS]["p_item"].min() > 0.05


SCORES = {"m-1": {"q1": 1, "q2": 1, "q3": 1, "q4": 0}, "m-2": {"q1": 0, "q2": 1, "q3": 0, "q4": 0}}
ROWS = [(design, id_, score) for design, own in SCORES.items() for id_, score in own.items()]


def long(header, cell):
    return "\n".join([f"design,id,{header}", *(f"{design},{id_},{cell(score)}" for design, id_, score in ROWS)])


def each(make):
    return {design: make(own) for design, own in SCORES.items()}


def saved(folder, files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return [folder]


LAYOUTS = {
    "by design, then id": ({"all": SCORES}, {}),
    "records by design": ({"all": each(lambda own: {id_: {"passed": s} for id_, s in own.items()})}, {}),
    "by id": (SCORES, {}),
    "by id, beside a summary": (SCORES | {"summary": {"accuracy": 0.5, "f1": 0.5, "recall": 1}}, {}),
    "by id, fenced": (each(lambda own: f"```json\n{json.dumps(own)}\n```"), {}),
    "by id, wrapped": (each(lambda own: {"seed": 1, "results": own}), {}),
    "by id, nested": (each(lambda own: {id_: {"metrics": {"em": s}} for id_, s in own.items()}), {}),
    "pandas' columns": (each(lambda own: {"correct": own, "tokens": dict.fromkeys(own, 9)}), {}),
    "pandas' split": (each(lambda own: {"columns": ["em"], "index": [*own], "data": [[s] for s in own.values()]}), {}),
    "all nested": (
        {
            "all": [
                {"config": {"model": d}, "doc": {"id": q}, "eval": {"pass": s}, "judge": {"model": "j"}}
                for d, q, s in ROWS
            ]
        },
        {},
    ),
    "a nested column by name": (
        {"all": [{"design": d, "id": q, "a": {"b": s}} for d, q, s in ROWS]},
        {"correct": "a.b"},
    ),
    "an object in a cell": ({"all": long("scores", lambda s: {"correct": bool(s)})}, {}),
    "LangSmith": (
        each(lambda own: [{"inputs.question": q, "feedback.tone": 1, "feedback.fit": s} for q, s in own.items()]),
        {"metric": "fit"},
    ),
    "words": ({"all": long("grade", lambda s: "CORRECT" if s else "NOT_ATTEMPTED")}, {}),
    "ticks": ({"all": long("result", lambda s: "✓" if s else "✗")}, {}),
    "a score with its reason": (
        each(lambda own: [{"test_id": q, "score": {"value": s, "reason": "As asked"}} for q, s in own.items()]),
        {},
    ),
    "a nested score beside a run's success": (
        each(lambda own: [{"id": q, "success": True, "scores": {"correct": s}} for q, s in own.items()]),
        {},
    ),
    "MLflow": (
        each(lambda own: {"columns": ["inputs", "fit/v1/score"], "data": [*own.items()]}),
        {"metric": "fit/v1/score"},
    ),
    "1 to 5": ({"all": long("score", lambda s: 1 + 4 * s)}, {"scale": "1:5"}),
    "-1 to 1": ({"all": long("rating", lambda s: 2 * s - 1)}, {"scale": "-1:1", "metric": "rating"}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_scores(name, tmp_path):
    files, options = LAYOUTS[name]
    found = means(read(saved(tmp_path, files), **options))
    assert {design.replace("_", "-"): mean for design, mean in found.items()} == {"m-1": 0.75, "m-2": 0.25}


def test_a_rare_nested_error_of_the_infrastructure_is_missing_and_not_wrong(tmp_path):
    rows = [{"design": "a", "id": id_, "result": {"passed": id_ > 10}} for id_ in range(21)]
    rows[0]["result"]["error"] = "HTTP 429"
    assert means(read(saved(tmp_path, {"all": rows}))) == {"a": 0.5}


def test_a_column_that_groups_questions_does_not_make_metrics_of_designs(tmp_path):
    wide = saved(tmp_path, {"all": "id,method,a,b\n1,sum,1,0\n2,count,1,1"})
    assert means(read_outcomes(wide, {}, ["method"])) == {"a": 1, "b": 0.5}


def test_ratings_count_from_the_lowest_of_their_scale(tmp_path):
    assert means(read([CASES / "ratings_1_to_5.csv"], scale="1:5")) == {"react": 0.75, "rewoo": 0.375}
    wide = saved(tmp_path, {"all": "id,a,b\n1,100,50\n2,50,0\n3,,20"})
    assert means(read(wide, scale=(0, 100))) == {"a": 0.75, "b": 0.25}


def test_a_pilot_of_ratings_is_planned_as_its_shares(tmp_path, capsys):
    saved(tmp_path, {"rated": long("score", lambda s: 1 + 4 * s), "shares": long("score", lambda s: s)})
    power(tmp_path / "shares.json")
    expected = capsys.readouterr().out
    power(tmp_path / "rated.json", scale="1:5")
    assert "80% power" in expected
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (long("correct", lambda s: s or ""), {}, "no episode is marked wrong"),
        (long("score", lambda s: 5 * s), {"scale": "1:5"}, '"0", which is no rating'),
        (long("score", lambda s: s), {"scale": "0:100"}, "may hold shares"),
        (long("score", lambda s: s), {"scale": "5"}, "lowest and then the highest"),
        (long("verdict", lambda s: bool(s)), {}, "--metric, such as verdict"),
        (long("output", lambda s: {"success": s}), {}, "--metric, such as output.success"),
        (long("scores", lambda s: {"toxicity": s}), {}, "--metric, such as scores.toxicity"),
        ("id,a,b\n1,5,3\n2,4,2", {}, "--scale"),
        ("id,faithfulness,tone\n1,1,0\n2,0,1", {}, "--metric"),
        ("id,outputs,polite,short\n1,Hello,1,0\n2,Bye,0,1", {}, "--metric"),
        ("user_input,retrieved_contexts,polite,short\nWho?,[],1,0\nWhy?,[a],0,1", {}, "--metric"),
        (long("success,verdict", lambda s: "true,pass" if s else "true,fail"), {}, "--metric: success, verdict"),
        ({design: dict.fromkeys("abcdefghij", 0.5) for design in SCORES}, {}, "question_id"),
        ({design: {s: {"correct": 1, "total": 4} for s in "abcdefghij"} for design in SCORES}, {}, "question_id"),
        ([list(row) for row in ROWS], {}, "header"),
    ],
)
def test_what_cannot_be_told_is_refused_with_its_cause(content, options, cause, tmp_path):
    with pytest.raises(BakeoffError, match=cause):
        read(saved(tmp_path, {"all": content}), **options)
