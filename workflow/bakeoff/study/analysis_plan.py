"""The analysis plan, which is the block of preregistration.md that the program reads, and the orders of its items."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

import polars as pl
from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from bakeoff.core.errors import suggest
from bakeoff.core.files import hash_text
from bakeoff.core.metrics import GOLD_READ, MEASURES, REQUIREMENTS
from bakeoff.core.sections import Section
from bakeoff.study.config import BASE

Pair = tuple[str, str]

# In a table from elsewhere, which does not say which designs call a model.
FLOOR = "retrieval"
WAVES_VERSION = 1
"""Of the rule in analysis/waves/, for a freeze. Raise it when the same outcomes can give another look."""
DECIDE_LOOKS = {"metric", "margin", "alpha", "cost", "stopping", "max_items", "require"}
"""The keys that a look goes by."""
MOST_BATCHES = 3
"""Of labels. A study plans as many, unless its plan says otherwise."""
FEWEST_LABELLED = 30
"""Nothing is established on fewer labelled items."""
BOUNDS = ("below", "at_most", "above", "at_least")


class Check(Section):
    """One statement about the test split. With none of the keys that give it a form, it bounds each design."""

    measure: str = "correct"
    designs: list[str] | None = None
    condition: str = BASE
    where: dict[str, bool | str] = {}

    spread: bool = False
    difference: Pair | None = None
    ratio: Pair | None = None
    significant_pairs: bool = False
    order: Annotated[list[str], Field(min_length=2)] | None = None
    highest: str | None = None
    lowest: str | None = None
    by: str | None = None
    better: Pair | None = None
    equivalent: Pair | None = None

    below: float | None = None
    at_most: float | None = None
    above: float | None = None
    at_least: float | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        numeric = ("spread", "difference", "ratio", "significant_pairs")
        forms = [
            name for name in (*numeric, "order", "highest", "lowest", "better", "equivalent") if getattr(self, name)
        ]
        bounded = any(getattr(self, bound) is not None for bound in BOUNDS)
        if len(forms) > 1:
            raise ValueError(f"{' and '.join(forms)} cannot stand in one check; list two checks under `all`")
        if bounded != (not forms or forms[0] in numeric):
            raise ValueError(f"{forms[0]} takes no bound" if bounded else f"give a bound: {', '.join(BOUNDS)}")
        if self.by and not (self.highest or self.lowest):
            raise ValueError("`by` goes with highest or lowest")
        if self.reads_verdicts:
            if self.where:
                raise ValueError(f"{forms[0]} reads the verdicts on all questions, so it takes no `where`")
            if self.measure in MEASURES and self.measure != GOLD_READ:
                raise ValueError(f"{forms[0]} reads verdicts, and {self.measure} gets none; use `order` or `ratio`")
        if group := self.difference or self.ratio or self.order or self.better or self.equivalent:
            if len(set(group)) < len(group):
                raise ValueError(f"{forms[0]} names a design twice")
            if self.designs:
                raise ValueError(f"{forms[0]} names its own designs, so it takes no `designs`")
        return self

    @property
    def reads_verdicts(self) -> bool:
        return bool(self.significant_pairs or self.better or self.equivalent)

    @property
    def named_designs(self) -> list[str]:
        groups = (self.designs, self.difference, self.ratio, self.order, self.better, self.equivalent)
        extreme = None if self.by else self.highest or self.lowest
        return [name for group in (*groups, [extreme]) for name in group or () if name]


class Hypothesis(Section):
    name: str
    claim: str = ""
    all: Annotated[list[Check], Field(min_length=1)]


class Baseline(Section):
    baseline: str


class AnalysisPlan(Section):
    metric: str = "correct"
    secondary: list[str] = ["grounded", "exact_match", "f1"]
    test: Literal["item", "mcnemar"] = "item"
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    correction: Literal["bonferroni", "holm"] = "bonferroni"
    pairs: Literal["all"] | Baseline | Annotated[list[Pair], Field(min_length=1)] = "all"
    margin: float = 0.05
    cost: Literal["auto", "tokens", "money", "seconds"] = "auto"
    hypotheses: list[Hypothesis] = []
    stopping: Literal["fixed", "waves"] = "fixed"
    max_items: Annotated[int, Field(ge=2)] | None = None
    label_batches: Annotated[int, Field(ge=1, le=MOST_BATCHES)] | None = None
    require: dict[str, Annotated[float, Field(gt=0)]] = {}
    """The most that a design may take, and still be picked."""

    @field_validator("require")
    @classmethod
    def _requirements_are_known(cls, given: dict[str, float]) -> dict[str, float]:
        if unknown := [name for name in given if name not in REQUIREMENTS]:
            raise ValueError(f'unknown requirement "{unknown[0]}"; {suggest(unknown[0], REQUIREMENTS)}')
        return given

    @model_serializer(mode="wrap")
    def _without_empty_requirements(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that they enter no hash unless they are set."""
        return {key: value for key, value in dump(self).items() if key != "require" or value}

    @model_validator(mode="before")
    @classmethod
    def _pairs_have_a_known_form(cls, given: Any) -> Any:
        match given.get("pairs", "all"):
            case "all" | {"baseline": _}:
                return given
            case [*pairs] if pairs and all(
                isinstance(p, list | tuple) and len(p) == len(set(map(str, p))) == 2 for p in pairs
            ):
                return given
        raise ValueError("pairs should be `all`, `{baseline: NAME}`, or a list such as `[[react, rewoo]]`")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not 0 < self.margin < 1:
            raise ValueError("margin is a share: write 0.05 for five points")
        if self.max_items and not self.in_waves:
            raise ValueError("max_items goes with `stopping: waves`")
        if self.in_waves and self.test != "item":
            raise ValueError("waves are tested by item, so `stopping: waves` does not go with `test: mcnemar`")
        names = [hypothesis.name for hypothesis in self.hypotheses]
        if len(set(names)) < len(names):
            raise ValueError("two hypotheses have the same name")
        return self

    @property
    def in_waves(self) -> bool:
        return self.stopping == "waves"

    @property
    def checks(self) -> list[Check]:
        return [check for hypothesis in self.hypotheses for check in hypothesis.all]

    @property
    def named_metrics(self) -> list[str]:
        """Those on which it asks for verdicts."""
        return [self.metric, *self.secondary, *(check.measure for check in self.checks if check.reads_verdicts)]

    @property
    def paired_designs(self) -> list[str]:
        if isinstance(self.pairs, Baseline):
            return [self.pairs.baseline]
        return [] if self.pairs == "all" else [name for pair in self.pairs for name in pair]

    @property
    def named_designs(self) -> list[str]:
        return self.paired_designs + [name for check in self.checks for name in check.named_designs]

    def group_of(self, a: str, b: str, floors: frozenset[str]) -> Literal["planned", "floor", "unplanned"]:
        """A pair with the floor is outside the family, unless the plan names the floor."""
        if isinstance(self.pairs, list):
            planned = (a, b) in self.pairs or (b, a) in self.pairs
        elif isinstance(self.pairs, Baseline):
            planned = self.pairs.baseline in (a, b) and floors.isdisjoint({a, b} - {self.pairs.baseline})
        else:
            planned = floors.isdisjoint((a, b))
        return "planned" if planned else "unplanned" if floors.isdisjoint((a, b)) else "floor"


_MOST_LOOKS, _LEAST_WAVE = 10, 20


def wave_order(items: Iterable[str], seed: int, most: int | None = None) -> list[str]:
    """Shuffled by a hash, which no library's upgrade can change, and in which further items move none of these."""
    return sorted(set(items), key=lambda item: hash_text(f"{seed} {item}"))[:most]


def labelling_order(items: Iterable[str], seed: int) -> list[str]:
    """The order in which a person labels items, so that any start of it is a random sample."""
    return sorted(set(items), key=lambda item: hash_text(f"{seed}:label:{item}"))


def has_too_few_labels(labelled: int | None) -> bool:
    """A score that no label corrects stands as it is, and so has not too few."""
    return 0 < (labelled or 0) < FEWEST_LABELLED


def look_sizes(items: int) -> list[int]:
    """The number of items at each look."""
    looks = max(min(_MOST_LOOKS, items // _LEAST_WAVE), 1)
    return [-(-look * items // looks) for look in range(1, looks + 1)]


class Waves(NamedTuple):
    """What sets the looks of a study in waves. Its outcomes carry this, in the column `stopping` of each test row."""

    seed: int
    max_items: int

    @classmethod
    def parse(cls, cell: str | None) -> "Waves | None":
        found = re.fullmatch(r"waves seed=(-?\d{1,30}) max_items=(\d{1,7})", cell or "")
        return cls(int(found[1]), int(found[2])) if found else None

    def mark(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        cell = f"waves seed={self.seed} max_items={self.max_items}"
        return outcomes.with_columns(stopping=pl.when(split="test").then(pl.lit(cell)))
