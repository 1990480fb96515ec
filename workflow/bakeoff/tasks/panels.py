"""What the tasks over a corpus add to the report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from bakeoff.core.records import by_episode
from bakeoff.core.tables import Row
from bakeoff.report.results import MEANINGS, Panels, ResultsFolder
from bakeoff.tasks.tables import CITATIONS, CORPUS, EXPOSURE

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
