"""The `questions` section of config.yaml."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from bakeoff.core.sections import Count, Section

_SYNONYMS = {"text": "question", "gold": "answer", "question_id": "id", "choices": "options", "context": "passage"}


class Counts(Section):
    dev: Count = 0
    test: Count = 0


class Questions(Section):
    path: Path | None = None
    sample: Counts | None = None
    columns: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    """For a role, such as `answer`, the file's columns that play it."""
    template: str | None = None
    """Makes a question's text of its row."""
    ignore: list[str] = []
    """Columns that play no role, whatever their names."""
    encoding: str | None = None
    """Of the file, where it is not Unicode and the guess is wrong."""

    @field_validator("columns", mode="before")
    @classmethod
    def _by_role(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        roles = {_SYNONYMS.get(role, role): _listed(names) for role, names in given.items()}
        if len(roles) < len(given):
            raise ValueError(f"two of {', '.join(map(str, given))} are one role; keep one")
        if None in given.values():
            raise ValueError("each role needs a column; to leave a column out, list it under questions.ignore")
        return roles

    @field_validator("ignore", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return _listed(given)

    @model_validator(mode="after")
    def _describes_a_file(self) -> Self:
        if self.describes_layout and self.path is None:
            raise ValueError("columns, template and ignore describe a file; name it as questions.path")
        return self

    @property
    def describes_layout(self) -> bool:
        return bool(self.columns or self.template or self.ignore)


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]
