"""Where the money of a comparison comes from, and its currency. Two currencies are never mixed."""

from dataclasses import replace

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.money import unit_of
from bakeoff.inputs.outcomes import Outcomes
from bakeoff.study.config import Prices


def _without_money(outcomes: Outcomes, warning: str) -> Outcomes:
    table = outcomes.table.with_columns(money=pl.lit(None, pl.Float64))
    return replace(outcomes, table=table, warnings=[*outcomes.warnings, warning])


def settle_money(
    outcomes: Outcomes, prices: Prices | None, currency: str | None
) -> tuple[Outcomes, Prices | None, str | None]:
    """Returns the outcomes, the prices if they are used, and the currency if it is known."""
    table, given = outcomes.table, unit_of(currency)
    if prices and not table.drop_nulls(["tokens_in", "tokens_out"]).is_empty():
        if table["money"].count():
            outcomes = _without_money(outcomes, "money goes by the given prices, and not by the table's own column")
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
