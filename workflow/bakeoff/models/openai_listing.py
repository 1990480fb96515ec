"""What a server's /models tells. It is only a hint: Azure lists a catalogue, and Anthropic hides its list."""

import difflib
from dataclasses import dataclass
from typing import Any

from bakeoff.core.errors import suggest
from bakeoff.core.files import hash_value
from bakeoff.models.quirks import Quirk

# By `owned_by`, which for LM Studio is `organization_owner`.
_ANSWER_TO_ANY_NAME = ("llamacpp", "sglang", "organization_owner")
# What these do without an error: a format's grammar leaves no room for a tool call, and a named tool is ignored.
_SILENT_QUIRKS = {
    "llamacpp": (Quirk.NO_FORMAT_WITH_TOOLS, Quirk.NO_NAMED_TOOL),
    **dict.fromkeys(("vllm", "sglang", "organization_owner"), (Quirk.NO_FORMAT_WITH_TOOLS,)),
}


@dataclass(frozen=True)
class Listing:
    name: str
    entries: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, name: str, page: dict[str, Any]) -> "Listing":
        data = page["data"] if isinstance(page.get("data"), list) else []
        return cls(name, {str(entry["id"]): entry for entry in data if isinstance(entry, dict) and "id" in entry})

    @property
    def _entry(self) -> dict[str, Any]:
        spellings = (self.name, f"{self.name}:latest", f"models/{self.name}")
        for id_, entry in self.entries.items():
            if id_ in spellings or self.name in (entry.get("aliases") or ()):
                return entry
        return {}

    @property
    def digest(self) -> str:
        """This API gives no hash of the weights. llama.cpp tells their size, and vLLM where they came from."""
        entry, meta = self._entry, self._entry.get("meta") or {}
        return hash_value([self.name, entry.get("root"), entry.get("digest"), meta.get("size"), meta.get("n_params")])

    @property
    def quirks(self) -> set[Quirk]:
        return {quirk for e in self.entries.values() for quirk in _SILENT_QUIRKS.get(str(e.get("owned_by")), ())}

    @property
    def complaint(self) -> str | None:
        """Where other models are listed and this one is not."""
        if self._entry or not self.entries:
            return None
        return f'has no model "{self.name}"; {suggest(self.name, self.entries):.300}'

    @property
    def answers_to_any_name(self) -> bool:
        return any(entry.get("owned_by") in _ANSWER_TO_ANY_NAME for entry in self.entries.values())

    @property
    def has_a_near_name(self) -> bool:
        return bool(difflib.get_close_matches(self.name, self.entries, cutoff=0.85))
