"""Refusing to test a tuned model on questions that it was tuned on."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.prompts import Prompts
from bakeoff.inputs.text import read_text
from bakeoff.provenance.setup import Setup
from bakeoff.study.models import ChosenModel
from bakeoff.study.training_card import CARD, text_hash

_ASKING = "plan_question"
_MOST_NAMED = 5
_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Item(BaseModel, coerce_numbers_to_str=True):
    item_id: str | None
    question_sha256: _Hash | None
    prompt_sha256: _Hash


class _Card(BaseModel):
    format_version: Literal[1]
    items: Annotated[list[_Item], Field(min_length=1)]


def refuse_leaks(setup: Setup) -> None:
    """Of all the study's models, so that no design is paid for in a study that cannot end.

    Items held out for validation count too, since a model is chosen by its figures on them.
    """
    cards = {file: chosen for _, chosen in reversed(setup.used_models()) if (file := _card_file(setup, chosen))}
    if not (cards and setup.config.repeats.test):
        return
    questions = _test_questions(setup)
    for file, chosen in cards.items():
        items = _read(file, chosen).items
        ids = {item.item_id for item in items}
        hashes = {value for item in items for value in (item.question_sha256, item.prompt_sha256)}
        by_text = {item for item, forms in questions.items() if forms & hashes}
        if leaked := [item for item in questions if item in ids or item in by_text]:
            named = ", ".join(f"{item!r:.60}" for item in leaked[:_MOST_NAMED]) + ", …" * (len(leaked) > _MOST_NAMED)
            only_ids = " Only the ids agree, not the texts: if these are other questions, give them other ids."
            raise BakeoffError(
                f'config.yaml: {chosen.key}: "{chosen.model.name}" was tuned on {len(leaked)} of the test items '
                f"({named}), as its {CARD} shows, so it would score too well. Move them to the dev split or remove "
                f"them, or tune it again without them.{only_ids * (not by_text)} The `dev` target still runs."
            )


def _card_file(setup: Setup, chosen: ChosenModel) -> Path | None:
    """Also of a GGUF file in that folder, and of a folder that a server of the user's own knows by its path."""
    path = setup.study.path(chosen.model.name)
    file = (path.parent if path.is_file() else path) / CARD
    return file if os.path.lexists(file) else None


def _read(file: Path, chosen: ChosenModel) -> _Card:
    try:
        return _Card.model_validate_json(read_text(file))
    except BakeoffError as error:
        cause = str(error)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format_version",) and type(fault["input"]) is int and fault["input"] > 1:
            raise BakeoffError(f"{file}: written by a newer bakeoff; upgrade bakeoff") from None
        cause = ": ".join(filter(None, [str(file), ".".join(map(str, fault["loc"])), fault["msg"]]))
    raise BakeoffError(
        f'config.yaml: {chosen.key}: the card of "{chosen.model.name}" is damaged ({cause}), so nothing shows that '
        "the test items are new to it. Restore the file, or tune the model again."
    )


def _test_questions(setup: Setup) -> dict[str, set[str]]:
    """For each item, the hashes of its questions: bare, and as the built-in and the study's planners are asked them."""
    own = (entry.prompts[_ASKING] for entry in setup.entries.values() if _ASKING in entry.prompts)
    variables = setup.study.extended.prompt_variables()
    prompts = [Prompts({_ASKING: file}, variables) for file in {PACKAGE / "designs" / f"planning.{_ASKING}.md", *own}]
    found: dict[str, set[str]] = {}
    for item, text in setup.study.table(QUESTIONS).filter(split="test").select("item_id", "question").iter_rows():
        found.setdefault(item, set()).add(text_hash(text))
        for prompt in prompts:
            # An own design's prompt of this name may want other variables.
            with suppress(BakeoffError):
                found[item].add(text_hash(prompt.render(_ASKING, question=text, evidence=[], advice=None)))
    return found
