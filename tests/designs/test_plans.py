import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.designs.blueprint import Signature, parse, run_steps
from bakeoff.tools.tool import ToolResult
from scripted import Say, in_turn
from study_folder import one_episode

BIRDS = """Plan: Find what the birds from the grandparents cost.
#E1 = Calculator[50 * 4]
Plan: Check it.
#E2 = Calculator[20 * (#E1 / 20)]
Plan: Count the birds.
#E3 = Calculator[#E1 / 20]
Plan: Count the wings.
#E4 = Calculator[#E3 * 2]
"""
SCHEMAS = {
    "search": {"properties": {"query": {}, "law": {}}, "required": ["query"]},
    "get_article": {"properties": {"law": {}, "article": {}}, "required": ["law", "article"]},
    "calculator": {"properties": {"expression": {}}},
}
SIGNATURES = {name: Signature(schema, ("article", "id")) for name, schema in SCHEMAS.items()}


def calls_of(text, *results):
    """The calls that a plan makes, when the tools give these results in turn."""
    made, remaining = [], list(results)

    def run(calls):
        made.extend(args for _, args in calls)
        return [ToolResult(remaining.pop(0) if remaining else "") for _ in calls]

    run_steps([[step] for step in parse(text, SCHEMAS, 20).steps], SIGNATURES, run)
    return made


@pytest.fixture
def qa(study):
    study.write("q.csv", "question,answer\nHow many wings?,20\n").write("docs/owl.txt", "Owls have two wings.")
    return study.set(task="qa", corpus={"path": "docs"}, questions=None).set(questions={"path": "q.csv"})


def test_the_plan_command_runs_the_bird_problem(tmp_path):
    (tmp_path / "plan.txt").write_text(BIRDS)
    lines = CliRunner().invoke(app, ["plan", str(tmp_path / "plan.txt")]).output.splitlines()
    assert [line.rpartition(" -> ")[2] for line in lines[:4]] == ["200", "200", "10", "20"]
    assert lines[4:] == ["Unused: #E2", "Can run together: #E2 and #E3", "Depth: 3"]


@pytest.mark.parametrize(
    ("design", "results"), [("rewoo", ["200", "200", "10", "20"]), ("lazy_replan", ["200", "10", "20"])]
)
def test_the_bird_problem_through_the_graphs(qa, model, design, results):
    model.script = in_turn(Say(BIRDS), Say("Answer: 20"))
    episode = one_episode(qa, designs=[design])
    assert (episode["model_calls"], episode["correct"]) == (2, True)
    assert qa.table("tool_calls")["result"].to_list() == results
    assert ("#E2 = calculator" in model.requests[1]["messages"][1]["content"]) == (design == "rewoo")
    plan = qa.table("plans").row(0, named=True)
    assert (plan["unused"], plan["depth"]) == (["#E2"], 3)
    assert [step["depends"] for step in plan["steps"]] == [[], ["#E1"], ["#E1"], ["#E3"]]


@pytest.mark.parametrize(
    "text",
    [
        "#E1 = Search[a]\n#E2 = Search[b]",
        "#E1 = Search[a]\n#E2 = GetArticle[x | #E1.id]\n#E3 = GetArticle[x | #E1.id2]",
        "#E1 = Calculator[1 + 1]\n#E2 = Calculator[2 + 2]",
    ],
)
def test_results_that_feed_the_solver_side_by_side_are_not_unused(text):
    plan = parse(text, SCHEMAS, 8)
    assert (plan.findings, plan.unused) == ([], [])


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ("I would search.", ["unreadable_plan"]),
        ("#E1 = Google[a]", ["unknown_tool"]),
        ("#E1 = Search[#E7]", ["undefined_variable"]),
        ("#E1 = Search[#E2]\n#E2 = Search[b]", ["forward_variable"]),
        ("#E1 = Search[#E2]\n#E2 = Search[#E1]", ["cycle"]),
        ("#E1 = Search[#E1]", ["cycle"]),
        ("#E1 = Search[a]\n#E1 = Search[b]", ["duplicate_variable"]),
        ("".join(f"#E{n} = Search[a] " for n in range(1, 10)), ["plan_too_long"]),
    ],
)
def test_a_faulty_plan_is_a_finding(text, findings):
    assert parse(text, SCHEMAS, 8).findings == findings


@given(
    st.lists(st.sampled_from([*'[]|=,\n\\"a.', "#E1", "#E2", "#E10", ".id", " = Search[", " = get_article[", "law="]))
)
def test_no_plan_crashes_the_worker(parts):
    plan = parse("".join(parts), SCHEMAS, 8)
    done = run_steps(plan.waves, SIGNATURES, lambda calls: [ToolResult("x")] * len(calls), blindly=True)
    assert len(done) == len(plan.steps)


def test_e1_is_not_filled_in_inside_e10_and_a_result_stays_text():
    text = "#E1 = Search[a]\n#E10 = Search[b]\n#E11 = Search[#E10 #E1]"
    assert calls_of(text, r"#E10 | \1", "#E2 = Search[x]")[2:] == [{"query": r"#E2 = Search[x] #E10 | \1"}]


@pytest.mark.parametrize("written", ["民法 | #E1.id2", "民法, #E1.id2", 'article="#E1.id2", law="民法"'])
def test_a_step_picks_an_article_out_of_a_search(written):
    hits = "民法 第1条 (id 1): a\n民法 第2条の2 (id 2-2): b"
    assert calls_of(f"#E1 = Search[a, b]\n#E2 = get_article[{written}]", hits) == [
        {"query": "a, b"},
        {"law": "民法", "article": "2-2"},
    ]


def test_a_negative_result_keeps_its_sign_in_a_calculation():
    assert calls_of("#E1 = Calculator[2 - 5]\n#E2 = Calculator[#E1 ** 2]", "-3")[1] == {"expression": "(-3) ** 2"}


def test_rewoo_follows_the_next_article_pointer(study, model):
    plan = "#E1 = Search[灯台 | 灯台猫法]\n#E2 = get_article[灯台猫法 | #E1]\n#E3 = get_article[灯台猫法 | #E2.next]"
    model.script = in_turn(Say(plan), Say("第1条"))
    one_episode(study, designs=["rewoo"])
    _, opened, following = study.table("tool_calls").to_dicts()
    assert opened["result"].endswith(f"Next article: {json.loads(following['args'])['article']}.")


@pytest.mark.parametrize("design", ["lazy_replan", "llm_compiler"])
def test_a_failed_step_is_replanned(qa, model, design):
    first = Say("#E1 = Calculator[5 * 2]\n#E2 = Calculator[#E1 / 0]\n#E3 = Calculator[#E2 + 1]")
    joiner = [Say("REPLAN: no division")] if design == "llm_compiler" else []
    model.script = in_turn(first, *joiner, Say("#E4 = Calculator[#E1 * 2]"), Say("Answer: 20"))
    assert one_episode(qa, designs=[design])["correct"]
    assert qa.table("tool_calls")["result"].to_list() == ["10", "Error: division by zero.", "20"]
    assert qa.table("plans").height == 2


def three_questions_to_the_model(on_step):
    def script(request):
        asked = request["messages"][-1]["content"]
        if asked in "abc":
            on_step(asked)
            return Say(asked.upper(), tokens=(100, 100))
        return Say("Answer: 20" if "Notes:" in asked else "#E1 = LLM[a]\n#E2 = LLM[b]\n#E3 = LLM[c]", tokens=(50, 50))

    return script


def test_llm_compiler_overlaps_independent_steps_and_records_them_in_plan_order(qa, model):
    arrived, last_done = threading.Barrier(3, timeout=30), threading.Event()

    def in_reverse(asked):
        arrived.wait()
        last_done.set() if asked == "c" else last_done.wait(30)

    model.script = three_questions_to_the_model(in_reverse)
    episode = one_episode(qa, designs=["llm_compiler"], model={"slots": 3})
    assert (model.most_in_flight, episode["tokens"], episode["model_calls"]) == (3, 800, 5)
    assert qa.table("model_calls").filter(node="worker")["reply"].to_list() == ["A", "B", "C"]
    assert qa.table("tool_calls")["result"].to_list() == ["A", "B", "C"]


@pytest.mark.parametrize(("budget", "caps"), [({"calls": 3}, [400, 400, 400]), ({"tokens": 450}, [400, 350, 150])])
def test_parallel_calls_are_admitted_in_plan_order(qa, model, budget, caps):
    model.script = three_questions_to_the_model(lambda asked: None)
    episode = one_episode(qa, designs=["llm_compiler"], model={"slots": 3}, budget=budget)
    assert episode["status"] == "budget_exhausted"
    assert qa.table("tool_calls")["result"].to_list() == ["A", "B"]
    assert [request["options"]["num_predict"] for request in model.requests] == caps


@pytest.mark.full
def test_blueprints_hold_the_plans_of_correct_dev_episodes_only(qa, model):
    qa.write("q.csv", "question,answer,split\nRight dev?,20,dev\nWrong dev?,3,dev\nRight test?,20,test\n")
    model.script = lambda request: Say("Answer: 20" if "Notes:" in request["messages"][1]["content"] else BIRDS)
    qa.set(designs=["rewoo"]).snakemake("results/blueprints.jsonl")
    (line,) = (qa.folder / "results/blueprints.jsonl").read_text().splitlines()
    system, *_, user, assistant = json.loads(line)["messages"]
    assert (system["role"], assistant) == ("system", {"role": "assistant", "content": BIRDS})
    assert user["content"].endswith("Right dev?")
    assert len(model.requests) == 4
