"""The output folder, which appears whole or not at all, and the unfinished work that lies beside it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json
from bakeoff.distill.card import recipe_of
from bakeoff.study.training_card import CARD

LEFT_BY_TOOLS = {".snakemake_timestamp", ".DS_Store"}


class Output:
    def __init__(self, given: Path, overwrite: bool) -> None:
        self._given, self._overwrite, self._folder = given, overwrite, given.resolve()
        if Path.cwd().is_relative_to(self._folder):
            raise BakeoffError(f"--out: {given} holds the current folder; name a new one, such as planner")
        # Not inside the folder, which Snakemake deletes before it runs a job again.
        self._work = self._folder.with_name(f".{self._folder.name}.unfinished")
        self.checkpoint, self.draft = self._work / "checkpoint.pt", self._work / "model"

    def earlier_card(self) -> dict[str, Any] | None:
        """Refuses a folder that holds anything but a tuned model."""
        if self._folder.is_file():
            raise BakeoffError(f"--out: {self._given} is a file; name a new folder")
        names = {file.name for file in self._folder.glob("*")} - LEFT_BY_TOOLS
        if not names:
            return None
        with suppress(OSError, ValueError, KeyError, TypeError):
            card: dict[str, Any] = read_json(self._folder / CARD)
            recipe_of(card)
            if not (names := names - set(card["files"])):
                return card
        raise BakeoffError(
            f"--out: {self._given} holds something else than a model that bakeoff tuned, such as {min(names)}. "
            "Name a new or empty folder."
        )

    def finished(self, recipe: dict[str, Any]) -> dict[str, Any] | None:
        """The card, if the folder already holds what this recipe makes."""
        if (card := self.earlier_card()) is None or self._overwrite:
            return None
        self._require_same(recipe_of(card), recipe, f"{self._given} holds a model that was tuned")
        return card if all((self._folder / name).exists() for name in card["files"]) else None

    def _require_same(self, earlier: dict[str, Any], recipe: dict[str, Any], what: str) -> None:
        changes = [
            words for key, words in (("data", "other data"), ("base", "another base")) if earlier[key] != recipe[key]
        ]
        for key, value in recipe["settings"].items():
            if (was := earlier["settings"].get(key)) != value:
                flag = f"--{key.replace('_', '-')}"
                changes.append(f"no {flag}" if was is None else f"{flag} {was}")
        if changes:
            raise BakeoffError(
                f"--out: {what} with {' and '.join(changes)}. Name another folder, or add --overwrite to start anew."
            )

    @contextmanager
    def writing(self, recipe: dict[str, Any]) -> Iterator[None]:
        """The block fills `draft`, which then becomes the folder. If it fails, only a checkpoint is kept."""
        self._work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._work / "lock").acquire(blocking=False)
        except Timeout:
            raise BakeoffError(f"--out: another `bakeoff distill` is writing {self._given}; wait for it") from None
        with lock:
            try:
                self._prepare(recipe)
                yield
                if self.earlier_card() is not None or self._folder.exists():
                    self._folder.rename(self._work / "replaced")
                self.draft.rename(self._folder)
                self.checkpoint.unlink()
            finally:
                shutil.rmtree(self.draft if self.checkpoint.exists() else self._work, ignore_errors=True)

    def _prepare(self, recipe: dict[str, Any]) -> None:
        note = self._work / "recipe.json"
        if self.checkpoint.exists() and not (note.exists() and read_json(note) == recipe):
            if note.exists() and not self._overwrite:
                self._require_same(read_json(note), recipe, f"{self._given} has an unfinished run, which was begun")
            self.checkpoint.unlink()
        for stale in (self.draft, self._work / "replaced"):
            shutil.rmtree(stale, ignore_errors=True)
        write_json(note, recipe)
