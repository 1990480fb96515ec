import pytest
from hypothesis import given
from hypothesis import strategies as st
from kanjize import number2kanji

from bakeoff.tasks.statutes.library import japanese, read_article

SPELLINGS = {
    "415-2": [
        *["415-2", "415_2", "415条の2", "第415条の2", "415の2", "第四百十五条の二", "第 415 条の 2", "第415条-2"],
        *["４１５－２", "第415-2条", "第415条の2条", "Article 415-2", "art. 415–2", "§415-2", "id 415-2"],
        *["(id 415-2)", "**415-2**", "「第415条の2」", "民法 第415条の2 (id 415-2)", "第415条の2第1項"],
    ],
    "709": [
        *["709", " 709\n", "0709", "七百九", "七〇九", "民法709条", "民法の第709条", "第709条第1項", "709条の2項"],
        *["709①", "709(1)", "Article 709, paragraph 1", "Article 709 of the Civil Code", "Civil Code Art. 709"],
        *["第709条（第三者の責任）", "第709条ただし書", "Article No. 709"],
    ],
    "1026": ["千二十六", "第一千二十六条", "1,026"],
    "124": ["百二十四条"],
    "7-18": ["7-18", "第七条の十八"],
    "252-16-3": ["第252条の十六の三", "252_16_3"],
}


@pytest.mark.parametrize(("text", "article"), [(t, a) for a, texts in SPELLINGS.items() for t in texts])
def test_any_spelling_gives_the_id(text, article):
    assert read_article(text) == article


@pytest.mark.parametrize(
    "text",
    [
        *["", "条", "none", "0", "-5", "十十", "9" * 5000, "第3章", "第2項", "paragraph 2", "2 years", "3条件"],
        *["5, 6", "5 6", "415.2", "415条2", "415-417", "Articles 5-7", "38:84", "第5条から第7条", "5〜7"],
        *["第5条の次", "after Article 5", "附則第3条", "民法附則第3条", "第5条 (id 6)", "第5条の一部", "5–7"],
    ],
)
def test_no_article_or_several_give_none(text):
    assert read_article(text) is None


def test_an_id_is_written_as_japanese_text_cites_it():
    assert [japanese(a) for a in ("709", "415-2", "252-16-3")] == ["第709条", "第415条の2", "第252条の16の3"]


@given(st.integers(1, 9999), st.lists(st.integers(2, 99), max_size=3))
def test_an_id_reads_back_from_digits_and_kanji(number, branches):
    article = "-".join(map(str, [number, *branches]))
    kanji = "の".join([f"第{number2kanji(number)}条", *map(number2kanji, branches)])
    assert read_article(article) == read_article(japanese(article)) == read_article(kanji) == article


@given(st.text("第条の一十百〇019-_, ()①⑳²法\ud800", max_size=12))
def test_any_text_gives_an_id_or_none(text):
    article = read_article(text)
    assert article is None or all(part.isascii() and int(part) > 0 for part in article.split("-"))
