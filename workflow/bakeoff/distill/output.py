"""The output folder, which appears whole or not at all, and the unfinished work that lies beside it.

Its card says what the model was made from: distill.json for programs, and README.md for people.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.distill.inputs import Base, Example
from bakeoff.study.training_card import CARD, FORMAT_VERSION, text_hash


@dataclass(frozen=True)
class Figures:
    """On the plans of the held-out examples."""

    loss: float
    token_accuracy: float
    exact_plans: float

    def __str__(self) -> str:
        return (
            f"validation loss {self.loss:.3f}, {self.token_accuracy:.1%} of tokens right, "
            f"{self.exact_plans:.1%} of plans exact"
        )


@dataclass(frozen=True)
class Outcome:
    before: Figures
    after: Figures
    steps: int
    seconds: float
    device: str
    versions: dict[str, str]


def describe(
    recipe: dict[str, Any], base: Base, file: Path, examples: list[Example], held_out: list[bool], outcome: Outcome
) -> dict[str, Any]:
    training = asdict(outcome)
    return {
        "format_version": FORMAT_VERSION,
        "base": {"name": base.name, "licence": base.licence(), "sha256": recipe["base"]},
        "data": {
            "file": file.name,
            "sha256": recipe["data"],
            "examples": len(examples),
            "designs": sorted({example.design for example in examples if example.design}),
            "rules": sorted({example.rule for example in examples if example.rule}),
        },
        "settings": recipe["settings"],
        "validation": {"examples": sum(held_out), "before": training.pop("before"), "after": training.pop("after")},
        "training": training,
        "items": [
            {
                "item_id": example.item_id,
                "question_sha256": example.question and text_hash(example.question),
                "prompt_sha256": example.prompt_hash,
                "held_out": held,
            }
            for example, held in zip(examples, held_out, strict=True)
        ],
    }


def _recipe_of(card: dict[str, Any]) -> dict[str, Any]:
    return {"base": card["base"]["sha256"], "data": card["data"]["sha256"], "settings": card["settings"]}


def write_card(folder: Path, card: dict[str, Any], base: Base) -> None:
    header = {"library_name": "transformers", "tags": ["bakeoff", "lora"]}
    header |= {"base_model": base.name} if base.is_repository else {}
    write_text(folder / "README.md", f"---\n{yaml.safe_dump(header)}---\n\n{_markdown(card)}")
    files = sorted([CARD, *(file.name for file in folder.iterdir())])
    write_json(folder / CARD, card | {"files": files})


def _code(text: str) -> str:
    """A code span, in which a user's text stays text."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    space = " " * ("`" in text)
    return f"{fence}{space}{' '.join(text.split())}{space}{fence}"


def _listed(names: list[str], otherwise: str) -> str:
    return ", ".join(map(_code, names)) or otherwise


def _items(card: dict[str, Any], held_out: bool) -> str:
    chosen = [one for one in card["items"] if one["held_out"] == held_out]
    return _listed(sorted({one["item_id"] or f"prompt {one['prompt_sha256']:.12}" for one in chosen}), "")


def _markdown(card: dict[str, Any]) -> str:
    base, data, training, validation = card["base"], card["data"], card["training"], card["validation"]
    before, after = validation["before"], validation["after"]
    flags = " ".join(
        f"--{key.replace('_', '-')} {value}" for key, value in card["settings"].items() if value is not None
    )
    versions = ", ".join(f"{name} {version}" for name, version in training["versions"].items())
    licence = _code(base["licence"]) if base["licence"] else "not stated in its card; find out before you share this"
    return f"""# A planner tuned by bakeoff

`bakeoff distill` tuned the base by LoRA and merged the result. Send it the prompt that it was trained on.

- Base: {_code(base["name"])}
- The base's licence: {licence}
- Data: {_code(data["file"])}, {data["examples"]:,} examples, SHA-256 `{data["sha256"]}`
- Designs that wrote the plans: {_listed(data["designs"], "not stated in the data")}
- The export's rule: {_listed(data["rules"], "not stated in the data")}
- Settings: `{flags}`
- Training: {training["steps"]:,} steps in {training["seconds"]:,.0f} s on {training["device"]}, with {versions}

## Validation

On the plans of the held-out examples ({validation["examples"]:,}). A token is right if it is the model's likeliest,
given the plan so far. A plan is exact if all its tokens are right; one that differs may still work.

| | before | after |
|---|---|---|
| loss per token | {before["loss"]:.3f} | {after["loss"]:.3f} |
| tokens right | {before["token_accuracy"]:.1%} | {after["token_accuracy"]:.1%} |
| plans exact | {before["exact_plans"]:.1%} | {after["exact_plans"]:.1%} |

## Items

Do not test this model on these. An example with no `item_id` goes by the hash of its last user message.

Trained on: {_items(card, False)}

Held out for validation: {_items(card, True)}
"""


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
            _recipe_of(card)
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
        self._require_same(_recipe_of(card), recipe, f"{self._given} holds a model that was tuned")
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
