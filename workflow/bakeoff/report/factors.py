"""Which factor of a sweep matters: the verdict's sentence, and the section with its table."""

from collections.abc import Sequence
from math import ceil

from bakeoff.core.metrics import COST_RATIOS
from bakeoff.core.tables import FACTORS, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import ITEMS, Section, cell, interval, places, tabulate, text
from bakeoff.report.costs import NOUNS
from bakeoff.report.results import ResultsFolder

_VERDICTS = {"equivalent": "within the margin", "inconclusive": "cannot tell"}


def by_factor(results: ResultsFolder) -> dict[str, list[Row]]:
    """The headline's rows. Among several sweeps, a factor is named with its own."""
    rows, found = results.rows(FACTORS, **results.headline), dict[str, list[Row]]()
    for row in rows:
        found.setdefault(_name(row, rows), []).append(row)
    return found


def _name(row: Row, rows: Sequence[Row]) -> str:
    return str(row["factor"]) + f" of {row['sweep']}" * any(other["sweep"] != row["sweep"] for other in rows)


def _cost(results: ResultsFolder, row: Row, turned: bool) -> str:
    if not results.cost or not (ratio := row[COST_RATIOS[results.cost]]):
        return ""
    return f", at {say.times(1 / ratio if turned else ratio)} times the {NOUNS[results.cost]}"


def _dearest(results: ResultsFolder, rows: Sequence[Row]) -> str:
    """The level that is shown to cost most over another. Where accuracy does not choose, that may."""
    if not results.cost:
        return ""
    stem = COST_RATIOS[results.cost]
    shown = [row for row in rows if row[f"{stem}_low"] and not row[f"{stem}_low"] <= 1 <= row[f"{stem}_high"]]
    steps = [(row[stem], row["level"], row["against"]) for row in shown]
    ratio, dear, cheap = max([*steps, *((1 / ratio, b, a) for ratio, a, b in steps)], default=(1, "", ""))
    return f"; {dear} takes {say.times(ratio)} times the {NOUNS[results.cost]} of {cheap}" * (ratio >= 1.1)


def _dependence(row: Row) -> str:
    ends = (f"{say.gap(row[end])} with {row['depends_on']} {row[f'{end}_at']}" for end in ("most", "least"))
    return " and ".join(ends) if row["depends_on"] else ""


def _finding(results: ResultsFolder, name: str, rows: Sequence[Row]) -> str:
    """Only intervals that all lie within the margin say that a factor does not matter."""
    if mixed := [row for row in rows if row["depends_on"]]:
        row = max(mixed, key=lambda row: row["most"] - row["least"])
        return (
            f"What {name} does depends on {row['depends_on']}, so its average misleads ({row['level']} against "
            f"{row['against']}, in points: {_dependence(row)})."
        )
    if shown := [row for row in rows if row["verdict"] in ("better", "worse")]:
        row = max(shown, key=lambda row: abs(row["difference"]))
        turned = row["verdict"] == "worse"
        better, worse = (row["against"], row["level"]) if turned else (row["level"], row["against"])
        gain = say.gap(abs(row["difference"]))
        return f"Factor {name} matters ({better} over {worse}: {gain} points{_cost(results, row, turned)})."
    if not (known := [row for row in rows if row["pairs"]]):
        return f"Cannot tell for {name}: no two designs differ in it alone."
    reach = max(abs(row[f"difference_{end}"]) for row in known for end in ("low", "high"))
    within = f"{say.points(ceil(1000 * reach) / 1000)} points"
    if all(row["verdict"] == "equivalent" for row in rows):
        return f"Factor {name} does not matter on average (within {within}{_dearest(results, rows)})."
    if len(known) < len(rows):
        return f"Cannot tell for {name}: for some of its levels, no two designs differ in it alone."
    return f"Cannot tell for {name} (up to {within}{_dearest(results, rows)})."


def timing_caution(rows: Sequence[Row]) -> str:
    """A sentence to follow another, if it applies."""
    if not (names := list(dict.fromkeys(row["factor"] for row in rows if row["timed_apart"]))):
        return ""
    return f" The levels of {say.listed(names)} were timed in different runs, so their times may differ by load alone."


def factors_sentence(results: ResultsFolder) -> str:
    """For the verdict."""
    if results.nothing_right or not (factors := by_factor(results)):
        return ""
    found = " ".join(_finding(results, name, rows) for name, rows in factors.items())
    items = [row["items"] for rows in factors.values() for row in rows if row["pairs"]]
    if results.items_differ and items:
        found += f" This is on the {say.span(f'{min(items):,}', f'{max(items):,}')} items that the designs share."
    if results.cost == "seconds":
        found += timing_caution([row for rows in factors.values() for row in rows])
    return f"By the judge's grades alone: {found}" if results.labelled == 0 else found


def factors_section(results: ResultsFolder) -> Section:
    if not (rows := results.by_group(FACTORS)):
        return Section("factors", "")
    words = {
        **places(results.groups),
        "Factor": lambda row: _name(row, rows),
        "Level": text("level"),
        "Against": text("against"),
        "Verdict": lambda row: _VERDICTS.get(row["verdict"], row["verdict"]),
        "Depends on": _dependence,
    }
    numbers = {"Change": cell("difference", say.gap), "Interval": interval("difference", say.gap)}
    for measure, stem in COST_RATIOS.items():
        noun = NOUNS[measure].title()
        numbers |= {noun: cell(stem, say.ratio), f"{noun}, interval": interval(stem, say.ratio)}
    numbers |= {"Pairs": cell("pairs", say.number), **ITEMS}
    note = (
        "A change is in points, averaged over the pairs of designs that differ in that factor alone. Confounded: there "
        f"is no such pair. The intervals of one measure hold together, at {1 - results.plan['alpha']:.1%}."
    ).replace(".0%", "%")
    if results.in_waves:
        note += " Each row is on the items that all its designs ran, and its intervals hold at every look."
    found = tabulate("Each level against each other", rows, words, numbers, note + timing_caution(rows))
    return Section("factors", "Which factor matters", [*filter(None, [factors_sentence(results)])], found)
