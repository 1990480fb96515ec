"""A released import path, which copies of the built-in designs use."""

from bakeoff.episodes.ledger import note, record_plan

__all__ = ["note", "record_plan"]
