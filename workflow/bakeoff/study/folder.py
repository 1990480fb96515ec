"""A study: a folder and its config."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import read_text
from bakeoff.study.config import Config, Model
from bakeoff.study.yaml_files import MOST_BYTES, parse_yaml, validate


@dataclass(frozen=True)
class Study:
    folder: Path
    config: Config
    elsewhere: Path | None = None
    """Where the results are, if not in results/."""

    def path(self, given: Path | str) -> Path:
        return self.folder / Path(given).expanduser()

    @property
    def results(self) -> Path:
        return self.elsewhere or self.folder / "results"

    @property
    def journal(self) -> Path:
        return self.folder / "journal"

    def weights(self, model: Model) -> Path | None:
        """The model's file or folder, where its name is one."""
        path = self.path(model.name)
        return path if model.url is None and path.exists() else None

    def model_name(self, model: Model) -> str:
        """For results, which must not say where files are."""
        is_path = self.weights(model) or model.name.startswith(("/", "~", "."))
        return Path(model.name).name if is_path else model.name


def load_study(folder: Path, overrides: Mapping[str, Any] | None = None) -> Study:
    path = folder / "config.yaml"
    if not path.is_file():
        raise BakeoffError(f"{folder.resolve()} has no config.yaml, so it is no study; `bakeoff init DIR` makes one")
    document = merge(parse_yaml(read_text(path, MOST_BYTES), path.name), overrides or {})
    return Study(folder, validate(Config, {"name": folder.resolve().name, **document}, path.name))


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        both_nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_nested else value
    return merged
