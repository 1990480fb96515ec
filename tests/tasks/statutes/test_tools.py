import polars as pl
import pytest

from bakeoff.tasks.corpus import CORPUS, Index
from bakeoff.tasks.statutes.egov import read_laws
from bakeoff.tasks.statutes.library import Library, build_index
from bakeoff.tasks.statutes.questions import anchors
from bakeoff.tasks.statutes.tools import StatuteTools, shown
from bakeoff.tools.tool import Tool

ROWS = [
    ("民法", "26", "見出し語", "不在者が管理人を置いた。", False),
    ("民法", "26-2", "", "管理人は、財産の目録を作成する。\n２ 費用は支弁する。", False),
    ("民法", "38:84", "", "削除", True),
    ("民法", "1026", "撤回", "遺言者は、撤回する権利を放棄できない。", False),
    ("刑法", "124", "妨害", "陸路を損壊した管理人は、処罰する。", False),
]


def tools_of(corpus):
    return StatuteTools(Library(corpus), Index(build_index(corpus), corpus.height), 100)


@pytest.fixture(scope="module")
def tools():
    corpus = pl.DataFrame([(*row, None, []) for row in ROWS], schema=CORPUS.schema, orient="row")
    return tools_of(corpus)


def test_a_hit_shows_the_law_the_id_and_the_start_of_the_text(tools):
    result = tools.search_articles("財産の目録", "Civil Code")
    assert result == "民法 第26条の2 (id 26-2): 管理人は、財産の目録を作成する。 ２ 費用は支弁する。"
    assert shown("search_articles", result) == [("民法", "26-2", "snippet")]


def test_search_keeps_to_the_law_and_sees_no_caption_or_deleted_article(tools):
    assert {law for law, *_ in shown("search_articles", tools.search_articles("管理人"))} == {"民法", "刑法"}
    assert {law for law, *_ in shown("search_articles", tools.search_articles("管理人", "刑法"))} == {"刑法"}
    assert tools.search_articles("見出し語") == tools.search_articles("削除") == "Nothing matches."


def test_the_next_article_skips_deleted_ones_and_is_no_exposure(tools):
    result = tools.get_article("民法", "26条の2")
    assert result.endswith("Previous article: 26. Next article: 1026.")
    assert shown("get_article", result) == [("民法", "26-2", "full")]
    assert tools.get_article("民法", "1026").endswith("Next article: none.")


@pytest.mark.parametrize(
    ("law", "article", "opened"),
    [
        ("民法", "千二十六", "1026"),
        ("Penal Code", "百二十四条", "124"),
        ("民法", 26, "26"),
        ("民法", "第二十六条の二", "26-2"),
    ],
)
def test_an_article_opens_in_any_spelling(tools, law, article, opened):
    assert f"(id {opened})" in Tool(tools.get_article)({"law": law, "article": article}).text


def test_an_article_in_a_deleted_range_does_not_exist(tools):
    assert tools.verify_citation("民法", "40") == "民法 第40条 does not exist."
    assert not Tool(tools.get_article)({"law": "民法", "article": "40"}).ok
    assert shown("verify_citation", tools.verify_citation("民法", "26")) == []


def test_search_finds_captioned_articles_as_often_as_the_reference_says(shared):
    corpus = read_laws(shared / "egov", {})
    tools = tools_of(corpus)
    ranks = []
    for article in anchors(Library(corpus)):
        hits = [hit for _, hit, _ in shown("search_articles", tools.search_articles(article.caption, article.law))]
        ranks.append(hits.index(article.id) if article.id in hits else None)
    assert ranks.count(0) / len(ranks) == pytest.approx(0.51, abs=0.03)
    assert 1 - ranks.count(None) / len(ranks) == pytest.approx(0.81, abs=0.03)
