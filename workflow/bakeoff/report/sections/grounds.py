"""The tables behind the verdict, for those of its figures that no other table has."""

from collections import Counter
from collections.abc import Iterator

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Table, cell, tabulate, text
from bakeoff.report.costs import cost_ratio, extra_cost
from bakeoff.report.results import ResultsFolder
from bakeoff.report.shared_items import shared_means, turned_by_precise

_VERDICTS = {"a_better": "have a winner", "b_better": "have a winner"}


def _figures(results: ResultsFolder) -> Iterator[tuple[str, str]]:
    pick, design = results.recommendation, results.recommendation["design"]
    if results.pairs or len(results.groups) > 1:
        yield "The margin: a gap smaller than this is taken not to matter", say.margin(results.plan)
    if pick["max_loss"]:
        yield (
            f"The most that {design} may lose, to {pick['loss_against']}: the largest of its one-sided bounds, "
            f"which hold for all rivals at once at alpha {results.plan['alpha']:g}",
            f"{say.points(pick['max_loss'])} points",
        )
    if pick["items_needed"] is not None:
        yield "Items so far", say.number(results.items(design))
        more = pick["items_needed"] - results.items(design)
        yield "More items for a 90% chance of establishing a design, if the gaps stay", say.number(more)
    if results.pairs:
        yield "Pairs that the verdict covers", say.number(len(results.main_pairs))
        kinds = Counter(_VERDICTS.get(pair["verdict"], f"are {pair['verdict']}") for pair in results.main_pairs)
        yield from ((f"Of those, pairs that {kind}", say.number(count)) for kind, count in kinds.items())
    if row := next(iter(results.stopping.values()), None):
        yield "Looks that the plan allows", say.number(row["looks"])
        yield "Items that the plan allows", say.number(row["max_items"])
    if results.items_differ and (turned := turned_by_precise(results)):
        shared = say.count(min(map(results.items, turned)), "item")
        for name, other, mean in zip(turned, turned[::-1], shared_means(results, *turned, "precise"), strict=True):
            yield f"Precise accuracy of {name}, on the {shared} that {other} also ran", say.percent(mean)
    if deviations := results.manifest["preregistration"]["deviations"]:
        yield "Deviations from the plan", say.number(len(deviations))


def _beside_the_pick(results: ResultsFolder) -> list[Table]:
    pick = results.recommendation["design"]

    def beside(design: str) -> Row:
        theirs, ours = shared_means(results, design, pick)
        items, ratio = min(map(results.items, (design, pick))), cost_ratio(results, design, pick)
        return {"design": design, "items": items, "theirs": theirs, "ours": ours, "lead": theirs - ours, "ratio": ratio}

    def extra(row: Row) -> str:
        return (
            "" if row["ratio"] in (None, 1) else f"{extra_cost(row['ratio'])} {'more' if row['ratio'] > 1 else 'less'}"
        )

    def dearer(row: Row) -> str:
        return f"{say.times(1 / row['ratio'])} times as much" if row["ratio"] and row["ratio"] < 1 else ""

    numbers: Columns = {
        "Shared items": cell("items", say.number),
        "Its score": cell("theirs", say.percent),
        f"Score of {pick}": cell("ours", say.percent),
        "Its lead, points": cell("lead", say.gap),
        f"Times the {results.cost}": cell("ratio", say.ratio),
        "That is": extra,
        f"{pick} takes": dearer,
    }
    rows = [beside(design) for design in results.summary if design != pick]
    note = f"Scores are {results.measure}, on the items that both ran."
    return tabulate(f"Each other design beside {pick}", rows, DESIGN, numbers, note)


def grounds(results: ResultsFolder) -> list[Table]:
    rows = [{"figure": figure, "value": value} for figure, value in _figures(results)]
    found = tabulate("The figures behind the verdict", rows, {"Figure": text("figure")}, {"Value": text("value")})
    return [*found, *_beside_the_pick(results)]
