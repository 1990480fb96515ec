"""Naming, starting and keeping an agent as shipped: the config, `init`, what reruns, the freeze and publishing."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
import yaml
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError
from bakeoff.pipeline import stages
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from scripted import MODEL, Say, call, text_of
from study_folder import ROOT, StudyFolder

AGENT = """\
import json, os, urllib.request

from app.words import PREFIX


def answer(question):
    with open("agent.log", "a") as log:
        print(question, file=log)
    prompt = PREFIX + open("prompts/system.md").read()
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    body = json.dumps({"model": "openai/gpt-4.1:x", "messages": messages}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""
QUESTIONS = "question,answer\nWhich plan includes SSO?,Enterprise\n"


def in_prose(request):
    return Say("SSO is included in the Enterprise plan.")


def qa(folder, model, *designs, questions=QUESTIONS):
    study = StudyFolder(folder, model.url).own_task("qa", questions={"path": "questions.csv"}, designs=list(designs))
    return study.write("questions.csv", questions)


@pytest.fixture
def repo(tmp_path, model):
    """A team's repository, with no study yet."""
    model.script = in_prose
    repo = StudyFolder(tmp_path / "repo", model.url)
    (repo.folder / "config.yaml").unlink()
    (repo.folder / ".git").mkdir()
    repo.write("app/agent.py", AGENT).write("app/words.py", 'PREFIX = "Hello. "').write("prompts/system.md", "Be kind.")
    return repo.write("README.md", "Ours.").write("data/questions.csv", QUESTIONS)


@pytest.fixture
def inside(repo, model):
    """A study in a subfolder of it."""
    return qa(repo.folder / "evals", model, {"agent": "../app/agent.py:answer"})


def fingerprint(study, name="agent", condition="base"):
    with chdir(study.folder):
        return Fingerprints(load_study(Path(), afresh=True)).run(condition, name)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"use": "react", "agent": "a.py:f"}, "only one of `use`, `agent` and `command`"),
        ({"use": "a.py", "python": "python3"}, "`python` is the interpreter of an `agent`"),
        ({"command": ["sh"], "python": "python3"}, "`python` is the interpreter of an `agent`"),
        ({"agent": "a.py"}, "as app/agent.py:answer"),
        ({"agent": "a.py:f", "prompts": {"system": "a.py"}}, "keeps its own prompts"),
        ({"command": ["sh"], "output": "text"}, "`output` is for a graph"),
        ({"command": "node agent.mjs"}, "as a list"),
        ({"command": ["node agent.mjs"]}, "a comma after each word"),
        ({"command": ["sh", "--version", 3.10]}, "word 3 is not text"),
        ({"command": ["no-such-program"]}, "no program no-such-program on the PATH"),
        ({"command": ["./a.py"]}, "chmod"),
        ({"command": ["sh", "b.sh"]}, "there is no file b.sh"),
        ({"agent": "b.py:f"}, "there is no file b.py"),
        ({"agent": "a.py:f", "python": ".venv/bin/python"}, "no program .venv/bin/python"),
        ({"agent": "a.py:f", "python": "true"}, "does not run as a Python"),
        ({"agent": "langgraph.json:suport"}, 'did you mean "support"'),
        ({"use": "langgraph.json:support"}, "write agent: in place of use:"),
    ],
)
def test_an_entry_that_cannot_run_is_refused(tmp_path, model, entry, message):
    study = qa(tmp_path, model, entry).write("a.py", "").write("langgraph.json", '{"graphs": {"support": "a.py:g"}}')
    with pytest.raises(BakeoffError) as refusal:
        Setup(load_study(study.folder))
    assert message in str(refusal.value)


def test_an_agent_under_use_is_pointed_to_its_key(tmp_path, model):
    study = qa(tmp_path, model, {"use": "a.py:answer"}).write("a.py", "def answer(question): ...")
    assert "write agent: in place of use:" in study.bakeoff("check", succeeds=False)


def test_entries_name_themselves_and_their_code_is_never_parsed(tmp_path, model):
    entries = [{"agent": "my bot.py:f"}, {"agent": "langgraph.json:support"}, {"command": ["sh", "run.sh", "--x"]}]
    study = qa(tmp_path, model, *entries).write("my bot.py", "syntax of! a later Python").write("run.sh", "")
    study.write("langgraph.json", '{"graphs": {"support": "./my bot.py:g"}}')
    assert list(Setup(load_study(study.folder)).entries) == ["my_bot", "support", "run"]
    assert fingerprint(study, "support")


def test_an_edit_anywhere_in_its_repository_runs_it_again_and_its_log_does_not(repo, inside, model):
    inside.set(models={"big": {"name": MODEL, "url": model.url, "temperature": 0.5}})
    inside.set(designs=[{"agent": "../app/agent.py:answer", "roles": {"openai/gpt-4.1:x": "big"}}]).run()
    assert inside.table("scores")["correct"].to_list() == [True]
    assert model.requests[-1]["options"]["temperature"] == 0.5
    assert "Enterprise" not in str(model.requests)
    before = fingerprint(inside)
    inside.run()
    assert fingerprint(inside) == before and (repo.folder / "agent.log").read_text().count("\n") == 1
    repo.write("prompts/system.md", "Be brief.")
    assert fingerprint(inside) != before
    inside.run()
    repo.edit("app/words.py", "Hello", "Howdy")
    inside.run()
    assert [text_of(sent["messages"][0]) for sent in model.requests[-2:]] == ["Hello. Be brief.", "Howdy. Be brief."]


@pytest.mark.parametrize(
    ("file", "counts"),
    [("NOTES.md", True), ("shared.md", True), ("helper.py", True), ("README.md", False), ("grader.py", False)],
)
def test_a_file_that_others_are_spared_counts_if_the_agent_names_it(tmp_path, model, file, counts):
    """Also for an episode that has had real effects."""
    study = qa(tmp_path, model, {"agent": "agent.py:f"}, "direct").set(
        prompts={"system": "shared.md"}, scorer="grader.py"
    )
    study.write("agent.py", "import helper  # no grader").write("helper.py", "FILES = 'NOTES.md', 'shared.md'\n")
    study.write("grader.py", "import helper\ndef score(answer): ...\n")
    for name in ("NOTES.md", "README.md", "shared.md"):
        study.write(name, "text")
    setup = Setup(load_study(study.folder))
    assert (file in setup.files.of_design(setup.config.designs[0]).contents(real=True)) == counts


def test_an_upgrade_in_its_own_environment_counts_and_so_does_an_editable_install(inside, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    inside.set(designs=[{"agent": "../app/agent.py:answer", "python": str(tmp_path / "env/bin/python")}])
    (library := next(tmp_path.glob("env/lib/*/site-packages")) / "tools-1.0.dist-info").mkdir()
    (tmp_path / "tools").mkdir()
    origin = {"url": (tmp_path / "tools").as_uri(), "dir_info": {"editable": True}}
    (library / "direct_url.json").write_text(json.dumps(origin))
    seen = [fingerprint(inside)]
    library.rename(library.with_name("tools-2.0.dist-info"))
    seen.append(fingerprint(inside))
    (tmp_path / "tools/search.py").write_text("LIMIT = 3")
    assert len({*seen, fingerprint(inside)}) == 3


def test_stating_a_default_temperature_is_a_change(inside):
    inside.set(conditions={"cold": {"model": {"temperature": 0}}})
    before = fingerprint(inside), fingerprint(inside, condition="cold")
    assert list(Setup(load_study(inside.folder)).idle_conditions()) == []
    inside.set(model={"temperature": 0})
    assert fingerprint(inside) != before[0] and fingerprint(inside, condition="cold") == before[1]


def test_the_freeze_holds_its_files_and_settings_but_not_its_log_or_place(repo, inside, model, tmp_path):
    said = inside.write("preregistration.md", "```yaml\nmargin: 0.05\n```\n").bakeoff("freeze")
    assert re.search(r"no `inputs` of its own, so an edit to any of the [3-9] files", said)
    inside.run()
    shutil.copytree(repo.folder, tmp_path / "clone", ignore=shutil.ignore_patterns("journal", "results"))
    inside.folder = tmp_path / "clone/evals"
    assert "no deviation to record" in inside.write("../.env", "A=1").bakeoff("deviate", "moved", succeeds=False)
    assert "files of agent" in inside.write("../prompts/system.md", "Be brief.").bakeoff("deviate", "prompt")
    assert "settings stated for agent" in inside.set(model={"temperature": 0}).bakeoff("deviate", "cold")
    changed = inside.set(designs=[{"agent": "../app/agent.py:answer", "options": {"depth": 2}}])
    assert "design agent" in changed.bakeoff("deviate", "option")


def test_no_path_command_option_or_stderr_is_published_and_no_secret_is_kept(tmp_path, model):
    key, token = "hunter2hunter2", "opensesame99x"
    entry = {"name": "mine", "command": ["sh", "private_dir/private_run.sh", "--api-key", key, "private_word"]}
    study = qa(tmp_path / "study", model, entry | {"options": {"access_token": token, "db": "private_db"}})
    study.write("private_dir/private_run.sh", 'echo "private_noise $0 $* $BAKEOFF_OPTIONS" >&2; exit 3')
    study.set(publish={"include_corpus": True, "include_answers": True}).run("write_report")
    assert "private_noise" in (stderr := study.table("episodes")["stderr"][0]) and "[key]" in stderr
    with chdir(study.folder):
        stages.build_dataset(load_study(Path()))

    def text(folder):
        files = (file for file in (study.folder / folder).rglob("*") if file.is_file())
        return str([pl.read_parquet(file).rows() if file.suffix == ".parquet" else file.read_bytes() for file in files])

    assert not any(secret in text(folder) for secret in (key, token) for folder in ("results", "journal"))
    assert "private_" not in text("results/dataset") and str(tmp_path) not in text("results/dataset")
    study.bakeoff("rescore", "results/dataset", "--out", tmp_path / "again")


def started(repo, model, folder):
    repo.bakeoff("init", "--agent", "app/agent.py:answer", "--questions", "data/questions.csv")
    study = StudyFolder.__new__(StudyFolder)
    vars(study).update(vars(repo), folder=repo.folder / folder)
    study.config = yaml.safe_load((study.folder / "config.yaml").read_text())
    return study.set(model={"name": MODEL, "url": model.url})


def test_init_leaves_a_repository_as_it_is_and_its_study_runs(repo, model):
    repo.write("config.yaml", "ours: true").write("Snakefile", "# ours")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.folder / ".venv"], check=True)
    study = started(repo, model, "bakeoff-study")
    assert study.config["designs"][0]["python"] == "../.venv/bin/python"
    assert [(repo.folder / name).read_text() for name in ("config.yaml", "Snakefile")] == ["ours: true", "# ours"]
    assert 'asks for "openai/gpt-4.1:x"' in study.bakeoff("check") and "Be kind" not in str(model.requests)
    assert "1 model calls" in study.bakeoff("ask", "Which plan?")
    assert study.run().table("scores").select("design", "correct").rows() == [("agent", True), ("direct", True)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--agent app/agent.py:answer", "go together"),
        ("--agent app/agent.py --questions data/questions.csv", "as app/agent.py:answer"),
        ("--agent app/other.py:answer --questions data/questions.csv", "--agent: there is no file app/other.py"),
        ("--agent app/agent.py:answer --questions q.csv", "--questions: there is no file q.csv"),
        (". --agent app/agent.py:answer --questions data/questions.csv", "bakeoff init bakeoff-study --agent"),
    ],
)
def test_init_writes_nothing_on_bad_input(repo, words, message):
    before = set(repo.write("results/ours.txt", "").folder.rglob("*"))
    assert message in repo.bakeoff("init", *words.split(), succeeds=False)
    assert set(repo.folder.rglob("*")) == before


def test_check_and_ask_say_that_no_call_came_and_which_variable_to_read(repo, model):
    study = started(repo.write("app/agent.py", "def answer(question):\n    raise OSError('no route')"), model, ".")
    for printed in (study.bakeoff("check"), study.bakeoff("ask", "Which plan?")):
        assert "made no call" in printed and "OPENAI_BASE_URL" in printed and "no route" in printed


def test_check_lists_the_tasks_tools_to_a_command(tmp_path, model):
    listing = "r.urlopen(os.environ['BAKEOFF_MCP_URL'][:-3] + 'tools').read(60)"
    script = f"import os, sys, urllib.request as r; sys.exit({listing})"
    study = qa(tmp_path, model, {"command": [sys.executable, "-c", script], "tools": ["calculator"]})
    assert "calculator" in study.bakeoff("check")


def test_an_agent_that_cannot_be_imported_stops_the_study_before_any_call(repo, model):
    printed = started(repo.write("app/words.py", "import no_such_library"), model, ".").snakemake(succeeds=False)
    assert "no_such_library" in printed and "words.py" in printed
    assert model.requests == []


def test_the_example_on_langchain_ollama_uses_its_tool(tmp_path, model):
    def script(request):
        last = request["messages"][-1]
        return Say(f"That makes {text_of(last)} in all.") if last["role"] == "tool" else call("multiply", a=6, b=7)

    model.script = script
    study = qa(tmp_path, model, {"agent": "ollama_agent.py:answer"}, questions="question,answer\nWhat is 6 by 7?,42\n")
    shutil.copy(ROOT / "examples/ollama_agent.py", tmp_path)
    assert study.run().table("scores")["correct"].to_list() == [True]
    assert study.table("tool_calls")["tool"].to_list() == ["multiply"]


def test_an_edit_to_a_commands_prompt_turns_a_passing_gate_into_a_failing_one(tmp_path, model, no_figures):
    model.script = lambda request: Say("Yes." if "short" in text_of(request["messages"][0]) else "No.")
    questions = "question,answer\n" + "".join(f"Is {number} a number?,yes\n" for number in range(16))
    study = qa(tmp_path / "study", model, {"command": [sys.executable, "-S", "command/agent.py"]}, questions=questions)
    shutil.copytree(ROOT / "examples/command", study.folder / "command")
    shutil.copytree(study.run("analyse_scores").folder / "results", tmp_path / "main")

    def gate():
        sides = [f"main={tmp_path / 'main'}", f"branch={study.folder / 'results'}"]
        flags = ["--baseline", "main", "--gate", "--margin", "0.3", "--out", str(tmp_path / "gate")]
        return CliRunner().invoke(app, ["compare", *sides, *flags]).exit_code

    assert gate() == 0
    study.write("command/prompt.md", "Disagree.").run("analyse_scores")
    assert gate() == 3
