"""The verdict's sentences on how the scores came about: each with its count, and what to change."""

from collections.abc import Iterator, Sequence

from bakeoff.core import tables
from bakeoff.core.health import KINDS, SPOILING, is_alarming
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.advice import ADVICE
from bakeoff.report.blocks import Linked, listed_links
from bakeoff.report.links import episodes_link
from bakeoff.report.results import ResultsFolder


def meaning(kind: str) -> str:
    """Empty for a kind that a later bakeoff wrote."""
    return ADVICE[kind][0].rstrip(",") if kind in ADVICE else ""


def out_of(row: Row) -> int:
    """The episodes that a design has, and those that it lacks."""
    return round(float(row["episodes"] / row["share"]))


def link_to(row: Row) -> str:
    return episodes_link(row["kind"], row["design"], row)


def _sentence(results: ResultsFolder, kind: str, rows: Sequence[Row]) -> str:
    happened, in_a_study, elsewhere = ADVICE[kind]
    counts = [(f"{row['episodes']:,} of {out_of(row):,} episodes of {row['design']}", link_to(row)) for row in rows]
    where = listed_links(counts, 12, episodes_link(kind, group=results.headline))
    return Linked(f"{happened} in ", *where, f". {in_a_study if results.is_study else elsewhere}")


def health_alarms(results: ResultsFolder) -> Iterator[str]:
    """Where spoiled episodes could change the pick, they are told however few they are."""
    spoiled = results.recommendation["doubt"] == "spoiled"
    for kind in KINDS:
        rows = sorted((row for row in results.health if row["kind"] == kind), key=lambda row: -row["share"])
        # A floor has no reply to read, and no setting to raise.
        rows = [row for row in rows if kind != "no_answer" or row["design"] not in results.manifest["floors"]]
        if told := [row for row in rows if is_alarming(kind, row["share"]) or (spoiled and kind in SPOILING)]:
            yield _sentence(results, kind, told)
    here = {(row["design"], row["kind"]) for row in results.health if is_alarming(row["kind"], row["share"])}
    elsewhere = {
        f"{row['kind']} ({say.place(row)})": episodes_link(row["kind"], group=row)
        for row in results.by_group(tables.HEALTH)
        if is_alarming(row["kind"], row["share"]) and (row["design"], row["kind"]) not in here
    }
    if elsewhere:
        kinds = listed_links(list(elsewhere.items()), 4, "#health")
        yield Linked("Outside the verdict's split and condition, some episodes ran into ", *kinds, ".")


def doubt(results: ResultsFolder) -> tuple[str, str] | None:
    """Why the recommendation is not robust: in a clause for the headline, and in a sentence."""
    pick = results.recommendation
    design, other = pick["design"], pick["alternative"]
    if pick["doubt"] == "spoiled":
        met = {row["kind"] for row in results.health}
        what = "are missing" if met & set(SPOILING) <= {"missing"} else "the set-up spoiled"
        result = "no design would be established" if other == design else f"the choice would be {other}"
        return (
            f"the choice of {design} rests on episodes that {what}",
            f"Had they gone against {design}, {result}.",
        )
    dearer = (
        "It may cost far more than the others." if len(results.contenders) > 1 else "Any cost shown may be too low."
    )
    return {
        "replay_mismatch": ("tools replayed differently", "The same episodes could score otherwise another time."),
        "unknown_cost": (f"the cost of {design} is not known", dearer),
        "no_prices": (
            f"the choice of {design} rests on tokens, and those of different models are no price",
            "With prices for every design, another may be the cheapest.",
        ),
    }.get(pick["doubt"])
