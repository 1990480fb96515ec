"""What the statutes task adds to the report: support, and the episodes that ran with another citation reader."""

import polars as pl

from bakeoff.core.tables import EPISODES, KEY, SCORES, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, cell, places, tabulate
from bakeoff.report.results import ResultsFolder, SummaryColumn
from bakeoff.tasks.panels import CorpusPanels
from bakeoff.tasks.statutes.support.measured import CAVEAT, THRESHOLD
from bakeoff.tasks.tables import SCORE_COLUMNS

_SCORES = SCORES.plus(SCORE_COLUMNS)
_LISTED = 500


def _support(results: ResultsFolder) -> pl.DataFrame:
    return results.scan(_SCORES).filter("correct", **results.headline).select("design", "gold_support").collect()


class StatutePanels(CorpusPanels):
    purpose = "find the article of a Japanese law that deals with something, and cite it"
    cited = "articles"
    gold_heading = "Gold"
    shows_gold = False
    error_kinds = {
        "no_citation": "the answer cites no article",
        "invented": "the answer cites an article that does not exist",
    }

    def name(self, source: Row) -> str:
        return f"{source['law']} {source['article']}"

    def summary_columns(self, results: ResultsFolder) -> list[SummaryColumn]:
        """For each design, the share of its scored correct answers that are unsupported."""
        scored = _support(results)
        if scored["gold_support"].is_null().all():
            return []
        shares = scored.drop_nulls().group_by("design").agg((pl.col("gold_support") < THRESHOLD).mean())
        footnote = "*Unsupported, which is experimental: correct answers that seem to misreport the article."
        return [SummaryColumn("Unsupported*", dict(shares.rows()), footnote)]

    def counts(self, results: ResultsFolder) -> list[tuple[pl.LazyFrame, dict[str, pl.Expr]]]:
        return [(results.scan(_SCORES), {"With an unsupported quotation": pl.col("unsupported_quotes") > 0})]

    def sections(self, results: ResultsFolder) -> list[Section]:
        return [*self._calibration(results), *self._older_reader(results)]

    def _calibration(self, results: ResultsFolder) -> list[Section]:
        support = _support(results)["gold_support"]
        meaning = (
            f"Unsupported is the share of correct answers whose account of a gold article has support under "
            f"{THRESHOLD:g}, of those that could be scored ({support.count():,} of {support.len():,})."
        )
        return [Section("support", "The support score", [meaning, CAVEAT])] if support.count() else []

    def _older_reader(self, results: ResultsFolder) -> list[Section]:
        current = results.manifest.get("reader")
        older = results.scan(EPISODES).filter(pl.col("reader") != pl.lit(current, pl.String)).select(KEY).collect()
        if older.is_empty():
            return []
        # A whole design usually ran with one reader, so a row for each keeps the list short.
        rows = older.group_by("split", "condition", "design", maintain_order=True).agg(
            pl.col("question_id").unique(maintain_order=True), pl.len()
        )
        words: Columns = {
            **places(results.groups),
            **DESIGN,
            "Questions": lambda row: say.listed(row["question_id"], _LISTED),
        }
        why = (
            f"The reader has changed since {say.count(older.height, 'episode')} ran. All were scored with the present "
            "one, but their tools and checks used the earlier one."
        )
        found = tabulate("The episodes", rows.to_dicts(), words, {"Episodes": cell("len", say.number)})
        return [Section("reader", "Episodes that ran with an older citation reader", [why], found)]
