"""Where an agent as shipped is: its scripts, its project, its interpreter and its libraries.

Its code is never imported or parsed here, since it may be for another Python, or for none.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.inputs.text import read_text
from bakeoff.study.config import SCRIPTS, Design

_MARKS_OF_A_PROJECT = (
    *(".git", "pyproject.toml", "setup.py", "requirements.txt"),
    *("langgraph.json", "package.json", "go.mod", "Cargo.toml"),
)
BESIDE_AN_AGENT = "bakeoff-study"
"""The study's folder, in a repository that has a config or results of its own."""
_WEAKER_MARKS = (BESIDE_AN_AGENT, ".venv", ".gitignore", "README.md")
_NOT_ITS_LIBRARIES = ("agent_bakeoff-", "pip-")
_ASK = "import json, sys; print(); print(json.dumps([sys.version_info[:2], sys.path]))"


def _nearest(file: Path, *marks: str) -> list[Path]:
    """The first folder above it that has one of these, if any does. A home folder is no project."""
    folders = (folder for folder in file.parents if not Path.home().is_relative_to(folder))
    return [folder for folder in folders if any((folder / mark).exists() for mark in marks)][:1]


@cache
def _ask_interpreter(python: Path) -> tuple[list[int], list[Path]]:
    """Its version and its import path, without what this process's variables would add."""
    said = subprocess.run(
        [python, "-E", "-c", _ASK], capture_output=True, timeout=120, stdin=subprocess.DEVNULL, cwd="/"
    )
    version, places = json.loads(said.stdout.rstrip().rpartition(b"\n")[2])
    return version, [Path(place) for place in places if place]


@dataclass(frozen=True)
class Agent:
    folder: Path
    """The study's, as a whole path."""
    design: Design

    @classmethod
    def find(cls, folder: Path, design: Design) -> "Agent":
        """Refuses one whose file, program or interpreter is missing."""
        agent = cls(folder.resolve(), design)
        _ = agent.scripts, agent.libraries
        return agent

    def _refusal(self, fault: str) -> BakeoffError:
        return BakeoffError(f'config.yaml: design "{self.design.name}": {fault}')

    def _path(self, given: str) -> Path:
        # Links are not followed: an environment's python is a link to one that lacks its libraries.
        return Path(os.path.normpath(self.folder / os.path.expanduser(given)))  # noqa: PTH111

    def _program(self, given: str, key: str) -> Path:
        if found := shutil.which(self._path(given) if "/" in given else given):
            return Path(found).absolute()
        if self._path(given).is_dir():
            raise self._refusal(f"{key}: {given} is a folder; name the program, such as {Path(given, 'bin/python')}")
        if not self._path(given).exists():
            where = "; paths start at the study's folder" if "/" in given else " on the PATH"
            raise self._refusal(f"{key}: there is no program {given}{where}")
        raise self._refusal(
            f"{key}: " + (f"{given} may not be run; chmod +x it" if "/" in given else f"write ./{given}")
        )

    @cached_property
    def program(self) -> Path:
        """The first word of a command, or the interpreter of a function."""
        if command := self.design.command:
            return self._program(command[0], "command")
        return self._program(self.design.python, "python") if self.design.python else Path(sys.executable)

    @property
    def python(self) -> Path | None:
        """Of a command, only where its program is a Python."""
        return self.program if self.design.agent or re.fullmatch(r"python[\d.]*", self.program.name) else None

    def project_of(self, file: Path) -> Path:
        """The nearest folder that looks like one, or else the file's outermost package, or its folder."""
        above = [folder for folder in _nearest(self.folder, *_WEAKER_MARKS) if folder == self.folder.parent]
        own = next(folder for folder in file.parents if not (folder.parent / "__init__.py").exists())
        return [*_nearest(file, *_MARKS_OF_A_PROJECT), *filter(file.is_relative_to, above), own][0]

    @cached_property
    def _import_path(self) -> list[Path]:
        try:
            return _ask_interpreter(self.python)[1] if self.python else []
        except (OSError, ValueError, TypeError, subprocess.TimeoutExpired):
            raise self._refusal(f"{self.python} does not run as a Python") from None

    @property
    def _distributions(self) -> list[Path]:
        found = (path for place in self._import_path for path in place.glob("*.*-info"))
        return sorted(path for path in found if not path.name.startswith(_NOT_ITS_LIBRARIES))

    @cached_property
    def libraries(self) -> list[str]:
        """The name and version of each package that its Python has, and of that Python."""
        names = sorted({path.stem for path in self._distributions})
        return [*names, "python-{}.{}".format(*_ask_interpreter(self.python)[0])] if self.python else []

    @cached_property
    def scripts(self) -> list[Path]:
        """The files that the entry names. A module that is installed has none."""
        if command := self.design.command:
            words = [word for word in command if word.endswith(SCRIPTS) and not re.search(r"^-|[\s=*]|://", word)]
            # After another word, such as `--directory app`, it need not start at the study's folder.
            if command[1:2] == words[:1] != [] and not self._path(words[0]).exists():
                raise self._refusal(f"command: there is no file {words[0]}; paths start at the study's folder")
            words += [command[0]] * ("/" in command[0] and not self.python)
            return [file for file in map(self._path, dict.fromkeys(words)) if file.is_file()]
        source, _, name = str(self.design.agent).rpartition(":")
        if not source.endswith((".py", ".json")):
            above = _nearest(self.folder, *_MARKS_OF_A_PROJECT, BESIDE_AN_AGENT)
            roots = (root for top in (self.folder, *above, *self._in_place) for root in (top, top / "src"))
            stems = (root.joinpath(*source.split(".")) for root in roots)
            files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
            return [file for file in files if file.is_file()][:1]
        if not (file := self._path(source)).is_file():
            raise self._refusal(f"agent: there is no file {source}; paths start at the study's folder")
        return [file, *self._graph_file(file, name)] if source.endswith(".json") else [file]

    def _graph_file(self, listing: Path, name: str) -> list[Path]:
        try:
            graphs = dict(json.loads(read_text(listing))["graphs"])
        except (ValueError, KeyError, TypeError):
            raise self._refusal(f'agent: {listing.name} should be JSON with "graphs", as langgraph.json is') from None
        if name not in graphs:
            raise self._refusal(f'agent: {listing.name} has no graph "{name}"; {suggest(name, graphs)}')
        given = graphs[name].get("path") if isinstance(graphs[name], dict) else graphs[name]
        file = self._path(str(listing.parent / str(given).rpartition(":")[0]))
        return [file] if file.is_file() else []

    @cached_property
    def _in_place(self) -> list[Path]:
        """The projects that its Python has as editable installs, and so are no libraries."""
        found = []
        for distribution in self._distributions:
            with suppress(OSError, ValueError, KeyError):
                origin = json.loads((distribution / "direct_url.json").read_bytes())
                if origin["dir_info"]["editable"]:
                    found.append(Path(unquote(urlsplit(origin["url"]).path)))
        return found

    @cached_property
    def homes(self) -> list[Path]:
        """What it depends on beside the study's folder: the projects of its scripts, and all that its entry names."""
        given = [*(self.design.command or [])[1:], *self.design.options.values()]
        words = (word.rpartition("=")[2] for word in given if isinstance(word, str) and "\0" not in word)
        named = [path for path in map(self._path, words) if os.path.exists(path) and path.parts[1:2] != ("dev",)]  # noqa: PTH110
        files = {file for script in self.scripts for file in (script, script.resolve())}
        # A program that is installed, such as /usr/bin/node, is in no project.
        files = {file for file in files if file.parent.name != "bin" or file.suffix}
        projects = [self.project_of(file) for file in files if not file.is_relative_to(self.folder)]
        # It can import from these.
        starts = [*files, self.folder / "config.yaml"]
        projects += (root for file in starts for mark in (".git", "pyproject.toml") for root in _nearest(file, mark))
        projects += [*(path for path in named if len(path.parts) > 2), *self._in_place]
        return sorted(path for path in set(projects) if not Path.home().is_relative_to(path))

    @property
    def workdir(self) -> Path:
        """Where it runs. A function outside the study's folder runs in its own project, as it does for its authors."""
        if self.design.command or not self.scripts or self.scripts[0].is_relative_to(self.folder):
            return self.folder
        return self.project_of(self.scripts[0])
