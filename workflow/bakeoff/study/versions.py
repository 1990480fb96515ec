"""What a freeze knows code by: a user's by its bytes, and bakeoff's own by the version that it declares.

A built-in design, task or tool has a `VERSION`, which is raised when its requests or results change, so that a
refactoring breaks no freeze. Release 6f0b130 froze their bytes instead. The hashes that it wrote are in the
released.json beside them, and stand for version 1.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.files import hash_file, read_json
from bakeoff.study import sources

Hashes = dict[str, str]


def is_shipped(file: Path) -> bool:
    return str(file).startswith(f"{PACKAGE}{os.sep}")


def declared(file: Path) -> Hashes:
    version, released = sources.constant(file, "VERSION", 1), file.with_name("released.json")
    known = read_json(released) if released.exists() else {}
    return dict(known.get(f"{file.stem} {version}", {sources.module_name(file): f"{file.stem} version {version}"}))


def by_bytes(files: Iterable[Path]) -> Hashes:
    """Under names that say nothing of where the study or the package is."""
    hashes: Hashes = {}
    for path in files:
        name = PACKAGE.name + str(path).removeprefix(str(PACKAGE)) if is_shipped(path) else path.name
        hashes[f"{name} ({len(hashes)})" if name in hashes else name] = hash_file(path)
    return hashes
