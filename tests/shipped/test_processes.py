"""An agent's processes, against a stand-in for the endpoint that notes who calls it."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import venv
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.designs.shipped.processes import STDERR_KEPT, AgentFailed, AgentProcesses
from bakeoff.study.config import Design

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks, and adopts orphans")
KEY = "sk-real-0123456789abcdef"


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": f"{self.client_address[0]} {self.path} {body}", "ok": True}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def echoing():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def access(url, token, source="127.0.0.1"):
    variables = {"OPENAI_BASE_URL": f"{url}/{token}/v1", "OPENAI_API_KEY": token}
    return SimpleNamespace(base=f"{url}/{token}", variables=variables, source=source)


class Agent:
    def __init__(self, processes, url):
        self.processes, self.url = processes, url

    def episode(self, token="episode"):
        return closing(self.processes.open(access(self.url, token, "127.0.0.7" if sys.platform == "linux" else "")))

    def say(self, *texts, tools=()):
        """The answer to the last of an episode's turns."""
        messages = []
        with self.episode() as self.last:
            for text in texts:
                messages.append({"role": "user", "content": text})
                messages.append({"role": "assistant", "content": self.last.reply(list(messages), list(tools))})
        return messages[-1]["content"]


@pytest.fixture(scope="module")
def url():
    with echoing() as address:
        yield address


@pytest.fixture
def started(tmp_path, url):
    @contextmanager
    def start(files, servers=(), timeout=60, **keys):
        for name, text in ({"agent.py": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        design = Design(name="mine", **(keys if "command" in keys else {"agent": "agent.py:answer", **keys}))
        with AgentProcesses(design, tmp_path, ["MY_KEY"], [KEY], access(url, "job"), servers) as processes:
            processes.start(timeout)
            yield Agent(processes, url)

    return start


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


ANSWER = "\ndef answer(question): return WORD\n"


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("app/agent.py", {"app/agent.py": "from words import WORD", "app/words.py": "WORD = 'found'"}),
        ("app/agent.py", {"app/agent.py": "from .words import WORD", "app/words.py": "WORD = 'found'"}),
        ("app/agent.py", {"app/agent.py": "from lib.words import WORD", "lib/words.py": "WORD = 'found'"}),
        ("app/agent.py", {"app/agent.py": "from lib.words import WORD", "src/lib/words.py": "WORD = 'found'"}),
        ("a/b/c.py", {"a/b/c.py": "from ..w import WORD", "a/__init__.py": "", "a/w.py": "WORD = 'found'"}),
        ("a/c.py", {"a/c.py": "import csv; from w import WORD", "a/__init__.py": "", "a/w.py": "WORD = 'found'",
                    "a/csv.py": "1/0"}),
        ("app.agent", {"src/app/agent.py": "WORD = 'found'"}),
        ("my agent.v2.py", {"my agent.v2.py": "WORD = 'found'"}),
        ("json.py", {"json.py": "WORD = 'found'"}),
        ("agent.py", {"agent.py": "from keeper import WORD", "keeper.py": "WORD = 'found'"}),
    ],
)  # fmt: skip
def test_an_agent_is_found_with_its_imports(started, agent, files):
    first = next(iter(files))
    with started(files | {first: files[first] + ANSWER}, agent=f"{agent}:answer") as agent:
        assert agent.say("hello") == "found"


@pytest.mark.parametrize(
    ("code", "keys", "message"),
    [
        ("\nimport nothing_here", {}, r"ModuleNotFoundError at agent.py, line 2: .*'nothing_here'; install"),
        ("def answer(:", {}, "SyntaxError at agent.py, line 1"),
        ("import processes", {}, "No module named 'processes'"),
        ("def reply(text): pass", {}, 'has no "answer"; its functions and graphs are: reply'),
        ("answer = object()", {}, "is a object, which is no function"),
        ("input()", {}, "__main__"),
        ("import os; os.write(2, b'last words'); os._exit(4)", {}, "exited with status 4 at import\nlast words"),
        ("import time; time.sleep(60)", {"timeout": 0.2}, "not imported within 0.2 s"),
        ("def answer(text, depth=1): pass", {"options": {"dept": 2}}, "'dept'.*takes \\(text, depth\\)"),
        ("def answer(text, user): pass", {}, "'user'"),
        ("def answer(model, tools): pass", {}, "write use: in place of agent:"),
        ("", {"command": ["no-such-program"]}, "there is no program no-such-program"),
    ],
)  # fmt: skip
def test_what_would_fail_every_episode_stops_the_start(started, code, keys, message):
    with pytest.raises(BakeoffError, match=f'design "mine": .*{message}'), started(code, **keys):
        pass


def test_a_function_gets_what_it_names_and_keeps_its_state_for_one_episode(started):
    code = """
        import asyncio
        loops = []
        async def answer(question, *, messages, depth):
            loops.append(asyncio.get_running_loop())
            return [question, len(messages), depth, len(loops), len(set(loops))]
    """
    with started(code, options={"depth": 3}) as agent:
        assert agent.say("a", "b") == '["b", 3, 3, 2, 1]'
        assert agent.say("c") == '["c", 1, 3, 1, 1]'


def test_a_return_value_becomes_text_or_stops_the_study(started):
    code = """
        import dataclasses, types
        @dataclasses.dataclass
        class Found: city: str
        async def pieces():
            yield "a"
            yield "b"
        def answer(messages): return eval(messages[-1]["content"])
    """
    expected = {
        "None": "",
        "42": "42",
        "{'to': '東京'}": '{"to": "東京"}',
        "Found('Oslo')": '{"city": "Oslo"}',
        "(letter for letter in 'ab')": "ab",
        "pieces()": "ab",
        "{'role': 'assistant', 'content': [{'type': 'text', 'text': 'said'}]}": "said",
        "chr(0xD800)": "?",
    }
    with started(code) as agent:
        assert {value: agent.say(value) for value in expected} == expected
        with pytest.raises(BakeoffError, match=r"returns a SimpleNamespace.*such as its \.final_output"):
            agent.say("types.SimpleNamespace(final_output='x')")
        with pytest.raises(BakeoffError, match="returns a object"):
            agent.say("{'answer': object()}")


@pytest.mark.parametrize(("beside", "filler"), [("other.py", ""), ("smolagents.py", "\n    tags: tags")])
def test_the_tasks_tools_are_plain_functions(started, beside, filler):
    properties = {
        "tags": {"type": "array", "items": {"type": "string"}},
        "from": {"type": "integer", "description": "The first."},
    }
    schema = {"properties": properties, "required": ["from"]}
    tool = {"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": schema}}
    code = """
        import inspect
        def answer(question, tools):
            return [tools[0].__name__, tools[0].__doc__, str(inspect.signature(tools[0])), tools[0](3).split(" ", 1)[1]]
    """
    with started({"agent.py": code, beside: ""}) as agent:
        name, doc, signature, sent = json.loads(agent.say("", tools=[tool]))
    assert (name, doc) == ("find", "Finds.\n\nArgs:\n    from_: The first." + filler)
    assert signature.replace("list[str] | None", "Optional[list[str]]") == (
        "(from_: int, tags: Optional[list[str]] = None) -> str"
    )
    assert sent == '/episode/tools {"name": "find", "arguments": {"from": 3}}'


GRAPHS = """
    import contextlib
    from typing import TypedDict
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import interrupt

    def of(node, state=MessagesState, **keys):
        return StateGraph(state).add_node("only", node).set_entry_point("only").compile(**keys)

    def count(state):
        return {"messages": [("ai", f"{len(state['messages'])} messages")]}

    async def count_later(state):
        return count(state)

    class Plain(TypedDict):
        question: str
        answer: str

    def with_middleware(config):
        from langchain.agents import create_agent
        from langchain.agents.middleware import wrap_model_call
        from langchain_core.language_models import FakeListChatModel
        return create_agent(FakeListChatModel(responses=["said"]), middleware=[wrap_model_call(lambda r, on: on(r))])

    awaited = of(count_later)
    saved = of(count, checkpointer=InMemorySaver())
    asking = of(lambda state: {"answer": state["question"] + interrupt("Which?")}, Plain, checkpointer=InMemorySaver())

    @contextlib.asynccontextmanager
    async def make(config):
        import os
        said = f"{config['configurable']['tone']} {os.environ['CITY']} {os.environ['OPENAI_API_KEY']} {os.environ['GROQ_API_KEY']}"
        yield of(lambda state: {"messages": [("ai", said)]})
"""  # noqa: E501


@pytest.mark.parametrize(("name", "expected"), [("awaited", "3 messages"), ("saved", "3 messages"), ("asking", "ab")])
def test_a_compiled_graph_holds_a_conversation(started, name, expected):
    with started(GRAPHS, agent=f"agent.py:{name}") as agent:
        assert [agent.say("a", "b"), agent.say("a", "b")] == [expected, expected]


def test_a_graph_whose_middleware_is_only_sync_is_not_awaited(started):
    files = {"agent.py": GRAPHS, "langgraph.json": '{"graphs": {"one": "agent:with_middleware"}}'}
    with started(files, agent="langgraph.json:one") as agent:
        assert agent.say("a") == "said"


def test_langgraph_json_gives_a_factory_its_settings_but_no_real_key(started):
    config = {"dependencies": ["."], "graphs": {"made": {"path": "./src/bot/graph.py:make"}}, "env": "settings"}
    files = {
        "app/langgraph.json": json.dumps(config),
        "app/src/bot/graph.py": GRAPHS,
        "app/settings": "CITY=Oslo\nOPENAI_API_KEY=sk-other-key\nexport GROQ_API_KEY='gsk-other-key'",
    }
    with started(files, agent="app/langgraph.json:made", options={"tone": "dry"}) as agent:
        assert agent.say("a") == "dry Oslo episode withheld-by-bakeoff"
    with pytest.raises(BakeoffError, match='did you mean "made"'), started({}, agent="app/langgraph.json:mad"):
        pass


def test_its_own_interpreter_sees_its_own_libraries_alone(started, tmp_path, monkeypatch):
    venv.create(tmp_path / ".venv", symlinks=True)
    (next(tmp_path.glob(".venv/lib/*/site-packages")) / "words.py").write_text("WORD = 'its own'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other"))
    files = {"agent.py": "from words import WORD" + ANSWER, "other/words.py": "WORD = 'shadowed'"}
    with started(files, python=".venv/bin/python") as agent:
        assert agent.say("") == "its own"


def test_a_command_gets_the_message_the_conversation_and_its_options(started, tmp_path):
    script = 'cat; echo " $1 $BAKEOFF_OPTIONS $OPENAI_API_KEY $(pwd) $(cat "$BAKEOFF_MESSAGES")"; printf "\\377"'
    with started({"agent.sh": script}, command=["sh", "agent.sh", "$HOME;"], options={"n": 1}) as agent:
        assert agent.say("é") == f'é $HOME; {{"n": 1}} episode {tmp_path} [{{"role": "user", "content": "\\u00e9"}}]\n�'
    with started({}, command=["echo", "unread"]) as agent:
        assert agent.say("x" * 300_000, "again") == "unread"


def test_a_script_that_cannot_be_executed_stops_the_study(started, tmp_path):
    (tmp_path / "agent").write_text("#!/no/such/shell\n")
    (tmp_path / "agent").chmod(0o755)
    with started({}, command=["./agent"]) as agent, pytest.raises(BakeoffError, match="cannot be executed"):
        agent.say("")


@pytest.mark.parametrize("keys", [{}, {"command": [sys.executable, "agent.py"]}])
def test_no_key_of_a_model_reaches_the_agent(started, monkeypatch, keys):
    held = {"MY_KEY": "short", "GROQ_API_KEY": "gsk-other", "COPY": f"Bearer {KEY}", "TAVILY_API_KEY": "tvly-stays"}
    for name, value in (held | {"NO_PROXY": "corp.example", "no_proxy": ""}).items():
        monkeypatch.setenv(name, value)
    code = f"""
        import dotenv, json, os
        dotenv.load_dotenv(override={not keys})
        def answer(question): return json.dumps(dict(os.environ))
        if __name__ == "__main__": print(answer(""))
    """
    dotenv = f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL=http://127.0.0.1:9\nXAI_API_KEY=xai-other\nMINE={KEY}\nCITY=Oslo"
    with started({"agent.py": code, ".env": dotenv}, **keys) as agent:
        first, second = json.loads(agent.say("")), json.loads(agent.say(""))
    assert not first.keys() & {"MY_KEY", "GROQ_API_KEY", "COPY"}
    assert {first["XAI_API_KEY"], first["MINE"]} == {"withheld-by-bakeoff"}
    assert (first["OPENAI_API_KEY"], first["OPENAI_BASE_URL"]) == ("episode", f"{agent.url}/episode/v1")
    assert (first["TAVILY_API_KEY"], first["CITY"], first["DO_NOT_TRACK"]) == ("tvly-stays", "Oslo", "1")
    assert first["NO_PROXY"] == "corp.example,127.0.0.1,localhost"
    assert first["PYTHONHASHSEED"].isdigit()
    assert first["DSPY_CACHEDIR"] != second["DSPY_CACHEDIR"]


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("agent.sh", "set -a; . ./.env"),
        ("agent.py", "load_dotenv(find_dotenv(), override=True)"),
        ("agent.mjs", "dotenv.config({ override: true });"),
    ],
)
def test_a_command_that_would_put_the_real_address_back_is_not_started(started, script, line):
    with started({script: line, ".env": "OPENAI_API_KEY=any\nCITY=Oslo"}, command=["cat", script]) as agent:
        assert agent.say("") == line
    elsewhere = {".env": "OPENAI_BASE_URL=http://127.0.0.1:9"}
    with pytest.raises(BakeoffError, match="sets OPENAI_BASE_URL"), started(elsewhere, command=["cat", script]):
        pass


def test_an_edit_is_seen_though_size_and_time_stay(started, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for word in ("old", "new"):
        (tmp_path / "words.py").write_text(f"WORD = '{word}'")
        os.utime(tmp_path / "words.py", (0, 0))
        with started("from words import WORD" + ANSWER) as agent:
            assert agent.say("") == word


CALLING = """
import json, os, urllib.request
BASE = os.environ["OPENAI_BASE_URL"]
def answer(question):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return json.load(opener.open(question or BASE, b""))["text"].strip()
"""


def test_a_call_straight_to_the_studys_server_is_noticed(started):
    with echoing() as server, started(CALLING, servers=[server.replace("127.0.0.1", "localhost") + "/v1"]) as agent:
        agent.say(server)
        assert agent.last.went_elsewhere == [server.removeprefix("http://")]
        agent.say("")
        assert agent.last.went_elsewhere == []


def test_a_known_service_is_noticed_by_its_name(started):
    # Only the event is raised: nothing is looked up.
    with started("import sys\ndef answer(host): sys.audit('socket.getaddrinfo', host, 443, 0, 0, 0)") as agent:
        agent.say("api.groq.com", "api.tavily.com")
        assert agent.last.went_elsewhere == ["api.groq.com:443"]


@linux
@pytest.mark.parametrize(
    ("at_import", "forks"),
    [
        ("import logging; logging.basicConfig(filename='log')", True),
        ("import threading, time; threading.Thread(target=time.sleep, args=(60,)).start()", False),
        ("import sqlite3; base = sqlite3.connect('base'); base.execute('create table if not exists t (a)')", False),
        ("import tempfile; scratch = tempfile.mkdtemp(dir='.')", False),
        ("import multiprocessing; lock = multiprocessing.get_context('fork').Lock()", False),
        ("import uuid; config = {'session': str(uuid.uuid4())}", False),
        ("import random; chance = random.Random()", False),
        ("import socket; pair = socket.socketpair()", False),
        ("import subprocess; child = subprocess.Popen(['sleep', '60'])", False),
        ("import sys; sys.modules['dspy'] = sys", False),
    ],
)
def test_a_client_made_at_import_names_its_episode_whether_forked_or_not(started, at_import, forks):
    with started(at_import + CALLING) as agent:
        assert agent.say("") == ("127.0.0.7 /job/v1" if forks else "127.0.0.1 /episode/v1")
        agent.processes.stop_forking()
        assert agent.say("") == "127.0.0.1 /episode/v1"


@pytest.mark.parametrize("seeded", [False, True])
def test_chance_is_as_in_a_fresh_process(started, monkeypatch, seeded):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    code = f"""
        import random, numpy.random
        if {seeded}: random.seed(1), numpy.random.seed(1)
        def answer(question): return f"{{random.random()}} {{numpy.random.rand()}}"
    """
    with started(code) as agent:
        assert [a == b for a, b in zip(agent.say("").split(), agent.say("").split(), strict=True)] == [seeded, seeded]
        assert agent.last.forked == (sys.platform == "linux")


@linux
def test_later_forks_have_the_libraries_that_the_first_imported_but_not_its_own_modules(started):
    code = """
        import sys
        def answer(question):
            had = ["wave" in sys.modules, "own" in sys.modules]
            import wave, own
            return had
    """
    with started({"agent.py": code, "own.py": ""}) as agent:
        assert [agent.say(""), agent.say("")] == ["[false, false]", "[true, false]"]


@linux
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_sdk_is_rehearsed_unless_the_agent_would_notice(started, wrapped):
    code = f"""
        import openai
        from openai._utils._transform import get_type_hints
        from openai.resources.chat import Completions
        calls, create = [], Completions.create
        if {wrapped}: Completions.create = lambda *given, **keys: calls.append(1) or create(*given, **keys)
        def answer(question): return [len(calls), get_type_hints.cache_info().currsize > 0]
    """
    with started(code) as agent:
        assert [json.loads(agent.say("")) for _ in range(2)] == [[0, False], [0, not wrapped]]


FAULTY = """
    import os, signal, subprocess, sys, time
    def answer(code):
        print("last words", file=sys.stderr)
        return eval(code)
    if __name__ == "__main__": print(answer(input()))
"""
KINDS = pytest.mark.parametrize("keys", [{}, {"command": [sys.executable, "-S", "agent.py"]}], ids=["agent", "command"])


@KINDS
def test_a_fault_costs_its_episode_alone(started, keys):
    faults = {
        "1 / 0": "status 1" if keys else "raised ZeroDivisionError at agent.py, line 5",
        "sys.exit(3)": "status 3" if keys else "raised SystemExit",
        "os.kill(os.getpid(), signal.SIGKILL)": "ended by a signal",
        "os._exit(0)": "printed nothing" if keys else "status 0",
        "'x' * 1_100_000": "more than 1,000,000 bytes",
        "'x' * 9_000_000": "more than 1,000,000 bytes",
    }
    with started(FAULTY, **keys) as agent:
        for code, message in faults.items():
            with pytest.raises(AgentFailed, match=message):
                agent.say(code)
            assert "last words" in agent.last.stderr
        assert agent.say("sys.stderr.write('noise ' * 500_000 + 'end') and 'fine'") == "fine"
        assert agent.last.stderr.startswith("… noise ") and agent.last.stderr.endswith("end")
        assert len(agent.last.stderr) <= STDERR_KEPT + 2


DAEMON = "subprocess.Popen(['sleep', '60'], start_new_session=True, env={'PATH': os.defpath}).pid"
HANG = f"(open('pids', 'w').write(f'{{os.getpid()}} ' + str({DAEMON})), time.sleep(60))"


def pids_in(folder):
    until(lambda: (folder / "pids").exists() and (folder / "pids").read_text())
    return (folder / "pids").read_text().split()


@linux
@KINDS
def test_a_daemon_that_holds_the_pipes_neither_delays_the_answer_nor_outlives_the_episode(started, keys):
    with started(FAULTY, **keys) as agent:
        assert not is_running(agent.say(DAEMON))


@KINDS
def test_closing_ends_an_agent_that_hangs_and_no_other(started, tmp_path, keys):
    with started(FAULTY, **keys) as agent, agent.episode() as other, agent.episode() as hanging:
        closer = threading.Thread(target=lambda: (pids_in(tmp_path), hanging.close()))
        closer.start()
        with pytest.raises(AgentFailed):
            hanging.reply([{"role": "user", "content": HANG}], [])
        closer.join()
        until(lambda: not any(map(is_running, pids_in(tmp_path))))
        assert other.reply([{"role": "user", "content": "6 * 7"}], []) == "42"


@pytest.mark.parametrize(
    ("keys", "number"),
    [({"agent": "agent.py:answer"}, signal.SIGKILL), ({"command": [sys.executable, "agent.py"]}, signal.SIGINT)],
)
def test_nothing_outlives_a_job_that_is_killed(tmp_path, keys, number):
    (tmp_path / "agent.py").write_text(textwrap.dedent(FAULTY))
    (tmp_path / "tmp").mkdir()
    job = f"""
        import pathlib, signal, types
        from bakeoff.designs.shipped.processes import AgentProcesses, Design
        signal.signal(signal.SIGINT, signal.default_int_handler)
        access = types.SimpleNamespace(base="http://127.0.0.1:9/x", variables={{}}, source="127.0.0.7")
        with AgentProcesses(Design(name="mine", **{keys}), pathlib.Path(), [], [], access) as processes:
            processes.start(60)
            processes.open(access).reply([{{"role": "user", "content": {HANG!r}}}], [])
    """
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    command = [sys.executable, "-c", textwrap.dedent(job)]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True) as process:
        pids = {*map(int, pids_in(tmp_path)), *(one.pid for one in psutil.Process(process.pid).children(True))}
        os.killpg(process.pid, number)
    until(lambda: not any(map(is_running, pids)))
    assert list(Path(tmp_path / "tmp").iterdir()) == []
