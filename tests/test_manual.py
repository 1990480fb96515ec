"""The manual's examples run as they are written, with a scripted model in place of each one that they name.

A block of a shell or of Python is run. A block that follows "save this as `NAME`" is that file, and one of YAML that
follows a mention of `config.yaml` goes into it.
"""

import re
import shlex
import subprocess
import sys

import polars as pl
import pytest
import yaml

from scripted import MODEL, Say, call, text_of
from study_folder import ROOT, StudyFolder

NEEDS_THE_NETWORK = re.compile(r"pip |python3 -m venv|\. env/")
BY_HAND = "\n## Label\n"
STUDY = "`bakeoff init my-study --task qa`"


def script(request):
    """Uses the page's own tool where there is one, and knows one answer."""
    tools, last = {tool["function"]["name"] for tool in request.get("tools") or ()}, request["messages"][-1]
    if "rubric" in text_of(request["messages"][0]):
        return Say('{"reason": "It agrees with the gold.", "grade": "pass"}')
    return call("refund", order_id="A7") if "refund" in tools and "A7" in text_of(last) else Say("Answer: green")


class Reader:
    """Follows a page from an empty folder."""

    def __init__(self, folder, url):
        self.study, self.url, self.printed, self.commands = StudyFolder(folder, url), url, "", 0
        (folder / "config.yaml").unlink()

    def follow(self, text):
        pieces = re.split(r"(?ms)^```(\w*)\n(.*?)^```$", text)
        if STUDY in pieces[0].replace("\n", " "):
            self.shell(f"{STUDY.strip('`')} && cd my-study")
        for prose, language, code in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            said = prose.strip().rpartition("\n\n")[2].replace("\n", " ")
            if saved := re.search(r"[Ss]ave [\w ]+ as `([^`]+)`", said):
                self.study.write(saved[1], code)
            elif language == "sh":
                self.shell(code)
            elif language == "python":
                self.python(code)
            elif "`config.yaml`" in said:
                self.configure(yaml.safe_load(code))
            else:
                assert language == "text" or "runs-on" in code, f"nothing says what to do with:\n{code}"
        assert self.commands
        return self

    def configure(self, changes):
        if (file := self.study.folder / "config.yaml").exists():
            config = yaml.safe_load(file.read_text()) | changes | {"shards": 1}
            for model in (config["model"], *config.get("models", {}).values()):
                model.pop("api_key_env", None)
                model.update(name=MODEL, url=self.url + "/v1" * (model.get("provider") == "openai"))
            file.write_text(yaml.safe_dump(config, sort_keys=False))

    def shell(self, code):
        for line in re.split(r"\n|&&", re.sub(r" +# .*", "", code).strip()):
            program, *words = shlex.split(line)
            if NEEDS_THE_NETWORK.match(line.strip()):
                continue
            self.configure({})
            self.commands += 1
            if program == "cd":
                self.study.folder /= words[0]
            elif program == "bakeoff":
                self.printed += self.study.bakeoff(*words)
            else:
                assert program == "snakemake"
                self.printed += self.study.snakemake(*words[2:])

    def python(self, code):
        self.configure({})
        self.commands += 1
        self.printed += subprocess.check_output([sys.executable, "-c", code], cwd=self.study.folder, text=True)


@pytest.fixture
def follow(tmp_path, model):
    model.script = script
    return lambda name: Reader(tmp_path / "empty", model.url).follow(
        (ROOT / f"docs/{name}.md").read_text("utf-8").partition(BY_HAND)[0]
    )


def test_results_that_one_has_are_compared(follow):
    summary = pl.read_parquet(follow("compare").study.folder / "comparison/summary.parquet")
    assert summary.select("design", "accuracy").rows() == [("react", 0.75), ("rewoo", 0.5)]


@pytest.mark.full
def test_designs_are_tried_on_ones_own_questions(follow):
    reader = follow("first-study")
    study = reader.study
    assert study.table("summary").select("design", "accuracy").rows() == [
        (design, 0.5) for design in ("direct", "rewoo", "react-turns_3", "react-turns_8")
    ]
    assert "frozen" in (study.folder / "results/manifest.json").read_text()
    reader.printed = ""
    reader.python(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/reference.md").read_text("utf-8"))[1])
    assert "rewoo" in reader.printed


@pytest.mark.full
def test_ones_own_agent_runs(follow):
    reader = follow("own-agent")
    summary = reader.study.table("summary").select("design", "accuracy", "cost_known")
    assert summary.rows() == [("agent", 0.5, True), ("direct", 0.5, True)]
    assert 'asks for "qwen3.5:9b"' in reader.printed and "1 model calls" in reader.printed


@pytest.mark.full
def test_ones_own_task_runs(follow):
    assert follow("own-task").study.table("scores").filter("correct")["design"].to_list() == ["react"]


def test_a_change_is_gated(follow):
    assert '"outcome": "passed"' in (follow("gate").study.folder / "comparison/verdict.json").read_text()


@pytest.mark.full
def test_free_text_is_graded(follow):
    assert "judge's grades alone" in " ".join(follow("free-text").printed.split())


def test_the_methods_open_with_an_example_that_runs(tmp_path, model):
    opening = (ROOT / "docs/methods.md").read_text("utf-8").partition("\n## ")[0]
    assert "items" in Reader(tmp_path / "empty", model.url).follow(opening).printed


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("studies/*/README.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
