"""Making a new study folder."""

import json
import os
import shutil
from pathlib import Path
from string import Template

import yaml

from bakeoff.core.bundle import BUNDLE, PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.sections import validate
from bakeoff.study.agents import BESIDE_AN_AGENT, Agent
from bakeoff.study.config import Design

_STARTERS = PACKAGE / "starters"
_OF_A_STUDY = ("config.yaml", "preregistration.md", "Snakefile", "workflow", "results", "journal")


def _under(root: Path, *names: str) -> dict[Path, Path]:
    found = (path for name in names for path in (root / name, *sorted((root / name).rglob("*"))))
    return {path.relative_to(root): path for path in found if path.is_file() and path.suffix != ".pyc"}


def _copy(files: dict[Path, Path], folder: Path) -> list[Path]:
    """Nothing at all is written if any file is in the way."""
    if in_the_way := [str(name) for name in files if os.path.lexists(folder / name)]:
        raise BakeoffError(f"{folder} already has {', '.join(in_the_way)}; nothing was written")
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    return list(files)


def init(folder: Path, task: str | None, quickstart: bool) -> list[Path]:
    starters = [path.name for path in _STARTERS.iterdir() if (path / "config.yaml").exists()]
    shown = yaml.safe_load((BUNDLE / "config.yaml").read_bytes())["task"]
    task = task or shown
    if task not in starters:
        raise BakeoffError(f'unknown task "{task}"; {suggest(task, starters)}')
    if quickstart and task != shown:
        raise BakeoffError(f"the quickstart is a study of the {shown} task; leave out --task or --quickstart")
    # The starter of the quickstart's task works on the quickstart's data.
    files = _under(BUNDLE, "Snakefile", "workflow/profiles", *(["data"] if task == shown else []))
    if quickstart:
        files |= _under(BUNDLE, "config.yaml", "preregistration.md")
    else:
        files |= _under(_STARTERS, "preregistration.md") | _under(_STARTERS / task, ".")
    return _copy(files, folder)


def init_for_agent(given: Path | None, agent: str, questions: Path) -> tuple[Path, list[Path]]:
    """The study's folder, and its new files. By default it is this one, unless that has any of a study's names."""
    folder = given or (Path(BESIDE_AN_AGENT) if _taken(Path()) else Path())
    if taken := _taken(folder):
        raise BakeoffError(
            f"{folder} already has {', '.join(taken)}; nothing was written. Name a new folder for the study: "
            f"bakeoff init {folder / BESIDE_AN_AGENT if given else 'NAME'} --agent ... --questions ..."
        )
    source, colon, name = agent.rpartition(":")
    if source.endswith((".py", ".json")):
        source = _from_study(_existing(Path(source), folder, "--agent"), folder)
    entry = {"agent": f"{source}{colon}{name}"}
    design = validate(Design, entry, "--agent")
    # The rival has the name `direct`.
    entry = {"name": "mine" if design.name.casefold() == "direct" else design.name, **entry}
    scripts = Agent.find(folder, design).scripts
    if python := _own_python(scripts[0].parent if scripts else Path.cwd()):
        entry["python"] = _from_study(python, folder)
    config = Template((_STARTERS / "agent.yaml").read_text(encoding="utf-8")).substitute(
        questions=_quoted(_from_study(_existing(questions, folder, "--questions"), folder)),
        design=", ".join(f"{key}: {_quoted(value)}" for key, value in entry.items()),
    )
    files = _copy(_under(BUNDLE, "Snakefile", "workflow/profiles") | _under(_STARTERS, "preregistration.md"), folder)
    (folder / "config.yaml").write_text(config, encoding="utf-8")
    return folder, [*files, Path("config.yaml")]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _taken(folder: Path) -> list[str]:
    return [name for name in _OF_A_STUDY if os.path.lexists(folder / name)]


def _existing(file: Path, folder: Path, flag: str) -> Path:
    """From here, or else from the study's folder."""
    if found := next((one for one in (file.expanduser(), folder / file) if one.is_file()), None):
        return found
    raise BakeoffError(f"{flag}: there is no file {file}; nothing was written")


def _from_study(file: Path, folder: Path) -> str:
    # Not the file itself: an environment's python is a link.
    return os.path.relpath(file.parent.resolve() / file.name, folder.resolve())


def _own_python(start: Path) -> Path | None:
    """That of the nearest virtual environment, up to the root of the repository."""
    for folder in (start, *start.parents):
        if Path.home().is_relative_to(folder):
            break
        for name in (".venv", "venv", "env"):
            if (python := folder / name / "bin" / "python").exists():
                return python
        if (folder / ".git").exists() or Path.cwd().is_relative_to(folder):
            break
    return None
