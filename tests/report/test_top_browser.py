"""The top of the page in real Chromium, in each state of a verdict, from a file and over loopback."""

import json
import re
import threading
import time
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import polars as pl
import pytest
from playwright.sync_api import expect

import bakeoff
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from scripted import MODEL, ScriptedModel
from study_folder import StudyFolder

NOON = 1_709_208_000 * 10**9  # 2024-02-29T12:00:00Z
PLAN = """# Plan

```yaml
hypotheses:
  - {name: H1, claim: Tools help., all: [{better: [react, direct]}]}
  - {name: H2, claim: Tools cost tokens., all: [{measure: tokens, highest: direct}]}
```
"""
NUMBER = re.compile(r"(?<![\w.])\$?\d+(?:[.,]\d+)*%?")


def frozen(folder, _):
    """A real study on the scripted model, with a dev split, two conditions and a change after the freeze."""
    with ScriptedModel() as model, pytest.MonkeyPatch.context() as past:
        past.setattr(time, "time_ns", lambda: NOON)
        study = StudyFolder(folder.with_name("study"), model.url).write("preregistration.md", PLAN)
        study.set(name="Lighthouse cats", designs=["direct", "react"], repeats={"dev": 1, "test": 1})
        study.set(prices={"input": 0.1, "output": 0.4}, currency="EUR")
        study.set(conditions={"down": {"tool_failure": 1.0}, "tight": {"budget": {"calls": 1}}})
        study.bakeoff("freeze")
        study.set(budget={"calls": 12}).bakeoff("deviate", "Twelve calls are all that we will ship with.")
        study.run("write_report")
    (study.folder / "results").rename(folder)


def made_up(designs, items, **more):
    def make(folder, results_in):
        draw_all(results_in(folder, designs, items, **more))
        write_report(folder, folder)

    return make


def table(designs, **more):
    """Each design has its number of questions, and is right on the first of them."""
    rows = [
        {"design": design, "question_id": f"question-{n:03}", "correct": n < right}
        | {name: column(design, n) for name, column in more.items()}
        for design, (right, asked) in designs.items()
        for n in range(asked)
    ]
    return pl.DataFrame(rows)


def not_robust(folder, _):
    outcomes = table(
        {"cheap": (60, 400), "thorough": (58, 100)},
        cost_usd=lambda design, n: 0.00018 if design == "cheap" else 0.0009,
        cut_short=lambda design, n: design == "thorough" and n >= 80,
    )
    bakeoff.compare(outcomes, folder, title="Spring <b>trial</b>", note="Run by hand in March.")


def gate(folder, _):
    outcomes = table({"branch": (45, 120), "main": (90, 120)}, tokens=lambda design, n: 100 + 20 * len(design) + n)
    bakeoff.compare(outcomes, folder, baseline="main", gate=True)


def one_harbor_job(folder, _):
    for number in range(4):
        trial = {
            "task_name": f"task-{number}",
            "trial_name": f"task-{number}__a",
            "source": "terminal-bench",
            "started_at": f"2025-03-0{1 + number}T10:00:00",
            "agent_info": {"name": "terminus", "model_info": {"name": "large-1"}},
            "agent_result": {"n_input_tokens": 900, "n_output_tokens": 100, "cost_usd": 0.25},
            "verifier_result": {"rewards": {"reward": number % 2}},
            "exception_info": None if number else {"exception_type": "AgentTimeoutError", "exception_message": "late"},
        }
        (place := folder.with_name("job") / trial["trial_name"]).mkdir(parents=True)
        (place / "result.json").write_text(json.dumps(trial))
    bakeoff.compare(folder.with_name("job"), folder)


CLEAR = {"retrieval": (0.2, 0), "dear": (0.7, 900), "cheap": (0.7, 100), "weak": (0.3, 50)}
IN_WAVES = {"retrieval": (0.4, 0), "weak": (0.2, 50), "cheap": (0.585, 100), "fair": (0.6, 300), "dear": (0.615, 900)}
STATES = {
    "established": made_up(CLEAR, 200),
    "open": made_up({"cheap": (0.5, 100), "fair": (0.55, 130), "dear": (0.6, 900)}, 40, cost="tokens"),
    "waves": made_up(
        IN_WAVES,
        600,
        stopping="waves",
        edit=lambda row: row["design"] in ("cheap", "dear") and {"precise": row["question_id"] < "q0030"},
    ),
    "frozen": frozen,
    "not_robust": not_robust,
    "gate": gate,
    "single": one_harbor_job,
}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory, results_in):
    """The folder of a state's report, which is built once, and the address at which all are served."""
    root = tmp_path_factory.mktemp("states")

    @cache
    def built(state):
        STATES[state](root / state, results_in)
        return root / state

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield built, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["file", "loopback"])
def show(request, browser, site):
    (built, host), page, faults = site, browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: "/report.html" in sent.url or faults.append(sent.url))

    def open_report(state):
        file = built(state) / "report.html"
        page.goto(file.as_uri() if request.param == "file" else f"{host}/{state}/report.html")
        return page

    yield open_report
    page.close()
    assert faults == []


def rows_of(page, title):
    cells = (
        "row => [...row.cells].map(cell => (cell.querySelector('span:not(.stacked).name, span:not(.stacked).place') "
    )
    cells += "?? (cell.tagName == 'TH' ? cell.firstChild : cell)).textContent.trim())"
    head, *rows = page.locator(f'[aria-label="{title}"] tr').evaluate_all(f"rows => rows.map({cells})")
    return [dict(zip(head, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("state", "headline"),
    [
        ("established", "Pick cheap."),
        ("open", "dear is the best bet, but no design is established."),
        ("waves", "Pick fair."),
        ("frozen", "no design is established."),
        ("not_robust", "Not robust: the choice of cheap rests on episodes that the set-up spoiled."),
        ("gate", "Pick main."),
        ("single", "job reaches 50.0% accuracy."),
    ],
)
def test_each_state_fits_a_phone_defines_its_words_a_click_away_and_has_every_figure_in_a_table(show, state, headline):
    page = show(state)
    expect(page.locator(".verdict h2")).to_contain_text(headline)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".answer dt").all_text_contents()[-2:] == ["How sure", "Next"]
    expect(page.locator(".verdict details .about").last).to_contain_text(re.compile("An item is.*An episode is"))

    said = page.locator(".verdict :is(h2, .warning:not(:has([href='#warnings'])), dd)").all_text_contents()
    figures = set(NUMBER.findall(" ".join(said)))
    tabled = {n for cell in page.locator("main :is(th, td)").all_text_contents() for n in NUMBER.findall(cell)}
    # A column of intervals leaves out the percent sign.
    ends = {f"{n}%" for cell in page.locator("td", has_text=" to ").all_text_contents() for n in NUMBER.findall(cell)}
    assert len(figures) > 4
    assert figures - tabled - ends == set()


def test_the_bound_on_the_loss_and_the_items_needed_stand_in_rows_that_name_them(show, site):
    page, pick = show("open"), bakeoff.load(site[0]("open")).recommendation.row(0, named=True)
    values = {row["Figure"].partition(":")[0]: row["Value"] for row in rows_of(page, "The figures behind the verdict")}
    assert values["The most that dear may lose, to fair"] == f"{100 * pick['max_loss']:.1f} points"
    assert values["More items for a 90% chance of establishing a design, if the gaps stay"] == (
        f"{pick['items_needed'] - 40:,}"
    )
    cheap, fair = rows_of(page, "Each other design beside dear")
    assert (fair["Its lead, points"], fair["Times the tokens"]) == ("\u22125.0", "0.15\u00d7")
    assert (cheap["Times the tokens"], cheap["The dearer"]) == ("0.11\u00d7", "dear, 8.78 times")


def test_a_study_says_its_task_model_and_day_and_names_its_currency(show):
    page = show("frozen")
    expect(page.locator(".about").first).to_have_text(
        "The task was statutes: find the article of a Japanese law that deals with something, and cite it. "
        f"The model was {MODEL}. It ran on 29 February 2024 (UTC)."
    )
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"1,000 questions would cost [\d.]+ EUR\."))


def test_a_frozen_study_shows_its_hypotheses_and_its_deviation(show):
    page = show("frozen")
    expect(page.locator(".facts")).to_contain_text("Preregistered")
    expect(page.locator(".verdict")).to_contain_text("The report lists 1 deviation.")
    assert [row["Hypothesis"] for row in rows_of(page, "Hypotheses") if row["Result"] == "not held"][-1] == "H2"
    page.locator("nav a[href='#deviations']").click()
    expect(page.locator("#deviations").get_by_text("Twelve calls are all that we will ship with.")).to_be_visible()


def test_each_condition_is_described_and_has_scores_before_and_after_with_the_test_split_first(show, site):
    page, outcomes = show("frozen"), pl.read_parquet(site[0]("frozen") / "outcomes.parquet")
    assert [list(row.values()) for row in rows_of(page, "What each condition is")] == [
        ["down", "100% of tool calls are made to fail"],
        ["tight", "an episode may use 1 model call instead of 12"],
    ]
    titles = page.locator("#conditions details details > summary").all_text_contents()
    assert titles[1:] == ["What each condition did: test split", "What each condition did: dev split"]
    rows = rows_of(page, titles[1])
    for row in rows:
        own = outcomes.filter(split="test", design=row["Design"])
        before, after = (own.filter(condition=name)["correct"].mean() for name in ("base", row["Condition"]))
        assert (row["Before"], row["After"]) == (f"{before:.1%}", f"{after:.1%}")
    assert any(row["Before"] != row["After"] for row in rows)
    expect(page.locator(".verdict")).to_contain_text("Under down (100% of tool calls are made to fail), react goes")


def test_no_claim_is_made_for_verifying_and_the_support_scores_calibration_stays_out_of_the_summary(show):
    page = show("frozen")
    expect(page.locator("#accuracy")).to_contain_text("*Unsupported")
    expect(page.locator("#accuracy")).not_to_contain_text(re.compile("AUC|model-labelled|by construction"))
    expect(page.locator("#support")).to_contain_text("AUC")


def test_compare_takes_a_title_and_a_note_and_claims_nothing_of_a_plan(show):
    page = show("not_robust")
    expect(page.locator("h1")).to_have_text("Spring <b>trial</b>")
    expect(page.locator(".note")).to_have_text("Run by hand in March.")
    expect(page.locator(".verdict")).to_contain_text("1,000 questions would cost $0.18.")
    assert not re.findall("(?i)exploratory|frozen|not preregistered", page.locator("main").text_content())


def test_hundreds_of_missing_ids_are_cut_short_at_the_top_and_whole_behind_a_link(show):
    page = show("not_robust")
    warning = page.locator(".warning", has_text="is missing 300 of 400 questions")
    assert len(warning.text_content()) < 300
    warning.get_by_role("link").click()
    expect(page.locator("#warnings")).to_be_in_viewport()
    assert len(re.findall(r"question-\d+", page.locator("#warnings").text_content())) == 300


def test_a_health_warning_and_its_row_link_to_their_episodes(show, site):
    page, address = show("not_robust"), "#episodes?health=cut_short&design=thorough&group=test%20/%20base"
    link = page.locator(".warning").get_by_role("link", name="20 of 400 episodes of thorough")
    expect(link).to_have_attribute("href", address)
    page.locator("nav a[href='#health']").click()
    expect(page.locator("#health").get_by_role("link", name="cut_short")).to_have_attribute("href", address)
    assert page.locator("#health tbody tr").count() == page.locator("#health tbody a:visible").count() == 2
    link.click()
    expect(page.locator("#count")).to_contain_text("20 ")
    expect(page.locator("#episodes")).to_be_in_viewport()
    assert "#episodes" not in (site[0]("not_robust") / "report.md").read_text()


def test_one_job_of_another_harness_is_described_in_its_own_terms_and_is_no_contest(show):
    page = show("single")
    expect(page.locator(".about").first).to_have_text(
        "These results were read from the logs of Harbor. The task was terminal-bench. The model was large-1. "
        "They ran between 1 March 2025 and 4 March 2025."
    )
    expect(page.locator(".warning")).to_contain_text("A limit on tokens, calls, time or money was reached in 1 of 4")
    expect(page.locator(".verdict")).to_contain_text("would cost $250.00.")
    assert not re.findall("(?i)established|rival|pick|cheapest|runner-up|margin", page.locator(".verdict").inner_text())


def test_the_gate_leads_and_its_pair_is_named_and_signed_alike_everywhere(show, site):
    page = show("gate")
    expect(page.locator("h2").first).to_have_text("Gate failed: branch is shown to lose more than 5 points to main.")
    (gated,), (pair,) = rows_of(page, "The gate"), rows_of(page, "Verdict on each pair")
    assert (pair["This design"], pair["Against"], pair["Verdict"]) == ("branch", "main", "main is better")
    assert gated["Difference"] == pair["Difference, points"] == "\u221237.5"
    expect(page.locator("#pairs .plot")).to_contain_text("branch \u2212 main")
    (stored,) = json.loads((site[0]("gate") / "verdict.json").read_text())["pairs"]
    assert (stored["design_a"], stored["difference"]) == ("branch", 0.375)


def test_no_pair_is_named_in_two_orders(show):
    page = show("established")
    titles = ("Verdict on each pair", "The tests in full", "Cost ratios")
    named = {(row["This design"], row["Against"]) for title in titles for row in rows_of(page, title)}
    drawn = re.findall(r"(\w+) \u2212 (\w+)", " | ".join(page.locator("#pairs .plot text").all_text_contents()))
    told = re.findall(r"points: (\w+) against (\w+)", page.locator(".verdict").text_content())
    assert drawn
    assert told
    assert sorted(map(sorted, {*named, *drawn, *told})) == list(map(list, combinations(sorted(CLEAR), 2)))


def test_waves_say_where_the_study_stopped(show):
    page = show("waves")
    expect(page.locator(".notes")).to_contain_text(re.compile(r"In waves, the study .* saved an estimated"))
    page.locator("nav a[href='#waves']").click()
    expect(page.locator("#waves").get_by_text("hopeless: unlikely")).to_be_visible()
