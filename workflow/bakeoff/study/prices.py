"""What a call costs: the prices that the config gives or that genai-prices lists, and the one rule that applies them.

Listed prices are looked up once and kept in journal/prices/, so neither a later day nor a later version of the
package changes a study's money, and no job imports the package.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json, write_json
from bakeoff.core.sections import Section

Money = Annotated[float, Field(ge=0)]

WRITE_FACTOR, LONG_WRITE_FACTOR = 1.25, 2.0
"""Of the price of input, as Anthropic bills a write to its cache. They stand in for prices that are not given."""

_FORMAT = 1
# There the user names a deployment, and its name does not tell what runs or how it is billed.
_USER_NAMED = ("azure", "modal")
_SNAPSHOT = re.compile(r"-(20\d\d-?\d\d-?\d\d|latest)$")


class Prices(Section):
    """For a million tokens. Reasoning is output, as servers count and bill it."""

    input: Money
    output: Money
    cached_input: Money | None = None
    cache_write: Money | None = None
    cache_write_long: Money | None = None

    @property
    def rates(self) -> tuple[float, float, float, float]:
        """Of input that is plain, read from the cache, written to it, and written for an hour."""
        cached = self.input if self.cached_input is None else self.cached_input
        write = WRITE_FACTOR * self.input if self.cache_write is None else self.cache_write
        long = max(LONG_WRITE_FACTOR * self.input, write) if self.cache_write_long is None else self.cache_write_long
        return self.input, cached, write, long

    @property
    def tiers(self) -> Mapping[int, "Prices"]:
        """The prices of a whole call whose prompt has more tokens than the key."""
        return {}

    def of(self, tokens_in: Any, cached: Any, tokens_out: Any, written: Any = 0, long: Any = 0) -> Any:
        """Of numbers, or of columns. `cached` and `written` are among `tokens_in`, and `long` among `written`."""
        counts = tokens_in - cached - written, cached, written - long, long
        read = sum(count * rate for count, rate in zip(counts, self.rates, strict=True))
        return (read + tokens_out * self.output) / 1e6


class ListedPrices(Prices):
    """In US dollars, as `source` had them on `date`."""

    source: str
    date: str
    above: dict[str, Prices] = {}

    @property
    def tiers(self) -> Mapping[int, Prices]:
        return {int(start): prices for start, prices in self.above.items()}


def stored_prices(stored: Mapping[str, Any]) -> Prices:
    return (ListedPrices if "source" in stored else Prices)(**stored)


def call_money(prices: Prices | None, in_dollars: bool, missed: pl.Expr | int = 0, stores: Any = False) -> pl.Expr:
    """For rows of model_calls. The service's own charge wins, if the study is in its currency. Null without either.

    `missed` of the cached tokens are priced as a miss would be: as a write where it `stores`, or else as plain input.
    """
    read = pl.col("tokens_in")
    cached = (pl.col("tokens_cached").fill_null(0) - missed).clip(0, read)
    written = pl.col("tokens_cache_write").fill_null(0) + pl.when(stores).then(missed).otherwise(0)
    written = written.clip(0, read - cached)
    counts = (
        read,
        cached,
        pl.col("tokens_out"),
        written,
        pl.col("tokens_cache_write_long").fill_null(0).clip(0, written),
    )
    bills = [pl.col("charged")] if in_dollars else []
    if prices:
        longest_first = sorted(prices.tiers.items(), reverse=True)
        bills += [*(pl.when(read > start).then(tier.of(*counts)) for start, tier in longest_first), prices.of(*counts)]
    return pl.coalesce(*bills, pl.lit(None, pl.Float64))


def pinned_prices(folder: Path, url: str, name: str) -> Prices | None:
    """That the list has none is kept too, since a price that came later could change a finished study's pick."""
    path = folder / f"{hash_value([url, name])[:16]}.json"
    if not path.exists():
        listed = listed_prices(url, name, datetime.now(UTC))
        # A study that cannot be written to can still be read, and cannot be run.
        with suppress(OSError):
            write_json(path, {"format": _FORMAT, "name": name, "prices": listed and listed.model_dump()})
        return listed
    try:
        if (kept := read_json(path))["format"] > _FORMAT:
            raise BakeoffError(f"{path}: written by a newer bakeoff; upgrade bakeoff")
        return stored_prices(kept["prices"]) if kept["prices"] else None
    except (OSError, ValueError, LookupError, TypeError):
        raise BakeoffError(f"{path}: the file is damaged; delete it, and today's prices are looked up") from None


def listed_prices(url: str, name: str, day: datetime) -> ListedPrices | None:
    """From the data that comes with the package. Of prices that change with the hour, the dearest."""
    import genai_prices
    from genai_prices.data import providers

    host = next((one for one in providers if _is_at(one.api_pattern, url) and one.id not in _USER_NAMED), None)
    name = name.lower()
    model = host and host.find_model(name, all_providers=providers)
    # The package also matches the start or a part of a name, which gives a new model its predecessor's price.
    if not model or not {name, _SNAPSHOT.sub("", name)} & {model.id.lower(), *_whole_names(model.match)}:
        return None
    hours: list[Any] = [model.get_prices(day.replace(hour=hour)) for hour in range(24)]
    listed = max(hours, key=lambda one: _rate(one.input_mtok, 0) or 0)
    if listed.input_mtok is None or listed.requests_kcount or listed.output_reasoning_mtok:
        return None
    starts = sorted({tier.start for price in vars(listed).values() for tier in getattr(price, "tiers", ())})
    return ListedPrices(
        **_rates(listed, 0),
        source=f"genai-prices {genai_prices.__version__}",
        date=day.date().isoformat(),
        above={str(start): Prices(**_rates(listed, start + 1)) for start in starts},
    )


def _is_at(pattern: str, url: str) -> bool:
    """Some patterns leave the host's end open, and api.openai.com.example.org is not OpenAI."""
    found = re.match(pattern, url)
    return found is not None and not (found[0][-1].isalnum() and re.match(r"[\w.@-]", url[found.end() :]))


def _whole_names(match: Any) -> Iterator[str]:
    if hasattr(match, "equals"):
        yield match.equals.lower()
    for clause in getattr(match, "or_", ()):
        yield from _whole_names(clause)


def _rate(price: Any, tokens_in: int) -> float | None:
    if hasattr(price, "tiers"):
        price = next((tier.price for tier in reversed(price.tiers) if tokens_in > tier.start), price.base)
    return None if price is None else float(price)


def _rates(listed: Any, tokens_in: int) -> dict[str, Any]:
    """Where the list has no price for a kind of input, the service bills it as the wider kind."""

    def rate(*prices: Any) -> float:
        return _rate(next((price for price in prices if price is not None), None), tokens_in) or 0.0

    return {
        "input": rate(listed.input_mtok),
        "output": rate(listed.output_mtok),
        "cached_input": rate(listed.cache_read_mtok, listed.input_mtok),
        "cache_write": rate(listed.cache_write_mtok, listed.input_mtok),
        "cache_write_long": rate(listed.cache_write_1h_mtok, listed.cache_write_mtok, listed.input_mtok),
    }
