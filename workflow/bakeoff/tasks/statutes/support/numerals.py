"""The numbers in a description and in an article: cross-references, periods, sums and head counts."""

from functools import lru_cache

from kanjize import number2kanji


@lru_cache(maxsize=8192)
def _spelt(article: str) -> str:
    number, *branches = (number2kanji(int(part)) for part in article.split("-"))
    return "の".join([f"第{number}条", *branches])


def refers_to(text: str, article: str) -> bool:
    """Whether the text of a statute mentions the article with this id."""
    return _spelt(article) in text
