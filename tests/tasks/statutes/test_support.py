import itertools
import os
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from bakeoff.core.errors import BakeoffError
from bakeoff.tasks.statutes import embeddings as encoder
from bakeoff.tasks.statutes.citations import find_citations, read_citations
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support import (
    EXTRA_MODULES,
    THRESHOLD,
    WITH_EXTRA,
    WITHOUT_EXTRA,
    Answer,
    assess,
    describe,
    misstates_a_quantity,
)

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "support.py"
LAW = "自転車貸借法"
ARTICLES = {
    "1": ("貸主の整備義務", "貸主は、自転車を引き渡す前に、ブレーキ及びタイヤを点検し、故障を修理しなければならない。"),
    "2": ("返還の時期", "借主は、契約が終了した日から二週間以内に、自転車を貸主の店舗に返還しなければならない。"),
    "3": ("盗難の届出", "自転車が盗まれたときは、借主は、直ちに警察に届け出て、その旨を貸主に通知するものとする。"),
    "4": ("罰則", "第一条の規定に違反して事故を生じさせた者は、一年以下の拘禁刑又は三十万円以下の罰金に処する。"),
}
LIBRARY = Library(
    pl.DataFrame(
        [(LAW, number, *wording, False, "Bicycle Hire Act", ["貸借法"]) for number, wording in ARTICLES.items()],
        schema=["law", "article", "caption", "text", "deleted", "law_en", "aliases"],
        orient="row",
    )
)
RETURNING = "借主は契約終了から2週間以内に自転車を店舗へ返還する。"
SERVICING = "貸主は引渡し前にブレーキとタイヤを点検し、故障を修理する。"
IN_ENGLISH = (
    "Article 2 says that the borrower must return the bicycle to the shop within two weeks of the contract's end."
)


@pytest.fixture
def extra():
    for module in EXTRA_MODULES:
        (__import__ if os.environ.get("CI") else pytest.importorskip)(module)


def assessed(text, question="", anchor=(), embeddings=False):
    (assessment,) = assess([Answer(text, question, LAW, anchor)], LIBRARY, embeddings)
    return assessment


def supports(text, **options):
    return {article: support for _, article, support in assessed(text, **options).cited}


def test_a_faithful_summary_is_supported():
    assert supports(f"第2条：{RETURNING}")["2"] > THRESHOLD


@pytest.mark.parametrize("content", [SERVICING, "借主は毎朝、保証金を銀行口座へ送金する義務を負う。"])
def test_a_right_number_with_other_content_is_unsupported(content):
    assert supports(f"第2条：{content}")["2"] < THRESHOLD


def test_describing_the_anchor_counts_against_an_article():
    text = "第4条：貸主は故障を修理し、事故を生じさせた者は罰金に処する。"
    assert supports(text, anchor=("1",))["4"] < supports(text)["4"]


def test_a_wrong_period_makes_a_faithful_summary_unsupported():
    assert supports(f"第2条：{RETURNING.replace('2週間', '3週間')}")["2"] < THRESHOLD


@pytest.mark.parametrize(
    ("claim", "english", "wrong"),
    [
        ("１２か月以下、300,000円以下", False, False),
        ("30万円", False, False),
        ("令和5年の改正で、同一人に", False, False),
        ("50万円", False, True),
        ("一月", False, True),
        ("up to one year or 300,000 yen", True, False),
        ("a twelve-month term", True, False),
        ("twenty-one years", True, True),
        ("3 million yen", True, True),
    ],
)
def test_quantities_are_compared_by_value(claim, english, wrong):
    assert misstates_a_quantity(claim, english, ARTICLES["4"][1]) is wrong


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("- **第1条**：甲\n- **第2条**：乙\n  丙", {"1": "甲", "2": "乙丙"}),
        ("第1条は甲を、乙は第2条が定める。", {"1": "甲", "2": "乙"}),
        ("第1条及び第2条は甲を定める。", {"1": "甲", "2": "甲"}),
        ("第1条と第2条です。前者は甲を、後者は乙を定める。", {"1": "甲", "2": "乙"}),
        ("第2条は、第1条の直後にあり、甲を定める。", {"2": "甲"}),
        ("第4条の内容：\n第一条の規定に違反した甲を罰する。\n第1条は乙を定める。", {"4": "甲", "1": "乙"}),
        ("第2条は甲を定める。検索結果に乙はありません。", {"2": "甲"}),
        ("Article 1 says 甲, while Art. 2 says 乙. It adds 丙.", {"1": "甲", "2": "乙丙"}),
        ("Article 3 comes after Article 2 and says 甲.", {"3": "甲"}),
        ("Article 3 applies to a loan under Article 2 and says 甲.", {"3": "甲"}),
    ],
)
def test_each_statement_goes_to_the_article_that_it_is_about(text, about):
    said = describe(text, find_citations(text, LIBRARY.laws, LAW), LIBRARY)
    marks = {article: "".join(c for c in words if c in "甲乙丙") for (_, article), words in said.items()}
    assert {article: found for article, found in marks.items() if found} == about


@pytest.mark.parametrize(
    "text",
    [
        "第2条です。",
        f"{LAW}で「貸主の整備義務」を定めているのは第1条です。",
        "「貸主の整備義務」に関連する条文は第3条です。",
        f"第9条：{RETURNING}",
        f"特許法第2条：{RETURNING}",
        IN_ENGLISH,
    ],
)
def test_what_cannot_be_scored_is_null(text):
    assert list(supports(text).values()) == [None]


def test_an_answer_that_describes_nothing_in_english_needs_no_model(monkeypatch):
    monkeypatch.setitem(sys.modules, "bakeoff.tasks.statutes.embeddings", None)
    text = "The article of the Bicycle Hire Act that deals with 「返還の時期」 is **Article 2**."
    assert supports(text, embeddings=True) == {"2": None}
    assert supports(f"第2条：{RETURNING}", embeddings=True) == supports(f"第2条：{RETURNING}")


@pytest.mark.parametrize(
    ("quotation", "unsupported"),
    [
        ("「返還の時期」", 0),
        ("「延滞の料金」", 0),
        ("「借主は契約が終了した日から……返還しなければならない」", 0),
        ("「第2条」", 0),
        ('"the borrower must return it"', 0),
        ("「直ちに警察に届け出て」", 1),
        ("「返還を要しない」「返還を要しない」『保証金』", 2),
    ],
)
def test_a_quotation_must_be_in_a_cited_article_its_caption_or_the_question(quotation, unsupported):
    assert assessed(f"第2条：{quotation}", question="「延滞の料金」は第何条ですか。").unsupported_quotes == unsupported


def test_a_quoted_caption_may_be_from_a_question_that_is_not_known():
    text = "「盗難の届出」は第2条です。"
    assert assessed(text).unsupported_quotes == 0
    assert assessed(text, question="「罰則」は第何条ですか。").unsupported_quotes == 1


PIECES = [
    "第1条",
    "第四条",
    "Article 2",
    "第9条の2",
    "特許法",
    "は存在しません",
    "の直後",
    "前者",
    "、後者は",
    "及び",
    "。",
]
PIECES += ["\n", "「", "」", "**", "十十万円", "1,,年", "億万人", "after ", RETURNING]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_any_text_gives_the_readers_citations_with_support_in_range(text):
    cited = assessed(text).cited
    assert [(law, article) for law, article, _ in cited] == read_citations(text, LIBRARY.laws, LAW)
    assert all(support is None or 0 <= support <= 1 for _, _, support in cited)


def test_answers_are_streamed_and_scored_independently():
    texts = [f"第2条：{RETURNING}", "", f"第2条：{SERVICING}"]
    endless = (Answer(text, "", LAW, ()) for text in itertools.cycle(texts))
    assert list(itertools.islice(assess(endless, LIBRARY, False), 6)) == [assessed(text) for text in texts] * 2


@pytest.mark.parametrize("phrase", ["第1条、", "第1条は甲、第2条は乙", "「", "十", "\n", "* ", "after Article 2 "])
def test_a_long_answer_is_assessed(phrase):
    """benchmarks/citations.py shows that the time is linear."""
    text = "第2条" + phrase * (20_000 // len(phrase))
    cited = assessed(text).cited
    assert [(law, article) for law, article, _ in cited] == read_citations(text, LIBRARY.laws, LAW)


def test_neither_the_model_nor_its_libraries_are_imported_up_front():
    heavy = {*EXTRA_MODULES, "huggingface_hub", "scipy"}
    code = f"import sys, bakeoff.tasks.statutes.support; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(BakeoffError, match=r"pip install .*\[support\]"):
        assessed(IN_ENGLISH, embeddings=True)


def test_a_failed_download_names_the_model(extra, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(encoder, "hf_hub_download", unreachable)
    with pytest.raises(BakeoffError, match=r"could not download .*MiniLM.*no route"):
        assessed(IN_ENGLISH, embeddings=True)


def test_the_encoder_agrees_with_the_transformers_library(extra):
    """The expected values are from `AutoModel` of transformers 5.27, on PyTorch."""
    vectors = encoder.Encoder().encode("The borrower returns 自転車.")
    assert vectors.shape == (11, 384)
    assert vectors.mean(axis=0)[:4] == pytest.approx([0.029412, 0.965885, -0.321602, -0.113187], abs=1e-4)


def test_english_is_scored_against_the_japanese_text(extra):
    texts = [IN_ENGLISH, "Article 2 says that the lender must check the brakes and tyres and repair any fault."]
    answers = [Answer(text, "", LAW, ()) for text in (*texts, IN_ENGLISH)]
    faithful, fabricated, again = (assessment.cited[0][2] for assessment in assess(answers, LIBRARY, True))
    assert fabricated < THRESHOLD < faithful == again


@pytest.mark.parametrize("embeddings", [False, pytest.param(True, marks=pytest.mark.full)])
def test_the_stated_figures_are_those_measured_on_the_reference_data(shared, request, embeddings):
    if embeddings:
        request.getfixturevalue("extra")
    benchmark = runpy.run_path(BENCHMARK)
    figures = benchmark["measure"](*benchmark["load"](shared), embeddings)
    del figures["cross-validated"]
    assert figures == (WITH_EXTRA if embeddings else WITHOUT_EXTRA)


def test_the_benchmarks_auc_is_the_mann_whitney_statistic():
    good, bad = [0.9, 0.5, 0.3, 0.7, 0.8], [0.5, 0.1, 0.6, 0.2]
    labels = pl.DataFrame({"item": list("aabbccdde"), "faithful": [True] * 5 + [False] * 4, "support": good + bad})
    figures = runpy.run_path(BENCHMARK)["figures"](labels)
    assert figures.auc == pytest.approx(mannwhitneyu(good, bad).statistic / 20, abs=0.006)
    assert (figures.false_alarms, figures.missed) == (1, 2)
