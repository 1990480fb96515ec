"""The files under `corpus.path`: those that are read, and why each other one is not."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bakeoff.study.folder import Study

# What systems and editors leave behind, which nobody means as a document.
_LITTER = re.compile(r"\.DS_Store|\._.*|\.git\w*|\.snakemake|\..*\.sw.|~\$.*|Thumbs\.db|desktop\.ini|__pycache__")


class Listing(NamedTuple):
    files: dict[str, Path]
    """By their names within the folder."""
    skipped: dict[str, str]
    """The cause, for each name."""


def list_folder(root: Path, suffixes: Sequence[str], study: Study, deep: bool = True) -> Listing:
    """Links are followed last, so that a folder which can be reached in two ways keeps its own name."""
    if root.is_file():
        return Listing({root.name: root}, {})
    own = {os.path.realpath(path) for path in (study.results, study.journal)}
    asked = study.config.questions.path and study.path(study.config.questions.path)
    files, seen = list[Path](), set[Path]()
    skipped: dict[Path, str] = {}
    folders = deque([root] if root.is_dir() else [])
    while folders:
        real = (folder := folders.popleft()).resolve()
        if real in seen or real in root.resolve().parents:
            skipped[folder] = "a link to a folder that is read already, or that holds corpus.path"
            continue
        seen.add(real)
        try:
            entries = [(path, path.is_dir()) for path in sorted(folder.iterdir())]
        except OSError as error:
            skipped[folder] = f"a folder that cannot be opened ({error.strerror})"
            continue
        for path, is_folder in entries:
            if _LITTER.fullmatch(path.name) or (is_folder and os.path.realpath(path) in own):
                continue
            if path.name.startswith("."):
                skipped[path] = "hidden"
            elif is_folder and deep:
                (folders.append if path.is_symlink() else folders.appendleft)(path)
            elif is_folder:
                skipped[path] = "a folder, and only the files directly in corpus.path are read"
            elif not path.is_file():
                skipped[path] = "a broken link, or no ordinary file"
            elif path.suffix.lower() in suffixes:
                files.append(path)
            elif path != asked:
                skipped[path] = f"not of a kind that is read ({', '.join(suffixes)})"
    return Listing(
        {str(path.relative_to(root)): path for path in sorted(files)},
        {_printable(path.relative_to(root)): skipped[path] for path in sorted(skipped)},
    )


def _printable(name: Path) -> str:
    return os.fsencode(name).decode(errors="replace")


def skipped_warnings(skipped: Mapping[str, str]) -> list[str]:
    """One for each cause, with every name."""
    by_cause = defaultdict(list)
    for name, cause in skipped.items():
        by_cause[cause].append(name)
    return [f"corpus.path: {len(names)} left out as {cause}: {', '.join(names)}" for cause, names in by_cause.items()]
