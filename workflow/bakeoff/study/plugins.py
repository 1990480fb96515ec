"""A user's own Python: finding it, loading it, and pointing at the line where it fails."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_text
from bakeoff.study import sources
from bakeoff.study.folder import Study


def is_own(use: str) -> bool:
    return ".py:" in use or use.endswith(".py")


@dataclass(frozen=True)
class Plugin:
    file: Path
    name: str

    @classmethod
    def find(cls, study: Study, use: str, default: str) -> "Plugin":
        """`use` is `file.py:name`, or `file.py` for the `default` name."""
        given, _, name = use.partition(".py:") if ".py:" in use else (use.removesuffix(".py"), "", default)
        if not is_own(use) or not name.isidentifier():
            raise BakeoffError(f'config.yaml: "{use}" should name a file and a function, such as mine.py:{default}')
        if not (file := study.path(f"{given}.py")).is_file():
            raise BakeoffError(f'config.yaml: "{use}": there is no file {given}.py')
        return cls(file, name)

    @property
    def code(self) -> list[Path]:
        return sources.with_imports([self.file], self.file.parent)

    def load(self) -> Any:
        # Last on the path, so that the file can import its neighbours but none of them shadows a library.
        if (folder := str(self.file.parent.resolve())) not in sys.path:
            sys.path.append(folder)
        source = self.file.read_bytes()
        module_name = f"bakeoff_own_{hash_text(f'{self.file.resolve()}{source!r}')[:12]}"
        if module_name not in sys.modules:
            spec = importlib.util.spec_from_file_location(module_name, self.file.resolve())
            assert spec
            module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
            try:
                # From the source that was hashed: cached bytecode can miss an edit made within the same second.
                with self.locating_errors():
                    exec(compile(source, self.file.resolve(), "exec"), vars(module))
            except BakeoffError:
                del sys.modules[module_name]
                raise
        defined = vars(sys.modules[module_name])
        if self.name not in defined:
            known = [name for name, value in defined.items() if callable(value)]
            raise BakeoffError(f'{self.file}: it defines no "{self.name}"; {suggest(self.name, known)}')
        return defined[self.name]

    def guarded(self, function: Callable[..., Any], *passing: type[Exception]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.locating_errors(*passing):
                return function(*args, **kwargs)

        return call

    @contextmanager
    def locating_errors(self, *passing: type[Exception]) -> Iterator[None]:
        """An exception becomes a message with the user's file and line. It stops the job, and is never a score."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, (BakeoffError, *passing)):
                raise
            files = {path.resolve(): path for path in self.code}
            frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).resolve() in files]
            where = f"{files[Path(frames[-1].filename).resolve()]}, line {frames[-1].lineno}" if frames else self.file
            line = f"\n    {frames[-1].line}" if frames else ""
            raise BakeoffError(f"{where}: {type(error).__name__}: {error}{line}") from None
