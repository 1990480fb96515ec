"""Tools as people write them run unchanged, under the built-in designs and under a ToolNode."""

import subprocess
import sys
from contextlib import chdir, nullcontext

import pytest

from bakeoff import BakeoffError
from bakeoff.episodes.toolbox import Toolbox
from bakeoff.gateway.journal import Journal
from bakeoff.tools.kinds import as_tools
from errands import AGENT, TASK, assert_repeats, errands, replayed, results, told
from study_folder import prepared

TOOLS = '''\
import asyncio, datetime, random
from typing import Annotated
from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool, Tool, ToolException, tool
from pydantic import BaseModel, Field, field_validator

LOOPS = set()

async def double(n: int) -> int:
    """Double it."""
    LOOPS.add(asyncio.get_running_loop())
    await asyncio.sleep(0)
    return 2 * n * len(LOOPS)

@tool
async def dated(order: str) -> dict:
    """Date an order."""
    LOOPS.add(asyncio.get_running_loop())
    return {order: datetime.date(2020, 1, len(LOOPS))}

class City(BaseModel):
    city: str = Field(description="A town.")
    days: int = 2

    @field_validator("city")
    @classmethod
    def known(cls, city):
        if city == "Atlantis":
            raise ValueError("it sank")
        return city.title()

@tool(args_schema=City)
def weather(city, days):
    """Forecast."""
    return f"{city} {days + 1}"

class Add(BaseTool):
    name: str = "add"
    description: str = "Add."
    offset: int = 0

    def _run(self, a: int, b: int, run_manager=None):
        return a + b + self.offset

class Later(BaseTool):
    name: str = "later"
    description: str = "Only async."

    def _run(self, word: str):
        raise NotImplementedError("use async")

    async def _arun(self, word: str):
        return word.upper()

def refuse(why: str) -> str:
    """Refuse."""
    raise ToolException(why)

handled = StructuredTool.from_function(refuse, name="handled", handle_tool_error=lambda error: f"Sorry: {error}")

@tool(response_format="content_and_artifact")
def fetch(page: int):
    """Fetch a page."""
    return f"page {page}", {"bytes": page * 10}

JSON = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
raw = StructuredTool(name="raw", description="With a JSON schema.", args_schema=JSON, func=lambda n: n + 1)

class Kit(BaseToolkit):
    def get_tools(self):
        return [Add(offset=100), Later()]

async def more():
    return {"one": Tool("reverse", lambda text: text[::-1], "Reverse."), "other": raw}

@tool(return_direct=True)
def submit(answer: str) -> str:
    """Hand in."""
    return answer

@tool(response_format="content_and_artifact")
def draw(kind: str):
    """Draw."""
    return str(number := random.random()), {"json": [number], "other": {number}}[kind]

TOOLS = [double, dated, weather, StructuredTool.from_function(refuse), handled, fetch, submit]
'''
CASES = {
    "async": ("double", {"n": 4}, "8"),
    "async_tool": ("dated", {"order": 7}, '{"7": "2020-01-01"}'),
    "schema": ("weather", {"city": "oslo"}, "Oslo 3"),
    "validator": (
        "weather",
        {"city": "Atlantis"},
        ["Error: bad arguments for weather (city: value error, it sank)."],
    ),
    "subclass": ("add", {"a": 1, "b": 2}, "103"),
    "lacking": ("add", {"a": 1}, ["Error: bad arguments for add (b: field required)."]),
    "async_subclass": ("later", {"word": "hi"}, "HI"),
    "exception": ("refuse", {"why": "no"}, ["Error: no"]),
    "handled": ("handled", {"why": "no"}, ["Sorry: no"]),
    "artifact": ("fetch", {"page": 2}, "page 2"),
    "json_schema": ("raw", {"n": 1}, "2"),
    "one_text": ("reverse", {"__arg1": "abc"}, "cba"),
}
ALL = ["tools.py:TOOLS", "tools.py:Kit()", "tools.py:more()"]
DESIGNS = ["react", "rewoo", "llm_compiler", AGENT]
CALLING = """
def calling(model, tools, prompts):
    by_name = {{tool.name: tool for tool in tools}}
    def ask(name, **args):
        return {{"type": "tool_call", "id": "x", "name": name, "args": args}}
    def work(state):
        return {{"messages": [AIMessage(str({}))]}}
    return one_node(work)
"""


def calling(study, expression):
    """A design whose answer is this expression."""
    study.edit("agents.py", "\ndef one_node", CALLING.format(expression) + "\ndef one_node")
    study.edit("agents.py", "from langchain.", "from bakeoff.core.loop import run_async\nfrom langchain.")
    return study.set(designs=[{"name": "calling", "use": "agents.py:calling"}])


def test_each_kind_gives_its_result_under_each_design_and_again_at_replay(study, model):
    questions = {name: [[tool, args]] for name, (tool, args, _) in CASES.items()}
    tools = [{"use": use, "deterministic": True} for use in ALL]
    errands(study.write("tools.py", TOOLS), model, questions, tools=tools, designs=DESIGNS).run()
    for design in ("react", "rewoo", "llm_compiler", "agent"):
        assert results(study, design) == {name: [result] for name, (*_, result) in CASES.items()}, design
    assert study.table("replay")["matches"].to_list() == [True] * 4 * len(CASES)
    assert told(model)["weather"]["properties"]["city"]["description"] == "A town."
    assert list(told(model)["add"]["properties"]) == ["a", "b"]
    assert_repeats(study, model)


def test_a_tool_named_alone_keeps_the_descriptions_of_its_arguments(study, model):
    questions = {"q": [["weather", {"city": "oslo", "days": 1}]]}
    errands(study.write("tools.py", TOOLS), model, questions, tools=["tools.py:weather"]).run()
    assert told(model)["weather"]["properties"] == {
        "city": {"description": "A town.", "type": "string"},
        "days": {"default": 2, "type": "integer"},
    }
    assert results(study, "react") == {"q": ["Oslo 2"]}


def test_tools_as_libraries_write_them():
    source = """
from __future__ import annotations
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, create_retriever_tool, tool
from pydantic import v1

class Query(v1.BaseModel):
    query: str

class Old(BaseTool):
    name: str = "old"
    description: str = "With pydantic 1, and an annotation for type checkers."
    args_schema: type = Query

    def _run(self, query: str, run_manager: OnlyForTypeCheckers = None):
        return [query]

    async def _arun(self, query: str):
        raise NotImplementedError

class Notes(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(query)]

@tool
def loose(query: str, near: str = None):
    "With a default that is not of its type."
    return query

notes = create_retriever_tool(Notes(), "notes", "Search the notes.")
"""
    exec(source, names := {})
    tools = [tool for name in ("notes", "loose") for tool in as_tools(names[name], nullcontext, name)]
    tools += as_tools(names["Old"](), nullcontext)
    assert [tool({"query": 7}).text for tool in tools] == ["7", "7", '["7"]']
    assert [tool({}).text for tool in tools] == [
        f"Error: bad arguments for {name} (query: field required)." for name in ("notes", "loose", "old")
    ]


def test_return_direct_ends_an_agents_loop_and_not_reacts(study, model):
    questions = {"q": [["submit", {"answer": "42"}]]}
    errands(study.write("tools.py", TOOLS), model, questions, tools=ALL, designs=["react", AGENT]).run()
    assert dict(study.table("episodes").select("design", "model_calls").rows()) == {"react": 2, "agent": 1}


@pytest.mark.parametrize("kind", ["json", "other"])
def test_a_design_gets_the_same_artifact_on_a_second_run(study, model, kind):
    errands(study.write("tools.py", TOOLS), model, {"q": []}, tools=[{"use": "tools.py:draw", "deterministic": False}])
    calling(study, f"by_name['draw'].invoke(ask('draw', kind='{kind}')).artifact").run()
    ((number,),) = results(study, "calling").values()
    assert study.table("episodes")["answer"].item()[1:-1] == number
    assert_repeats(study, model)


def test_a_handed_tool_can_be_awaited(study, model):
    errands(study.write("tools.py", TOOLS), model, {"q": []}, tools=ALL)
    awaited = (
        "run_async(by_name['double'].ainvoke({'n': 2})), run_async(by_name['fetch'].ainvoke(ask('fetch', page=3)))"
    )
    calling(study, f"[getattr(found, 'artifact', found) for found in ({awaited})]").run()
    assert study.table("episodes")["answer"].item() == "['4', {'bytes': 30}]"
    assert results(study, "calling") == {"q": ["4", "page 3"]}


def test_an_async_tool_that_is_called_without_await_is_refused_and_blocks_nothing(study, model):
    errands(study.write("tools.py", TOOLS), model, {"q": []}, tools=ALL)
    calling(study, "run_async(blocking(by_name['double']))")
    study.edit("agents.py", "\ndef one_node", "\nasync def blocking(tool):\n    tool.invoke({'n': 1})\n\ndef one_node")
    with pytest.raises(BakeoffError, match='"double" is async; in an async node, await'):
        study.run()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("await asyncio.sleep(60)", "did not return within 0.3 seconds"),
        ("1 / 0", r"t.py, line 3: ZeroDivisionError"),
        ("sys.exit(3)", r"t.py, line 3: SystemExit"),
        ("pydantic.TypeAdapter(int).validate_python('x')", r"t.py, line 3: ValidationError"),
    ],
)
def test_an_async_tool_that_hangs_or_fails_stops_the_job(study, model, body, message):
    source = f"import asyncio, pydantic, sys, langchain_core.tools as lc\nasync def t():\n    {body}\n"
    study.write("t.py", f"{source}T = [lc.tool(t, description='T.')]")
    timeout = 0.3 if "sleep" in body else 60
    with pytest.raises(BakeoffError, match=message):
        errands(study, model, {"q": [["t", {}]]}, tools=["t.py:T"], tool_timeout=timeout).run()


def test_a_thread_that_an_async_tool_left_hanging_does_not_keep_the_process():
    code = (
        "import asyncio, threading; from bakeoff.core.loop import start_async\n"
        "begun = threading.Event()\n"
        "start_async(asyncio.to_thread(lambda: (begun.set(), threading.Event().wait()))); begun.wait()"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=120, check=False).returncode == 0


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("tools.py:Kit", r"put \(\) after its name"),
        ("tools.py:LOOPS", "gives no tool"),
        ("tools.py:JSON", "should be a plain function"),
        ("tools.py:TOOLSS", 'did you mean "TOOLS"'),
    ],
)
def test_what_is_no_tool_is_refused(study, model, use, message):
    with pytest.raises(BakeoffError, match=message):
        errands(study.write("tools.py", f"{TOOLS}\n# {use}"), model, {"q": []}, tools=[use]).run()


def test_a_set_of_tools_has_a_fixed_order():
    functions = {eval(f"lambda: {name!r}") for name in "edcba"}
    for function in functions:
        function.__name__ = function()
    assert [tool.name for tool in as_tools(functions, nullcontext)] == list("abcde")


COUNTER = (
    TASK
    + '''
    async def environment(self, question):
        return Counter()

import asyncio

class Counter(bakeoff.Environment):
    replayable = True

    count = 0

    def tools(self):
        return [self.bump]

    async def state(self):
        return self.count

    async def close(self):
        pathlib.Path("closed").touch()

    async def bump(self, by: int) -> int:
        """Count."""
        await asyncio.sleep(0)
        self.count += by
        return self.count
'''
)


def test_an_environment_may_be_async(study, model):
    errands(study, model, {"q": [["bump", {"by": 2}], ["bump", {"by": 3}]]}, COUNTER, designs=DESIGNS).run()
    assert study.table("tool_calls")["result"].to_list() == ["2", "5"] * 4
    assert study.table("turns")["state"].to_list() == ["5"] * 4
    assert replayed(study, "agent") == {"bump": True}
    assert (study.folder / "closed").exists()
    assert_repeats(study, model)


def test_stubbed_tools_do_not_run(study, model, monkeypatch):
    study.write("t.py", "def boom(n: int):\n    1 / 0\n")
    questions = {"q": [["boom", {"n": 1}], ["bump", {"by": 2}], ["llm", {"prompt": "Hi"}]]}
    errands(study, model, questions, COUNTER, tools=["t.py:boom", "llm"])
    with chdir(study.folder):
        loaded = prepared()
        toolbox = Toolbox(loaded, loaded.config.designs[0], "base", Journal(loaded.journal, ()), None, stubbed=True)
    monkeypatch.setattr("bakeoff.designs.graph.adapter.Toolbox", lambda *given, **more: toolbox)
    assert results(study.run(), "react") == {"q": ["Done."] * 3}
    assert study.table("turns")["state"].item() == "0"
