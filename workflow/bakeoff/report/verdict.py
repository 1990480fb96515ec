"""The verdict in plain sentences: what to pick, what it costs, and what the data cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from operator import sub

from bakeoff.core.tables import SECONDARY, Row
from bakeoff.report import wording as say
from bakeoff.report.costs import rank_of, result_and_cost, runner_up, unknown_costs
from bakeoff.report.floors import against_floors
from bakeoff.report.health import doubt, health_alarms
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections.preregistration import after_a_look
from bakeoff.report.sections.waves import in_a_sentence
from bakeoff.report.setups import what_differs
from bakeoff.report.shared_items import on_shared, shared_means
from bakeoff.study.config import BASE

STANDING = {"exploratory": "Exploratory", "frozen": "Preregistered", "frozen_after_test": "Frozen after the test run"}
_FEW_ITEMS = 30
_UNCHECKED = "An earlier bakeoff made these results, and did not check whether the pick is robust. Run or rescore them."


@dataclass(frozen=True)
class Verdict:
    """`alarms` are what the reader must see before acting on the headline."""

    headline: str
    reason: str
    alarms: list[str]
    points: dict[str, str]


def verdict(results: ResultsFolder) -> Verdict:
    floors = list(against_floors(results))
    points = {
        "Result and cost": result_and_cost(results),
        "Besides their graphs": what_differs(results),
        "Against the floor": " ".join(floor.sentence for floor in floors if not floor.headline),
        "Settled": _shown(results),
        "Still open": _open(results),
        "To settle it": _more_items(results),
        "The test": _uneven(results),
        "Health": "" if results.has_health else _UNCHECKED,
        "Preregistration": _standing(results),
    }
    alarms = [
        *after_a_look(results),
        *health_alarms(results),
        *unknown_costs(results),
        *_pilot(results),
        *(floor.sentence for floor in floors if floor.headline),
        *_rankings(results),
    ]
    headline = _headline(results, next((floor.headline for floor in floors if floor.headline), ""))
    return Verdict(headline, _reason(results), alarms, {label: text for label, text in points.items() if text})


def _all_wrong(results: ResultsFolder) -> bool:
    return not any(results.summary[name]["accuracy"] for name in results.contenders)


def _headline(results: ResultsFolder, floor: str) -> str:
    """What is not robust says so first, and never tells the reader to pick."""
    pick, also = results.recommendation, f", and {floor}" if floor else ""
    if _all_wrong(results):
        finding = f"No design{' that calls a model' if results.floors else ''} got a question right{also}."
    elif len(results.contenders) == 1:
        kind = "design" if len(results.summary) == 1 else "design that calls a model"
        finding = f"{pick['design']} is the only {kind}{also}."
    elif not pick["established"]:
        finding = f"On these data, no design is established{also}."
    elif doubt(results):
        finding = f"Besides, {floor}." if floor else ""
    else:
        finding = f"Pick {pick['design']} only if you need a model: {floor}." if floor else f"Pick {pick['design']}."
    return f"Not robust: {why[0]}. {finding}".strip() if (why := doubt(results)) else finding


def _reason(results: ResultsFolder) -> str:
    pick, why = results.recommendation, doubt(results)
    design, sentences = pick["design"], [why[1]] if why else []
    if _all_wrong(results):
        sentences.append("Read the episodes before you pick one.")
    if len(results.contenders) == 1:
        return " ".join([*sentences, "With no rival to compare it with, no design is established."])
    if not pick["established"]:
        sentences += ["So far no design is established."] * _all_wrong(results)
        rank = f"{rank_of(results, design)} not shown to be worse"
        if results.in_waves:
            rank = "most accurate design of the last wave"
        sentences.append(f"If you must choose now, {design} is the {rank}.")
    else:
        others = "every other that calls a model" if results.floors else "every other"
        sentences.append(
            f"{'As scored, ' if why else ''}{design} is the {rank_of(results, design)} shown to be within "
            f"{say.margin(results.plan)} of, or better than, {others}."
        )
    if loss := pick["max_loss"]:
        sentences.append(
            f"It may lose up to {say.points(loss)} points of {results.measure}, against {pick['loss_against']}."
        )
    return " ".join(filter(None, [*sentences, runner_up(results), in_a_sentence(results)]))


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
    text = f"{subject} inconclusive: the data neither show a difference nor rule out one of {say.margin(results.plan)}."
    if any(row["items"] < row["max_items"] for row in results.stopping.values()):
        text += " Waves stop a design without waiting for its pairs to be settled."
    return text if results.recommendation["established"] else f"{text} A gap that matters may be there."


def _uneven(results: ResultsFolder) -> str:
    if not (pairs := [_names(pair) for pair in results.main_pairs if pair["p_bound"]]):
        return ""
    return (
        f"Unequal repeats or sizes of items call for a more cautious test, which was used for {say.listed(pairs, 3)}."
    )


def _more_items(results: ResultsFolder) -> str:
    pick = results.recommendation
    if pick["items_needed"] is None:
        return ""
    have = results.summary[pick["design"]]["items"]
    text = (
        f"About {say.count(pick['items_needed'] - have, 'more item')}, on top of these {have:,}, would give a 90% "
        "chance of establishing a design, if the gaps are as they look now."
    )
    return text + (" So few items make this a rough guess." if have < _FEW_ITEMS else "")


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
    if results.items_differ:
        known &= bool(results.rows(SECONDARY, **results.headline, metric="precise"))
    designs = [name for name, row in results.summary.items() if known and row["precise_mean"] is not None]
    turned = []
    for a, b in permutations(designs, 2):
        lead, (own, other) = round(sub(*shared_means(results, a, b)), 9), shared_means(results, a, b, "precise")
        if lead >= 0 and other - own > (1e-9 if lead else results.plan["margin"]):
            turned.append((a, b, own, other))
    if turned:
        a, b, own, other = max(turned, key=lambda found: found[3] - found[2])
        yield (
            f"{a} adds needless citations more often: counting those answers as wrong, it falls behind "
            f"{b}, with {say.percent(own)} against {say.percent(other)}{on_shared(results, a, b)}."
        )
