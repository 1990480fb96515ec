"""The verdict's sentences on what the named designs cost."""

from collections.abc import Iterator, Sequence
from operator import itemgetter, sub

import polars as pl

from bakeoff.core.metrics import COST_RATIOS, DOLLARS
from bakeoff.core.tables import MODEL_CALLS
from bakeoff.report import wording as say
from bakeoff.report.about import model_name, model_names, models_of
from bakeoff.report.results import ResultsFolder, on_shared, shared_means
from bakeoff.study.prices import WRITE_FACTOR

_TIMES = {"tokens": ("use", "as many tokens"), "money": ("cost", "as much"), "seconds": ("take", "as long")}
NOUNS = {"money": "cost", "tokens": "tokens", "seconds": "time"}


def rank_of(results: ResultsFolder, design: str) -> str:
    """In what sense the design comes first, in words that fit between "the" and "shown"."""
    if not results.has_cost(design):
        return "most accurate design"
    if all(map(results.has_cost, results.contenders)):
        if results.cost == "tokens" and len(results.models) > 1:
            return "leanest design in tokens"
        return "fastest design" if results.cost == "seconds" else "cheapest design"
    return "cheapest design of known cost"


def cost_ratio(results: ResultsFolder, rival: str, design: str) -> float | None:
    """The rival's cost over the design's, on the questions where both have one."""
    if results.cost is None or not (results.has_cost(rival) and results.has_cost(design)):
        return None
    pair = results.pair(rival, design)
    ratio: float | None = pair[COST_RATIOS[results.cost]]
    if pair["design_a"] == design:
        return ratio
    return 1 / ratio if ratio else None


def cheaper_rivals(results: ResultsFolder) -> list[str]:
    design = results.recommendation["design"]
    ratios = {name: cost_ratio(results, name, design) for name in results.contenders if name != design}
    return [name for name, ratio in ratios.items() if ratio is not None and ratio < 1]


def runner_up(results: ResultsFolder) -> str | None:
    """The rival that is likeliest to be within the margin of the best. One that is ruled out is no rival."""
    design = results.recommendation["design"]
    rivals = [name for name in results.contenders if name != design and not results.summary[name]["misses"]]

    def merit(name: str) -> tuple[float, float]:
        return results.chances.get(name, 0), sub(*shared_means(results, name, design))

    return results.recommendation["runner_up"] or max(rivals, key=merit, default=None)


def dearer(results: ResultsFolder, one: str, other: str) -> tuple[str, str] | None:
    """Which of the two costs more, and how many times as much. It is never told the other way round."""
    if not (ratio := cost_ratio(results, one, other)):
        return None
    return (one, say.times(ratio)) if ratio > 1 else (other, say.times(1 / ratio))


def gain_and_cost(results: ResultsFolder) -> str:
    design = results.recommendation["design"]
    if (second := runner_up(results)) is None:
        return ""
    lead = sub(*shared_means(results, design, second))
    gap = f"{say.points(abs(lead))} points {'higher' if lead > 0 else 'lower'} than"
    text = f"{design} scored {gap if say.points(lead) != '0.0' else 'as high as'} the runner-up, {second}"
    text += f",{where}" if (where := on_shared(results, design, second)) else ""
    if not (results.cost and (found := dearer(results, design, second))):
        return f"{text}. Their costs cannot be compared."
    (name, times), noun = found, NOUNS[results.cost]
    if times == "1":
        return f"{text}, at about the same {noun}."
    if name == design:
        return f"{text}, at {times} times the {noun}."
    verb, amount = _TIMES[results.cost]
    return f"{text}, {'but' if lead < 0 else 'and'} {second} {verb}s {times} times {amount}."


def unit_note(results: ResultsFolder) -> str:
    """For a table with money whose currency is not known."""
    if results.currency or all(row["money_mean"] is None for row in results.summary.values()):
        return ""
    setting = "the key currency of config.yaml" if results.is_study else "--currency"
    return f"Money is in the currency of {_source_of_money(results)}; {setting} can name it."


def _origin_of_prices(results: ResultsFolder) -> Iterator[str]:
    """Where the money does not come from the config's prices."""
    if not results.is_study:
        return
    listed: dict[str, dict[str, None]] = {}
    for one in (one for design in results.contenders for one in models_of(results, design)):
        if (prices := one["prices"]) and "source" in prices:
            listed.setdefault(f"{prices['source']} listed them on {prices['date']}", {})[model_name(one)] = None
    for origin, names in listed.items():
        yield f"The prices of {say.listed(list(names))} are as {origin}."
    if results.scan(MODEL_CALLS).select((pl.col("money") == pl.col("charged")).any()).collect().item():
        yield "Where the service said what it charged for a call, that counts."


def _source_of_money(results: ResultsFolder) -> str:
    return "the given prices" if results.is_study or results.manifest.get("prices") else "the files that were read"


def result_and_cost(results: ResultsFolder) -> str:
    design = results.recommendation["design"]
    row = results.summary[design]
    bounds = say.span(say.percent(row["accuracy_low"]), say.percent(row["accuracy_high"]))
    text = f"{design} reaches {say.percent(row['accuracy'])} {results.measure} ({results.interval} {bounds})."
    if results.in_waves:
        text = f"On its {say.count(row['items'], 'item')}, {text}"
    if not results.has_cost(design):
        if results.recommendation["doubt"] == "unknown_cost" or results.cost or len(results.contenders) == 1:
            return f"{text} Its cost is not known."
        return f"{text} There are no token counts or money, so cost played no part."
    if row["tokens_mean"] is not None:
        text += f" It uses {say.number(row['tokens_mean'])} tokens per episode"
        if row["tokens_per_correct"] is not None:
            text += f", or {say.number(row['tokens_per_correct'])} per correct answer"
        text += "."
    if row["money_mean"] is not None:
        text += f" 1,000 questions would cost {results.money(1000 * row['money_mean'])}"
        text += "." if results.currency else f", in the currency of {_source_of_money(results)}."
        text += "".join(f" {sentence}" for sentence in _origin_of_prices(results))
    if results.cost == "seconds":
        text += f" An episode takes {say.number(row['seconds_mean'], 2)} seconds on average."
    rivals = [name for name in results.contenders if name != design]
    ratios = {name: ratio for name in rivals if (ratio := cost_ratio(results, name, design)) is not None}
    if ratios and results.cost:
        verb, amount = _TIMES[results.cost]
        who = "The others" if len(ratios) == len(rivals) > 1 else say.listed(list(ratios))
        span = say.span(say.number(min(ratios.values()), 2), say.number(max(ratios.values()), 2))
        text += f" {who} {verb}{'s' * (len(ratios) == 1)} {span} times {amount}"
        text += ", on the items that each pair ran." if results.items_differ else "."
    return text + _cheapest_by_money(results)


def _cheapest_by_money(results: ResultsFolder) -> str:
    """Only where a reader who goes by tokens would name another."""
    rows = [results.summary[name] for name in results.contenders if results.has_cost(name)]
    if results.cost != "money" or results.items_differ or any(row["tokens_mean"] is None for row in rows):
        return ""
    cheapest, leanest = (min(rows, key=itemgetter(mean)) for mean in ("money_mean", "tokens_mean"))
    if cheapest["tokens_mean"] == leanest["tokens_mean"] or cheapest["money_mean"] == leanest["money_mean"]:
        return ""
    return (
        f" Designs are ranked by money: {cheapest['design']} is the cheapest, although it takes more tokens than "
        f"{leanest['design']}."
    )


def unknown_costs(results: ResultsFolder) -> Iterator[str]:
    """An unmetered design has its sentence among those on health."""
    unmetered = {row["design"] for row in results.health if row["kind"] == "unmetered"}
    metered = [name for name in results.contenders if name not in unmetered]
    if results.cost and (blank := [name for name in metered if not results.has_cost(name)]):
        yield (
            f"The cost in {results.cost} is not known for {say.listed(blank)}, where most questions have none. "
            "A design without a cost is ranked last: fill it in."
        )
    priced = [name for name in metered if results.summary[name]["money_mean"]]
    models = {name: models_of(results, name) for name in metered}
    by_default = results.plan.get("cost") == "auto"
    names = results.models or model_names(results, metered)
    if results.cost == "tokens" and len(metered) > 1 and len(names) > 1:
        unpriced = {model_name(one): None for found in models.values() for one in found if not one["prices"]}
        if unpriced:
            remedy = f"Give prices for {say.listed(list(unpriced))}."
        elif by_default and not results.is_study:
            remedy = "Give a column money, with what each episode cost at its own model's prices."
        elif by_default:
            remedy = "Give prices above zero, or set the plan's cost to seconds."
        else:
            remedy = "Set the plan's cost to money."
        yield (
            f"The designs are ranked by tokens, but call different models ({say.listed(names)}). Tokens of different "
            f"models are no price: the design with the fewest may be the dearest. {remedy}"
        )
    elif results.cost == "tokens" and by_default and priced:
        yield "Money is not known for every design, so they are ranked by tokens, which may be priced very differently."
    if (
        results.cost == "money"
        and len(metered) > 1
        and (full := _without_price(results, metered, "tokens_cached", "cached_input"))
    ):
        yield (
            f"Cached input of {say.listed(full)} is billed in full, since the prices have no cached_input. That "
            "overstates the cost of a design that sends its history again; add the price."
        )
    if results.cost == "money" and (guessed := _without_price(results, metered, "tokens_cache_write", "cache_write")):
        yield (
            f"Writes to the cache of {say.listed(guessed)} are billed at {WRITE_FACTOR:g} times the price of input, "
            "since the prices have no cache_write; add the price."
        )


def _without_price(results: ResultsFolder, designs: Sequence[str], count: str, price: str) -> list[str]:
    """The models that reported such tokens, and have no price for them."""
    by_prices = pl.col("charged").is_null() | pl.lit(results.currency != DOLLARS)
    cached = results.scan(MODEL_CALLS).filter(pl.col(count) > 0, by_prices, **results.headline)
    seen = set(cached.select("design", "model").unique().collect().rows())
    found = (
        model_name(one)
        for design in designs
        for one in models_of(results, design)
        if (prices := one["prices"]) and prices["input"] and price not in prices
        if any(name == design and f"{label} (".startswith(f"{model_name(one)} (") for name, label in seen)
    )
    return list(dict.fromkeys(found))
