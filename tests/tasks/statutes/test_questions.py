import re

import polars as pl
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.records import question_row
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.question_config import Counts
from bakeoff.tasks.corpus import QUESTION_COLUMNS
from bakeoff.tasks.statutes import questions as generator
from bakeoff.tasks.statutes.egov import read_laws
from bakeoff.tasks.statutes.library import Library
from study_folder import ROOT


@pytest.fixture(scope="module")
def corpus():
    return read_laws(ROOT / "data" / "statutes", {})


def generate(*arguments):
    rows = (question_row(question, QUESTION_COLUMNS) for question in generator.generate(*arguments))
    return QUESTIONS.plus(QUESTION_COLUMNS).from_rows(rows)


def articles_used(questions):
    items = questions.filter(language="ja")
    return [(row["law"], article) for row in items.to_dicts() for article in row["gold"] + row["anchor"]]


def test_gold_is_the_captioned_article_or_the_next_that_exists(corpus):
    living = corpus.filter(~pl.col("deleted")).to_dicts()
    place = {row["caption"]: number for number, row in enumerate(living)}
    for question in generate(Library(corpus), Counts(dev=3, test=8), 0).to_dicts():
        offset = question["type"] == "neighbour"
        expected = [living[place[caption] + offset] for caption in re.findall("「(.*?)」", question["question"])]
        assert [(row["law"], row["article"]) for row in expected] == [(question["law"], g) for g in question["gold"]]
        assert len(expected) == (2 if question["type"] == "pair" else 1)


@pytest.mark.parametrize("more", [Counts(dev=2, test=6), Counts(dev=5, test=3)])
def test_raising_a_count_keeps_the_earlier_questions(corpus, more):
    before, after = (generate(Library(corpus), counts, 0).to_dicts() for counts in (Counts(dev=2, test=3), more))
    assert all(question in after for question in before)


def test_too_few_eligible_articles_is_a_clear_error(corpus):
    with pytest.raises(BakeoffError, match=r"asks for 46 items .* too few eligible articles"):
        generate(Library(corpus), Counts(dev=6, test=40), 0)


def test_the_real_statutes_give_276_questions_that_share_no_article(shared):
    library = Library(read_laws(shared / "egov", {}))
    questions = generate(library, Counts(dev=6, test=40), 0)
    assert dict(questions["split"].value_counts().rows()) == {"dev": 36, "test": 240}
    assert len(set(articles_used(questions))) == len(articles_used(questions)) == 46 * 5
    assert not questions["question"].str.contains(r"[一二三四五六七八九十百千\d]条").any()
    assert questions.equals(generate(library, Counts(dev=6, test=40), 0))
    assert not questions.equals(generate(library, Counts(dev=6, test=40), 1))
