"""Where the money of a comparison comes from, and its currency. Two currencies are never mixed."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from bakeoff.analysis.panel import without_false_zeros
from bakeoff.comparison.outcomes import Outcomes
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.core.metrics import unit_of
from bakeoff.core.tables import OUTCOMES, Row, models_named
from bakeoff.study.analysis_plan import FLOOR
from bakeoff.study.prices import Prices


def _without_money(outcomes: Outcomes, warning: str) -> Outcomes:
    table = outcomes.table.with_columns(money=pl.lit(None, pl.Float64))
    return replace(outcomes, table=table, warnings=[*outcomes.warnings, warning])


def _with_true_costs(outcomes: Outcomes) -> Outcomes:
    """A harness writes 0 for a model whose price it lacks. Only a study's 0 is from a price that the user stated."""
    floors, money = outcomes.floors(FLOOR), pl.col("money")
    stated = {
        record["design"]
        for part in outcomes.parts
        if part.file == OUTCOMES.path(part.file.parent) and part.file.with_name("manifest.json").is_file()
        for record in part.records
    }
    used = pl.max_horizontal("tokens", "tokens_in", "tokens_out") > 0
    is_false = (money == 0) & (used | (money.sum().over("design") == 0)) & (money > 0).any()
    is_false &= ~pl.col("design").is_in([*stated, *floors])
    table = without_false_zeros(outcomes.table, floors)
    return replace(outcomes, table=table.with_columns(money=pl.when(is_false).then(None).otherwise(money)))


def priced_otherwise(outcomes: Outcomes, designs: Collection[str]) -> bool:
    """Whether the studies that these come from give unlike prices to a model of one name."""
    studies = []
    for part in outcomes.parts:
        own, manifest = [r for r in part.records if r["design"] in designs], part.file.with_name("manifest.json")
        if own and part.is_study and manifest.is_file():
            models = (read_json(manifest).get("models") or {}).values()
            studies.append({(one["model"]["name"], _rates(one["prices"])) for one in models if one.get("prices")})
    shared = set.intersection(*({name for name, _ in study} for study in studies)) if studies else set()
    return len({frozenset(entry for entry in study if entry[0] in shared) for study in studies}) > 1


def _rates(prices: Row) -> str:
    """Without where and when they were listed."""
    return repr(sorted((key, value) for key, value in prices.items() if key not in ("source", "date")))


def settle_money(
    outcomes: Outcomes, prices: Prices | None, currency: str | None
) -> tuple[Outcomes, Prices | None, str | None]:
    """Returns the outcomes, the prices if they are used, and the currency if it is known."""
    outcomes = _with_true_costs(outcomes)
    table, given = outcomes.table, unit_of(currency)
    if prices and not table.drop_nulls(["tokens_in", "tokens_out"]).is_empty():
        if table["money"].count():
            outcomes = _without_money(outcomes, "money goes by the given prices, and not by the table's own column")
        if len(models := models_named(table)) > 1:
            warning = f"the given prices apply to {len(models)} models alike; for a price each, give a column money"
            outcomes = replace(outcomes, warnings=[*outcomes.warnings, warning])
        return outcomes, prices, given
    if prices:
        warning = "the prices are not used, since the table has no tokens_in and tokens_out"
        outcomes = replace(outcomes, warnings=[*outcomes.warnings, warning])
    units = {
        unit_of(part.currency) or given: part.file.name
        for part in outcomes.parts
        if any(record.get("money") for record in part.records)
    }
    if given and (other := next((unit for unit in units if unit != given), None)):
        raise BakeoffError(
            f"--currency is {given}, but the money of {units[other]} is in {other}, and bakeoff converts none; "
            "leave --currency out, or give --prices too"
        )
    if len(named := [f"{file} in {unit}" for unit, file in units.items() if unit]) > 1:
        warning = (
            f"money is left out, since the files have it in different currencies ({', '.join(named)}); give --prices"
        )
        return _without_money(outcomes, warning), None, None
    return outcomes, None, next(iter(units)) if len(units) == 1 else given
