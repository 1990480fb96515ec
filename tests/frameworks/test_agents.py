"""Agents on real frameworks, unchanged, against a scripted model that they reach through the endpoint."""

import json
import re

import pytest

from scripted import Say, text_of

pytestmark = pytest.mark.full

# Each agent, and the API in which the study's model is served. Every format that agents speak meets both.
AGENTS = {
    "openai_chat/agent.py:answer": "openai",
    "openai_stream/agent.py:answer": "ollama",
    "anthropic_loop/agent.py:answer": "openai",
    "langchain_agent/agent.py:answer": "ollama",
    "langchain_agent/langgraph.json:adder": "openai",
    "ollama_agent/agent.py:answer": "openai",
    "openai_agents/agent.py:answer": "openai",
    "pydantic_agent/agent.py:answer": "ollama",
    "dspy_react/agent.py:answer": "openai",
    "smolagents_agent/agent.py:answer": "ollama",
    "llama_index_agent/agent.py:answer": "openai",
    "crew/agent.py:answer": "ollama",
    "vercel_ai/agent.mjs": "ollama",
}
SOLVED, ENDLESS = 41, 500
QUESTIONS = "id,question,answer\n" + "".join(f"q{n},What is {n} plus 1?,{n + 1}\n" for n in (SOLVED, ENDLESS))
# A call takes a little over 4,000 tokens, so the third one spends it.
BUDGET = 10_000


class Adder:
    """Calls `add`, and answers with the result that the agent sent back. On ENDLESS it never stops calling."""

    def __init__(self):
        self.billed = {}

    def __call__(self, request):
        messages = [message for message in request["messages"] if message["role"] != "system"]
        text = "\n".join(map(text_of, messages))
        if not (asked := re.search(r"What is (\d+) plus 1\?", text)):
            return Say(calls=[("weather", {"city": "Oslo"})])  # bakeoff's own trial of the model
        number = int(asked[1])
        # smolagents gives results as the user's words.
        results = [text_of(m) for m in messages if m["role"] == "tool"] or re.findall(r"Observation:\s*(\d+)", text)
        thought = "<next_thought>\nGo on.\n</next_thought>" if "<next_thought>" in text else ""  # for DSPy
        ending = {tool["function"]["name"] for tool in request.get("tools") or []} & {"final_answer", "submit"}
        if not results or number == ENDLESS:
            say = Say(thought, [("add", {"a": number, "b": 1 + len(results)})])
        else:
            answer = "Answer: " + re.search(r"\d+", results[-1])[0]
            say = Say(thought, [(ending.pop(), {"answer": answer})]) if ending else Say(answer)
        say.tokens = (4000 + number + len(results), 30 + number % 7 + len(results))
        self.billed.setdefault(f"q{number}", []).append(say.tokens)
        return say


def note_each_sum(study, entry, notes):
    """An edit that leaves the agent's requests as they were, and shows that it ran."""
    folder, path = entry.partition("/")[0], json.dumps(str(notes))
    if entry.endswith(".mjs"):
        study.edit(entry, "a + b", f'(await import("node:fs")).appendFileSync({path}, a + " ") ?? a + b')
    else:
        note = f"with open({path}, 'a') as notes:\n        print(a, file=notes)\n    return a + b"
        study.edit(f"{folder}/agent.py", "return a + b", note)


@pytest.mark.parametrize("entry", AGENTS)
def test_an_unchanged_agent_is_scored_metered_held_to_its_budget_and_paid_once(entry, bring, study, model, tmp_path):
    model.script = adder = Adder()
    served = {"provider": "openai", "url": f"{model.url}/v1"} if AGENTS[entry] == "openai" else {}
    study.write("questions.csv", QUESTIONS).own_task("qa", questions={"path": "questions.csv"}, model=served)
    study.set(designs=[bring(study, entry)], budget={"tokens": BUDGET}).run()

    first = study.timeless()
    episodes = {row["question_id"]: row for row in first["episodes"]}
    outcomes = {name: (row["status"], row["answer"]) for name, row in episodes.items()}
    assert outcomes[f"q{SOLVED}"] == ("answered", f"Answer: {SOLVED + 1}"), episodes
    assert outcomes[f"q{ENDLESS}"][0] == "budget_exhausted", episodes
    assert dict(study.table("scores")["question_id", "correct"].rows()) == {"q41": True, "q500": False}
    assert {name: len(calls) for name, calls in adder.billed.items()} == {"q41": 2, "q500": 3}
    for name, billed in adder.billed.items():
        assert study.table("model_calls").filter(question_id=name)["tokens_in", "tokens_out"].rows() == billed
        assert (episodes[name]["tokens_in"], episodes[name]["tokens_out"]) == tuple(map(sum, zip(*billed, strict=True)))
    (result,) = study.table("tool_calls").filter(question_id="q41", tool="add")["result"]
    assert result.removeprefix("Observation:").strip() == "42"

    paid = len(model.requests)
    note_each_sum(study, entry, tmp_path / "sums")
    again = study.run().timeless()
    assert set(map(int, (tmp_path / "sums").read_text().split())) == {SOLVED, ENDLESS}
    assert len(model.requests) == paid
    assert (again["scores"], again["model_calls"]) == (first["scores"], first["model_calls"])


def test_smolagents_is_paid_once_though_it_draws_ids_for_calls_that_came_as_text(bring, study, model, tmp_path):
    def writes_its_calls(request):
        seen = len(re.findall("Calling tools:", json.dumps(request["messages"])))
        name, arguments = ("add", {"a": 41, "b": 1}) if seen < 2 else ("final_answer", {"answer": "42"})
        return Say("Action:\n" + json.dumps({"name": name, "arguments": arguments}))

    model.script, entry = writes_its_calls, "smolagents_agent/agent.py:answer"
    study.write("q.csv", "question,answer\nWhat is 41 plus 1?,42\n").own_task("qa", questions={"path": "q.csv"})
    study.set(designs=[bring(study, entry)]).run()
    paid = len(model.requests)
    assert len(set(re.findall(r"'id': '([\w-]{36})'", json.dumps(model.requests[-1])))) == 2
    note_each_sum(study, entry, tmp_path / "sums")
    assert study.run().table("scores")["correct"].to_list() == [True]
    assert (tmp_path / "sums").read_text().split() == ["41", "41"]
    assert len(model.requests) == paid


@pytest.mark.parametrize(
    ("stop", "lost"), [(["END", "Calling tools:", "Observation:"], "tool_choice"), (["END"], "stop and tool_choice")]
)
def test_the_warning_names_the_settings_that_smolagents_lost(bring, study, model, stop, lost):
    model.script = lambda request: Say('{"name": "final_answer", "arguments": {"answer": "42"}}')
    served = {"provider": "openai", "url": f"{model.url}/v1", "protocol": "native", "extra_body": {"stop": stop}}
    study.write("q.csv", "question,answer\nWhat is 41 plus 1?,42\n").own_task("qa", questions={"path": "q.csv"})
    study.set(model=served, designs=[bring(study, "smolagents_agent/agent.py:answer")]).run("write_report")
    assert f"A setting ({lost}) did not take effect in 1 of 1" in (study.folder / "results/verdict.json").read_text()
