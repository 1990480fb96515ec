import re

import pytest

import bakeoff
from bakeoff.core import tables
from bakeoff.report.page import write_report
from bakeoff.report.results import ResultsFolder
from bakeoff.report.terminal import print_summary
from bakeoff.report.verdict import verdict


def told(folder):
    found = verdict(ResultsFolder(folder))
    return " ".join([found.headline, found.reason, *found.alarms, *found.points.values()])


def test_a_clear_winner_is_picked_though_it_costs_more(made):
    text = told(made({"cheap": (0.2, 100), "good": (0.9, 500)}))
    assert text.startswith("Pick good.")
    assert "good is better than cheap." in text
    assert "90.0% accuracy" in text
    assert "no design is established" not in text


def test_of_equivalent_designs_the_cheaper_is_picked(made):
    text = told(made({"dear": (0.5, 900), "cheap": (0.5, 100)}, items=200))
    assert text.startswith("Pick cheap.")
    assert "Equivalent within 5 points: cheap against dear." in text


def test_inconclusive_is_never_worded_as_the_same_and_says_how_many_more_items_would_tell(made):
    folder = made({"dear": (0.6, 900), "cheap": (0.5, 100)})
    text, needed = told(folder), tables.RECOMMENDATION.read(folder)["items_needed"].item()
    assert "no design is established" in text
    assert "dear is the likeliest to be within 5 points of the best" in text and "cheapest" not in text
    assert f"Run about {needed - 20:,} more items, on top of these 20" in text
    assert not re.search("same|equal|no difference|quivalent", text)


def test_without_tokens_nothing_is_called_cheapest(made):
    text = told(made({"a": (0.5, None), "b": (0.6, None)}))
    assert "b is the likeliest" in text
    assert "cheapest" not in text


def test_a_floor_that_wins_is_an_alarm_and_is_not_recommended(made):
    found = verdict(ResultsFolder(made({"retrieval": (1, 0), "a": (0.5, 100), "b": (0, 100)})))
    assert found.headline == "Pick a only if you need a model: the floor is better."
    assert found.alarms[0].startswith("The floor is better: retrieval")


def test_designs_that_are_always_wrong_are_not_offered_as_a_pick(made):
    assert told(made({"a": (0, 100), "b": (0, 200)}, items=200)).startswith("No design got a question right.")


def test_the_dev_split_alone_is_a_pilot_and_the_test_split_leads_where_there_is_one(made):
    designs = {"a": (0.5, 100), "b": (0.5, 200)}
    assert "This is a pilot" in told(made(designs, groups=[("dev", "base", 1)]))
    folder = made(designs, groups=[("dev", "base", 1), ("test", "tight", 1), ("test", "base", 1)])
    assert ResultsFolder(folder).headline == {"split": "test", "condition": "base"}
    assert "pilot" not in told(folder)


def test_a_design_that_wins_by_citing_everything_draws_a_warning(made):
    designs = {"greedy": (0.9, 100), "careful": (0.6, 100)}
    assert "cites extra" not in told(made(designs))
    gamed = made(designs, edit=lambda row: row["design"] == "greedy" and {"precise": False})
    assert "greedy cites extra articles more often: counting those answers as wrong, it falls behind careful" in told(
        gamed
    )


@pytest.mark.parametrize(
    ("status", "words"),
    [("exploratory", "is exploratory"), ("frozen", "Preregistered:"), ("frozen_after_test", "after the test split")],
)
def test_the_verdict_says_whether_the_study_was_preregistered(made, status, words):
    assert words in told(made({"a": (0.5, 1)}, manifest={"preregistration": {"status": status, "deviations": []}}))


def test_the_terminal_ends_with_the_table_and_the_path_and_obeys_no_markup(made, capsys):
    name = "[red]x[/red]:smile:\x1b[2J"
    folder = made({"a": (0.5, 100), name: (0.6, 900)}, manifest={"warnings": ["[/b] q7 is missing\x9b"]})
    print_summary(folder)
    shown = capsys.readouterr().out
    *_, first_row, _, _, path = shown.splitlines()
    assert first_row.startswith("[red]x[/red]:smile:")
    assert "60.0%" in first_row
    assert path == f"Report: {folder / 'report.html'}"
    assert "Warning: [/b] q7 is missing" in shown
    assert "no design is established" in shown
    assert not set(shown) & {"\x1b", "\x9b"}


def test_advice_that_was_stored_without_chances_is_not_repeated(made):
    folder = made({"cheap": (0.5, 100), "dear": (0.6, 900)})
    tables.SUMMARY.read(folder).drop("chance").write_parquet(tables.SUMMARY.path(folder))
    tables.OUTCOMES.read(folder).drop("model").write_parquet(tables.OUTCOMES.path(folder))
    write_report(folder, folder)
    text = (folder / "report.md").read_text()
    assert "by a rule that is no longer used: run or rescore" in text
    assert "best bet" not in text


def test_results_of_an_earlier_release_are_told_as_unchecked(made):
    folder = made({"cheap": (0.2, 100), "good": (0.9, 500)})
    tables.HEALTH.path(folder).unlink()
    for table, added in ((tables.RECOMMENDATION, ["robust", "doubt", "cost"]), (tables.SUMMARY, ["cost_known"])):
        table.read(folder).drop(added).write_parquet(table.path(folder))
    assert told(folder).startswith("Pick good. good scored 70.0 points higher")
    assert "did not check whether the pick is robust" in told(folder)
    assert bakeoff.load(folder).recommendation["robust"].to_list() == [None]
