"""The verdict in plain sentences: what to pick, what that gains and costs, how sure it is, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.core.metrics import PASSED
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.about import what_differs
from bakeoff.report.costs import cheaper_rivals, gain_and_cost, rank_of, result_and_cost, runner_up, unknown_costs
from bakeoff.report.designs import near_the_best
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
        if not results.recommendation["established"]:
            sentences.append("That is each pair by itself; a pick must pass a stricter test, against all its rivals.")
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


_IN_VIEW = ("Requirements", "Factors", "The judge", "The scorer", "Other conditions", "Waves", "Health")


@dataclass(frozen=True)
class Verdict:
    """`alarms` come first, then the headline and the `answer`. `points` add to that, after the table."""

    headline: str
    answer: dict[str, str]
    alarms: list[str]
    points: dict[str, str]

    @property
    def reason(self) -> str:
        return " ".join(self.answer.values())

    @property
    def notes(self) -> dict[str, str]:
        """The points that stay in view."""
        return {label: text for label, text in self.points.items() if label in _IN_VIEW}

    @property
    def details(self) -> dict[str, str]:
        """The points that are a click or a flag away."""
        return {label: text for label, text in self.points.items() if label not in _IN_VIEW}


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
        "Other conditions": conditions_sentence(results),
        "Waves": waves_sentence(results),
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
    floor = next((floor.headline for floor in floors if floor.headline), "")
    answer = {
        "Gain and cost": "" if has_no_pick else gain_and_cost(results),
        "How sure": "On these data there is no pick." if has_no_pick else _how_sure(results),
        "Next": _next_step(results, bool(floor), bool(alarms or results.warnings)),
    }
    answer, points = ({label: text for label, text in part.items() if text} for part in (answer, points))
    return Verdict(_headline(results, floor), answer, alarms, points)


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
        bet = f"{pick['design']} is the best bet{' that calls a model' * bool(floor)}, but"
        finding = f"{bet if results.chances else 'On these data,'} no design is established{also}."
    elif why_not_robust(results):
        finding = f"Besides, {floor}." if floor else ""
    else:
        finding = f"Pick {pick['design']} only if you need a model: {floor}." if floor else f"Pick {pick['design']}."
    return f"Not robust: {why[0]}. {finding}".strip() if (why := why_not_robust(results)) else finding


def _how_sure(results: ResultsFolder) -> str:
    pick, why = results.recommendation, why_not_robust(results)
    design, sentences = pick["design"], [why[1]] if why else []
    if len(results.contenders) == 1:
        kind = "design here" if len(results.summary) == 1 else "design here that calls a model"
        sentences.append(f"{design} is the only {kind}, so this report describes it and makes no choice.")
    elif len(results.contenders) - len(ruled_out(results)) == 1:
        sentences.append(f"{design} is the only design that the requirements do not rule out.")
        sentences.append(f"It is {'not yet ' * bool(results.summary[design]['may_miss'])}shown to meet them.")
        sentences.append("It got no question right." * (pick["doubt"] == "nothing_right"))
    elif pick["established"]:
        basis = "By the judge's grades, " if results.labelled == 0 else "As scored, "
        sentences.append(basis * bool(why) + _what_is_shown(results))
    else:
        sentences.append(_advice(results))
    if loss := pick["max_loss"]:
        sentences.append(f"It may be up to {say.points(loss)} points behind {pick['loss_against']}.")
    return " ".join(filter(None, sentences))


def _what_is_shown(results: ResultsFolder) -> str:
    design = results.recommendation["design"]
    meet = "meet the requirements and " * bool(results.plan.get("require"))
    others = "that is not ruled out" if ruled_out(results) else "that calls a model" * bool(results.floors)
    shown = f"shown to {meet}lose less than {say.margin(results.plan)} to any other design {others}".strip()
    if not cheaper_rivals(results):
        return f"{design} is {shown}."
    cheaper = {"seconds": "faster design", "tokens": "design with fewer tokens"}.get(
        results.cost or "", "cheaper design"
    )
    return f"{design} is {shown}. That is not shown for any {cheaper}."


def _advice(results: ResultsFolder) -> str:
    design, chances = results.recommendation["design"], results.chances
    if not chances:
        return f"An earlier bakeoff named {design}, by a rule that is no longer used: run or rescore for advice."
    own, best, second = chances[design], near_the_best(results), runner_up(results)
    chance = say.chance(own) + (f", against {say.chance(chances[second])} for {second}" if second in chances else "")
    if any(results.summary[name]["may_miss"] for name in chances):
        return f"{design} is the best bet, given the requirements. Its chance to be {best} is {chance}."
    if own == max(chances.values()):
        return f"{design} is the likeliest to be {best}: its chance is {chance}."
    likely = "likely" if own >= _LIKELY else "nearly as likely as any"
    return f"{design} is the {rank_of(results, design)} that is {likely} to be {best}: its chance is {chance}."


_REMEDIES = {
    "model_changed": "Name a fixed version of the model in the config, and run again.",
    "spoiled": "Mend what the warnings name, and run those episodes again.",
    "replay_mismatch": "Make the tools repeatable, and run again.",
    "nothing_right": "Read the episodes, and check the scorer and the gold answers.",
    "unknown_cost": "Meter or fill in the missing cost, and run again.",
    "no_prices": "Give every model's prices, and run again.",
    "labels_not_random": "Draw the items by lot, and label all their answers.",
    "extra_batches": "Confirm the result on new items, with the batches of labels planned beforehand.",
}


def _next_step(results: ResultsFolder, floor_holds: bool, has_warnings: bool) -> str:
    """One thing: first what makes the scores unsound, then what leaves the pick open."""
    pick, design = results.recommendation, results.recommendation["design"]
    if remedy := _REMEDIES.get("nothing_right" if results.nothing_right else pick["doubt"]):
        return remedy
    if gate := results.manifest.get("gate"):
        if gate["outcome"] == PASSED:
            return "The gate passed, so the change may go in."
        return "Hold the change back until the gate passes."
    if len(ruled_out(results)) == len(results.contenders):
        return "Relax a requirement, or try a design that is cheaper or faster."
    if results.labelled is not None and (labels := more_labels(results)):
        return labels
    if results.summary[design]["may_miss"]:
        return f"Measure {design} on more items, with none missing, to see whether it meets the requirements."
    if len(results.contenders) == 1:
        return "Add a second design, to have something to compare."
    if not pick["established"]:
        return _more_items(results)
    if floor_holds:
        return "Check whether you need a model at all."
    if results.headline["split"] != "test":
        return "Confirm it on the test split."
    return f"Read the warnings, and if none stands in the way, ship {design}." if has_warnings else f"Ship {design}."


def _more_items(results: ResultsFolder) -> str:
    pick = results.recommendation
    if pick["items_needed"] is None:
        return "Run a larger study, or take the best bet if you can bear what it may lose."
    have = results.items(pick["design"])
    text = (
        f"Run about {say.count(pick['items_needed'] - have, 'more item')}, on top of these {have:,}, for a 90% "
        "chance of a pick if the gaps stay."
    )
    return text + " So few items make this a rough guess." * (have < _FEW_ITEMS)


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
