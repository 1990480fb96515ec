"""Making a new study folder."""

import shutil
from pathlib import Path

from bakeoff.core.bundle import BUNDLE, PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.tasks.catalog import SOURCES

_STARTERS = PACKAGE / "starters"


def _under(root: Path, *names: str) -> dict[Path, Path]:
    found = (path for name in names for path in (root / name, *sorted((root / name).rglob("*"))))
    return {path.relative_to(root): path for path in found if path.is_file()}


def init(folder: Path, task: str, quickstart: bool) -> list[Path]:
    """Nothing at all is written if any file is in the way."""
    if task not in SOURCES:
        raise BakeoffError(f'unknown task "{task}"; {suggest(task, SOURCES)}')
    if quickstart and task != "statutes":
        raise BakeoffError("the quickstart is a study of the statutes task; leave out --task or --quickstart")
    files = _under(BUNDLE, "Snakefile", "workflow/profiles", *(["data"] if task == "statutes" else []))
    if quickstart:
        files |= _under(BUNDLE, "config.yaml", "preregistration.md")
    else:
        files |= _under(_STARTERS / task, ".") | _under(_STARTERS, "preregistration.md")
    if in_the_way := [str(name) for name in files if (folder / name).exists() or (folder / name).is_symlink()]:
        raise BakeoffError(f"{folder} already has {', '.join(in_the_way)}; nothing was written")
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    return list(files)
