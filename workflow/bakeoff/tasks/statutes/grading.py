"""Grading an answer by the articles that it cites."""

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import BOOL, FLOAT, KEY, TEXT
from bakeoff.tasks.grading import without_thinking
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support import Answer, assess


def evidence(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.select("question_id", "law", article="gold").explode("article")


def _cited(episodes: pl.DataFrame, library: Library, embeddings: bool) -> tuple[pl.Series, pl.DataFrame]:
    """Each episode's count of unsupported quotations, and its citations. Equal answers are read once."""
    said = ["answer", "question", "law", "anchor"]
    numbered = episodes.with_row_index("first").with_columns(pl.col("first").min().over(said))
    distinct = numbered.unique("first", maintain_order=True)
    answers = (
        Answer(without_thinking(text), question, law, tuple(anchor))
        for text, question, law, anchor in distinct.select(said).iter_rows()
    )
    quotes, rows = {}, []
    for first, assessment in zip(distinct["first"], assess(answers, library, embeddings), strict=True):
        quotes[first] = assessment.unsupported_quotes
        for law, article, support in assessment.cited:
            exists = library.get(law, article) is not None if law in library.english else None
            rows.append((first, law, article, exists, support))
    columns = {"first": pl.UInt32(), "law": TEXT, "article": TEXT, "exists": BOOL, "support": FLOAT}
    cited = numbered.select(*KEY, "first", "gold", "anchor", asked="law").join(
        pl.DataFrame(rows, schema=columns, orient="row"), on="first", maintain_order="left_right"
    )
    return numbered["first"].replace_strict(quotes, return_dtype=pl.Int64), cited


def grade(records: Records, library: Library, embeddings: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The scores, and the citations."""
    episodes = records.asked
    quotes, cited = _cited(episodes, library, embeddings)
    in_law = pl.col("law") == pl.col("asked")
    is_gold = in_law & pl.col("gold").list.contains(pl.col("article"))
    is_anchor = in_law & pl.col("anchor").list.contains(pl.col("article"))
    counts = cited.group_by(KEY).agg(
        citations=pl.len(),
        gold_cited=is_gold.sum(),
        others=(~is_gold & ~is_anchor).sum(),
        made_up=pl.col("exists").not_().sum(),
        wrong_citation=(~is_gold & ~is_anchor & pl.col("exists")).any(),
        gold_support=pl.col("support").filter(is_gold).min(),
    )
    correct = (pl.col("gold_cited") == pl.col("gold").list.n_unique()) & (pl.col("made_up") == 0)
    scores = (
        episodes.join(counts, on=KEY, how="left", maintain_order="left")
        .with_columns(pl.col("citations", "gold_cited", "others", "made_up").fill_null(0))
        .select(
            *KEY,
            "citations",
            "gold_support",
            unsupported_quotes=quotes,
            wrong_citation=pl.col("wrong_citation").fill_null(False),
            correct=correct,
            precise=correct & (pl.col("others") == 0),
            invented=pl.col("made_up") > 0,
            readable=pl.col("citations") > 0,
        )
    )
    return scores, cited.select(*KEY, "law", "article", "exists", "support")
