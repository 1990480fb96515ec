import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kanjize import number2kanji

from bakeoff.tasks.statutes import egov
from bakeoff.tasks.statutes.citations import Citation, find_citations, read_citations
from bakeoff.tasks.statutes.library import ENGLISH, Laws, japanese, read_article

REAL = "民法 会社法 刑事訴訟法 地方自治法 健康保険法 刑法 商法 国家公務員法 労働基準法 民法施行法 国家賠償法"
FICTIONAL = {"灯台猫法": ["Lighthouse Cats Act"], "雲の牧場に関する法律": ["Cloud Ranch Act", "雲牧場法"]}
LAWS = Laws({title: [] for title in REAL.split()} | FICTIONAL)


def cited(text):
    """The citations of an answer to a question on 民法, written like ``5; 刑法 7``."""
    found = read_citations(text, LAWS, "民法")
    return "; ".join(article if law == "民法" else f"{law} {article}" for law, article in found)


def cases(table):
    """One case a line: the text, ``=>``, and what it cites. ``¶`` is a line break."""
    rows = [line.strip().split("=>") for line in table.strip().splitlines()]
    return pytest.mark.parametrize(
        ("text", "expected"), [(text.strip().replace("¶", "\n"), expected.strip()) for text, expected in rows]
    )


@cases("""
    第740条と第 741 条、民法７０９条 => 740; 741; 709
    第二条の二 => 2-2
    第252条の十六の三 => 252-16-3
    答えは250の6です => 250-6
    第768条-2と第 769 条 -3 => 768-2; 769-3
    第415-2条と第416の2条 => 415-2; 416-2
    第 8 条の 12 条は => 8-12
    第四百十五条之二规定 => 415-2
    第七〇九條、第三十二条ノ二 => 709; 32-2
    **第415条**の2、第**416**条、__第417条__ => 415-2; 416; 417
    第1,026条 and Article 1,027 => 1026; 1027
    民法五条により => 5
    第5条の2　人の住居に => 5-2
    第5条の2 年金の支給 => 5-2
    第七条の十一運営の方法 => 7-11
    第5条の2第1項第3号の2 => 5-2
    第709条文によれば => 709
    Art. 5, art.6, § 7, ARTICLE 8 and Article No. 9 => 5; 6; 7; 8; 9
    Article 415‑2, Article 416–2, Article 417_2 and Article 418の2 => 415-2; 416-2; 417-2; 418-2
    Article 243–2–6 => 243-2-6
    Article 7-18 => 7-18
    **Article number:** 709¶**Article**: 710¶条文番号：711 => 709; 710; 711
    The article number is 709. => 709
    {"law": "民法", "article": "709"} => 709
    Section 709 says so, as does Section 5 of the Penal Code => 709; 刑法 5
    Penal Code 199 and 商法512が => 刑法 199; 商法 512
    刑法 第96条の2 (id 96-2): 強制執行を妨害する => 刑法 96-2
    The best hit was id 415-2. => 415-2
    | Article | Topic |¶|---|---|¶| 709 | 3 elements |¶| 724-2 | 5 | => 709; 724-2
""")
def test_an_article_is_read_in_any_spelling(text, expected):
    assert cited(text) == expected


@cases("""
    Articles 12, 40, and 77 matter => 12; 40; 77
    Articles 77, 12 and 40 matter => 77; 12; 40
    Article 12 and 40 of the Civil Code => 12; 40
    Article 96 and 97 impose it => 96; 97
    Articles 12 and 40 further provide => 12; 40
    Article 12, 40, and 77 => 12; 40; 77
    Articles 12 (gifts), 40(1) and 77 (leases) => 12; 40; 77
    Articles 12, paragraph 1, and 40 => 12; 40
    Articles 415-417 => 415; 417
    Article 415-417 => 415; 417
    Articles 5-7 => 5; 7
    Articles 27-29 and 33 => 27; 29; 33
    Articles 7-11 and 7-12 => 7-11; 7-12
    Articles 7-11 through 7-14 => 7-11; 7-14
    Articles 424-2–424-5 => 424-2; 424-5
    Articles 424-2-424-5 => 424-2; 424-5
    Articles 424-2 to 5 => 424-2; 424-5
    Articles 424-2 to 426 => 424-2; 426
    Articles 730–38 => 730; 738
    §§ 5–7 and Arts. 10 & 11 => 5; 7; 10; 11
    第10条から第12条まで、第20条〜第22条 => 10; 12; 20; 22
    第465条の2〜5 => 465-2; 465-5
    第465条の2からの5まで => 465-2; 465-5
    第465条の2及び3は => 465-2; 465-3
    第465条の2〜466条 => 465-2; 466
    第5、6、7条と第10〜12条と20・21条 => 5; 6; 7; 10; 12; 20; 21
    第5条-7条、第27-29条 => 5; 7; 27; 29
""")
def test_lists_are_read_whole_and_ranges_by_their_ends(text, expected):
    assert cited(text) == expected


@cases("""
    Article 5, Paragraph 2 => 5
    Article 5, paragraphs 1, 6 and 7 => 5
    Article 5, paragraph 1 and 6. => 5
    Article 5, Section 2 of the Civil Code => 5
    Article 5(2) and (7), or Article 6.2 => 5; 6
    Under Article 5, 20 years must pass => 5
    Under Article 1, 2 witnesses sign => 1
    Under Article 1, 2 of the heirs sign => 1
    Under Articles 1 and 2, 3 witnesses sign => 1; 2
    Articles 5 and 6, 10 to 20 years => 5; 6
    Article 5 and 7 other articles => 5
    Article 5 - 10 years => 5
    Article 5, 500,000 yen => 5
    Article 5, 1896. => 5
    I found 3 articles in Chapter 2, Section 4 of the Civil Code =>
    The Companies Act 2005 (Act No. 86) has a particle 5 and valid 7 =>
    See this article:¶1. Gifts =>
    第5条の2つの要件、第6条の一部、第3条の第三者、第7条の十分な理由 => 5; 6; 3; 7
    第5条の2項、第 6 条の 3 年以内、第7条の3分の2、第8条の二重譲渡 => 5; 6; 7; 8
    第5条の2〜3年、第6条の五十万円、第7条の一般原則 => 5; 6; 7
    第5条の2、3年以内に => 5-2
    第5条第1項及び第2項、第709条① => 5; 709
    3か条、3条件、第2条項、2条文、第1条約、5条例、同一条、三条市 =>
    前二条、前十二条、前2条、次の2条、全1050条、同条、前条 =>
    明治29年法律第89号、別表第1の2、民法3原則 =>
    第0条と第十十条と第1234567条 =>
""")
def test_other_numbers_are_no_articles(text, expected):
    assert cited(text) == expected


@cases("""
    刑法第199条及び第204条 => 刑法 199; 刑法 204
    刑法（明治40年法律第45号）第199条 => 刑法 199
    「刑法」の第199条、**商法** 第512条 => 刑法 199; 商法 512
    第199条（刑法）と第5条（民法） => 刑法 199; 5
    民法第5条（少年法） => 5
    第5条（破産法の適用除外）、第6条（算定方法）、第7条（就業規則） => 5; 6; 7
    破産法の適用除外（第5条）、支払方法：第6条、就業規則 第7条 => 5; 6; 7
    第5条は破産法の規定（第10条、第11条）を除く => 5; 破産法 10; 破産法 11
    労基法32条、刑訴法第1条、現行刑法第2条 => 労働基準法 32; 刑事訴訟法 1; 刑法 2
    この場合刑法第2条による => 刑法 2
    Articles 5 and 7 of the Penal Code => 刑法 5; 刑法 7
    Article 5, Article 6 and Article 7 of the Penal Code => 刑法 5; 刑法 6; 刑法 7
    Article 5(1) (attempts) of Japan's Criminal Code => 刑法 5
    Article 5, paragraph 2, of the penal code => 刑法 5
    Article 5 of the Penal Code, Article 7 of the Civil Code => 刑法 5; 7
    Civil Code Article 5 and Article 7 of the Penal Code => 5; 刑法 7
    Under Article 5, Article 7 of the Penal Code is excluded => 5; 刑法 7
    Articles 5 and 7 (Penal Code) => 刑法 5; 刑法 7
    Exclusion of the Bankruptcy Act (Article 5) => 5
    Article 5 bars application of the Penal Code (Article 9) => 5; 刑法 9
    Article 5 (Penal Code); Art. 6, Companies Act. => 刑法 5; 会社法 6
    第5条 (Article 5 of the Penal Code) => 刑法 5
    Article 5 (第5条) of the Penal Code => 刑法 5
    Compare Penal Code (刑法) Article 5 => 刑法 5
    Article 5 of the Code of Criminal Procedure of Japan => 刑事訴訟法 5
    Article 5 of the Japanese Criminal Procedure Act => 刑事訴訟法 5
    Article 5 of the Civil Code Enforcement Act => 民法施行法 5
    Article 5 of the Act for Enforcement of the Civil Code => 民法施行法 5
    Article 5 of the Penal Code on Attempts => 刑法 5
    Article 90 (Juridical Act), Tort Law: Article 709 => 90; 709
    灯台猫法第3条と雲の牧場に関する法律第4条 => 灯台猫法 3; 雲の牧場に関する法律 4
    Article 3 of the Lighthouse Cat Act => 灯台猫法 3
""")
def test_a_citation_belongs_to_the_law_named_with_it(text, expected):
    assert cited(text) == expected


@cases("""
    民事訴訟法第5条、会社法施行規則第3条 => 民事訴訟法 5; 会社法施行規則 3
    国民健康保険法第5条、医療法第6条、不動産登記法第7条 => 国民健康保険法 5; 医療法 6; 不動産登記法 7
    旧民法第5条、改正前の民法第6条、ドイツ民法823条 => 旧民法 5; 改正前の民法 6; ドイツ民法 823
    附則第3条、民法附則第4条、民法の附則第5条 => 附則 3; 民法附則 4; 民法の附則 5
    これは海辺の照明に関する法律第2条による => 海辺の照明に関する法律 2
    定款第5条と市条例第6条 => 定款 5; 市条例 6
    Article 5 of the Code of Civil Procedure => Code of Civil Procedure 5
    National Health Insurance Act Article 5 => National Health Insurance Act 5
    Article 5 of the former Civil Code => former Civil Code 5
    Article 5 of the German Civil Code => German Civil Code 5
    Article 3 of the Act on Land and Building Leases applies => Act on Land and Building Leases 3
    Article 3 of the Companies Act Enforcement Regulations => Companies Act Enforcement Regulations 3
    Article 3 of the Supplementary Provisions => Supplementary Provisions 3
    Article 9 of the bankruptcy act => bankruptcy act 9
    Article 9 of the Constitution => Constitution 9
""")
def test_a_law_outside_the_corpus_keeps_its_name(text, expected):
    assert cited(text) == expected


@cases("""
    民法第1条と刑法第2条、同法第3条 => 1; 刑法 2; 刑法 3
    同法第3条と本法第4条、この法律の第5条 => 3; 4; 5
    民法には規定がなく、商法に定めがあります。第512条です。 => 商法 512
    This is governed by the Commercial Code. Article 512 says so. => 商法 512
    民法第5条は破産法第10条を除く。第10条は期間の規定です。 => 5; 破産法 10
    民法第5条です。刑法では、第5条が外国判決を扱う。 => 5; 刑法 5
    借地借家法にも定めがあり、同法第3条です => 借地借家法 3
    民法第5条は「破産法の適用」を、同法第6条は => 5; 6
    民法第5条は破産法の特例を定め、同法第6条は => 5; 6
    Article 5 of the Penal Code.¶¶Article 6 of the same Act and Article 7 thereof => 刑法 5; 刑法 6; 刑法 7
    ## 刑法¶¶- 第199条¶¶### 詳細¶- 第204条¶¶## まとめ¶第709条 => 刑法 199; 刑法 204; 709
    **Penal Code**¶- Article 5¶¶**Civil Code**¶- Article 5 => 刑法 5; 5
    ### 破産法の適用除外¶第5条 => 5
    刑法では、第199条が殺人を定める。第204条は傷害。¶¶民法では第709条。 => 刑法 199; 刑法 204; 709
    Under the Penal Code, Article 199 covers homicide. Article 204 covers injury. => 刑法 199; 刑法 204
    The Penal Code has these:¶¶1. Article 199¶2. Article 204 => 刑法 199; 刑法 204
    刑法第199条は殺人を、第204条は傷害を定める => 刑法 199; 刑法 204
    **刑法第199条**¶¶第199条は殺人を定める => 刑法 199
    第5条は破産法第10条を除外し、第6条は期間を定める => 5; 破産法 10; 6
    破産法第10条を適用しないと定めるのは第5条です => 破産法 10; 5
    **第5条**¶破産法第10条による。¶**第6条** => 5; 破産法 10; 6
    Article 5 sets aside Bankruptcy Act Article 10, while Article 6 does not => 5; Bankruptcy Act 10; 6
    Article 5 is it. It cites Article 9 of the Penal Code. Article 6 follows. => 5; 刑法 9; 6
    Unlike the Penal Code, Article 5 needs no intent => 5
    | 法令 | 条文 |¶|---|---|¶| 刑法 | 第199条 |¶| 民法 | 709 | => 刑法 199; 709
    | 刑法 | 商法 |¶|---|---|¶| 第1条 | 第2条 |¶¶第3条 => 刑法 1; 商法 2; 3
""")
def test_otherwise_it_belongs_to_the_law_under_discussion(text, expected):
    assert cited(text) == expected


@cases("""
    There is no Article 30-7. =>
    There is no Article 30-7 in the Civil Code, and Article 31 is next. => 31
    The Civil Code has no Article 8 or Article 9. =>
    Article 30-7 (第30条の7) of the Civil Code does not exist. =>
    It is Article 31, and Article 30-7 doesn't exist. => 31
    Articles 38 to 84 have been deleted, so Article 85 follows. => 85
    Article 8 and Article 9 do not exist. =>
    The next would be Article 30-7, but it does not exist. =>
    Article 30-7 was not found. I could not find Article 30-8. =>
    Neither Article 8 nor Article 9 exists. Article 7 is not in the Civil Code. =>
    第5条は誤りで、正しくは第6条です => 6
    It is not Article 5 but Article 6. => 6
    Article 5 (deleted), Article 6 => 6
    第30条の7は存在しません。 =>
    **第30条の7**という条文は民法には存在しないため、第31条です => 31
    第5条ではなく第6条です => 6
    第38条から第84条までは削除されています =>
    第8条及び第9条はありません =>
    次は第31条、第30条の7は存在せず、 => 31
    第5条（削除）、第6条 削除 =>
    第5条は存在しません。いえ、第5条が正解です => 5
""")
def test_a_denied_article_is_not_cited(text, expected):
    assert cited(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Article 5 does not apply.",
        "Article 5 may not exist.",
        "I could not verify Article 5.",
        "I could not find Article 5 in the search results, but it is the one.",
        "Neither Article 5 nor custom allows it.",
        "Not only Article 5 matters.",
        "There is no Article 5 exception.",
        "There is no article after Article 5.",
        "The article after Article 5 does not exist.",
        "Article 5(9) does not exist.",
        "Article 5 covers a debt that does not exist.",
        "第5条は適用されません。",
        "第5条は存在しない可能性があります。",
        "第5条は存在しない債務について定める。",
        "第5条ではないでしょうか。",
        "第5条だけではなく、",
        "第5条には例外がありません。",
        "第5条は問題ありません。",
        "第5条第9項は存在しません。",
        "第5条の次の条文は存在しません。",
        "第5条は削除の請求を定める。",
    ],
)
def test_hedges_and_other_negations_still_cite(text):
    assert cited(text) == "5"


def test_every_occurrence_is_located_in_the_original_text():
    text = "**刑法**　 **第１９９条**。  There is no   Article **30-7**; see Articles 5 and 6 of the Civil Code."
    found = find_citations(text, LAWS, "Penal Code")
    assert [text[c.start : c.end] for c in found] == ["第１９９条", "Article **30-7", "Articles 5", "6"]
    assert found[0] == Citation("刑法", "199", 10, 15, denied=False)
    assert [c.denied for c in found] == [False, True, False, False]


def spellings(article):
    parts = article.split("-")
    kanji = [number2kanji(int(part)) for part in parts]
    wide = [part.translate(str.maketrans("0123456789", "０１２３４５６７８９")) for part in parts]
    for first, *branches in (parts, kanji, wide):
        yield "の".join([f"第{first}条", *branches])
        yield "の".join([f"{first}条", *branches])
    yield " の ".join([f"第 {parts[0]} 条", *parts[1:]])
    yield "の".join([f"第{parts[0]}条", *kanji[1:]])
    yield "-".join([f"第{parts[0]}条", *parts[1:]])
    yield from (f"{marker}{article}" for marker in ("Article ", "Art. ", "§", "id "))


@pytest.fixture(scope="module")
def corpus(shared):
    return egov.read_laws(shared / "egov", {}).filter(deleted=False).select("law", "article", "text").rows()


def test_every_article_of_the_corpus_reads_back_in_every_spelling(corpus):
    for article in sorted({article for _, article, _ in corpus}):
        for spelling in spellings(article):
            assert read_article(spelling) == article, spelling
            assert cited(f"答え: **{spelling}** です。") == article, spelling


def test_every_article_of_the_corpus_reads_back_with_its_law(corpus):
    for index, (law, article, _) in enumerate(corpus):
        written = list(spellings(article))
        text = f"{law}{written[index % 9]}は、 {written[9 + index % 3]} of the {ENGLISH[law]}."
        assert read_citations(text, LAWS, "灯台猫法") == [(law, article)], text


def test_the_text_that_follows_an_article_does_not_change_it(corpus):
    for law, article, text in corpus:
        first = find_citations(f"{law} {japanese(article)}　{text[:40]}", LAWS, "灯台猫法")[0]
        assert (first.law, first.article, first.denied) == (law, article, False), text


def test_the_reader_agrees_with_the_model_labelled_answers(shared):
    lines = (shared / "study" / "answers.jsonl").read_text(encoding="utf-8").splitlines()
    answers = [json.loads(line) for line in lines]
    different = [
        (answer["design"], answer["question_id"])
        for answer in answers
        if set(read_citations(answer["answer"], LAWS, answer["law"])) != set(map(tuple, answer["labels"]["citations"]))
    ]
    assert len(different) <= 0.03 * len(answers), different


PIECES = [
    *"第条の一二十百千〇0159-–~、,。. \n*_|()「」:#§①İ\ud800",
    *["Article ", "Articles ", " and ", " of the ", "Penal Code", "Act", "刑法", "同法", "法", "附則", "項"],
    *["は存在しません", "no ", " to ", "第5条", "Article 7", "id ", "9" * 5000, "十" * 50],
]


@given(st.lists(st.sampled_from(PIECES), min_size=5, max_size=60).map("".join))
def test_any_text_gives_ordered_citations_with_valid_ids(text):
    position = 0
    for citation in find_citations(text, LAWS, "民法"):
        assert position <= citation.start < citation.end <= len(text)
        assert citation.law
        assert all(int(part) > 0 for part in citation.article.split("-"))
        position = citation.end


def test_a_list_of_any_length_is_read():
    assert cited("Articles " + "5, 6, " * 5000 + "and 7 of the Penal Code") == "刑法 5; 刑法 6; 刑法 7"
