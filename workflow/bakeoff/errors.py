"""A released import path."""

from bakeoff.core.errors import BakeoffError

__all__ = ["BakeoffError"]
