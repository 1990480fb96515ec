"""The model that is tuned: its files, its licence and its hash."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.inputs.text import read_text
from bakeoff.models.managed import weights
from bakeoff.models.managed.template import own_template
from bakeoff.study.training_card import CARD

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
