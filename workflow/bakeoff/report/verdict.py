"""The verdict in plain sentences: what to pick, how it stands to the floor and its rivals, and what is still open."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.about import what_differs
from bakeoff.report.costs import cheaper_rivals, price_of_the_lead, rank_of, result_and_cost, runner_up, unknown_costs
from bakeoff.report.factors import factors_sentence
from bakeoff.report.health import health_alarms, why_not_robust
from bakeoff.report.judge import judge_sentences, more_labels
from bakeoff.report.pairs import conditions_sentence
from bakeoff.report.preregistration import UNKNOWN, changes_after_a_look, preregistration_status
from bakeoff.report.requirements import requirements_sentences, ruled_out, unlike_loads, unmet_headline
from bakeoff.report.results import ResultsFolder, on_shared, shared_means, turned_by_precise
from bakeoff.report.waves import waves_sentence
from bakeoff.study.config import BASE


@dataclass(frozen=True)
class Standing:
    sentence: str
    headline: str = ""
    """The clause for the headline, where the floor beats or ties the named design."""


def _against_floors(results: ResultsFolder) -> Iterator[Standing]:
    """The most accurate floor comes first."""
    design = results.recommendation["design"]
    floors = [name for name in results.floors if name in results.summary and design not in results.floors]
    means = {floor: shared_means(results, floor, design) for floor in floors}
    for floor in sorted(floors, key=lambda name: -means[name][0]):
        pair, named = results.pair(floor, design), f"{floor}, which calls no model"
        (theirs, ours), lead = map(say.percent, means[floor]), means[floor][0] - means[floor][1]
        where = on_shared(results, floor, design)
        if say.winner(pair) == floor:
            all_lose = all(say.winner(results.pair(floor, name)) == floor for name in results.contenders)
            beaten = "every design that does" if all_lose and len(results.contenders) > 1 else design
            against = ours if beaten == design else f"{ours} for {design}"
            yield Standing(
                f"The floor is better: {named}, beats {beaten}, with {theirs} against {against}{where}.",
                "the floor is better",
            )
        elif say.winner(pair) == design:
            yield Standing(f"{design} is better than {named}: {ours} against {theirs}{where}.")
        elif pair["verdict"] == "equivalent":
            yield Standing(
                f"{design} is equivalent, within {say.margin(results.plan)}, to {named}: "
                f"{ours} against {theirs}{where}.",
                f"the floor ties with {design}",
            )
        elif round(lead, 9) >= 0:
            scored = "scored higher than" if round(lead, 9) else "scored as high as"
            yield Standing(
                f"The floor {scored} {design}: {named}, has {theirs} against {ours}{where}. That pair is inconclusive.",
                f"the floor {scored} {design}",
            )
        else:
            yield Standing(f"{design} is not shown to beat {named}: {ours} against {theirs}{where}.")


def _listed(pairs: list[str]) -> str:
    """An "and" between two pairs would read as one between two designs."""
    return "; ".join(pairs if len(pairs) <= 4 else [*pairs[:3], "and others"])


def _settled_pairs(results: ResultsFolder) -> str:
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
    if len(winners) > 3:
        sentences.append(f"In all, {sum(map(len, beaten.values())):,} pairs have a winner.")
    if equivalent := [say.pair_name(pair) for pair in results.main_pairs if pair["verdict"] == "equivalent"]:
        sentences.append(f"Equivalent within {say.margin(results.plan)}: {_listed(equivalent)}.")
    text = " ".join(sentences)
    return f"By the judge's grades alone: {text}" if text and results.labelled == 0 else text


def _inconclusive(results: ResultsFolder) -> list[Row]:
    return [pair for pair in results.main_pairs if pair["verdict"] == "inconclusive"]


def _open_pairs(results: ResultsFolder) -> str:
    if not (unsettled := len(_inconclusive(results))):
        return ""
    total = len(results.main_pairs)
    pick, margin = results.recommendation, say.margin(results.plan)
    share = f"all {total} pairs" if unsettled == total else f"{unsettled} of the {total} pairs"
    if pick["established"] and not results.nothing_right:
        which = "Which design" if total == 1 else f"In {share}, which design"
        text = (
            f"{which} is the more accurate is not settled, but the pick does not need that: {pick['design']} is shown "
            f"to lose less than {margin} to any rival{' that is not ruled out' * bool(ruled_out(results))}."
        )
    else:
        subject = "The comparison is" if total == 1 else f"{share.capitalize()} {'is' if unsettled == 1 else 'are'}"
        text = f"{subject} inconclusive: the data neither show a difference nor rule out one of {margin}."
    if any(row["items"] < row["max_items"] for row in results.stopping.values()):
        text += " Waves stop a design without waiting for its pairs to be settled."
    return text if pick["established"] else f"{text} A gap that matters may be there."


def _cautious_test(results: ResultsFolder) -> str:
    if results.labelled or not (pairs := [say.pair_name(pair) for pair in results.main_pairs if pair["p_bound"]]):
        return ""
    return f"Unequal repeats or sizes of items call for a more cautious test, which was used for {_listed(pairs)}."


_FEW_ITEMS, _LIKELY = 30, 0.8
_UNCHECKED = "An earlier bakeoff made these results, and did not check whether the pick is robust. Run or rescore them."


@dataclass(frozen=True)
class Verdict:
    """`alarms` are what the reader must see before acting on the headline."""

    headline: str
    reason: str
    alarms: list[str]
    points: dict[str, str]


def verdict(results: ResultsFolder) -> Verdict:
    floors = list(_against_floors(results))
    is_void = results.nothing_right and len(results.contenders) > 1
    has_no_pick = is_void or len(ruled_out(results)) == len(results.contenders) > 1
    points = {
        "Requirements": requirements_sentences(results),
        "Result and cost": "" if has_no_pick else result_and_cost(results),
        "Factors": factors_sentence(results),
        f"The {results.grader}": judge_sentences(results),
        "Besides their graphs": what_differs(results),
        "Against the floor": " ".join(floor.sentence for floor in floors if not floor.headline),
        "Settled": "" if is_void else _settled_pairs(results),
        "Still open": _open_pairs(results),
        "To settle it": _more_items(results) if results.labelled is None else more_labels(results),
        "Other conditions": conditions_sentence(results),
        "The test": _cautious_test(results),
        "Health": "" if results.has_health else _UNCHECKED,
        "Preregistration": _standing(results),
    }
    alarms = [
        *changes_after_a_look(results),
        *health_alarms(results),
        *unknown_costs(results),
        *unlike_loads(results),
        *_pilot(results),
        *(floor.sentence for floor in floors if floor.headline),
        *_rankings(results),
    ]
    headline = _headline(results, next((floor.headline for floor in floors if floor.headline), ""))
    return Verdict(headline, _reason(results), alarms, {label: text for label, text in points.items() if text})


def _headline(results: ResultsFolder, floor: str) -> str:
    """What is not robust says so first, and never tells the reader to pick."""
    pick, also = results.recommendation, f", and {floor}" if floor else ""
    if not results.nothing_right and (unmet := unmet_headline(results)):
        finding = f"{unmet}{also}."
    elif len(results.contenders) == 1:
        score = say.percent(results.summary[pick["design"]]["accuracy"])
        finding = f"{pick['design']} reaches {score} {results.measure}{also}."
    elif results.nothing_right:
        finding = f"No design{' that calls a model' if results.floors else ''} got a question right{also}."
    elif not pick["established"]:
        finding = f"On these data, no design is established{also}."
    elif why_not_robust(results):
        finding = f"Besides, {floor}." if floor else ""
    else:
        finding = f"Pick {pick['design']} only if you need a model: {floor}." if floor else f"Pick {pick['design']}."
    return f"Not robust: {why[0]}. {finding}".strip() if (why := why_not_robust(results)) else finding


def _reason(results: ResultsFolder) -> str:
    pick, why = results.recommendation, why_not_robust(results)
    design, sentences = pick["design"], [why[1]] if why else []
    if len(results.contenders) == 1:
        kind = "design here" if len(results.summary) == 1 else "design here that calls a model"
        return " ".join([*sentences, f"{design} is the only {kind}, so this report describes it and makes no choice."])
    if results.nothing_right:
        sentences.append("So there is no pick. Read the episodes, and check the scorer and the gold answers.")
        return " ".join(filter(None, [*sentences, waves_sentence(results)]))
    margin, left = say.margin(results.plan), len(results.contenders) - len(ruled_out(results))
    meet = "meet the requirements and " * bool(results.plan.get("require"))
    if not left:
        return " ".join(filter(None, [*sentences, "So there is no pick.", waves_sentence(results)]))
    if left == 1:
        sentences.append(f"{design} is the only design that the requirements do not rule out.")
        sentences.append("It is shown to meet them." * (not results.summary[design]["may_miss"]))
        sentences.append("It got no question right." * (pick["doubt"] == "nothing_right"))
    elif not pick["established"]:
        # In waves a design may be clear of its rivals, and still wait for a cheaper one to be decided.
        if not why and not results.in_waves:
            sentences.append(
                f"No design is shown to {meet}be better than, or within {margin} of, all its rivals at once."
            )
        sentences.append(_advice(results))
    else:
        others = "every other that calls a model" if results.floors else "every other"
        others = "every other that is not ruled out" if ruled_out(results) else others
        shown = f"shown to {meet}be within {margin} of, or better than, {others}"
        if len(cheaper := cheaper_rivals(results)) == len(results.contenders) - 1:
            claim = f"{design} is {shown}, and no {'faster' if results.cost == 'seconds' else 'cheaper'} design is."
        else:
            claim = f"{design} is the {rank_of(results, design)} {shown}."
        basis = "By the judge's grades" if results.labelled == 0 else "As scored"
        sentences += [f"{basis}, {claim}" if why else claim, price_of_the_lead(results, cheaper)]
    if loss := pick["max_loss"]:
        sentences.append(
            f"It may lose up to {say.points(loss)} points of {results.measure}, against {pick['loss_against']}."
        )
    return " ".join(filter(None, [*sentences, runner_up(results), waves_sentence(results)]))


def _advice(results: ResultsFolder) -> str:
    design, margin = results.recommendation["design"], say.margin(results.plan)
    if not results.chances:
        return f"An earlier bakeoff named {design}, by a rule that is no longer used: run or rescore for advice."
    own = results.chances[design]
    likeliest = sorted(results.chances, key=lambda name: -results.chances[name])
    if own < _LIKELY and design == likeliest[0]:
        rank = "likeliest"
    else:
        rank = f"{rank_of(results, design)} that is {'likely' if own >= _LIKELY else 'nearly as likely as any'}"
    among = " that is not ruled out" * (len(results.chances) < len(results.contenders))
    rivals = [f"{say.chance(results.chances[name])} for {name}" for name in likeliest if name != design]
    claim = f"the {rank} to be within {margin} of the best{among}: its chance"
    if any(results.summary[name]["may_miss"] for name in results.chances):
        claim = f"the best bet, given the requirements. Its chance to be within {margin} of the best{among}"
    return f"If you must choose now, {design} is {claim} is {say.chance(own)}, against {say.listed(rivals, 4)}."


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
    record = results.manifest["preregistration"]
    text = {
        UNKNOWN: "bakeoff compare cannot tell whether this comparison was planned before the results were seen.",
        "exploratory": "Not preregistered, so the study is exploratory: no plan was frozen before the results.",
        "frozen": "Preregistered: the protocol was frozen before the test split ran.",
        "frozen_after_test": "The protocol was frozen after the test split had run, so it is no true preregistration.",
    }[preregistration_status(results)]
    if not results.is_study and len(results.summary) == 1:
        return ""
    if deviations := len(record["deviations"]):
        text += f" The report lists {say.count(deviations, 'deviation')}."
    if record.get("plan_changed"):
        text += " The analysis plan has changed since the freeze, so every comparison is post hoc."
    return text


def _pilot(results: ResultsFolder) -> Iterator[str]:
    split, condition = results.headline["split"], results.headline["condition"]
    if split != "test":
        yield f"This is a pilot on the {split} split. There is no test split here, so nothing below is confirmed."
    if condition != BASE:
        yield f"There is no {BASE} condition; the verdict is for {condition}, and is secondary."


def _rankings(results: ResultsFolder) -> Iterator[str]:
    if turned := turned_by_precise(results):
        a, b = turned
        own, other = map(say.percent, shared_means(results, a, b, "precise"))
        yield (
            f"{a} cites extra {results.panels.cited} more often: counting those answers as wrong, it falls behind "
            f"{b}, with {own} against {other}{on_shared(results, a, b)}."
        )
