"""The examples of a blueprints file, and which of them are held out."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, hash_value
from bakeoff.inputs.records import json_documents
from bakeoff.inputs.text import decode
from bakeoff.study.training_card import text_hash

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
