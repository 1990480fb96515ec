"""The verdict's sentences on the pairs: which are settled, and which are still open."""

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder


def _listed(pairs: list[str]) -> str:
    """An "and" between two pairs would read as one between two designs."""
    return "; ".join(pairs if len(pairs) <= 4 else [*pairs[:3], "and others"])


def settled(results: ResultsFolder) -> str:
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
    return " ".join(sentences)


def _inconclusive(results: ResultsFolder) -> list[Row]:
    return [pair for pair in results.main_pairs if pair["verdict"] == "inconclusive"]


def still_open(results: ResultsFolder) -> str:
    if not (unsettled := len(_inconclusive(results))):
        return ""
    total = len(results.main_pairs)
    pick, margin = results.recommendation, say.margin(results.plan)
    share = f"all {total} pairs" if unsettled == total else f"{unsettled} of the {total} pairs"
    if pick["established"] and not results.nothing_right:
        which = "Which design" if total == 1 else f"In {share}, which design"
        text = (
            f"{which} is the more accurate is not settled, but the pick does not need that: {pick['design']} is shown "
            f"to lose less than {margin} to any rival."
        )
    else:
        subject = "The comparison is" if total == 1 else f"{share.capitalize()} {'is' if unsettled == 1 else 'are'}"
        text = f"{subject} inconclusive: the data neither show a difference nor rule out one of {margin}."
    if any(row["items"] < row["max_items"] for row in results.stopping.values()):
        text += " Waves stop a design without waiting for its pairs to be settled."
    return text if pick["established"] else f"{text} A gap that matters may be there."


def cautious_test(results: ResultsFolder) -> str:
    if not (pairs := [say.pair_name(pair) for pair in results.main_pairs if pair["p_bound"]]):
        return ""
    return f"Unequal repeats or sizes of items call for a more cautious test, which was used for {_listed(pairs)}."
