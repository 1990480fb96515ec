"""Makes the archives beside this file: small frozen studies, as a released bakeoff left them.

    PYTHONPATH=RELEASE/workflow:tests python tests/released/make.py tests/released/NAME [STUDY...]

RELEASE is a checkout of the release. Only its commands are used. Every reply is a scripted model's. `6f0b130/` has
every format at version 1, `journal-2/` the journal at version 2, with episodes that are kept whole, and
`journal-3/` the journal at version 3, with several models, sampled and parallel calls, and what was spent.
`journal-4/` has it at version 4, where an episode that is kept whole holds its requests. `c52bb4d/` is that
release. `prompts/` has the built-in prompts that all of them ran with, where today's differ.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import yaml

from scripted import MODEL, Raw, Say, ScriptedModel, as_openai, call, diligent, refusal, text_of
from shop_model import support_agent

BIN = Path(sys.executable).parent
ANY_TASK = ["direct", "cot", "react", "plan_execute", "supervisor", "rewoo", "llm_compiler", "lazy_replan"]
STATUTES = ["retrieval", *ANY_TASK, "draft_verify", "read_verify"]

OWN_FILES = {
    "mine.py": """\
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from bakeoff.runtime.parallel import run_together
from wording import ASK


def build(model, tools, prompts, hits=1):
    named = {tool.name: tool for tool in tools}

    def work(state):
        asked = state["messages"][0].text
        calls = [(named["search"], {"query": asked}), (named["convert"], {"miles": -hits}), (named["roll"], {})]
        notes = "\\n".join(result.text for result in run_together(calls))
        return {"messages": [model.invoke([HumanMessage(f"{prompts['tone']} {ASK} {asked}\\n{notes}")])]}

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
""",
    "wording.py": 'ASK = "Answer this:"\n',
    "borrowed.py": """\
from bakeoff.designs.loop import tool_loop
from bakeoff.designs.supervisor import build as supervised


def short(model, tools, prompts):
    return tool_loop(model, tools, prompts, 1)


def build(model, tools, prompts):
    return supervised(model, tools, prompts, rounds=1)
""",
    "my_tools.py": '''\
import random

from langchain_core.tools import tool

from bakeoff import ToolError


def convert(miles: float, digits: int = 1) -> float:
    """Miles to kilometres."""
    if miles < 0:
        raise ToolError("a distance is not negative.")
    return round(miles * 1.609, digits)


@tool("roll")
def dice(sides: int = 6) -> float:
    """Roll a die."""
    return random.random() * sides
''',
    "my_scorer.py": "def score(answer, gold):\n    return any(g.lower() in answer.lower() for g in gold)\n",
    "tone.md": "Be brief.\n",
    "stern.md": "Be stern. End with Answer: and the answer.\n",
}

SEVERAL = """\
from collections import Counter

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def vote(model, tools, prompts):
    def sample(state):
        answers = Counter(model.invoke(state["messages"]).text for _ in range(3))
        return {"messages": [AIMessage(answers.most_common(1)[0][0])]}

    return StateGraph(MessagesState).add_node(sample).add_edge(START, "sample").compile()


def panel(model, tools, prompts, models):
    graph = StateGraph(MessagesState)
    for name, member in {"left": model, "middle": model, "right": models["big"]}.items():
        graph.add_node(name, lambda state, member=member: {"messages": [member.invoke(state["messages"])]})
        graph.add_edge(START, name)
    graph.add_node("chair", lambda state: {"messages": [model.invoke([*state["messages"], ("user", "Decide.")])]})
    return graph.add_edge(["left", "middle", "right"], "chair").compile()
"""


def on_statutes(request):
    """Also invents a citation and cites an unread article, so that the verifying designs have work."""
    last = text_of(request["messages"][-1])
    if "Plan the #E steps" in last:
        caption, law = re.search("「(.*?)」", last)[1], re.search("灯台猫法|雲牧場法", last)[0]
        steps = [f"search_articles[{caption} | {law}]", f"get_article[{law} | #E1]", f"get_article[{law} | #E2.next]"]
        steps += [f"verify_citation[{law} | 2]"] if "Which" in last else [f"get_article[{law} | 999]"]
        return Say("\n".join(f"Plan: Look.\n#E{n} = {step}" for n, step in enumerate(steps, 1)))
    if "REPLAN" in last and "#E4 = get_article" in last and last.count("#E1 =") == 1:
        return Say("REPLAN: the last article")
    reply = diligent(request)
    if request.get("tools") and reply.text and "Which" in json.dumps(request) and len(request["messages"]) == 6:
        return Say(f"{reply.text[:20]}。第999条、第2条も参照。")
    return reply


def on_qa(request):
    messages = request["messages"]
    asked, last = text_of(next(m for m in messages if m["role"] == "user")), text_of(messages[-1])
    results = [text_of(message) for message in messages if message["role"] == "tool"]
    if "Plan the #E steps" in last:
        steps = [f"search[{last.rpartition(': ')[2]}]", "read[#E1.id]", "llm[Shorten #E2]", "calculator[6 * 7]"]
        return Say("\n".join(f"Plan: Look.\n#E{n} = {step}" for n, step in enumerate(steps, 1)))
    if not request.get("tools"):
        if "numbered list" in last:
            return Say("1. Search.\n2. Read.")
        if "RESEARCH" in last:
            return Say("RESEARCH: the fact" if "(none yet)" in last else "WRITE")
    elif len(results) < 2:
        hit = re.match(r"\(id (.+?)\): ", results[-1]) if results else None
        return call("read", id=hit[1]) if hit else call("search", query=asked.splitlines()[0])
    return Say("Answer: green" if len(json.dumps(messages)) % 3 else "Answer: Grey Tern")


def in_json(script):
    """The same script, for a model that is held to a JSON schema."""

    def answer(request):
        schema = request.get("format") or request.get("response_format", {}).get("json_schema", {}).get("schema")
        if not schema:
            return script(request)
        own, shape = request["messages"], json.dumps(schema)
        if "lines" in schema.get("properties", {}):
            return Say(json.dumps({"lines": re.findall(r"#E\d = .*", script(request).text)}))
        real = [m for m in own if not re.search("河川法|第57条|Kestrel|Ada Voss|spider", text_of(m))]
        turns = [{**m, "role": "tool", "content": text_of(m)[8:]} if text_of(m)[:7] == "Result:" else m for m in real]
        say = script({"messages": turns, "tools": ["any"] if '"tool"' in shape else None})
        if say.calls:
            return Say(json.dumps({"tool": say.calls[0][0], "arguments": say.calls[0][1]}))
        cited = re.search(r"第\d+条", say.text)
        fields = {"article": cited[0] if cited else "第999条", "summary": say.text[:30]}
        return Say(json.dumps({"answer": fields if '"summary"' in shape else say.text.removeprefix("Answer: ")}))

    return answer


def in_a_shop(request):
    if "You play the user" in text_of(request["messages"][0]):
        return Say("[END]" if len(request["messages"]) > 4 else "Thank you.")
    return support_agent(request)


def on_two_models(request):
    """A reply depends on its seed. The hosted model refuses a temperature, thinks, and has a cache."""
    say = on_qa(request)
    if say.text.startswith("Answer"):
        say = Say("Answer: green" if request.get("options", request)["seed"] % 3 else "Answer: Grey Tern")
    if request["model"] == MODEL:
        return say
    if "temperature" in request:
        return refusal(400, "`temperature` is deprecated for this model")
    body = json.loads(as_openai(request, say, (500, 80)).body)
    body["choices"][0]["message"]["reasoning_content"] = "Let me see."
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 300}
    body["usage"]["completion_tokens_details"] = {"reasoning_tokens": 60}
    return Raw(200, json.dumps(body))


ONE_ITEM = {"questions": {"generate": {"dev": 1, "test": 1}}, "scoring": {"embeddings": False}}
STUDIES = {
    "statutes_native": (
        on_statutes,
        {
            **ONE_ITEM,
            "task": "statutes",
            "designs": STATUTES,
            "conditions": {"rough": {"tool_failure": 0.4, "extra_tools": 2, "budget": {"calls": 4}}},
            "prices": {"input": 0.1, "output": 0.4},
            "publish": {"include_corpus": True, "license": "mit"},
        },
    ),
    "statutes_json": (in_json(on_statutes), {**ONE_ITEM, "task": "statutes", "designs": STATUTES}),
    "qa_own": (
        on_qa,
        {
            "task": "qa",
            "model": {"provider": "openai"},
            "designs": [
                *ANY_TASK,
                {"name": "stern", "use": "react", "options": {"turns": 1}, "prompts": {"system": "stern.md"}},
                {"name": "mine", "use": "mine.py:build", "options": {"hits": 2}, "prompts": {"tone": "tone.md"}},
                {"name": "short", "use": "borrowed.py:short"},
                "borrowed.py",
            ],
            "tools": [
                *["search", "read", "Calculator", "LLM", "my_tools.py:convert"],
                {"use": "my_tools.py:dice", "deterministic": False},
            ],
            "scorer": "my_scorer.py:score",
            "repeats": {"dev": 1, "test": 2},
            "shards": 2,
            "publish": {"include_corpus": False},
        },
    ),
    "qa_json": (
        in_json(on_qa),
        {
            "task": "qa",
            "model": {"provider": "openai", "protocol": "json_schema"},
            "designs": ANY_TASK,
            "scoring": {"correct": "f1"},
        },
    ),
    "own_task": (in_a_shop, {"task": "custom", "designs": ["react", "plan_execute", "rewoo"]}),
    "with_requests": (in_a_shop, {"task": "custom", "designs": ["react"]}),
    "several_models": (
        on_two_models,
        {
            "task": "qa",
            "prices": {"input": 0.1, "output": 0.4},
            "models": {
                "big": {
                    "provider": "openai",
                    "name": "other:test",
                    "prices": {"input": 2, "output": 8, "cached_input": 0.2},
                }
            },
            "designs": [
                {"name": "react_big", "use": "react", "model": "big"},
                {"name": "mixed", "use": "rewoo", "roles": {"planner": "big"}},
                {"name": "vote", "use": "several.py:vote", "model": {"temperature": 0.7}},
                {"name": "panel", "use": "several.py:panel", "roles": {"middle": {"temperature": 0.7}}},
            ],
            "limit": {"money": 5},
        },
    ),
}


def run(folder, program, *arguments):
    done = subprocess.run([BIN / program, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def make(folder, model, changes):
    run(folder.parent, "bakeoff", "init", folder.name, "--task", changes["task"])
    config = yaml.safe_load((folder / "config.yaml").read_text()) | {"shards": 1} | changes
    if changes["task"] == "custom":
        config["task"], config["questions"] = "shop.py:Shop", {}
        shop = (Path(__file__).parents[2] / "examples/shop.py").read_text()
        shop = shop.replace("turns=turns,", "turns=turns, persona='You are a customer.',")
        (folder / "shop.py").write_text(shop.replace("replayable = True", "replayable = False"))
    config["model"] = {"name": MODEL, "url": model.url, "retry_seconds": 0, **changes.get("model", {})}
    if "models" in changes:
        config["models"] = {"big": changes["models"]["big"] | {"url": model.url, "retry_seconds": 0}}
        (folder / "several.py").write_text(SEVERAL)
    for name, text in OWN_FILES.items() if "scorer" in config else ():
        (folder / name).write_text(text)

    def save():
        (folder / "config.yaml").write_text(yaml.safe_dump(config, allow_unicode=True, sort_keys=False))

    save()
    run(folder, "bakeoff", "freeze")
    if "scorer" in config:
        config["designs"].remove("cot")
        config["designs"].append({"name": "cot", "prompts": {"system": "stern.md"}})
        save()
        run(folder, "bakeoff", "deviate", "cot needs a sterner prompt")
    run(folder, "snakemake", "--cores", "2", "results/dataset" if "publish" in config else "all")


def kept(entry):
    parts = Path(entry.name).parts
    bulky = entry.name.endswith(".png") and "dataset" not in parts
    # results/made/ holds paths of the machine.
    if bulky or {".snakemake", "__pycache__", "slots", "logs", "made"} & set(parts):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(out, names):
    out.mkdir(exist_ok=True)
    for name in names or STUDIES:
        script, changes = STUDIES[name]
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel(script) as model:
            if name == "statutes_json":
                model.capabilities = ["completion"]
            make(Path(scratch, name), model, changes)
            with tarfile.open(out / f"{name}.tar.xz", "w:xz") as archive:
                archive.add(Path(scratch, name), name, filter=kept)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
