import json
from pathlib import Path

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.rows import FileRow
from bakeoff.study.folder import load_study
from bakeoff.tasks.corpus import CORPUS
from bakeoff.tasks.qa.questions import damaged_golds
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.questions import read_key

LIBRARY = Library(
    CORPUS.from_rows(
        {"law": law, "article": article, "caption": "", "text": "", "deleted": False, "aliases": []}
        for law in ("民法", "刑法")
        for article in ("1", "2", "3", "12", "50", "415", "415-2", "416", "1050")
    )
)


def gold(written):
    return read_key(FileRow(Path("q.csv"), 2, {"law": "民法", "gold": written}), LIBRARY)["gold"]


@pytest.mark.parametrize(
    "written",
    [
        "第415条の2、第416条",
        "415条 の 2; 416",
        "第415条の2 第416条",
        "第四百十五条の二及び第四百十六条",
        "民法第４１５条の２と第４１６条 第1項",
        "Article 415-2, paragraph 1 and Article 416 of the Civil Code",
        "415-2 416",
        "415-2, 416",
        "['415-2' '416']",
        ["415-2", 416.0],
    ],
)
def test_gold_articles_in_any_spelling(written):
    assert gold(written) == ["415-2", "416"]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("第415条から第416条まで", "a range"),
        ("415-416", "a range"),
        ("1～3", "a range"),
        ("1,050", "one article or two"),
        ("415 2", "one article or two"),
        ("第415条の2・3", "write each in full"),
        ("刑法第1条", "another law"),
        ("Article 1 of the Penal Code", "another law"),
        ("9", "not in 民法"),
        ("", "is empty"),
    ],
)
def test_doubtful_gold_is_refused(written, cause):
    with pytest.raises(BakeoffError, match=f"q.csv, row 2: gold .*{cause}"):
        gold(written)


@pytest.fixture
def qa(tmp_path):
    def read(*rows):
        (tmp_path / "config.yaml").write_text("{task: qa, questions: {path: q}, model: {name: m}, designs: [cot]}")
        (tmp_path / "q").write_text("\n".join(json.dumps({"question": "Who?", **row}) for row in rows))
        study = load_study(tmp_path, afresh=True)
        corpus = study.table(CORPUS)
        return study.table(QUESTIONS), corpus.select("article", "text").rows()

    return read


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        *((text, [text]) for text in ("None", "NA", "|x|", "P(A|B)", "[1, 2]")),
        (0, ["0"]),
        (False, ["False"]),
        ("Ada | Ada Voss", ["Ada", "Ada Voss"]),
        ("['Ada' 'Voss']", ["Ada", "Voss"]),
        ("6 * 7 = <<6*7=42>>42\r\n#### 42\r\n", ["42"]),
        ({"text": ["Ada", "Ada"], "answer_start": [0, 0]}, ["Ada"]),
        ([{"text": "Ada", "answer_start": 0}], ["Ada"]),
    ],
)
def test_an_answer_is_kept_as_meant(qa, answer, expected):
    assert qa({"answer": answer})[0]["gold"].to_list() == [expected]


@pytest.mark.parametrize(
    "row",
    [
        {"answer": "Ada", "context": [["Light", ["Ada", " keeps it."]]]},
        {"answer": "Ada", "context": '[["Light", ["Ada keeps it."]]]'},
        {"answer": "Ada", "context": {"title": ["Light"], "sentences": [["Ada keeps it."]]}},
        {"answer": "Ada", "context": [{"title": "Light", "text": "Ada keeps it."}]},
        {"answers": {"text": ["Ada"]}, "title": "Light", "context": "Ada keeps it."},
    ],
)
def test_paragraphs_become_documents(qa, row):
    assert qa(row)[1] == [("Light", "Ada keeps it.")]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"id": 1.0}, 'duplicate id "1", first in row 1'),
        ({"context": {"note": 1}}, "context should be"),
        ({"context": '[["Light", ["Ada kee'}, "context should be"),
        ({"choices": ["Cy", "Bo"]}, 'answer "Ada" names none of its 2 options'),
        ({"gold": "Bo"}, "answer and gold differ"),
        ({"answer": None}, "answer is empty"),
    ],
)
def test_an_error_names_the_row_and_the_cause(qa, second, cause):
    with pytest.raises(BakeoffError, match=f"q, row 2: {cause}"):
        qa({"id": 1, "answer": "Ada"}, {"id": 2, "answer": "Ada", **second})


def test_an_answer_that_became_a_date_is_named(qa):
    assert '(first: half, "2-Jan")' in damaged_golds(qa({"id": "half", "answer": "2-Jan"})[0])[0]
