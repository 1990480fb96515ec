"""Paths, names and layouts of what `bakeoff compare` is given. Each harness's own rules are tested in logs/."""

import json
from pathlib import Path

import polars as pl
import pytest

from bakeoff.comparison import sources
from bakeoff.comparison.logs.log import Choice, Log, LoggedEpisode, NothingToCompareError
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.comparison.parts import Given
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import OUTCOMES, QUESTIONS

CASES = Path(__file__).parents[1] / "api" / "outcomes"


class Plain:
    """A harness that writes the readers' records as they are."""

    FORMAT = "plain"

    def recognises(self, source):
        return isinstance(source.first, dict) and "plain" in source.first

    def read(self, source, choice):
        if (log := source.first["plain"]) is None:
            raise NothingToCompareError(f"{source.path}: it was not scored")
        episodes = [LoggedEpisode(**episode) for episode in log.pop("episodes")]
        return [Log("plain", source.path, log.pop("metric", "match"), episodes, **log)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "READERS", [Plain(), *sources.READERS])
    monkeypatch.chdir(tmp_path)


def save(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def log(path, scores=(1, 0), asks="What is", **facts):
    episodes = [{"question_id": str(n), "score": s, "question": f"{asks} {n}?"} for n, s in enumerate(scores)]
    save(path, json.dumps({"plain": {"episodes": episodes} | facts}))


def read(*paths, by=(), metrics=(), **choice):
    return read_outcomes([Given.parse(path) for path in paths], {}, by, Choice(**choice), metrics)


def means(found):
    return dict(found.table.group_by("design", maintain_order=True).agg(pl.mean(found.metric)).rows())


def test_designs_are_named_by_as_little_as_tells_them_apart():
    log("logs/1.json", design={"model": "m", "solver": "react", "args": "k=1"})
    log("logs/2.json", design={"model": "m", "solver": "rewoo", "args": "k=2"})
    assert list(means(read("logs"))) == ["react", "rewoo"]
    log("logs/3.json", design={"model": "n", "solver": "rewoo", "args": "k=2"})
    assert list(means(read("logs"))) == ["m:react", "m:rewoo", "n:rewoo"]


@pytest.mark.parametrize(
    ("files", "design", "names"),
    [
        (["a.json", "b.json"], {}, ["a", "b"]),
        (["x/a.json", "y/b.json"], {}, ["a", "b"]),
        (["react/samples.json", "rewoo/samples.json"], {}, ["react", "rewoo"]),
        (["react/s_2026-01-01T10.json", "rewoo/s_2026-01-01T11.json"], {}, ["react", "rewoo"]),
        (["main/logs/a1.json", "branch/logs/b2.json"], {"model": "m"}, ["main", "branch"]),
        (["logs/before.json", "logs/after.json"], {"model": "m"}, ["before", "after"]),
        (["x/a.json", "x/b.json", "y/a.json", "y/b.json"], {}, ["x/a", "x/b", "y/a", "y/b"]),
        (["a.json", "a.jsonl"], {}, ["a", "a#2"]),
    ],
)
def test_logs_that_say_nothing_different_are_named_by_file_or_folder(files, design, names):
    for file in files:
        log(file, design=design)
    assert list(means(read(*files))) == names


def test_a_name_is_the_design_or_stands_before_several():
    log("one/1.json", design={"solver": "react"})
    log("two/1.json", design={"solver": "react"})
    log("two/2.json", design={"solver": "rewoo"})
    log("old/1.json", design={"solver": "direct"})
    assert list(means(read("main=old", "branch=two"))) == ["main", "branch/react", "branch/rewoo"]
    assert list(means(read("main=one", "branch=two"))) == ["main/react", "branch/react", "branch/rewoo"]


def test_a_design_keeps_its_name_where_the_other_side_has_more():
    save("a.csv", "design,question_id,correct\nreact,1,1\nrewoo,1,1\n")
    save("b.csv", "design,question_id,correct\nreact,1,1\n")
    assert list(means(read("main=a.csv", "branch=b.csv"))) == ["main/react", "main/rewoo", "branch/react"]


def test_two_paths_of_one_name_are_repeats():
    log("a.json", (1, 1))
    log("b.json", (1, 0))
    found = read("x=a.json", "x=b.json")
    assert (means(found), found.table["repeat"].to_list()) == ({"x": 0.75}, [0, 0, 1, 1])


def test_a_path_with_an_equals_sign_is_a_path():
    log("lr=0.1/a.json")
    assert list(means(read("lr=0.1/a.json"))) == ["a"]


def test_a_log_that_two_paths_lead_to_counts_once():
    log("logs/a.json")
    assert read("logs", "logs/a.json").table.height == 2


def test_the_tasks_of_a_design_are_joined_and_their_ids_kept_apart():
    for solver, sums in (("react", (1, 1)), ("rewoo", (0, 0))):
        log(f"logs/{solver}1.json", sums, "Sum", design={"solver": solver}, task="sums")
        log(f"logs/{solver}2.json", (1, 0), "Law", design={"solver": solver}, task="laws")
    found = read("logs")
    assert (means(found), found.breakdowns) == ({"react": 0.75, "rewoo": 0.25}, ["task"])
    assert set(found.table["question_id"]) == {"sums/0", "sums/1", "laws/0", "laws/1"}


def test_a_solver_that_goes_with_the_task_does_not_split_a_model_in_two():
    for model in "mn":
        log(f"logs/{model}1.json", asks="Sum", design={"model": model, "solver": "generate"}, task="sums")
        log(f"logs/{model}2.json", asks="Law", design={"model": model, "solver": "choose"}, task="laws")
    assert read("logs").table["design"].to_list() == [*"mmmmnnnn"]


def test_a_retry_takes_the_place_of_the_run_that_failed():
    log("logs/1.json", (1, None), design={"model": "m"}, attempt=("x", "2026-01-01"))
    log("logs/2.json", (1, 0), design={"model": "m"}, attempt=("x", "2026-01-02"))
    found = read("logs")
    assert (means(found), found.warnings) == ({"m": 0.5}, ["1.json is left out, since 2.json is its retry"])


def test_two_tasks_on_the_same_questions_are_two_designs():
    log("logs/1.json", (1, 1), design={"model": "m"}, task="with_tools")
    log("logs/2.json", (1, 0), design={"model": "m"}, task="without")
    assert means(read("logs")) == {"with_tools": 1, "without": 0.5}


def test_one_id_with_two_texts_is_not_paired():
    log("a.json", asks="What is")
    log("b.json", asks="Who is")
    with pytest.raises(BakeoffError, match=r"the id \"0\" names different questions for a in a.json \('What is 0\?'\)"):
        read("a.json", "b.json")
    with pytest.raises(BakeoffError, match="Crates in shed 23"):
        read(CASES / "ids_name_other_questions")


def test_an_error_is_missing_and_a_total_that_differs_is_told():
    log("a.json", (1, None, 0), stated=1 / 3)
    log("b.json", (1, 1, 1), stated=1.0)
    found = read("a.json", "b.json")
    assert means(found) == {"a": 0.5, "b": 1}
    assert found.missing.select("design", "question_id", "mishaps").rows() == [("a", "1", "missing")]
    assert [warning for warning in found.warnings if "states" in warning] == [
        "a.json states 33.3% for match, but its 2 scored episodes give 50.0%: it counts the missing ones as wrong"
    ]


def test_a_log_with_no_scores_is_refused_alone_and_named_among_others():
    save("logs/unscored.json", '{"plain": null}')
    with pytest.raises(BakeoffError, match="not scored"):
        read("logs")
    log("logs/a.json")
    log("logs/failed.json", (None, None))
    save("logs/notes.json", '{"seed": 1}')
    found = read("logs")
    assert found.skipped == ["failed.json", "unscored.json"]
    assert "unscored.json is left out: it was not scored" in found.warnings


def test_logs_are_read_by_one_metric_where_they_share_one():
    log("a.json", metric="flexible", other_metrics=["strict"])
    log("b.json", metric="strict")
    with pytest.raises(BakeoffError, match="choose one of: strict"):
        read("a.json", "b.json")
    log("b.json", metric="includes")
    assert "not scored alike" in read("a.json", "b.json").warnings[0]


def test_a_damaged_log_and_an_empty_folder_get_a_message():
    save("a.json", '{"plain": {}}')
    with pytest.raises(BakeoffError, match=r"a.json: it looks like a log of plain.*lacks 'episodes'"):
        read("a.json")
    Path("empty").mkdir()
    with pytest.raises(BakeoffError, match="empty: it holds no table"):
        read("empty")


def test_partial_credit_in_a_log_makes_a_share_the_metric():
    log("a.json", (1, 0.5))
    log("b.json", (1, 0))
    found = read("a.json", "b.json")
    assert (found.metric, means(found)) == ("score", {"a": 0.75, "b": 0.5})
    assert found.table["correct"].to_list() == [True, False, True, False]


@pytest.mark.parametrize(
    ("case", "expected"),
    [("inspect_letters", {"a": 0.7, "b": 0.5}), ("one_column_per_design", {"react": 0.7, "rewoo": 0.5})],
)
def test_a_table_in_another_layout_needs_no_flags(case, expected):
    assert means(read(CASES / f"{case}.csv")) == expected


@pytest.mark.parametrize(
    ("text", "choice", "metric", "expected"),
    [
        ("design,question_id,correct\nx,1,0.5\nx,2,25%\n", {}, "score", {"x": 0.375}),
        ("design;question_id;correct\nx;1;0,5\nx;2;1\n", {}, "score", {"x": 0.75}),
        ("design,question_id,correct\nx,1,P\nx,2,C\nx,3,N\nx,4,I\n", {}, "score", {"x": 0.375}),
        ("design,question_id,correct\nx,1,0.5\nx,2,1\n", {"metric": "correct"}, "correct", {"x": 0.5}),
        ("design,question_id,Judge Score\nx,1,0.25\n", {"metric": "Judge Score"}, "judge_score", {"x": 0.25}),
        ("design,question_id,correct,recall\nx,1,1,0.25\n", {"metric": "recall"}, "recall", {"x": 0.25}),
        ("design,question_id,f1\nx,1,0.25\n", {"metric": "f1"}, "f1", {"x": 0.25}),
        ("agent,task_id,trial,reward\nx,1,0,1\nx,1,1,0\n", {}, "correct", {"x": 0.5}),
        ("model,solver,id,passed\nm,x,1,yes\nm,y,1,no\n", {}, "correct", {"x": 1, "y": 0}),
        ("id,x,y,x_cost,y_cost,mean\n1,0.5,1,0.1,0.2,0.75\n", {}, "score", {"x": 0.5, "y": 1}),
    ],
)
def test_shares_letters_and_metrics_of_a_tables_own(text, choice, metric, expected):
    save("t.csv", text)
    found = read("t.csv", **choice)
    assert (found.metric, means(found)) == (metric, expected)


def test_a_column_for_each_design_keeps_its_costs_gaps_and_groups():
    save("t.csv", "id,hard,x_correct,y_correct,x_tokens,y_tokens\n1,0,1,0,10,20\n2,1,1,1,30,40\n3,1,1,,50,\n")
    found = read("t.csv", by=["hard"])
    assert found.table.select("design", "tokens").rows() == [("x", 10), ("x", 30), ("y", 20), ("y", 40)]
    assert (found.left_out["question_id"].to_list(), found.breakdowns) == (["3"], ["hard"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("design,question_id,correct\nx,1,P\nx,2,F\n", "pass or partial credit"),
        ("design,question_id,correct\nx,1,C\nx,2,B\n", 'row 3: correct is "B"'),
        ("design,question_id,score\nx,1,85\n", "a share from 0 to 1"),
        ("design,id,score_match,score_judge\nx,1,C,I\n", "choose one with --metric: score_match, score_judge"),
        ("model,solver,id,score\nm,x,1,1\nn,y,1,0\n", "solver and model could each be the design"),
        ("id,x,y\n1,1,1\n2,0,1\n3,1,l\n", 'row 4: y is "l"'),
        ("question_id,correct\n1,1\n1,0\n", "no column design"),
        ("name,age\nx,3\n", "no column question_id; correct; design"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, message):
    save("t.csv", text)
    with pytest.raises(BakeoffError, match=message):
        read("t.csv")


def test_tables_of_one_file_name_are_joined_only_if_they_ask_different_questions():
    for folder, question in (("a", 1), ("b", 2), ("c", 1)):
        save(f"{folder}/out.csv", f"question_id,correct\n{question},1\n")
    assert list(means(read("a/out.csv", "b/out.csv"))) == ["out"]
    assert list(means(read("a/out.csv", "c/out.csv"))) == ["a", "c"]


def study(folder, metric="correct", asks="Why?"):
    key = {"split": "test", "condition": "base", "question_id": "q", "item_id": "q", "repeat": 0, "correct": True}
    rows = [key | {"design": "react", "tokens": 9, "f1": 0.5}, key | {"design": "retrieval", "tokens": 0, "f1": 0.25}]
    save(f"{folder}/results/manifest.json", json.dumps({"plan": {"metric": metric}}))
    OUTCOMES.write(OUTCOMES.from_rows(rows), Path(folder, "results"))
    QUESTIONS.write(QUESTIONS.from_rows([key | {"question": asks, "gold": ["So."]}]), Path(folder, "results"))


def test_two_studies_are_told_apart_and_keep_their_metric_and_floors():
    study("main", "f1")
    study("branch", "f1")
    found = read("main/results", "branch")
    assert means(found) == {"main/react": 0.5, "main/retrieval": 0.25, "branch/react": 0.5, "branch/retrieval": 0.25}
    assert found.floors("retrieval") == {"main/retrieval", "branch/retrieval"}


@pytest.mark.parametrize(("change", "message"), [({"metric": "f1"}, "different metrics"), ({"asks": "How?"}, "How")])
def test_two_studies_must_ask_and_score_alike(change, message):
    study("main")
    study("branch", **change)
    with pytest.raises(BakeoffError, match=message):
        read("main", "branch")
