"""Making a new study folder."""

import shutil
from pathlib import Path

import yaml

from bakeoff.core.bundle import BUNDLE, PACKAGE
from bakeoff.core.errors import BakeoffError, suggest

_STARTERS = PACKAGE / "starters"


def _under(root: Path, *names: str) -> dict[Path, Path]:
    found = (path for name in names for path in (root / name, *sorted((root / name).rglob("*"))))
    return {path.relative_to(root): path for path in found if path.is_file() and path.suffix != ".pyc"}


def init(folder: Path, task: str | None, quickstart: bool) -> list[Path]:
    """Nothing at all is written if any file is in the way."""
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
    if in_the_way := [str(name) for name in files if (folder / name).exists() or (folder / name).is_symlink()]:
        raise BakeoffError(f"{folder} already has {', '.join(in_the_way)}; nothing was written")
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    return list(files)
