"""An amount of money as text."""

from math import floor, log10

DOLLARS = "$"


def unit_of(currency: str | None) -> str | None:
    """One spelling for each currency that has two."""
    return DOLLARS if currency and currency.strip().upper() == "USD" else (currency or "").strip() or None


def write_money(amount: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{amount:,.{max(2, 2 - floor(log10(amount))) if amount > 0 else 2}f}"
