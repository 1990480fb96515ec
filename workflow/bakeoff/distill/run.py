"""From a file of plans to a model folder. The checks that cost least come first."""

import hashlib
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError, say
from bakeoff.distill.inputs import find_base, hold_out, read_examples
from bakeoff.distill.output import Output, describe, write_card
from bakeoff.distill.settings import Settings
from bakeoff.inputs.text import read_bytes

EXTRA_MODULES = ("torch", "transformers", "peft")


def distill(file: Path, base_name: str, out: Path, settings: Settings, overwrite: bool = False) -> dict[str, Any]:
    """Returns the card."""
    content = read_bytes(file)
    examples = read_examples(file, content)
    held_out = hold_out(file, examples, settings.validation, settings.seed)
    output = Output(out, overwrite)
    output.earlier_card()
    if missing := [name for name in EXTRA_MODULES if not find_spec(name)]:
        raise BakeoffError(
            f"tuning needs the extra `distill`, and {missing[0]} is not installed. In bakeoff's checkout, run "
            "`make env EXTRAS=dev,distill` or `pip install '.[distill]'`."
        )
    base = find_base(base_name)

    from bakeoff.distill.tokens import tokenize

    tokens = tokenize(file, examples, base, settings.context)
    recipe = {"base": base.fetch_weights(), "data": hashlib.sha256(content).hexdigest(), "settings": asdict(settings)}
    if card := output.finished(recipe):
        say(f"{out} already holds this model.")
        return card

    from bakeoff.distill.training import tune

    training = [one for one, held in zip(tokens, held_out, strict=True) if not held]
    validation = [one for one, held in zip(tokens, held_out, strict=True) if held]
    with output.writing(recipe):
        outcome = tune(base, training, validation, settings, output.checkpoint, output.draft)
        card = describe(recipe, base, file, examples, held_out, outcome)
        write_card(output.draft, card, base)
    return card
