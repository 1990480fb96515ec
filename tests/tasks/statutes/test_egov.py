import shutil
from pathlib import Path

import polars as pl
import pytest
from lxml import etree

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.study.folder import load_study
from bakeoff.tasks.statutes.egov import read_laws

QUICKSTART = Path(__file__).resolve().parents[3] / "data" / "statutes"


def paragraph(text, after="", number=1, label=""):
    return (
        f'<Paragraph Num="{number}"><ParagraphNum>{label}</ParagraphNum>'
        f"<ParagraphSentence><Sentence>{text}</Sentence></ParagraphSentence>{after}</Paragraph>"
    )


def article(number="1", text="月を見る。", caption=None, body=None):
    heading = f"<ArticleCaption>{caption}</ArticleCaption>" if caption else ""
    body = body or paragraph(text)
    return f'<Article Num="{number}">{heading}<ArticleTitle>第某条</ArticleTitle>{body}</Article>'


def law(main=None, title="月見法", after="", abbrev=""):
    return (
        f'<Law><LawBody><LawTitle Abbrev="{abbrev}">{title}</LawTitle>'
        f"<MainProvision>{main or article()}</MainProvision>{after}</LawBody></Law>"
    )


def declared(encoding, xml):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{xml}'


def counts(articles):
    return {row[0]: row[1:] for row in articles.group_by("law").agg(pl.len(), pl.sum("deleted")).rows()}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "moon.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_laws(tmp_path, {"月見法": "Moon Viewing Act"})

    return read


def test_an_article_becomes_a_row(read):
    assert read(law(article("415_2_3", caption="（観月（秋））"), abbrev="月法,お月見法")).to_dicts() == [
        {
            "law": "月見法",
            "article": "415-2-3",
            "caption": "観月（秋）",
            "text": "月を見る。",
            "deleted": False,
            "law_en": "Moon Viewing Act",
            "aliases": ["月法", "お月見法"],
        }
    ]


def test_columns_keep_their_types_when_caption_english_name_and_aliases_are_absent(read):
    rest = read(law(title="花見法")).select("caption", "law_en", "aliases")
    assert rest.rows() == [("", None, [])]
    assert rest.dtypes == [pl.String, pl.String, pl.List(pl.String)]


def test_ruby_readings_are_dropped_everywhere(read):
    ruby = "<Ruby>兎<Rt>うさぎ</Rt></Ruby>"
    articles = read(law(article(text=f"{ruby}と\n    {ruby}\n    を見る。", caption=f"（{ruby}の数）"), f"{ruby}法"))
    assert articles.select("law", "caption", "text").rows() == [("兎法", "兎の数", "兎と兎を見る。")]


def test_paragraphs_and_items_have_their_own_numbered_lines(read):
    item = """
    <Item Num="1">
      <ItemTitle>一</ItemTitle>
      <ItemSentence>
        <Column><Sentence>団子</Sentence></Column>
        <Column><Sentence>丸いもの。</Sentence><Sentence>餅を除く。</Sentence></Column>
      </ItemSentence>
      <Subitem1 Num="1">
        <Subitem1Title>イ</Subitem1Title>
        <Subitem1Sentence><Sentence>白<!-- a note -->玉</Sentence></Subitem1Sentence>
      </Subitem1>
    </Item>"""
    body = paragraph("供える。", item) + paragraph("飾る。", "", 2, "２") + paragraph("食べる。", "", 3)
    assert read(law(article(body=body)))["text"].item().split("\n") == [
        "供える。",
        "一　団子　丸いもの。餅を除く。",
        "イ　白玉",
        "２　飾る。",
        "３　食べる。",
    ]


def test_a_table_has_a_line_for_each_row(read):
    table = """<TableStruct><Table>
      <TableHeaderRow><TableHeaderColumn>月</TableHeaderColumn><TableHeaderColumn>数</TableHeaderColumn></TableHeaderRow>
      <TableRow>
        <TableColumn><Sentence>満月</Sentence></TableColumn>
        <TableColumn><Sentence>十五個</Sentence></TableColumn>
      </TableRow>
    </Table></TableStruct>"""
    text = read(law(article(body=paragraph("次の表による。", table))))["text"].item()
    assert text == "次の表による。\n月 | 数\n満月 | 十五個"


def test_deleted_articles_and_ranges_are_marked(read):
    flagged = article("5").replace("<Article ", '<Article Delete="true" ')
    main = article("1", "記録を削除") + article("2", "削除") + article("3_2:4", "削除") + flagged
    assert read(law(main)).select("article", "deleted").rows() == [
        ("1", False),
        ("2", True),
        ("3-2:4", True),
        ("5", True),
    ]


def test_quoted_and_supplementary_articles_are_no_rows(read):
    quoted = f"<AmendProvision><NewProvision>{article('99', '星を見る。')}</NewProvision></AmendProvision>"
    main = article("2", body=paragraph("加える。", quoted))
    for group in ("Division", "Subsection", "Section", "Chapter", "Part"):
        main = f"<{group}><{group}Title>見出し</{group}Title>{main}</{group}>"
    articles = read(law(main + article("10"), after=f"<SupplProvision>{article('2')}</SupplProvision>"))
    assert articles.select("article", "text").rows() == [
        ("2", "加える。\n第某条\n星を見る。"),
        ("10", "月を見る。"),
    ]


def test_files_are_read_in_order_and_hidden_ones_skipped(tmp_path):
    for name, content in {
        "b.xml": law(title="乙法"),
        "a.XML": law(title="甲法"),
        "._a.xml": "\0",
        "c.txt": "",
    }.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_laws(tmp_path, {})["law"].to_list() == ["甲法", "乙法"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(declared("UTF-8", law()).encode("utf-8-sig"), id="bom"),
        pytest.param(declared("UTF-16", law()).encode("utf-16"), id="utf-16"),
        pytest.param(declared("UTF-8", law()).encode("utf-16"), id="resaved-as-utf-16"),
        pytest.param(declared("Shift_JIS", law()).encode("shift_jis"), id="shift-jis"),
        pytest.param(declared("Shift_JIS", f"<!-- ①髙 -->{law()}").encode("cp932"), id="windows-shift-jis"),
        pytest.param(declared("UTF-8", law()).encode("shift_jis"), id="resaved-as-shift-jis"),
        pytest.param(declared("Shift_JIS", law()).encode(), id="resaved-as-utf-8"),
        pytest.param(declared("EUC-JP", law()).encode("euc_jp"), id="euc-jp"),
        pytest.param("\r\n" + declared("UTF-8", law()), id="blank-first-line"),
        pytest.param(f"<law_data_response><law_full_text>{law()}</law_full_text></law_data_response>", id="api"),
    ],
)
def test_other_forms_of_a_file_read_alike(read, content):
    assert read(content).select("law", "article", "text").rows() == [("月見法", "1", "月を見る。")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        (law()[:-3], "malformed XML.*line 1"),
        (law().encode().replace("見る".encode(), b"\x81\xff"), "not text in an encoding"),
        ("<html><body/></html>", "not an e-Gov law .the root is <html>"),
        (f"<laws>{law()}{law(title='花見法')}</laws>", "holds 2 laws"),
        (law(title=""), "no title"),
        (law(paragraph("月を見る。")), "月見法 has no articles"),
        (law(article("3_2") + article("3_2")), "article 3-2 of 月見法 appears twice"),
        (law(article("")), "no article number"),
        ('<!DOCTYPE Law [<!ENTITY moon "月">]>' + law(article(text="&moon;")), "XML entities"),
        ('<!DOCTYPE Law [<!ENTITY unused "月">]>' + law(), "XML entities"),
        (law(article(text="<Line>" * 300 + "</Line>" * 300)), "nested over 256 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_is_named_with_the_cause_and_a_remedy(read, content, cause):
    with pytest.raises(BakeoffError, match=rf"moon\.xml: .*{cause}.*; \w+"):
        read(content)


def test_an_external_dtd_is_not_loaded(read, tmp_path):
    dtd = tmp_path / "law.dtd"
    dtd.write_text("not a DTD, so loading it would fail")
    doctype = f'<!DOCTYPE Law SYSTEM "{dtd.as_uri()}">'
    assert read(doctype + law())["text"].item() == "月を見る。"
    with pytest.raises(BakeoffError, match="XML entities"):
        read(doctype + law(article(text="&moon;")))


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(100 * 2**20 + 1)
    with pytest.raises(BakeoffError, match=r"huge\.xml: .*limit of 100 MB"):
        read_laws(tmp_path, {})


def test_a_broken_link_is_refused(tmp_path):
    (tmp_path / "moon.xml").symlink_to(tmp_path / "gone")
    with pytest.raises(BakeoffError, match=r"moon\.xml: cannot be read"):
        read_laws(tmp_path, {})


def test_two_files_with_one_law_are_both_named(read, tmp_path):
    (tmp_path / "copy.xml").write_text(law(), encoding="utf-8")
    with pytest.raises(BakeoffError, match=r"moon\.xml: 月見法 is also in copy\.xml"):
        read(law())


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(BakeoffError, match="laws: no such folder"):
        read_laws(tmp_path / "laws", {})
    with pytest.raises(BakeoffError, match=r"no \*\.xml file"):
        read_laws(tmp_path, {})


def test_the_quickstart_statutes_have_short_unique_captions():
    articles = read_laws(QUICKSTART, {})
    assert counts(articles) == {"雲牧場法": (39, 1), "灯台猫法": (39, 1)}
    anchors = articles.filter(pl.col("caption") != "")
    assert anchors["caption"].n_unique() == anchors.height == 75
    assert anchors["caption"].str.len_chars().is_between(2, 7).all()
    assert anchors["text"].str.len_chars().is_between(35, 120).all()


@pytest.mark.parametrize("name", ["cloud-ranch.xml", "lighthouse-cats.xml"])
def test_the_quickstart_statutes_follow_the_official_schema(shared, name):
    schema = etree.XMLSchema(file=str(shared / "egov-spec" / "XMLSchemaForJapaneseLaw_v3.xsd"))
    schema.assertValid(etree.parse(QUICKSTART / name))


def test_eleven_real_statutes_give_the_reference_counts(shared):
    articles = read_laws(shared / "egov", {})
    assert counts(articles) == {
        "民法": (1167, 21),
        "会社法": (1078, 1),
        "刑事訴訟法": (715, 1),
        "地方自治法": (518, 7),
        "健康保険法": (318, 2),
        "刑法": (301, 11),
        "商法": (264, 11),
        "国家公務員法": (185, 6),
        "労働基準法": (124, 6),
        "民法施行法": (80, 6),
        "国家賠償法": (6, 0),
    }
    assert articles.filter(law="民法", article="730")["caption"].item() == "親族間の扶け合い"
    assert articles.filter(law="民法", article="38:84")["deleted"].item()


def test_a_law_with_no_articles_is_skipped_and_named_in_the_report(study):
    shutil.copytree(QUICKSTART, study.folder / "laws")
    study.write("laws/moon.xml", law(paragraph("月を見る。"))).write("laws/old/x.xml", law()).write(
        "laws/README.md", ""
    )
    study.set(corpus={"path": "laws"}, designs=["retrieval"]).run("write_report")
    assert set(study.table("corpus")["law"]) == {"灯台猫法", "雲牧場法"}
    page = (study.folder / "results/report.html").read_text()
    assert "can be cited: moon.xml (月見法)" in page and "corpus.path are read: old" in page and "README" not in page


def test_a_file_of_questions_on_laws_takes_columns(study):
    study.write("q.csv", "Frage,Act,Answer,Note\nWhich?,灯台猫法,第2条,x\n").set(questions=None)
    study.set(questions={"path": "q.csv", "columns": {"question": "Frage", "law": "Act", "answer": "Answer"}})
    loaded = load_study(study.folder, afresh=True)
    assert list(loaded.extended.preview(loaded.table(QUESTIONS)))[1:] == [
        "    Which?",
        'Its gold: "2"',
        "Unused columns, which the model never sees: note.",
    ]
