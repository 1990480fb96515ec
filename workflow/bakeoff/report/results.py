"""The manifest and the analysis tables of one results folder, as the figures, the page and the terminal read them."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import cycle
from pathlib import Path

import polars as pl

from bakeoff.core import tables
from bakeoff.core.files import read_json
from bakeoff.core.metrics import DUST, further_numbers
from bakeoff.core.money import unit_of
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.pair_order import with_baseline_second
from bakeoff.report.panels import ForeignPanels, Panels
from bakeoff.study.config import BASE
from bakeoff.study.task_code import built_in_class, built_in_tasks

CAPTIONS = Path("figures", "captions.json")
# Okabe and Ito's colours, then Tol's, less those that vanish on white or on black.
PALETTE = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #7766cc #999933 #aa4499 #44aa99 #99663a #ee8866"
FLOOR_COLOUR = "#8a8f98"
# The figures' neutral colours, which the page swaps for its own in the dark.
THEME = {"ink": "#1d232b", "soft": "#5b6470", "line": "#dde1e6", "wash": "#f1f3f6", "paper": "#ffffff"}

# All of ours fit, but a table given to `bakeoff compare` may have any number.
_MOST_KINDS = 9
_METRICS = {
    "correct": "accuracy",
    "exact_match": "exact match",
    "f1": "F1",
    "gold_read": "gold evidence read",
    "grounded": "grounded accuracy",
    "precise": "precise accuracy",
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]+")


def one_line(text: str) -> str:
    """Without the characters that steer a terminal, turn text round, or are not allowed in SVG."""
    return _UNPRINTABLE.sub(" ", text)


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


class ResultsFolder:
    def __init__(self, folder: Path, panels: Panels | None = None) -> None:
        """Without `panels`, those of the built-in task that the manifest names. No user's code is run for them."""
        self.folder, self._panels = folder, panels
        self.manifest: Row = read_json(folder / "manifest.json")
        self.plan: Row = self.manifest["plan"]
        self.measure = metric_name(self.plan["metric"])
        self.floors: list[str] = self.manifest.get("floors") or []
        self.is_study = self.manifest.get("task") is not None
        self.currency = unit_of(self.manifest.get("currency"))
        self._rows: dict[str, list[Row]] = {}

    @property
    def warnings(self) -> list[str]:
        """Those of guessed encodings stand apart in the manifest: they quote a file, and so are never published."""
        return [*(self.manifest.get("warnings") or ()), *(self.manifest.get("encodings") or ())]

    def money(self, amount: float | None) -> str:
        return say.money(amount, self.currency)

    @cached_property
    def panels(self) -> Panels:
        if (task := self.manifest.get("task")) is None:
            return ForeignPanels()
        return self._panels or (built_in_class(task).panels() if task in built_in_tasks() else Panels())

    @cached_property
    def further_numbers(self) -> dict[str, bool]:
        return further_numbers(self.scan(tables.OUTCOMES))

    def scan(self, table: tables.Table, folder: Path | None = None) -> pl.LazyFrame:
        return table.scan_if_there(folder or self.folder)

    def rows(self, table: tables.Table, **where: object) -> list[Row]:
        if table.name not in self._rows:
            found = self.scan(table).collect().to_dicts()
            if table in (tables.COMPARISONS, tables.SECONDARY) and self.manifest.get("gate"):
                gated = {(row["design"], row["baseline"]) for row in self.rows(tables.GATE)}
                found = [with_baseline_second(pair, gated) for pair in found]
            self._rows[table.name] = found
        return [row for row in self._rows[table.name] if all(row[name] == value for name, value in where.items())]

    @property
    def captions(self) -> list[Row]:
        """The figures that were last drawn, in order."""
        return list(read_json(self.folder / CAPTIONS)) if (self.folder / CAPTIONS).exists() else []

    @cached_property
    def groups(self) -> list[dict[str, str]]:
        """Each split and condition, the headline first."""
        found = dict.fromkeys((row["split"], row["condition"]) for row in self.rows(tables.SUMMARY))
        ordered = sorted(found, key=lambda group: (group[0] != "test", group[0] != "dev", group[1] != BASE))
        return [{"split": split, "condition": condition} for split, condition in ordered]

    @property
    def headline(self) -> dict[str, str]:
        return self.groups[0]

    def by_group(self, table: tables.Table) -> list[Row]:
        """All its rows, the headline's first."""
        return [row for group in self.groups for row in self.rows(table, **group)]

    @cached_property
    def summary(self) -> dict[str, Row]:
        return {row["design"]: row for row in self.rows(tables.SUMMARY, **self.headline)}

    @cached_property
    def recommendation(self) -> Row:
        return self.rows(tables.RECOMMENDATION, **self.headline)[0]

    @cached_property
    def pairs(self) -> list[Row]:
        return self.rows(tables.COMPARISONS, **self.headline)

    def pair(self, one: str, other: str) -> Row:
        return next(pair for pair in self.pairs if {pair["design_a"], pair["design_b"]} == {one, other})

    def has_waves(self, group: Mapping[str, str]) -> bool:
        """A dev split always runs whole, and the plan of an earlier bakeoff has no `stopping`."""
        return self.plan.get("stopping") == "waves" and group["split"] == "test"

    @property
    def in_waves(self) -> bool:
        return self.has_waves(self.headline)

    @cached_property
    def stopping(self) -> dict[str, Row]:
        """By design, in the summary's order. A floor has no row."""
        found = {row["design"]: row for row in self.rows(tables.STOPPING)} if self.in_waves else {}
        return {design: found[design] for design in self.summary if design in found}

    def items(self, design: str) -> int:
        return int(self.summary[design]["items"])

    @cached_property
    def items_differ(self) -> bool:
        """If so, two designs' plain means must not be set against each other."""
        return len(set(map(self.items, self.summary))) > 1

    @property
    def own_items(self) -> str:
        """A caution to append wherever designs stand side by side."""
        return " Each design is on its own items; to compare two, see their pair." * self.items_differ

    @property
    def interval(self) -> str:
        return say.interval(self.in_waves)

    @cached_property
    def contenders(self) -> list[str]:
        return [design for design in self.summary if design not in self.floors] or list(self.summary)

    @cached_property
    def nothing_right(self) -> bool:
        return not any(self.summary[name]["accuracy"] > DUST for name in self.contenders)

    @cached_property
    def chances(self) -> dict[str, float]:
        """Empty where there is nothing to choose, and for results that an earlier bakeoff analysed."""
        return {design: row["chance"] for design, row in self.summary.items() if row["chance"] is not None}

    @cached_property
    def models(self) -> list[str]:
        """Those that the designs with a cost called."""
        costed = pl.col("design").is_in(list(filter(self.has_cost, self.contenders)))
        return tables.models_named(self.outcomes.filter(costed, **self.headline).select("model").collect())

    @cached_property
    def has_health(self) -> bool:
        """False for results that an earlier bakeoff analysed."""
        return self.recommendation["robust"] is not None

    @cached_property
    def health(self) -> list[Row]:
        return self.rows(tables.HEALTH, **self.headline)

    @cached_property
    def cost(self) -> str | None:
        """The measure by which designs were ranked. An earlier bakeoff knew only tokens."""
        measure: str | None = self.recommendation["cost"]
        all_have_tokens = all(row["tokens_mean"] is not None for row in self.summary.values())
        return measure if self.has_health else "tokens" if all_have_tokens else None

    def has_cost(self, design: str) -> bool:
        row = self.summary[design]
        return self.cost is not None and row["cost_known"] is not False and row[f"{self.cost}_mean"] is not None

    @cached_property
    def main_pairs(self) -> list[Row]:
        """The primary family. A pilot has none, so there it is the pairs without a floor."""
        primary = [pair for pair in self.pairs if pair["family"] == "primary"]
        contested = [pair for pair in self.pairs if not {pair["design_a"], pair["design_b"]} & set(self.floors)]
        return primary or contested or self.pairs

    @cached_property
    def has_tokens(self) -> bool:
        return any(row["tokens_mean"] is not None for row in self.summary.values())

    @cached_property
    def colours(self) -> dict[str, str]:
        palette = cycle(PALETTE.split())
        designs = dict.fromkeys([*self.summary, *(row["design"] for row in self.rows(tables.SUMMARY))])
        return {design: FLOOR_COLOUR if design in self.floors else next(palette) for design in designs}

    @cached_property
    def outcomes(self) -> pl.LazyFrame:
        """Where a table brings no `error_kind`, its `invented` gives what it can of one."""
        kind = (
            pl.when(pl.col("error_kind").is_not_null() | pl.col("correct"))
            .then("error_kind")
            .when("invented")
            .then(pl.lit("invented"))
            .otherwise(pl.lit("unexplained"))
        )
        return (
            self.scan(tables.OUTCOMES)
            .select(*tables.OUTCOMES.columns, *self.further_numbers)
            .with_columns(error_kind=kind)
        )

    @cached_property
    def errors(self) -> dict[str, dict[str, int]]:
        """The headline's episodes, counted by error kind and design. Empty where no error has a known kind."""
        counts = self.outcomes.filter(**self.headline).drop_nulls("error_kind").group_by("error_kind", "design").len()
        found: dict[str, dict[str, int]] = {}
        for kind, design, count in counts.collect().rows():
            found.setdefault(kind, dict.fromkeys(self.summary, 0))[design] = count
        ordered = sorted(found, key=lambda kind: (-sum(found[kind].values()), kind))
        kept = {kind: found[kind] for kind in ordered[:_MOST_KINDS]}
        if rest := ordered[_MOST_KINDS:]:
            kept["(rest)"] = {design: sum(found[kind][design] for kind in rest) for design in self.summary}
        return {} if ordered == ["unexplained"] else kept
