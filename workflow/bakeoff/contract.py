"""A released import path."""

from bakeoff.core.guidance import Check, Checked
from bakeoff.tools.tool import NO_MATCH, Tool, ToolError, ToolResult

__all__ = ["NO_MATCH", "Check", "Checked", "Tool", "ToolError", "ToolResult"]
