"""The agents of agents/, each put into a study with an environment that holds its pinned requirements and no bakeoff.

The environments are kept in bakeoff's cache folder, under the hash of their pins.
"""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bakeoff.gateway.managed.install import cache_folder, cache_lock
from real import unavailable
from study_folder import BIN

AGENTS = Path(__file__).parent / "agents"
# CrewAI needs older libraries. The others' pins agree, so what they have in common is installed and compiled once.
APART = {"crew"}


def installed(file, text, *commands):
    """A folder in which the commands have been run on this file."""
    name = hashlib.sha256(f"{sys.base_prefix} {sys.version} {text}".encode()).hexdigest()[:16]
    folder = cache_folder() / "test-agents" / name
    with cache_lock(f"test-agents-{name}"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            (folder / file).write_text(text)
            for command in commands:
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                if done.returncode:
                    unavailable(done.stderr)
            (folder / "complete").touch()
    return folder


def python_of(name):
    together = [name] if name in APART else {folder.name for folder in AGENTS.iterdir()} - APART
    files = [file for each in together for file in (AGENTS / each).glob("requirements.txt")]
    pins = sorted({pin for file in files for pin in file.read_text().split()})
    make = [BIN / "uv", "venv", "--python", sys.executable, "venv"]
    install = [BIN / "uv", "pip", "install", "--python", "venv/bin/python", "--requirement", "requirements.txt"]
    return installed("requirements.txt", "\n".join(pins), make, install) / "venv/bin/python"


def node_modules_of(name):
    if not (shutil.which("node") and shutil.which("npm")):
        unavailable("node and npm are not on the PATH")
    install = ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
    return installed("package.json", (AGENTS / name / "package.json").read_text(), install) / "node_modules"


@pytest.fixture
def bring(monkeypatch, tmp_path):
    """Copies an agent's folder into a study, and returns its design."""
    for line in (AGENTS / "quiet.env").read_text().splitlines():
        if not line.startswith("#"):
            monkeypatch.setenv(*line.split("="))
    # CrewAI keeps a database there.
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    # The first import compiles the modules that are used, which are a small part of those installed.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def bring(study, entry):
        name = entry.partition("/")[0]
        shutil.copytree(AGENTS / name, study.folder / name)
        if entry.endswith(".mjs"):
            (study.folder / name / "node_modules").symlink_to(node_modules_of(name))
            return {"name": name, "command": ["node", entry]}
        return {"name": name, "agent": entry, "python": str(python_of(name))}

    return bring


@pytest.fixture
def python(bring):
    """Of the environment that the agents share, with their telemetry off."""
    return python_of("smolagents_agent")
