"""A released import path, which copies of the built-in designs use."""

from bakeoff.episodes.templates import Prompts

__all__ = ["Prompts"]
