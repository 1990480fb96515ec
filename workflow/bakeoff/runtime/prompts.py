"""A released import path, which copies of the built-in designs use."""

from bakeoff.inputs.prompts import Prompts

__all__ = ["Prompts"]
