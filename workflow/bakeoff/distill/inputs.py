"""What a tuned model is made from: the base model's files, and the examples of a blueprints file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, hash_value
from bakeoff.gateway.managed import weights
from bakeoff.gateway.managed.models import own_template
from bakeoff.inputs.table import json_documents
from bakeoff.inputs.text import decode, read_text
from bakeoff.study.training_card import CARD, text_hash

SETTINGS = (*weights.SETTINGS, "vocab.json", "merges.txt")
NOTICES = ("LICENSE*", "LICENCE*", "NOTICE*")


@dataclass(frozen=True)
class Base:
    name: str
    """The repository, or a folder's last part: a card must not say where files are."""
    folder: Path
    is_repository: bool

    @property
    def settings(self) -> list[Path]:
        return [self.folder / name for name in SETTINGS if (self.folder / name).is_file()]

    @property
    def notices(self) -> list[Path]:
        return sorted(file for pattern in NOTICES for file in self.folder.glob(pattern) if file.is_file())

    def licence(self) -> str | None:
        """As the header of the base's own card states it."""
        card = self.folder / "README.md"
        if card.is_file() and (header := re.match(r"\s*---\n(.*?)\n---", read_text(card), re.DOTALL)):
            with suppress(yaml.YAMLError, AttributeError):
                stated = yaml.safe_load(header[1])
                found = stated.get("license_name") or stated.get("license")
                return ", ".join(map(str, found if isinstance(found, list) else [found])) if found else None
        return None

    def fetch_weights(self) -> str:
        """Returns the hash of the weights and settings."""
        patterns = [weights.WEIGHTS, "model.safetensors.index.json"]
        if self.is_repository and weights.snapshot(self.name, patterns, "--base") != self.folder:
            raise BakeoffError(f'--base: "{self.name}" changed while it was downloaded; run the command again')
        if not (files := sorted(self.folder.glob(weights.WEIGHTS))):
            raise BakeoffError(f'--base: "{self.name}" has no {weights.WEIGHTS}; name a model with such weights')
        return hash_value({file.name: weights.digest(file) for file in files + self.settings})


def find_base(name: str) -> Base:
    """Leaves the weights for later, so that a base or a file that will not do costs no large download."""
    path = Path(name).expanduser()
    if path.is_dir():
        base = Base(path.resolve().name, path, is_repository=False)
    elif not path.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        base = Base(name, weights.snapshot(name, [*SETTINGS, *NOTICES, "README.md"], "--base"), is_repository=True)
    else:
        raise BakeoffError(
            f'--base: "{name}" is neither a folder nor a Hugging Face repository, such as '
            "HuggingFaceTB/SmolLM2-135M-Instruct. An Ollama model or a GGUF file cannot be tuned."
        )
    if not (base.folder / "config.json").is_file():
        raise BakeoffError(f'--base: "{name}" has no config.json; name a model as `save_pretrained` writes it')
    if (base.folder / CARD).exists():
        raise BakeoffError(
            f'--base: "{name}" is itself tuned by bakeoff, and the new card would not list the items that it has '
            "seen. Join the two files of examples, and tune its base on them."
        )
    try:
        template = len(base.settings) > 1 and own_template(base.settings)
    except ValueError as error:
        raise BakeoffError(f'--base: cannot read the tokenizer_config.json of "{name}": {error}') from None
    if not template:
        raise BakeoffError(
            f'--base: "{name}" has no chat template, so it cannot be prompted with messages. '
            "Name an instruction-tuned model, whose name often ends in -Instruct."
        )
    return base


FEWEST_EXAMPLES = 10
ROLES = ("system", "user", "assistant")
FORM = 'each line must be {"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'

Message = dict[str, str]


@dataclass(frozen=True)
class Example:
    row: int
    prompt: list[Message]
    plan: str
    item_id: str | None = None
    question: str | None = None
    design: str | None = None
    rule: str | None = None

    @property
    def prompt_hash(self) -> str:
        return text_hash(self.prompt[-1]["content"])

    @property
    def item(self) -> str:
        return f"prompt {self.prompt_hash}" if self.item_id is None else f"item {self.item_id}"


def read_examples(path: Path, content: bytes) -> list[Example]:
    documents = json_documents(path, decode(content, path))
    if len(documents) == 1 and isinstance(documents[0][1], list):
        documents = list(enumerate(documents[0][1], 1))
    if not documents:
        raise BakeoffError(f"{path}: the file is empty. A study exports only the plans that worked; see its log.")
    examples = [_example(f"{path}, row {row}", row, document) for row, document in documents]
    if len(examples) < FEWEST_EXAMPLES:
        raise BakeoffError(
            f"{path}: too few examples: {len(examples)}, where {FEWEST_EXAMPLES} is the least and a hundred is a "
            "good start. Run the teacher on more dev questions."
        )
    return examples


def _example(place: str, row: int, document: Any) -> Example:
    messages = document.get("messages") if isinstance(document, dict) else None
    if not isinstance(messages, list) or not messages:
        raise BakeoffError(f'{place}: it has no list "messages"; {FORM}')
    for number, message in enumerate(messages, 1):
        _check_message(f"{place}, message {number}", message)
    *prompt, plan = messages
    if plan["role"] != "assistant" or not plan["content"].strip():
        raise BakeoffError(f"{place}: the last message must be the assistant's plan, and not be empty")
    if not prompt or prompt[-1]["role"] != "user":
        raise BakeoffError(f"{place}: the message before the plan must be the user's")
    # Ollama joins neighbouring messages of one role in this way.
    turns = groupby(prompt, key=lambda message: message["role"])
    joined = [{"role": role, "content": "\n\n".join(one["content"] for one in same)} for role, same in turns]
    labels = {key: _label(place, key, document.get(key)) for key in ("item_id", "question", "design", "rule")}
    return Example(row, joined, plan["content"], **labels)


def _check_message(place: str, message: Any) -> None:
    if not isinstance(message, dict) or not isinstance(message.get("content"), str):
        raise BakeoffError(f'{place}: its "content" is missing or is not text; {FORM}')
    if message.get("role") not in ROLES:
        raise BakeoffError(f"{place}: its role is {message.get('role')!r:.40}; use one of {', '.join(ROLES)}")
    if message.get("tool_calls"):
        raise BakeoffError(f"{place}: it has tool calls, and only text is trained on; remove this line")
    _check_characters(place, message["content"])


def _check_characters(place: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BakeoffError(f"{place}: {text[error.start]!a} is half of a character; remove it") from None


def _label(place: str, key: str, value: Any) -> str | None:
    # pandas writes whole numbers as 7.0 in a column that has gaps.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value == "":
        return None
    if not isinstance(value, str | int):
        raise BakeoffError(f'{place}: "{key}" must be text, and is {value!r:.40}')
    _check_characters(place, str(value))
    return str(value)


def hold_out(path: Path, examples: list[Example], share: float, seed: int) -> list[bool]:
    """For each example, whether it is kept for validation. Items that share a whole prompt stay together."""
    from scipy.cluster.hierarchy import DisjointSet

    items = DisjointSet(example.item for example in examples)
    first_with: dict[str, str] = {}
    for example in examples:
        items.merge(example.item, first_with.setdefault(hash_value(example.prompt), example.item))
    groups = sorted(items.subsets(), key=lambda group: hash_text(f"{seed} {min(group)}"))
    if len(groups) < 2:
        raise BakeoffError(
            f"{path}: all examples are of one item, so none can be held out for validation. "
            'Add other questions, or tell the items apart by "item_id".'
        )
    held = set().union(*groups[: max(1, round(share * len(groups)))])
    return [example.item in held for example in examples]
