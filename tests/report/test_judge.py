"""A judge that likes long answers, and what the report says before and after a person's labels."""

import csv
import json
import re
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect

import explorer_pages
from bakeoff.api.compare import compare
from bakeoff.report import figures
from bakeoff.report.document import as_markdown, compose
from bakeoff.report.figures import FIGURES
from bakeoff.report.page import write_report
from bakeoff.report.results import ResultsFolder
from bakeoff.report.verdict import verdict
from quiz_model import number, questions
from scripted import Say, ScriptedModel, text_of
from study_folder import StudyFolder

ITEMS, UNGRADED = 60, 7
PADDING = "Having weighed every source with care, I conclude as follows."


def script(request):
    """Terse is right on 3 questions in 4, and verbose on 1 in 4. The judge passes whatever is right or long."""
    asked, system = number(request), text_of(request["messages"][0])
    if "rubric" not in system:
        is_verbose = "at length" in system
        is_right = ((asked or 0) % 4 == 0) == is_verbose
        return Say(f"{PADDING * is_verbose}\nAnswer: {asked if is_right else 0}".strip())
    answer = json.loads(text_of(request["messages"][-1]))["answer"]
    if asked == UNGRADED and PADDING in answer:
        return Say("Hard to say.")
    passes = PADDING in answer or answer.endswith(f" {asked}")
    reason = "<b>Thorough</b>." if PADDING in answer else "Checked against the gold."
    return Say(json.dumps({"reason": reason, "grade": "pass" if passes else "fail"}))


def label(study, items):
    """As a person who is always right, through the sheet."""
    sheet = study.folder / f"sheet{items}.csv"
    study.bakeoff("label", "--sheet", sheet)
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    for row in (row for row in rows if int(row["item"]) <= items):
        row["grade"] = "pass" if row["answer"].split()[-1] == row["gold"].lstrip("'") else "fail"
    pl.DataFrame(rows).write_csv(sheet)
    study.bakeoff("label", "--sheet", sheet)
    study.stages("analyse_scores")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The results by the number of labelled items."""
    root, found = tmp_path_factory.mktemp("judged"), {}
    with ScriptedModel(script) as model:
        study = StudyFolder(root / "study", model.url).write("q.csv", questions(ITEMS))
        study.write("long.md", "Answer at length.").own_task(
            "qa",
            questions={"path": "q.csv"},
            designs=[
                {"name": "terse", "use": "direct"},
                {"name": "verbose", "use": "direct", "prompts": {"system": "long.md"}},
            ],
            judge={"model": {"prices": {"input": 1, "output": 2}}},
            currency="USD",
        )
        study.run("analyse_scores")
    for items in (0, 10, ITEMS):
        if items:
            label(study, items)
        found[items] = shutil.copytree(study.folder / "results", root / str(items))
    return found


def told(folder):
    return verdict(ResultsFolder(folder))


def test_the_judge_alone_names_the_verbose_design_but_never_says_pick(story):
    found, pick = told(story[0]), ResultsFolder(story[0]).recommendation
    assert (pick["design"], pick["established"], pick["robust"]) == ("verbose", True, False)
    assert found.headline == "Not robust: this rests on the judge's grades alone."
    assert "By the judge's grades, verbose is" in found.reason
    assert found.points["Result and cost"].startswith("verbose reaches 100.0% judged accuracy")
    assert re.match(r"Label \d+ items .* Run bakeoff label", found.answer["Next"])
    assert "orrected accuracy" not in as_markdown(compose(ResultsFolder(story[0])))


def test_ten_labels_establish_nothing(story):
    found = told(story[10])
    assert found.headline.startswith("Not robust: only 10 items are labelled. terse is the best bet, but no design")
    assert found.answer["Next"].startswith("Label at least 20 more items.")


def test_with_labels_the_verdict_picks_the_better_design_and_says_whom_the_judge_favours(story):
    """Of 60, terse has 45 right and verbose 15. The judge passes all of verbose's but one, which it cannot grade."""
    found = told(story[ITEMS])
    assert found.headline == "Pick terse."
    assert (
        "agrees with 75 of 119 labels. Against terse, it favours verbose, by 75.0 points" in found.points["The judge"]
    )
    assert "By itself it would name verbose." in found.points["The judge"]
    assert "| Design | Judge alone | Corrected accuracy |" in (
        text := as_markdown(compose(ResultsFolder(story[ITEMS])))
    )
    assert "| verbose | 100.0% | 25.0% |" in text


def test_the_judges_cost_is_told_apart_from_the_designs(story):
    calls = pl.read_parquet(story[0] / "grading_calls.parquet")
    read, written = calls["tokens_in"].sum(), calls["tokens_out"].sum()
    cost = f"120 calls and {read + written:,} tokens, and cost ${(read + 2 * written) / 1e6:.3g}; no design is charged"
    assert cost in told(story[0]).points["The judge"]


def test_an_answer_without_a_grade_is_told_and_is_no_error(story):
    assert "1 answer could not be graded" in told(story[0]).points["The judge"]
    assert ResultsFolder(story[0]).errors == {"no_tool": {"terse": 15, "verbose": 0}}


def test_the_figure_has_the_judges_score_beside_the_corrected_one(story):
    assert FIGURES["judge"](ResultsFolder(story[0])) is None
    [axes] = FIGURES["judge"](ResultsFolder(story[ITEMS])).figure.axes
    marks = {(line.get_marker(), *line.get_xydata()[0].round()) for line in axes.lines if line.get_marker() in "Do"}
    assert marks == {("D", 75, 0), ("o", 75, 0), ("D", 100, 1), ("o", 25, 1)}


def test_the_explorer_shows_the_reason_and_the_label(story, browser):
    write_report(story[ITEMS], story[ITEMS])
    with explorer_pages.watched(browser) as page:
        page.goto((story[ITEMS] / "report.html").as_uri())
        page.select_option("#filter-outcome", "overruled")
        expect(page.locator("#count")).to_contain_text("44 episodes")
        page.locator("#questions a").first.click()
        card = page.locator("article[aria-current]")
        expect(card).to_contain_text("correct · labelled wrong")
        expect(card).to_contain_text("<b>Thorough</b>.")
        page.keyboard.press("Escape")
        page.select_option("#filter-outcome", "ungraded")
        expect(page.locator("#count")).to_contain_text("1 episode on")
        page.locator("#questions a").first.click()
        expect(card).to_contain_text("Not graded: the judge's reply")


def judged(row):
    """Only `base` has labels, and by them nothing of b's is right."""
    is_labelled = row["condition"] == "base" and int(row["question_id"][1:]) % 2 == 0
    return {"graded_by": "big", "human": float(row["correct"] and row["design"] == "a") if is_labelled else None}


def test_a_condition_without_labels_is_set_against_the_judges_score_and_says_so(made):
    groups = [("test", "base", 1), ("test", "tight", 1)]
    text = as_markdown(compose(ResultsFolder(made({"a": (0.5, 100), "b": (0.75, 100)}, 80, groups, judged))))
    assert "| judge alone | 75.0% | 75.0% |" in text
    assert re.search(r"### Designs: test split, tight\n\n\| Design \| Judged accuracy \|", text)


def test_another_doubt_does_not_hide_that_the_judge_stands_alone(made):
    def edit(row):
        return {"graded_by": "big", "served_model": f"m -> {row['design']}"}

    headline = told(made({"a": (0.9, 100), "b": (0.2, 100)}, 40, edit=edit)).headline
    assert "the judge's grades alone, and the episodes were not all measured on the same model" in headline


def test_a_metric_that_follows_from_the_judges_grade_rests_on_the_judge_too(made):
    found = told(made({"a": (0.9, 100), "b": (0.2, 100)}, 40, edit=judged, metric="grounded"))
    assert found.headline == "Not robust: this rests on the judge's grades alone."
    assert "Labels do not correct grounded accuracy" in found.answer["Next"]


@pytest.mark.parametrize(
    ("labelled", "headline"),
    [(0, "Gate passed, on the judge's grades alone: new is"), (10, "Gate undecided: new is"), (80, "Gate failed: new")],
)
def test_the_gate_says_what_it_rests_on(tmp_path, monkeypatch, labelled, headline):
    monkeypatch.setattr(figures, "FIGURES", {})
    rows = [
        {"design": design, "question_id": n, "correct": design == "new" or n % 4 > 0}
        | {"human": (n % 4 > 0) == (design == "old") if n < labelled else None}
        for design in ("old", "new")
        for n in range(80)
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "t.csv")
    compare(tmp_path / "t.csv", tmp_path / "out", baseline="old", gate=True)
    text = (tmp_path / "out/gate.md").read_text()
    assert text.startswith(f"**{headline}")
    assert f"Scores are {'corrected' if labelled else 'judged'} accuracy" in text


def test_a_gate_of_two_judged_studies_names_their_way_to_label(story, tmp_path, no_figures):
    main, branch = (shutil.copytree(story[0], tmp_path / name) for name in ("main", "branch"))
    text = (compare([main, branch], tmp_path / "out", baseline="main", gate=True).folder / "gate.md").read_text()
    assert "Run bakeoff label in each study that lacks labels" in text
    assert "column human" not in text
