"""The code of a design, tool, scorer or task: finding it, loading it, and pointing at the line where it fails."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, first_cause, suggest
from bakeoff.core.files import hash_text
from bakeoff.study import sources
from bakeoff.study.sources import is_shipped

_LIBRARIES = {"site-packages", "dist-packages"}

LOADED: set[Path] = set()
"""The plug-ins of the user that this process has run."""


def _make_importable(folder: Path) -> None:
    """Last on the path, so that a user's files can import each other but none of them shadows a library."""
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.append(entry)
    importlib.invalidate_caches()


def _module_file(module: str) -> Path | None:
    """Found without importing the packages above it, which may be slow."""
    top, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:
        return None
    for part in inner:
        places = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(f"{spec.name}.{part}", list(places)) if spec and places else None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _package_of(path: Path) -> Path:
    """The outermost one, or the file itself."""
    return _package_of(path.parent) if (path.parent / "__init__.py").exists() and path.name else path


@dataclass(frozen=True)
class Plugin:
    file: Path
    name: str
    module: str | None = None
    """Set where it was named as a module, and not as a file."""

    @classmethod
    def find(cls, folder: Path, use: str, default: str | None) -> "Plugin":
        """`use` is `file.py:name`, `package.module:name`, or `file.py` for the `default` name."""
        source, name = (use, default or "") if use.endswith(".py") else use.rpartition(":")[::2]
        if not name.isidentifier() or not re.fullmatch(r".+\.py|\w+(\.\w+)*", source):
            example = default or "MyTask"
            raise BakeoffError(
                f'config.yaml: "{use}" should say where the code is, as mine.py:{example} or my.module:{example}'
            )
        if source.endswith(".py"):
            if not (file := folder / Path(source).expanduser()).is_file():
                raise BakeoffError(f'config.yaml: "{use}": there is no file {source}')
            return cls(file, name)
        if not source.startswith("bakeoff."):
            _make_importable(folder)
        if (found := _module_file(source)) is None:
            raise BakeoffError(f'config.yaml: "{use}": there is no module {source}, installed or in the study')
        return cls(found.resolve(), name, source)

    @property
    def built_in(self) -> bool:
        return is_shipped(self.file)

    @property
    def import_root(self) -> tuple[Path, str]:
        """The folder from which its imports are followed, and how their names must start."""
        if self.module is None:
            return self.file.parent, ""
        root = self.file.parents[self.module.count(".") + (self.file.stem == "__init__")]
        # Beside an installed package lie all the other libraries.
        crowded = self.built_in or root.name in _LIBRARIES
        return root, f"{self.module.partition('.')[0]}." if crowded else ""

    @property
    def own_files(self) -> list[Path]:
        return [] if self.built_in else sources.with_imports([self.file], *self.import_root)

    @property
    def homes(self) -> list[Path]:
        """Its package or folder, and each package that it imports which is worked on in place, and so no library."""
        names = {name.partition(".")[0] for file in self.own_files for name in sources.imported(file, PACKAGE)}
        files = filter(None, map(_module_file, sorted(names - sys.stdlib_module_names - {"bakeoff"})))
        in_place = [_package_of(file) for file in files if _LIBRARIES.isdisjoint(file.parts)]
        own = _package_of(self.file.absolute())
        return [own.parent if own.is_file() and own.parent.name not in _LIBRARIES else own, *in_place]

    def files(self, stop: Sequence[str] = ()) -> list[Path]:
        """With those of bakeoff that it imports, up to the modules in `stop`."""
        return sources.with_imports(self.own_files or [self.file], PACKAGE.parent, "bakeoff.", stop=stop)

    def load(self) -> Any:
        if not self.built_in:
            LOADED.add(self.file)
        with self.locating_errors():
            module = importlib.import_module(self.module) if self.module else self._run_file()
            if hasattr(module, self.name):
                return getattr(module, self.name)
        known = [name for name, value in vars(module).items() if callable(value) or isinstance(value, list)]
        raise BakeoffError(f'{self.file}: it defines no "{self.name}"; {suggest(self.name, known)}')

    def _run_file(self) -> ModuleType:
        _make_importable(self.file.parent)
        path, source = self.file.resolve(), self.file.read_bytes()
        name = f"bakeoff_own_{hash_text(f'{path}{source!r}')[:12]}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                # From the source that was hashed: cached bytecode can miss an edit made within the same second.
                exec(compile(source, path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """An exception becomes a message with the user's file and line. It stops the job, and is never a score."""
        try:
            yield
        except (Exception, SystemExit) as raised:
            if self.built_in or isinstance(raised, BakeoffError):
                raise
            error = first_cause(raised)
            files = {path.resolve(): path for path in self.own_files}
            frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).resolve() in files]
            where = f"{files[Path(frames[-1].filename).resolve()]}, line {frames[-1].lineno}" if frames else self.file
            line = f"\n    {frames[-1].line}" if frames else ""
            raise BakeoffError(f"{where}: {type(error).__name__}: {error}{line}") from None
