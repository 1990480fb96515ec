"""Over random tables: a verdict agrees with itself and with its tables, and fits its room."""

import io
import re
from contextlib import redirect_stdout
from itertools import product
from textwrap import wrap

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

import bakeoff
from bakeoff.report import wording as say
from bakeoff.report.document import compose
from bakeoff.report.results import ResultsFolder
from bakeoff.report.terminal import _paragraph, print_summary

pytestmark = pytest.mark.usefixtures("no_figures")
NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*")
EXTRAS = ("waves", "require", "floor", "crashes", "money", "labels", "condition")


def random_table(designs, items, extras, seed):
    """`designs` has each one's accuracy and tokens. They share their luck on most items, as real ones do."""
    rng, frames = np.random.default_rng(seed), []
    hardness = rng.random(items)
    named = {f"d{n}": design for n, design in enumerate(designs)} | (
        {"retrieval": (0.5, 0)} if "floor" in extras else {}
    )
    for (name, (accuracy, tokens)), condition in product(
        named.items(), ["base", "tight"][: 1 + ("condition" in extras)]
    ):
        right = np.where(rng.random(items) < 0.9, hardness, rng.random(items)) < accuracy
        crashed = (rng.random(items) < 0.1) & ("crashes" in extras) & (name == "d0")
        used = (tokens * rng.uniform(0.8, 1.2, items)).astype(int)
        columns = {"design": name, "condition": condition, "question_id": [f"q{n}" for n in range(items)]}
        columns |= {"correct": right & ~crashed, "status": np.where(crashed, "design_error", "answered")}
        columns |= {"tokens": used, "seconds": used / 100} | ({"money": used / 1e6} if "money" in extras else {})
        frame = pl.DataFrame(columns)
        if "labels" in extras and "waves" not in extras:
            frame = frame.with_columns(human=pl.when(pl.int_range(items) % 2 == 0).then("correct"))
        frames.append(frame)
    return pl.concat(frames)


def options(extras):
    return {
        "stopping": "waves" if "waves" in extras else "fixed",
        "require": {"tokens_mean": 500} if "require" in extras else {},
    }


def screen(folder, **flags):
    with redirect_stdout(io.StringIO()) as shown:
        print_summary(folder, **flags)
    return shown.getvalue()


def height(text):
    return sum(len(wrap(line, 100, break_on_hyphens=False)) or 1 for line in text.splitlines())


def value(cell):
    return float(NUMBER.search(cell)[0].replace(",", ""))


@settings(
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(
    st.lists(
        st.tuples(st.sampled_from([0.6, 0.62, 0.9, 0.3, 0]), st.sampled_from([100, 490, 2000])), min_size=2, max_size=5
    ),
    st.sampled_from([80, 20, 240]),
    st.sets(st.sampled_from(EXTRAS), max_size=3),
    st.integers(0, 99),
)
@example([(0.9, 2000), (0.3, 100)], 80, set(), 0)
@example([(0.6, 100), (0.62, 490)], 240, {"waves", "crashes"}, 0)
def test_no_two_statements_contradict_each_other_and_each_figure_is_in_a_table(tmp_path, designs, items, extras, seed):
    folder = bakeoff.compare(random_table(designs, items, extras, seed), tmp_path / "out", **options(extras)).folder
    results = ResultsFolder(folder)
    document, pick = compose(results), results.recommendation
    found, design = document.verdict, pick["design"]
    text = " ".join([*found.alarms, found.headline, found.reason, *found.points.values()])
    (table,) = document.summary
    rows = {row[0]: dict(zip(table.headings, row, strict=True)) for row in table.rows}

    is_firm = bool(pick["established"] and pick["robust"])
    assert found.headline.startswith("Pick ") == is_firm
    if re.search("[Ss]hip ", found.answer["Next"]):
        assert found.headline == f"Pick {design}."
    if pick["established"]:
        assert not re.search(r"best bet|no design is established|inconclusive: |more (labelled )?items?\b", text)
    else:
        assert not re.search("is shown to (meet the requirements and )?lose less|the pick does not need", text)
    if "there is no pick" in text:
        assert not re.search("best bet|runner-up|Pick |[Ss]hip ", text)
    assert set(re.findall(r"(?:Pick|[Ss]hip) (d\d)", text) + re.findall(r"(d\d) is the best bet", text)) <= {design}
    assert not ("waves" in extras and "the choice would be" in text)
    assert len(set(re.findall(r"([\d,]+) more (?:labelled )?item", text))) <= 1
    if bound := re.search(r"up to ([\d.]+) points behind", text):
        assert float(bound[1]) <= 5 or not pick["established"]
    if results.chances:
        assert ("not ruled out" in table.note) == any(results.summary[name]["misses"] for name in results.contenders)
    if "is the likeliest" in text:
        assert results.chances[design] == max(results.chances.values())
    if "is the cheapest" in found.reason and not results.items_differ:
        costs = {name: results.summary[name]["tokens_mean"] for name in results.chances}
        assert costs[design] < max(costs.values())
    if (gain := found.answer.get("Gain and cost")) and not results.items_differ:
        second = re.search(r"runner-up, (d\d)", gain)[1]
        ours, theirs = (results.summary[name] for name in (design, second))
        lead = re.search(r"([\d.]+) points (higher|lower)", gain)
        told = float(lead[1]) * (1 if lead[2] == "higher" else -1) if lead else 0
        assert told == pytest.approx(100 * (ours["accuracy"] - theirs["accuracy"]), abs=0.051)
        assert list(rows)[:2] == [design, second]
        assert not theirs["misses"]
        if times := re.search(r"(at|takes|uses|costs) ([\d.]+) times", gain):
            dear, cheap = (ours, theirs) if times[1] == "at" else (theirs, ours)
            assert float(times[2]) == pytest.approx(dear["tokens_mean"] / cheap["tokens_mean"], abs=0.011)
        if lead:
            pairs = next(t for s in document.sections for t in s.tables if t.title == "Verdict on each pair")
            row = next(row for row in pairs.rows if set(row[:2]) == {design, second})
            assert value(row[pairs.headings.index("Difference, points")]) == float(lead[1])

    tables = [table, *document.grounds, *(table for section in document.sections for table in section.tables)]
    cells = " ".join(cell for table in tables for row in (table.headings, *table.rows) for cell in row)
    assert set(NUMBER.findall(text)) - set(NUMBER.findall(cells)) == set(), text
    assert height(screen(folder)) <= 30


@pytest.mark.parametrize("extras", [{"waves"}, {"labels"}])
def test_18_designs_with_all_that_adds_words_fit_one_screen_and_a_short_report(tmp_path, extras):
    extras = extras | {"require", "crashes", "money", "condition", "floor"}
    designs = [(0.5 + n % 3 / 10, 100 + 40 * n) for n in range(18)]
    number = pl.col("design").str.slice(1).cast(int, strict=False).fill_null(18)
    frame = random_table(designs, 60, extras, 0).with_columns(
        model=pl.format("m{}", number % 3),
        prompt=pl.format("p{}", number // 3),
        design=pl.when(number < 18).then(pl.col("design") + "-with-a-name-as-long-as-a-sweep's").otherwise("design"),
    )
    folder = bakeoff.compare(frame, tmp_path / "out", factors=["model", "prompt"], **options(extras)).folder
    shown, report = screen(folder), (folder / "report.md").read_text()
    assert height(shown) <= 30
    places = [shown.index(words) for words in ("Warning: ", "Gain and cost: ", "How sure: ", "Next: ", "\nDesign ")]
    assert places == sorted(places)
    assert re.search(r"The report has .*\d+ more designs", shown)
    assert len(report.split()) <= 2500
    whole = screen(folder, details=True)
    assert "\nPairs\n" in whole
    for name in set(frame["design"]):
        assert f"| {name} |" in report
        assert f"\n{name} " in whole


@pytest.mark.parametrize("designs", [2, 12])
def test_a_gate_has_the_screen_to_itself(tmp_path, designs):
    frame = random_table([(0.6, 100 + 90 * n) for n in range(designs)], 40, {"crashes", "money"}, 0)
    margins = {"cost_margin": 0.2, "time_margin": 0.2}
    shown = screen(bakeoff.compare(frame, tmp_path / "out", baseline="d0", gate=True, **margins).folder)
    assert shown.splitlines()[-1].startswith("Gate failed")
    assert shown.endswith(", against d0.\n") == (designs > 2)
    assert "best bet" not in shown and "Pick" not in shown
    assert max(len(line) for line in shown.splitlines() if line.startswith("d1 ")) <= 100
    assert height(shown) <= 30


def test_a_gate_gives_its_room_to_the_designs_that_hold_it_back(tmp_path):
    frame = random_table([(0.95, 100)] * 4 + [(0.1, 100)] * 12, 40, set(), 0)
    frame = frame.with_columns(question_id="a-question-with-a-long-id-" + pl.col("question_id"))
    shown = screen(bakeoff.compare(frame, tmp_path / "out", baseline="d0", gate=True).folder)
    assert set(re.findall(r"^(d\d+) +failed", shown, re.M)) == {f"d{n}" for n in range(4, 16)}
    assert height(shown) <= 30


def test_a_paragraph_that_is_cut_keeps_its_words_apart():
    words = ["y" * 49, "z" * 50]
    assert _paragraph(" ".join(words * 9)).split() == [*words * 4, "…"]


@pytest.mark.parametrize("share", [0.0125, 0.65 - 0.6375, 3 / 240, 156 / 240 - 153 / 240])
def test_a_half_is_rounded_one_way_however_it_was_worked_out(share):
    assert (say.points(share), say.gap(-share)) == ("1.2", "\u22121.2")
