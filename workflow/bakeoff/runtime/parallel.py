"""A released import path."""

from bakeoff.episodes.parallel import run_together

__all__ = ["run_together"]
