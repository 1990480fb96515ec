"""What a reader sees of a study in waves. The expected figures are counted from the outcomes."""

import re
import shutil
from itertools import permutations

import polars as pl
import pytest
from playwright.sync_api import expect

import bakeoff
from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json
from bakeoff.report.document import as_markdown, compose
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.report.results import ResultsFolder, shared_means
from bakeoff.report.terminal import print_summary
from bakeoff.report.verdict import verdict

# The pick stops before the last look, since `cheap` clears it sooner than it clears `dear`.
DESIGNS = {"retrieval": (0.4, 0), "weak": (0.2, 50), "cheap": (0.585, 100), "fair": (0.6, 300), "dear": (0.615, 900)}
LARGER = "The maximum was raised from 200 to 600 items after a look."
DEVIATION = {"time": None, "reason": LARGER, "changed": ["max_items"], "automatic": True, "after_look": True}


def needless_citations(row):
    return row["design"] in ("cheap", "dear") and {"precise": row["question_id"] < "q0030"}


@pytest.fixture(scope="module")
def study(results_in, tmp_path_factory):
    folder = results_in(tmp_path_factory.mktemp("waves"), DESIGNS, 600, edit=needless_citations, stopping="waves")
    draw_all(folder)
    write_report(folder, folder)
    return folder


def ran(folder, design):
    return tables.OUTCOMES.read(folder).filter(design=design, split="test", condition="base")


def on_both(folder, one, other, metric="correct"):
    both = ran(folder, one).join(ran(folder, other), on="question_id")
    return both[metric].mean(), both[f"{metric}_right"].mean(), both.height


def table_of(document, title):
    table = next(table for section in document.sections for table in section.tables if table.title == title)
    return {row[0]: dict(zip(table.headings, row, strict=True)) for row in table.rows}


def with_manifest(folder, copy, **changes):
    shutil.copytree(folder, copy)
    write_json(copy / "manifest.json", read_json(copy / "manifest.json") | changes)
    return copy


def test_each_design_has_its_stop_and_the_saving_is_an_estimate(study, capsys):
    document = compose(ResultsFolder(study))
    stops = table_of(document, "Where each design stopped")
    assert list(stops) == ["weak", "cheap", "fair", "dear"]
    for design, row in stops.items():
        assert row["Stopped"] == f"look {ran(study, design).height // 60}, {ran(study, design).height} items"
    assert stops["weak"]["Why"].startswith("hopeless: unlikely to be shown within 5 points of every rival by 600 items")
    assert stops["dear"]["Why"].startswith("costlier: no cheaper than the pick; decided at look")
    assert not any("worse" in row["Why"] for row in stops.values())

    bills = [(0.1 * ran(study, design)["tokens_in"] + 0.4 * 10) for design in stops]
    saved = 1 - sum(bill.sum() for bill in bills) / sum(600 * bill.mean() for bill in bills)
    sentence = f"saved an estimated {saved:.1%} of the money."
    assert table_of(document, "What was saved, an estimate")["all together"]["Money saved"] == f"{saved:.1%}"
    print_summary(study, details=True)
    printed, written = capsys.readouterr().out, read_json(study / "verdict.json")
    for text in (printed, bakeoff.load(study)._repr_html_(), (study / "report.md").read_text()):
        assert sentence in text
    assert "hopeless: unlikely" in printed
    assert {row["design"]: row["items"] for row in written["stopping"]} == {d: ran(study, d).height for d in stops}


def test_two_designs_are_set_against_each_other_only_on_the_items_that_both_ran(study):
    results = ResultsFolder(study)
    for one, other in permutations(DESIGNS, 2):
        assert shared_means(results, one, other) == pytest.approx(on_both(study, one, other)[:2])
    found, pick = verdict(results), results.recommendation["design"]
    ours, floor, items = on_both(study, pick, "retrieval")
    assert f"{floor:.1%}" != f"{ran(study, 'retrieval')['correct'].mean():.1%}"
    assert found.points["Against the floor"].endswith(
        f"{ours:.1%} against {floor:.1%} on the {items} items that both ran."
    )
    own, other, items = on_both(study, "dear", "fair", "precise")
    assert found.alarms[-1].endswith(
        f"behind fair, with {own:.1%} against {other:.1%} on the {items} items that both ran."
    )


def test_nothing_that_needs_a_fixed_size_is_shown(study):
    text = (study / "report.md").read_text()
    assert not re.findall(
        r"Pareto|dominance|McNemar|Adjusted p|Clopper|out of reach|More items|None|\| 95% interval", text
    )
    assert "(repeated 95% interval" in text
    assert f"scored on up to {ran(study, 'retrieval').height} questions" in text
    errors = table_of(compose(ResultsFolder(study)), "Episodes by error kind")
    assert {d: row["Episodes run"] for d, row in errors.items()} == {d: str(ran(study, d).height) for d in DESIGNS}


def test_with_no_pick_the_chances_name_a_design(made):
    def apart(row):
        return row["design"] == "dear" and {"correct": row["question_id"] >= "q0009"}

    found = verdict(ResultsFolder(made({"cheap": (0.5, 100), "dear": (0, 900)}, edit=apart, stopping="waves")))
    assert found.headline == "dear is the best bet, but no design is established."
    assert "dear is the likeliest to be within 5 points of the best" in found.reason
    assert "dear scored 5.0 points higher than the runner-up, cheap" in found.reason
    assert found.notes["Waves"] == "In waves, the study ran to its maximum of 20 items and saved nothing."


def test_without_costs_the_saving_is_in_episodes_and_nothing_is_called_cheaper(made):
    folder = made({"a": (0.6, None), "b": (0.59, None)}, 600, stopping="waves")
    document = compose(ResultsFolder(folder))
    saved = 1 - tables.OUTCOMES.read(folder).height / 1200
    assert document.verdict.notes["Waves"].endswith(f"saved an estimated {saved:.1%} of the episodes.")
    assert "no more accurate than the pick" in table_of(document, "Where each design stopped")["b"]["Why"]
    assert not re.findall("cheap|costlier", as_markdown(document))


def test_a_pick_that_gave_way_to_a_cheaper_one_after_it_had_stopped_says_so(made):
    folder = made(DESIGNS | {"cheap": (0.58, 100), "dear": (0.61, 900)}, 600, stopping="waves")
    why = table_of(compose(ResultsFolder(folder)), "Where each design stopped")["fair"]["Why"]
    assert why.endswith(f"it was the pick itself until look {ran(folder, 'cheap').height // 60}")


def test_the_dev_split_is_of_fixed_size_beside_conditions_in_waves(made):
    groups = [(split, condition, 1) for split in ("test", "dev") for condition in ("base", "tight")]
    folder = made({"weak": (0.1, 50), "a": (0.6, 100), "b": (0.6, 200)}, 100, groups, stopping="waves")
    document = compose(ResultsFolder(folder))
    in_waves, fixed = (table_of(document, f"Pairs: {split} split, tight")["b"].keys() for split in ("test", "dev"))
    assert in_waves - fixed == {"Items", "Repeated 95% interval"}
    assert {"Adjusted p", "95% interval"} <= fixed - in_waves


def test_a_replay_says_what_it_would_have_saved(study, tmp_path):
    text = as_markdown(compose(ResultsFolder(with_manifest(study, tmp_path / "copy", replayed_in_waves=True))))
    assert "Replayed in waves, the study would have" in text
    assert "What was saved" not in text


def test_a_change_after_a_look_is_a_warning_and_a_deviation_of_an_exploratory_study_too(study, tmp_path):
    standing = {
        "status": "exploratory",
        "deviations": [DEVIATION, DEVIATION | {"reason": "Other.", "after_look": False}],
    }
    folder = with_manifest(study, tmp_path / "copy", preregistration=standing)
    document = compose(ResultsFolder(folder))
    assert document.warnings[0] == bakeoff.load(folder).verdict.splitlines()[1] == LARGER
    assert "Other." not in document.warnings
    assert f"| max_items | {LARGER} | automatically, after a look |" in as_markdown(document)


@pytest.mark.parametrize(("split", "plan"), [("dev", {"stopping": "waves"}), ("test", {})])
def test_tables_left_from_waves_change_no_other_report(study, made, split, plan):
    folder = made({"a": (0.5, 100), "b": (0.6, 200)}, groups=[(split, "base", 1)], **plan)
    manifest = read_json(folder / "manifest.json")
    manifest["plan"] = {key: value for key, value in manifest["plan"].items() if key != "stopping"} | plan
    write_json(folder / "manifest.json", manifest)
    for table in tables.OF_WAVES:
        table.write(table.read(study).with_columns(design=pl.lit("a")), folder)
    assert not re.findall("wave|epeated", as_markdown(compose(ResultsFolder(folder))))


def test_the_bounds_are_legible_on_a_phone_and_the_explorer_keeps_to_shared_items(browser, study):
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark"), []
    page.on("pageerror", faults.append)
    page.goto((study / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    labels = page.locator("#waves .plot text")
    sizes = labels.evaluate_all("all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a)")
    assert min(size for size in sizes if size > 0.01) >= 10
    expect(labels.filter(has_text="weak")).to_have_css("fill", "rgb(228, 231, 235)")

    page.get_by_label("Design A", exact=True).select_option("weak")
    page.get_by_label("Design B", exact=True).select_option("dear")
    weak, dear, items = on_both(study, "weak", "dear")
    expect(page.locator("#count")).to_contain_text(f"weak did better on 0, dear on {round((dear - weak) * items)}")
    page.close()
    assert faults == []
