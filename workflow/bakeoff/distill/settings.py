"""What decides a tuned model, beside its base and its examples."""

import math
from dataclasses import dataclass

from bakeoff.core.errors import BakeoffError


@dataclass(frozen=True)
class Settings:
    epochs: int = 2
    rate: float = 0.001
    rank: int = 8
    batch: int = 4
    context: int = 4096
    seed: int = 0
    validation: float = 0.1
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.rate < 1:
            raise BakeoffError(f"--rate: {self.rate} is not between 0 and 1; the default is {Settings.rate}")
        if not 0 < self.validation <= 0.5:
            raise BakeoffError("--validation: give a share above 0 and up to 0.5, such as 0.1 for a tenth of the items")

    def steps(self, examples: int) -> int:
        whole = self.epochs * math.ceil(examples / self.batch)
        return min(whole, self.max_steps or whole)
