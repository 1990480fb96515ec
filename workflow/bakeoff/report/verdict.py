"""The verdict in plain sentences: what to pick, what it costs, and what the data cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder
from bakeoff.study.config import BASE

STANDING = {"exploratory": "Exploratory", "frozen": "Preregistered", "frozen_after_test": "Frozen after the test run"}


@dataclass(frozen=True)
class Verdict:
    """`alarms` are what the reader must see before acting on the headline."""

    headline: str
    reason: str
    alarms: list[str]
    points: dict[str, str]


def verdict(results: ResultsFolder) -> Verdict:
    points = {
        "Result and cost": _cost(results),
        "Against the floor": " ".join(text for text, loud in _floors(results) if not loud),
        "Settled": _shown(results),
        "Still open": _open(results),
        "To settle it": _more_items(results),
        "Preregistration": _standing(results),
    }
    alarms = [*_pilot(results), *(text for text, loud in _floors(results) if loud), *_rankings(results)]
    return Verdict(*_choice(results), alarms, {label: text for label, text in points.items() if text})


def _contenders(results: ResultsFolder) -> list[str]:
    return [design for design in results.summary if design not in results.floors] or list(results.summary)


def _choice(results: ResultsFolder) -> tuple[str, str]:
    pick, contenders = results.recommendation, _contenders(results)
    design, margin = pick["design"], say.margin(results.plan)
    if len(contenders) == 1:
        kind = "design" if len(results.summary) == 1 else "design that calls a model"
        return f"{design} is the only {kind}.", "With no rival to compare it with, no design is established."
    first = "cheapest" if results.has_tokens else "most accurate"
    if pick["established"]:
        beaten = any(say.winner(pair) == floor for floor, pair in _floor_pairs(results))
        headline = f"Pick {design} only if you need a model: the floor is better." if beaten else f"Pick {design}."
        reason = f"{design} is the {first} design shown to be within {margin} of, or better than, every other"
        reason += " that calls a model." if results.floors else "."
    else:
        headline = "On these data, no design is established."
        reason = f"If you must choose now, {design} is the {first} design not shown to be worse."
    if loss := pick["max_loss"]:
        reason += f" It may lose up to {say.points(loss)} points of {results.measure}, against {pick['loss_against']}."
    if not any(results.summary[name]["accuracy"] for name in contenders):
        others = " that calls a model" if results.floors else ""
        headline = f"No design{others} got a question right."
        reason = "Read the episodes before you pick one. " + (
            reason if pick["established"] else f"So far no design is established. {reason}"
        )
    return headline, reason


def _cost(results: ResultsFolder) -> str:
    row = results.summary[results.recommendation["design"]]
    bounds = say.span(say.percent(row["accuracy_low"]), say.percent(row["accuracy_high"]))
    text = f"{row['design']} reaches {say.percent(row['accuracy'])} {results.measure} (95% interval {bounds})"
    if not results.has_tokens:
        return f"{text}. There are no token counts, so cost played no part."
    text += f" for {say.number(row['tokens_mean'])} tokens an episode"
    if row["tokens_per_correct"] is not None:
        text += f", or {say.number(row['tokens_per_correct'])} a correct answer"
    text += "."
    if row["money_mean"] is not None:
        text += f" At the given prices, 1,000 episodes cost {say.money(1000 * row['money_mean'])}."
    rivals = [results.summary[name] for name in _contenders(results) if name != row["design"]]
    if rivals and row["tokens_mean"]:
        ratios = [rival["tokens_mean"] / row["tokens_mean"] for rival in rivals]
        who = "The others use" if len(rivals) > 1 else f"{rivals[0]['design']} uses"
        text += f" {who} {say.span(say.number(min(ratios), 2), say.number(max(ratios), 2))} times as many tokens."
    return text


def _floor_pairs(results: ResultsFolder) -> Iterator[tuple[str, Row]]:
    design = results.recommendation["design"]
    for floor in results.floors if design not in results.floors else ():
        yield from ((floor, pair) for pair in results.pairs if {pair["design_a"], pair["design_b"]} == {design, floor})


def _floors(results: ResultsFolder) -> Iterator[tuple[str, bool]]:
    """A sentence for each floor, and whether it calls for alarm."""
    design = results.recommendation["design"]
    for floor, pair in _floor_pairs(results):
        theirs, ours = (results.summary[name]["accuracy"] for name in (floor, design))
        named = f"{floor}, which calls no model"
        scores = f"{say.percent(theirs)} against {say.percent(ours)}"
        if say.winner(pair) == floor:
            yield f"The floor is better: {named}, beats {design}, with {scores}.", True
        elif pair["verdict"] == "inconclusive" and theirs > ours:
            yield f"The floor scored higher than {design}: {named}, has {scores}. That gap is inconclusive.", True
        else:
            relation = {
                "equivalent": f"is equivalent, within {say.margin(results.plan)}, to",
                "inconclusive": "is not shown to beat",
            }.get(pair["verdict"], "is better than")
            yield f"{design} {relation} {named}: {say.percent(ours)} against {say.percent(theirs)}.", False


def _names(pair: Row) -> str:
    return f"{pair['design_a']} with {pair['design_b']}"


def _shown(results: ResultsFolder) -> str:
    beaten: dict[str, list[str]] = {}
    for pair in results.main_pairs:
        if (better := say.winner(pair)) is not None:
            beaten.setdefault(better, []).append(pair["design_b" if better == pair["design_a"] else "design_a"])
    winners: dict[tuple[str, ...], list[str]] = {}
    for name in sorted(beaten, key=lambda name: -len(beaten[name])):
        winners.setdefault(tuple(beaten[name]), []).append(name)
    sentences = [
        f"{say.listed(names, 4)} {'is' if len(names) == 1 else 'are each'} better than {say.listed(losers, 4)}."
        for losers, names in list(winners.items())[:3]
    ]
    if rest := sum(len(losers) * len(names) for losers, names in list(winners.items())[3:]):
        sentences.append(f"There is a winner in {say.count(rest, 'more pair')}.")
    if equivalent := [_names(pair) for pair in results.main_pairs if pair["verdict"] == "equivalent"]:
        sentences.append(f"Equivalent within {say.margin(results.plan)}: {say.listed(equivalent, 3)}.")
    return " ".join(sentences)


def _inconclusive(results: ResultsFolder) -> list[Row]:
    return [pair for pair in results.main_pairs if pair["verdict"] == "inconclusive"]


def _open(results: ResultsFolder) -> str:
    if not (unsettled := len(_inconclusive(results))):
        return ""
    total = len(results.main_pairs)
    if total == 1:
        subject = "The comparison is"
    elif unsettled == total:
        subject = f"All {total} pairs are"
    else:
        subject = f"{unsettled} of the {total} pairs {'is' if unsettled == 1 else 'are'}"
    return (
        f"{subject} inconclusive: the data neither show a difference nor rule out one of {say.margin(results.plan)}. "
        "A gap that matters may be there."
    )


def _more_items(results: ResultsFolder) -> str:
    if not (pairs := _inconclusive(results)):
        return ""
    margin, have = say.margin(results.plan), pairs[0]["items"]
    needed = [more for pair in pairs if (more := say.more_items(pair)) is not None]
    if not needed:
        return "These data are too few to say how many more items would tell."
    if not any(needed):
        return f"The {have:,} items already give 80% power for a gap of {margin}; a smaller gap needs more."
    text = (
        f"About {say.count(max(needed), 'more item')}, on top of these {have:,}, would give "
        f"{'it' if len(pairs) == 1 else 'each of these pairs'} an 80% chance of showing a true gap of {margin}."
    )
    if 0 < min(needed) < max(needed):
        text += f" The easiest pair needs {min(needed):,} more."
    if unknown := len(pairs) - len(needed):
        text += f" That leaves out {say.count(unknown, 'pair')} with no estimate."
    return text


def _standing(results: ResultsFolder) -> str:
    standing = results.manifest["preregistration"]
    text = {
        "exploratory": "Not preregistered, so the study is exploratory: no plan was frozen before the results.",
        "frozen": "Preregistered: the protocol was frozen before the test split ran.",
        "frozen_after_test": "The protocol was frozen after the test split had run, so it is no true preregistration.",
    }[standing["status"]]
    if deviations := len(standing["deviations"]):
        text += f" The report lists {say.count(deviations, 'deviation')}."
    if standing.get("plan_changed"):
        text += " The analysis plan has changed since the freeze, so every comparison is post hoc."
    return text


def _pilot(results: ResultsFolder) -> Iterator[str]:
    split, condition = results.headline["split"], results.headline["condition"]
    if split != "test":
        yield f"This is a pilot on the {split} split. There is no test split here, so nothing below is confirmed."
    if condition != BASE:
        yield f"There is no {BASE} condition; the verdict is for {condition}, and is secondary."


def _rankings(results: ResultsFolder) -> Iterator[str]:
    """The pair that `precise` turns round most, or that it alone sets a margin apart."""
    known = "precise" in results.panels.meanings
    rows = [row for row in results.summary.values() if known and row["precise_mean"] is not None]
    turned = [
        (b["precise_mean"] - a["precise_mean"], a, b)
        for a, b in permutations(rows, 2)
        if (lead := round(a["accuracy"] - b["accuracy"], 9)) >= 0
        and b["precise_mean"] - a["precise_mean"] > (1e-9 if lead else results.plan["margin"])
    ]
    if turned:
        _, a, b = max(turned, key=lambda found: found[0])
        yield (
            f"{a['design']} adds needless citations more often: counting those answers as wrong, it falls behind "
            f"{b['design']}, with {say.percent(a['precise_mean'])} against {say.percent(b['precise_mean'])}."
        )
