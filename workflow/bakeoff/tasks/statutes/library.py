"""The corpus as something to look articles up in."""

from dataclasses import dataclass

import polars as pl

from bakeoff.tasks.statutes.laws import ENGLISH, Laws


@dataclass(frozen=True)
class Article:
    law: str
    id: str
    caption: str
    text: str
    deleted: bool


class Library:
    def __init__(self, corpus: pl.DataFrame) -> None:
        self.rows = [Article(*row) for row in corpus.select("law", "article", "caption", "text", "deleted").rows()]
        names = corpus.unique("law", maintain_order=True).select("law", "law_en", "aliases").rows()
        self.english: dict[str, str | None] = {law: english or ENGLISH.get(law) for law, english, _ in names}
        self.laws = Laws({law: [*([english] if english else []), *aliases] for law, english, aliases in names})
        self.articles = [article for article in self.rows if not article.deleted]
        self._places = {(article.law, article.id): place for place, article in enumerate(self.articles)}

    def get(self, law: str, article: str) -> Article | None:
        """A deleted article does not exist."""
        place = self._places.get((law, article))
        return None if place is None else self.articles[place]

    def beside(self, article: Article, offset: int) -> Article | None:
        """The article of the same law that is `offset` existing articles further on."""
        place = self._places[article.law, article.id] + offset
        if 0 <= place < len(self.articles) and self.articles[place].law == article.law:
            return self.articles[place]
        return None
