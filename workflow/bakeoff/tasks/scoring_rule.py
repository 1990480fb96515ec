"""The `scoring` section of config.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from bakeoff.study.sections import Section

RELEASED_RULE = "exact_match"
"""The default of release 6f0b130, which its hashes and manifests leave unsaid."""


class Scoring(Section):
    embeddings: bool = True
    correct: Literal["auto", "number", "expression", "choice", "yes_no", "text", "exact_match", "f1"] = "auto"
    f1_threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
