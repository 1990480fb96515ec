"""Grading an answer by the articles that it cites."""

import polars as pl

from bakeoff.study.tables import KEY
from bakeoff.tasks.base import Grades
from bakeoff.tasks.statutes.citations import read_citations
from bakeoff.tasks.statutes.library import Library


def evidence(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.select("question_id", "law", article="gold").explode("article")


def _cited(episodes: pl.DataFrame, library: Library) -> pl.DataFrame:
    answers = episodes.select("answer", "law").unique()
    rows = [
        (answer, asked, law, article, library.get(law, article) is not None if law in library.english else None)
        for answer, asked in answers.rows()
        for law, article in read_citations(answer, library.laws, asked)
    ]
    schema = pl.Schema({**dict.fromkeys(("answer", "asked", "law", "article"), pl.String), "exists": pl.Boolean})
    cited = pl.DataFrame(rows, schema=schema, orient="row")
    return episodes.rename({"law": "asked"}).join(cited, on=["answer", "asked"], maintain_order="left_right")


def grade(episodes: pl.DataFrame, corpus: pl.DataFrame) -> Grades:
    cited = _cited(episodes.select(*KEY, "answer", "law", "gold", "anchor"), Library(corpus))
    in_law = pl.col("law") == pl.col("asked")
    is_gold = in_law & pl.col("gold").list.contains(pl.col("article"))
    is_anchor = in_law & pl.col("anchor").list.contains(pl.col("article"))
    counts = cited.group_by(KEY).agg(
        citations=pl.len(),
        gold_cited=is_gold.sum(),
        others=(~is_gold & ~is_anchor).sum(),
        made_up=pl.col("exists").not_().sum(),
    )
    correct = (pl.col("gold_cited") == pl.col("gold").list.n_unique()) & (pl.col("made_up") == 0)
    scores = (
        episodes.join(counts, on=KEY, how="left", maintain_order="left")
        .with_columns(pl.col("citations", "gold_cited", "others", "made_up").fill_null(0))
        .select(
            *KEY,
            "citations",
            correct=correct,
            precise=correct & (pl.col("others") == 0),
            invented=pl.col("made_up") > 0,
            readable=pl.col("citations") > 0,
        )
    )
    return Grades(scores, cited.select(*KEY, "law", "article", "exists"))
