import pytest

from bakeoff.tasks.statutes.library import ENGLISH, Laws

NAMES = {
    "民法": ["the Japanese civil code", "CIVIL CODE of Japan", "「民法」", "日本の民法", "民法 (Civil Code)", "Minpō"],
    "会社法": [
        "Company Act",
        "Japan's Companies Law",
        "companies_act",
        "Ｃｏｍｐａｎｉｅｓ Ａｃｔ",
        "Firms Act（会社法）",
    ],
    "刑法": ["Penal Code", '"Criminal Code"', "刑法（明治40年法律第45号）"],
    "刑事訴訟法": ["刑訴法", "Criminal Procedure Act", "Code of Criminal Procedure"],
    "労働基準法": ["労基法", "Labour Standards Law"],
    "健康保険法": ["Health Insurance Act"],
    "民法施行法": ["Act for Enforcement of the Civil Code"],
    "灯台猫法": ["猫法", "the Lighthouse Cat Act"],
}
LAWS = Laws({title: [] for title in NAMES} | {"灯台猫法": ["Lighthouse Cats Act", "猫法"]})


@pytest.mark.parametrize(("name", "title"), [(n, t) for t, names in NAMES.items() for n in [t, *names]])
def test_any_name_gives_the_title(name, title):
    assert LAWS.resolve(name) == title


@pytest.mark.parametrize(
    "name",
    [
        *["", "the Act", "法", "\ud800", "商法", "Commercial Code", "国民健康保険法", "会社法施行規則", "旧民法"],
        *["National Health Insurance Act", "Code of Civil Procedure", "German Civil Code", "民法 (附則)"],
        *["民法 (Penal Code)", "民事訴訟法 (Civil Code)", "民法、刑法"],
    ],
)
def test_another_law_or_an_ambiguous_name_gives_none(name):
    assert LAWS.resolve(name) is None


def test_a_name_that_two_laws_share_gives_neither():
    laws = Laws({"雲法": ["Sky Act", "Cloud Act"], "星法": ["Sky Act", "雲法"]})
    assert [laws.resolve(name) for name in ("Sky Act", "Cloud Act", "雲法")] == [None, "雲法", "雲法"]


def test_titles_keep_their_order():
    assert list(LAWS.names) == list(NAMES)


def test_every_english_name_gives_its_own_law():
    laws = Laws({title: [] for title in ENGLISH})
    assert {laws.resolve(name): name for name in ENGLISH.values()} == ENGLISH
