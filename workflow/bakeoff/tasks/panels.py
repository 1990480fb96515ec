"""What the built-in tasks add to the report: the sources of each episode, and for statutes the support score."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from bakeoff.core.records import by_episode
from bakeoff.core.tables import EPISODES, KEY, QUESTIONS, SCORES, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, cell, places, tabulate
from bakeoff.report.results import MEANINGS, Panels, ResultsFolder, SummaryColumn
from bakeoff.tasks.corpus import CITATIONS, CORPUS, EXPOSURE, SCORE_COLUMNS
from bakeoff.tasks.statutes.support import CAVEAT, THRESHOLD

_EXPOSURE = {"none": "never returned by a tool", "snippet": "seen as a snippet", "full": "read in full"}


class CorpusPanels(Panels):
    meanings = MEANINGS
    gold_heading: ClassVar[str]

    def name(self, source: Row) -> str:
        return str(source["article"])

    def sources(
        self, results: ResultsFolder, inputs: Path, episodes: pl.DataFrame
    ) -> Callable[[tuple[Any, ...]], dict[str, list[Row]]]:
        lists = {
            heading: by_episode(results.scan(table), episodes)
            for heading, table in ((self.gold_heading, EXPOSURE), ("Cited", CITATIONS))
        }
        named = {(row["law"], row["article"]) for found in lists.values() for rows in found.values() for row in rows}
        wanted = pl.LazyFrame(list(named), schema={"law": pl.String, "article": pl.String}, orient="row")
        corpus = results.scan(CORPUS, inputs).join(wanted, on=["law", "article"], how="semi", maintain_order="left")
        articles = {(row["law"], row["article"]): row for row in corpus.collect(engine="streaming").to_dicts()}

        def view(source: Row) -> Row:
            article = articles.get((source["law"], source["article"]), {})
            standing = "does not exist" if source.get("exists") is False else _EXPOSURE.get(source["exposure"])
            support = source.get("support") is not None and f"support {source['support']:.2f} (experimental)"
            return {
                "name": " ".join(filter(None, [self.name(source), article.get("caption")])),
                "detail": " · ".join(part for part in (standing, support) if part),
                "text": article.get("text"),
            }

        return lambda key: {heading: list(map(view, found.get(key, ()))) for heading, found in lists.items()}


class QAPanels(CorpusPanels):
    purpose = "give a short answer to each question"
    gold_heading = "Supporting documents"
    always_counted = {"Failed extractions": "no_extraction"}
    shows_relative_gap = True

    def warnings(self, results: ResultsFolder) -> list[str]:
        """Where many of a design's wrong answers hold the gold, the rules may be what fails."""
        if results.judges:
            return []
        # Beside a user's own scorer there is no exact match.
        wrong = results.scan(_SCORES).filter(~pl.col("correct"), pl.col("f1").is_not_null(), **results.headline)
        golds = results.scan(QUESTIONS).select("split", "question_id", "gold").explode("gold")
        episodes = wrong.join(golds, on=["split", "question_id"]).group_by(KEY).agg(holds=_holds_gold().any())
        counts = episodes.group_by("design").agg(pl.col("holds").sum(), pl.len()).sort("design").collect()
        many = [
            f"{holding:,} of {total:,} of {design}"
            for design, holding, total in counts.rows()
            if holding >= max(_FEWEST_HOLDING, _SHARE_HOLDING * total)
        ]
        told = (
            f"Many wrong answers hold the gold's words or digits: {say.listed(many, 4)}. They may be right in a form "
            "that no rule credits. Read some, and add alternatives to the gold or grade with a judge "
            "(docs/free-text.md)."
        )
        return [told] if many else []


_SCORES = SCORES.plus(SCORE_COLUMNS)
_LISTED = 500
_FEWEST_HOLDING, _SHARE_HOLDING = 5, 0.2


def _holds_gold() -> pl.Expr:
    """All its words, or its digits whatever the scale. An option's letter, a yes or one digit is met by chance."""
    sides = [pl.col(name).str.to_lowercase() for name in ("gold", "extracted")]
    words, said = (
        side.str.extract_all(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\d+(?:[.,]\d+)*|[\p{L}--\p{Han}]+") for side in sides
    )
    digits, given = (side.str.replace_all(r"\D", "").str.strip_chars("0") for side in sides)
    has_words = (words.list.len() > 0) & (words.list.set_difference(said).list.len() == 0)
    has_digits = (digits.str.len_chars() > 1) & (digits == given) & ~sides[0].str.contains(r"\p{L}")
    return (has_words | has_digits) & ~sides[0].str.contains(r"^\W*(?:[a-z\d]|yes|no|true|false)\W*$")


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
