"""An entry of `tools` in config.yaml."""

from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from bakeoff.study.sections import Name, Section, is_own

_OF_A_SERVER = {"mcp", "command", "args", "env", "cwd", "transport"}


class ToolEntry(Section):
    use: str
    deterministic: bool | None = None
    """None leaves it to the tool."""
    mcp: Name | None = None
    """The name of an MCP server, which the keys below start."""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: Path = Path()
    transport: Literal["stdio"] = "stdio"

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, entry: Any) -> Any:
        """Plans write `LLM` and `Calculator`, so people do."""
        if isinstance(entry, str):
            return {"use": entry if is_own(entry) else entry.lower()}
        if not (isinstance(entry, dict) and entry.keys() & _OF_A_SERVER):
            return entry
        use = f"mcp:{entry.get('mcp')}"
        if not (isinstance(entry.get("mcp"), str) and entry.get("command")) or entry.get("use", use) != use:
            raise ValueError("an MCP server is given as {mcp: NAME, command: python, args: [server.py]}, on stdio only")
        return {"use": use, "deterministic": False, **entry}

    @property
    def public(self) -> dict[str, Any]:
        """For a published config: no path, command, argument or secret."""
        return {"use": Path(self.use).name, "deterministic": bool(self.deterministic)}
