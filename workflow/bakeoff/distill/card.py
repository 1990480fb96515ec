"""What a tuned model was made from: distill.json for programs, and README.md for people."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from bakeoff.core.files import write_json, write_text
from bakeoff.distill.base import Base
from bakeoff.distill.examples import Example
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


def recipe_of(card: dict[str, Any]) -> dict[str, Any]:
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
