"""Finding a task's class, and the part of its code that each stage depends on."""

import hashlib
import inspect
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.task import Task
from bakeoff.study import sources
from bakeoff.study.excerpts import Statement, excerpt
from bakeoff.study.extended_task import ExtendedTask
from bakeoff.study.plugins import Plugin
from bakeoff.study.sections import is_own
from bakeoff.study.versions import Hashes, by_bytes, declared, is_shipped

ASKING = {"questions", "question", "warnings", "preview", "sources", "fetch"}
RUNNING = {"system", "environment", "tools", "prompt_variables", "constraints", "design_arguments"}
SCORING = {"score", "grade", "explain"}
SHOWING = {"panels", "manifest"}


def built_in_tasks() -> list[str]:
    return sorted(path.parent.name for path in PACKAGE.glob("tasks/*/task.py"))


def find_task(folder: Path, use: str) -> Plugin:
    if is_own(use):
        return Plugin.find(folder, use, None)
    if use not in built_in_tasks():
        raise BakeoffError(
            f'config.yaml: unknown task "{use}"; {suggest(use, built_in_tasks())} '
            '(name one of your own as "file.py:Class")'
        )
    return Plugin.find(folder, f"bakeoff.tasks.{use}.task:TASK", None)


def task_class(plugin: Plugin) -> type[Task]:
    found = plugin.load()
    if not (inspect.isclass(found) and issubclass(found, Task)):
        raise BakeoffError(f"{plugin.file}: {plugin.name} should be a subclass of bakeoff.Task")
    return found


def built_in_class(name: str) -> type[ExtendedTask]:
    kind = task_class(find_task(PACKAGE, name))
    assert issubclass(kind, ExtendedTask)
    return kind


class TaskCode:
    """The code of a task, without the methods named in `left` and all that only they need."""

    def __init__(self, plugin: Plugin, left: Collection[str], stop: Collection[str] = ()) -> None:
        self._plugin, self._left, self._stop = plugin, left, stop

    @cached_property
    def files(self) -> list[Path]:
        nodes = {file: [statement.node for statement in found] for file, found in self._excerpts.items()}
        return sources.with_imports(self._excerpts, PACKAGE.parent, "bakeoff.", nodes, list(self._stop))

    @cached_property
    def _excerpts(self) -> dict[Path, list[Statement]]:
        plugin, left = self._plugin, self._left
        excerpts: dict[Path, list[Statement]] = {}
        kind, own = task_class(plugin), {path.resolve(): path for path in plugin.own_files}
        classes: dict[Path, list[str]] = {plugin.file: []}
        for base in kind.__mro__:
            file = Path(getattr(inspect.getmodule(base), "__file__", None) or "").resolve()
            if file in own or (issubclass(base, Task) and base not in (Task, ExtendedTask)):
                classes.setdefault(own.get(file, file), []).append(base.__name__)
        # On a plain task, a method with one of the further names is just a method.
        interface = {*dir(ExtendedTask if issubclass(kind, ExtendedTask) else Task), *getattr(kind, "prepared", ())}
        left = {name for name in left if name in interface or name not in ASKING | RUNNING | SCORING | SHOWING}
        wanted, grown = set[str](), interface - set(left)
        files = list(classes)
        # Until no file's excerpt imports or refers to anything further.
        while grown != wanted or set(files) != set(excerpts):
            wanted = grown
            excerpts = {file: excerpt(file, classes.get(file, ()), wanted, left) for file in files}
            if not plugin.built_in:
                nodes = {file: [statement.node for statement in found] for file, found in excerpts.items()}
                # What a new file imports is known only once it has an excerpt.
                files = sources.with_imports(files, *plugin.import_root, {file: [] for file in own.values()} | nodes)
                imported = (name for file in nodes for name in sources.imported(file, Path(), nodes[file]))
                attributes = (statement.attributes for found in excerpts.values() for statement in found)
                grown = wanted.union(*attributes, (name.rpartition(".")[2] for name in imported))
        return {file: excerpts[file] for file in files}

    def _hashes(self, shipped: bool) -> Hashes:
        files = [file for file in self.files if is_shipped(file) == shipped]
        whole = by_bytes(files)
        return {
            name: hashlib.sha256(self._text(file)).hexdigest() if file in self._excerpts else whole[name]
            for name, file in zip(whole, files, strict=True)
        }

    def _text(self, file: Path) -> bytes:
        return b"\n".join(statement.text for statement in self._excerpts[file])

    @property
    def own(self) -> Hashes:
        return {} if self._plugin.built_in else self._hashes(shipped=False)

    @property
    def shipped(self) -> Hashes:
        return self._hashes(shipped=True)

    @property
    def by_bytes(self) -> Hashes:
        return self.shipped | self.own

    @property
    def declared(self) -> Hashes:
        """The version of the built-in task that it is, or derives from."""
        files = [self._plugin.file] if self._plugin.built_in else self._excerpts
        tasks = [file for file in files if is_shipped(file) and file.name == "task.py"]
        return declared(tasks[0]) if tasks else {}

    def mentions(self, attribute: str) -> bool:
        own = (found for file, found in self._excerpts.items() if not is_shipped(file))
        return any(attribute in statement.attributes for found in own for statement in found)
