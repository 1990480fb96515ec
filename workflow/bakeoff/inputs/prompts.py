"""Prompts: Jinja files that fail on an undefined variable, and plain texts."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import jinja2

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.inputs.text import read_text

_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


class Prompts(Mapping[str, str]):
    """`prompts["system"]` is a prompt's text; `prompts.render("planner", steps=3)` fills in variables."""

    def __init__(self, files: Mapping[str, Path | str], variables: Mapping[str, object]) -> None:
        self._files = files
        self._templates = {}
        for name, path in files.items():
            if isinstance(path, str):
                self._templates[name] = _JINJA.from_string("{{ text }}", {"text": path})
                continue
            try:
                self._templates[name] = _JINJA.from_string(read_text(path), dict(variables))
            except jinja2.TemplateSyntaxError as error:
                raise BakeoffError(f"{path}, line {error.lineno}: {error.message}") from None

    def render(self, name: str, /, **variables: object) -> str:
        if name not in self._templates:
            raise BakeoffError(f'there is no prompt "{name}"; {suggest(name, self)}')
        try:
            return self._templates[name].render(variables).strip()
        # A template runs expressions, so any exception is its own.
        except Exception as error:
            raise BakeoffError(f"{self._files[name]}: {error}") from None

    def __getitem__(self, name: str) -> str:
        if name not in self._templates:
            raise KeyError(name)
        return self.render(name)

    def __contains__(self, name: object) -> bool:
        return name in self._templates

    def __iter__(self) -> Iterator[str]:
        return iter(self._templates)

    def __len__(self) -> int:
        return len(self._templates)
