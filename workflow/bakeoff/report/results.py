"""One results folder, as the figures, the page and the terminal read it; and `Panels`, what a task adds to them.

The report names each pair in one order: `design_b` against `design_a`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from itertools import cycle, permutations
from operator import sub
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import polars as pl

from bakeoff.core import tables
from bakeoff.core.files import read_json
from bakeoff.core.metrics import COST_RATIOS, DUST, further_numbers, unit_of
from bakeoff.core.tables import SECONDARY, Row
from bakeoff.migrations.analysis import unnamed_cost_measure
from bakeoff.report import wording as say
from bakeoff.report.blocks import Section
from bakeoff.study.config import BASE
from bakeoff.study.folder import built_in_class, built_in_tasks

MEANINGS = {
    "grounded": "Grounded: correct, and a tool returned the gold text.",
    "precise": "Precise: correct, and citing nothing needless.",
}


class SummaryColumn(NamedTuple):
    heading: str
    shares: Mapping[str, float]
    """By design."""
    footnote: str


class Panels:
    """What a task adds to the report. The defaults add nothing."""

    purpose: ClassVar[str] = ""
    """What the task asks of a design, in words that follow its name and a colon."""
    cited: ClassVar[str] = "sources"
    meanings: ClassVar[Mapping[str, str]] = {}
    """A sentence on each metric."""
    error_kinds: ClassVar[Mapping[str, str]] = {}
    always_counted: ClassVar[Mapping[str, str]] = {}
    """Error kinds whose count is shown even where it is zero, by its heading."""
    shows_gold: ClassVar[bool] = True
    shows_relative_gap: ClassVar[bool] = False

    def summary_columns(self, results: "ResultsFolder") -> list[SummaryColumn]:
        return []

    def counts(self, results: "ResultsFolder") -> list[tuple[pl.LazyFrame, dict[str, pl.Expr]]]:
        """Further mishaps to count for each design: a table, and by heading what to add up in it."""
        return []

    def warnings(self, results: "ResultsFolder") -> list[str]:
        return []

    def sections(self, results: "ResultsFolder") -> list[Section]:
        return []

    def sources(
        self, results: "ResultsFolder", inputs: Path, episodes: pl.DataFrame
    ) -> Callable[[tuple[Any, ...]], dict[str, list[Row]]]:
        """For the explorer: from the key of one of these episodes to lists of `name, detail, text`, by heading."""
        return lambda key: {}


class ForeignPanels(Panels):
    """For outcomes from elsewhere, whose columns are read as the built-in tasks' are."""

    meanings = MEANINGS


_SYMPTOMS = ["no_tool", "search_miss", "search_partial", "unexplained"]
_OPPOSITE = {"a_better": "b_better", "b_better": "a_better"}


def _with_baseline_second(pair: Row, gated: Collection[tuple[str, str]]) -> Row:
    """The gate sets a design against its baseline, whichever was read first. `gated` has each with its baseline."""
    return _turned(pair) if (pair["design_a"], pair["design_b"]) in gated else pair


def _turned(pair: Row) -> Row:
    def minus(name: str) -> float | None:
        return None if pair[name] is None else -pair[name]

    def inverse(name: str) -> float | None:
        return 1 / pair[name] if pair[name] else None

    turned = {name: minus(name) for name in ("difference", "tokens_difference")}
    for stem in ("design", "only"):
        turned |= {f"{stem}_a": pair[f"{stem}_b"], f"{stem}_b": pair[f"{stem}_a"]}
    for stem in ("difference", "corrected", "equivalence"):
        turned |= {f"{stem}_low": minus(f"{stem}_high"), f"{stem}_high": minus(f"{stem}_low")}
    for stem in COST_RATIOS.values():
        turned |= {stem: inverse(stem), f"{stem}_low": inverse(f"{stem}_high"), f"{stem}_high": inverse(f"{stem}_low")}
    relative = pair["relative_difference"]
    turned["relative_difference"] = None if relative in (None, -1) else -relative / (1 + relative)
    return pair | turned | {"verdict": _OPPOSITE.get(pair["verdict"], pair["verdict"])}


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
        self.floors: list[str] = self.manifest.get("floors") or []
        self.is_study = self.manifest.get("task") is not None
        self.currency = unit_of(self.manifest.get("currency"))
        self._rows: dict[str, list[Row]] = {}

    def measure_of(self, labelled: int | None) -> str:
        """What to call the score of a row with this `labelled`, so that a judge's never passes for a corrected one."""
        name = metric_name(self.plan["metric"])
        return name if labelled is None else f"{'corrected' if labelled else 'judged'} {name}"

    @property
    def measure(self) -> str:
        return self.measure_of(self.labelled)

    @property
    def labelled(self) -> int | None:
        """The labelled items behind the verdict: 0 for a judge alone, and None with neither a judge nor labels."""
        count: int | None = self.recommendation["labelled"]
        return count

    @cached_property
    def judges(self) -> list[str]:
        """The models that graded."""
        return sorted(self.scan(tables.OUTCOMES).select("graded_by").drop_nulls().unique().collect().to_series())

    @property
    def grader(self) -> str:
        """Labels may also correct a score that no model gave. A table need not say what gave its scores."""
        return "scorer" if self.is_study and not self.judges else "judge"

    def uncorrected(self, row: Row) -> float | None:
        """The judge's own score for the design, split and condition of a row."""
        found = self.rows(tables.JUDGE, **{name: row[name] for name in ("split", "condition", "design")})
        return found[0]["judge_accuracy"] if found else None

    def not_corrected(self, what: str) -> str:
        """A caution to append wherever labels correct the verdict, but not `what`."""
        return f" {what} go by the {self.grader}'s grades, which the labels do not correct here." * bool(self.labelled)

    @cached_property
    def warnings(self) -> list[str]:
        """Those of guessed encodings stand apart in the manifest: they quote a file, and so are never published."""
        recorded = [*(self.manifest.get("warnings") or ()), *(self.manifest.get("encodings") or ())]
        return [*recorded, *self._idle_roles(), *self.panels.warnings(self)]

    @cached_property
    def as_shipped(self) -> list[str]:
        """The designs that are agents as shipped."""
        designs = self.manifest.get("designs") or {}
        return [name for name in designs if "stated" in designs[name]]

    @property
    def of_nodes(self) -> str:
        """A sentence to follow another, if it applies."""
        return " For an agent as shipped, a node is the name of the model that it asked for." * bool(self.as_shipped)

    def _idle_roles(self) -> Iterator[str]:
        for design in self.as_shipped:
            roles = self.manifest["designs"][design].get("models", {}).get("roles", {})
            asked = sorted({row["node"] for row in self.rows(tables.NODES, design=design)})
            if asked and (idle := [f"“{name}”" for name in roles if name not in asked]):
                yield (
                    f"{design} never asked for {say.listed(idle)}, so that part of its roles did nothing. "
                    f"It asked for {say.listed([f'“{name}”' for name in asked])}."
                )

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
                found = [_with_baseline_second(pair, gated) for pair in found]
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
        """A dev split always runs whole."""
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
        """Empty where there is nothing to choose, or the summary lacks them."""
        return {design: row["chance"] for design, row in self.summary.items() if row["chance"] is not None}

    @cached_property
    def models(self) -> list[str]:
        """Those that the designs with a cost called."""
        costed = pl.col("design").is_in(list(filter(self.has_cost, self.contenders)))
        return tables.models_named(self.outcomes.filter(costed, **self.headline).select("model").collect())

    @cached_property
    def has_health(self) -> bool:
        """Whether the analysis counted mishaps, and so could say if the pick is robust."""
        return self.recommendation["robust"] is not None

    @cached_property
    def health(self) -> list[Row]:
        return self.rows(tables.HEALTH, **self.headline)

    @cached_property
    def cost(self) -> str | None:
        """The measure by which designs were ranked."""
        measure: str | None = self.recommendation["cost"]
        return measure if self.has_health else unnamed_cost_measure(self.summary.values())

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
        """With the report's `error_kind`: a recorded cause replaces a kind that names only a symptom, or none."""
        outcomes, kind = self.scan(tables.OUTCOMES), pl.col("error_kind")
        calls = self.scan(tables.TOOL_CALLS, self.folder / tables.TRACES if "sources" in self.manifest else None)
        failed = calls.filter(origin="failure").select(tables.KEY).unique().collect(engine="streaming")
        mishaps = pl.col("mishaps").str.split(" ").list
        cause = (
            pl.when(pl.col("correct").fill_null(True) | (kind.is_not_null() & ~kind.is_in(_SYMPTOMS)))
            .then(kind)
            .when(kind.is_null() & pl.col("invented"))
            .then(pl.lit("invented"))
        )
        for name in ("cut_short", "call_as_text"):
            cause = cause.when(mishaps.contains(name)).then(pl.lit(name))
        if failed.height:
            marked = failed.lazy().with_columns(_injected=True)
            outcomes = outcomes.join(marked, on=tables.KEY, how="left", maintain_order="left")
            cause = cause.when("_injected").then(pl.lit("tool_failure"))
        found = outcomes.with_columns(error_kind=cause.otherwise(kind.fill_null("unexplained")))
        return found.select(*tables.OUTCOMES.columns, *self.further_numbers)

    @cached_property
    def errors(self) -> dict[str, dict[str, int]]:
        """The headline's episodes, counted by error kind and design. Empty where no error has a known kind."""
        graded = pl.col("correct").is_not_null().any().over("design", "question_id")
        compared = self.outcomes.filter(**self.headline).with_columns(graded=graded)
        compared = compared.filter(pl.col("graded").all().over("question_id"))
        counts = compared.drop_nulls("error_kind").group_by("error_kind", "design").len()
        found: dict[str, dict[str, int]] = {}
        for kind, design, count in counts.collect().rows():
            found.setdefault(kind, dict.fromkeys(self.summary, 0))[design] = count
        ordered = sorted(found, key=lambda kind: (-sum(found[kind].values()), kind))
        kept = {kind: found[kind] for kind in ordered[:_MOST_KINDS]}
        if rest := ordered[_MOST_KINDS:]:
            kept["(rest)"] = {design: sum(found[kind][design] for kind in rest) for design in self.summary}
        return {} if ordered == ["unexplained"] else kept


def shared_means(results: ResultsFolder, one: str, other: str, metric: str | None = None) -> tuple[float, float]:
    """Two designs' means on the items that both ran, which in waves are all those of the one that stopped first."""
    metric = metric or results.plan["metric"]
    column = "accuracy" if metric == results.plan["metric"] else f"{metric}_mean"
    first, second = results.summary[one][column], results.summary[other][column]
    if results.items(one) == results.items(other):
        return first, second
    pairs = [*results.pairs, *results.rows(SECONDARY, **results.headline)]
    pair = next(p for p in pairs if p["metric"] == metric and {p["design_a"], p["design_b"]} == {one, other})
    lead = pair["difference"] if pair["design_a"] == one else -pair["difference"]
    return (first, first + lead) if results.items(one) < results.items(other) else (second - lead, second)


def turned_by_precise(results: ResultsFolder) -> tuple[str, str] | None:
    """The pair that `precise` turns round most, or that it alone sets a margin apart. The first falls behind."""
    known = "precise" in results.panels.meanings and not results.labelled
    if results.items_differ:
        known &= bool(results.rows(SECONDARY, **results.headline, metric="precise"))
    designs = [name for name, row in results.summary.items() if known and row["precise_mean"] is not None]
    falls = {}
    for a, b in permutations(designs, 2):
        lead, fall = round(sub(*shared_means(results, a, b)), 9), -sub(*shared_means(results, a, b, "precise"))
        if lead >= 0 and fall > (1e-9 if lead else results.plan["margin"]):
            falls[a, b] = fall
    return max(falls, key=falls.__getitem__, default=None)


def on_shared(results: ResultsFolder, one: str, other: str) -> str:
    """The words that must follow their `shared_means`."""
    fewer, more = sorted(map(results.items, (one, other)))
    return "" if fewer == more else f" on the {fewer:,} items that both ran"
