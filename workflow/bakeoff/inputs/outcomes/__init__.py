"""Per-question outcomes from anywhere: tables, other harnesses' logs, and the results of studies."""

from bakeoff.inputs.outcomes.read import Outcomes, read_outcomes

__all__ = ["Outcomes", "read_outcomes"]
