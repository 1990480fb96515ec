"""Tool calls side by side, for a design of your own."""

from bakeoff.designs.graph.tools import run_together

__all__ = ["run_together"]
