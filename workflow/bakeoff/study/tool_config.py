"""An entry of `tools` in config.yaml."""

from typing import Any

from pydantic import model_validator

from bakeoff.study.sections import Section, is_own


class ToolEntry(Section):
    use: str
    deterministic: bool = True

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        """Plans write `LLM` and `Calculator`, so people do."""
        return {"use": entry if is_own(entry) else entry.lower()} if isinstance(entry, str) else entry
