"""The plan's requirements in words: who misses them, who is in doubt, and what they cost in accuracy."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import ceil, log
from operator import sub

from bakeoff.analysis.timing import minds_time, timed_apart
from bakeoff.core.metrics import OVER_P95
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Table, tabulate
from bakeoff.report.results import ResultsFolder, on_shared, shared_means

_MOST_NAMES = 3


def _having(results: ResultsFolder, column: str) -> list[str]:
    return [name for name in results.contenders if results.summary[name][column]]


def ruled_out(results: ResultsFolder) -> list[str]:
    return _having(results, "misses")


def _in_doubt(results: ResultsFolder) -> list[str]:
    return [name for name in _having(results, "may_miss") if not results.summary[name]["misses"]]


def _amount(results: ResultsFolder, requirement: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    if requirement == "money_mean":
        return results.money(value)
    return say.number(value) if requirement == "tokens_mean" else f"{value:,.4g}"


def _with_values(results: ResultsFolder, designs: Iterable[str], column: str) -> str:
    def one(row: Row) -> str:
        return f"{row['design']} ({', '.join(f'{key} {_amount(results, key, row[key])}' for key in row[column])})"

    return say.listed([one(results.summary[name]) for name in designs], _MOST_NAMES)


def unmet_headline(results: ResultsFolder) -> str:
    """Empty unless no design is shown to meet them."""
    missed, open_ = ruled_out(results), _in_doubt(results)
    if len(missed) + len(open_) < len(results.contenders):
        return ""
    return (
        "The data cannot tell whether any design meets the requirements"
        if open_
        else "No design meets the requirements"
    )


def _price(results: ResultsFolder) -> str:
    design, missed = results.recommendation["design"], ruled_out(results)
    if not missed or design in missed:
        return ""
    leads = {name: sub(*shared_means(results, name, design)) for name in missed}
    best = max(leads, key=leads.__getitem__)
    pair = results.pair(best, design)
    low, high = sorted(
        pair[end] * (1 if pair["design_b"] == best else -1) for end in ("difference_low", "difference_high")
    )
    lead = f"{best} over {design}{on_shared(results, best, design)}"
    bounds = f"({results.interval} {say.span(say.points(low), say.points(high))})"
    if round(leads[best], 9) <= 0:
        gap = f"{say.points(leads[best])} points"
        return f"As scored, that costs no {results.measure}: the lead of {lead} is {gap} {bounds}."
    return f"That costs {say.points(leads[best])} points of {results.measure}, the lead of {lead} {bounds}."


def _doubts(results: ResultsFolder) -> Iterator[str]:
    # In waves, one that stopped for another reason was never meant to be settled.
    open_ = [n for n in _in_doubt(results) if results.stopping.get(n, {}).get("reason", "maximum") == "maximum"]
    if not (open_ := _in_doubt(results) if unmet_headline(results) else open_):
        return
    yield f"Not shown to meet them, nor to miss them: {_with_values(results, open_, 'may_miss')}."
    if blank := [name for name in open_ if results.summary[name]["unmeasured"]]:
        yield f"Some episodes of {say.listed(blank, _MOST_NAMES)} are missing or have no known cost or time."
    fewest = ceil(log(results.plan["alpha"] / len(results.contenders)) / log(1 - OVER_P95))
    if any("seconds_p95" in results.summary[name]["may_miss"] and results.items(name) < fewest for name in open_):
        yield f"It takes at least {fewest:,} items to show that a p95 is met."
    elif blank != open_:
        yield "More items would settle that, unless a value is very near its limit, or under it only by crashing."


def requirements_sentences(results: ResultsFolder) -> str:
    if not (require := results.plan.get("require")):
        return ""
    limits = [f"{name} of at most {_amount(results, name, limit)}" for name, limit in require.items()]
    sentences, missed = [f"Required: {say.listed(limits)}."], ruled_out(results)
    if missed:
        sentences += [f"Ruled out: {_with_values(results, missed, 'misses')}.", _price(results)]
    elif not _in_doubt(results):
        sentences.append("Every design is shown to meet that.")
    return " ".join(filter(None, [*sentences, *_doubts(results)]))


def unlike_loads(results: ResultsFolder) -> Iterator[str]:
    """Only where time has a part in the pick."""
    if not minds_time(results.cost, results.plan.get("require", ())):
        return
    design, outcomes = results.recommendation["design"], results.outcomes.filter(**results.headline).collect()
    own, rivals = outcomes.filter(design=design), (name for name in results.contenders if name != design)
    if apart := [name for name in rivals if timed_apart(own, outcomes.filter(design=name))]:
        yield (
            f"The pick minds time, but {design} was timed in another run than {say.listed(apart, _MOST_NAMES)}. "
            "A gap in time may be one in the load of the machine or the service."
        )


def requirements_table(results: ResultsFolder) -> list[Table]:
    def standing(name: str, row: Row) -> str:
        word = "missed" if name in row["misses"] else "cannot tell" if name in row["may_miss"] else "met"
        return f"{_amount(results, name, row[name])}: {word}"

    require = results.plan.get("require") or {}
    columns: Columns = {f"{n} ≤ {_amount(results, n, limit)}": partial(standing, n) for n, limit in require.items()}
    note = "Met and missed go by an interval over items. A design that cannot be told is no pick, but is still a rival."
    rows = [results.summary[name] for name in results.contenders if require]
    return tabulate("Requirements", rows, DESIGN, columns, note + results.own_items)
