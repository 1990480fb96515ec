"""The files under corpus.path, and that a frozen study reads them and its questions in full."""

import json
import shutil

import pypdf
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.text import guessed_encodings
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from bakeoff.tasks.corpus import CORPUS
from bakeoff.tasks.qa.documents import html_text, pdf_pages
from test_released import unpack


def write_pdf(path, *pages):
    with PdfPages(path) as pdf:
        for text in pages:
            (page := Figure()).text(0.1, 0.5, text)
            pdf.savefig(page)


def corpus_and_warnings(study):
    loaded = load_study(study.folder, afresh=True)
    documents = dict(loaded.table(CORPUS).select("article", "text").rows())
    return documents, "\n".join(loaded.extended.warnings(loaded.table(QUESTIONS)))


@pytest.fixture
def docs(study):
    study.write("q.csv", "question,answer\nWho?,Ada\n").write("docs/a.txt", "Plain.")
    study.set(task="qa", corpus={"path": "docs"}, questions=None).set(questions={"path": "q.csv"})
    return study.folder / "docs"


def test_pdf_and_html_are_read_and_whatever_gives_no_text_is_named(study, docs):
    write_pdf(docs / "light.PDF", "Ada keeps the light.", "", "It is green.")
    write_pdf(docs / "scan.pdf", "")
    for name, password in (("locked.pdf", "secret"), ("uncopiable.pdf", "")):
        (writer := pypdf.PdfWriter(clone_from=docs / "light.PDF")).encrypt(password, "owner", algorithm="AES-128")
        writer.write(docs / name)
    (docs / "cut.pdf").write_bytes((docs / "light.PDF").read_bytes()[:300])
    others = {"ferry.htm": "<p>The ferry", "app.html": "<script>go()</script>", "empty.md": " \n", "memo.docx": "PK"}
    for name, text in (others | {".draft.txt": "Hidden.", ".DS_Store": "", "._a.txt": ""}).items():
        (docs / name).write_text(text)
    documents, warnings = corpus_and_warnings(study)
    light = "Ada keeps the light.\nIt is green."
    assert documents == {"a.txt": "Plain.", "ferry.htm": "The ferry", "light.PDF": light, "uncopiable.pdf": light}
    assert {line.partition(" left out as ")[2] for line in warnings.splitlines()} == {
        "a file with no text: app.html, empty.md",
        "a PDF that is damaged, or no PDF: cut.pdf",
        "pages with no text (blank, or a scan that needs OCR): light.PDF (page 2), uncopiable.pdf (page 2)",
        "a PDF that needs a password: locked.pdf",
        "a PDF with no text (a scan needs OCR first): scan.pdf",
        "hidden: .draft.txt",
        "not of a kind that is read (.txt, .md, .markdown, .pdf, .html, .htm, .xhtml): memo.docx",
    }


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<title>T</title><style>p{}</style><h1>A</h1><p>b <b>c</b>d\n e<!-- f --> &amp; g", "T|A|b cd e & g"),
        ("<table><tr><th>Year<th>Keeper<tr><td><p>1890</p><td>Ada</table>", "Year | Keeper|1890 | Ada"),
        ("<ul><li>one<li>two<br>10<sup>3</sup></ul>", "one|two|10^3"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><p><ruby>灯<rt>ひ</rt></ruby>を守\nる', "灯を守る"),
        ("<html><body>in</body></html><p>after", "in|after"),
        ("<div>" * 400 + "deep", "deep"),
    ],
    ids=range(6),
)
def test_a_web_page_gives_the_text_that_it_shows(tmp_path, page, text):
    (tmp_path / "p.html").write_text(page)
    assert "|".join(filter(None, html_text(tmp_path / "p.html").splitlines())) == text


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [("ISO-8859-1", "cp1252", "It’s ý"), ("windows-1251", "cp1251", "Маяк"), ("Shift_JIS", "utf-8", "灯台")],
)
def test_a_web_page_is_read_in_its_own_encoding(tmp_path, declared, saved, text):
    (page := tmp_path / "p.html").write_text(f'<meta charset="{declared}"><p>{text}', encoding=saved)
    assert (html_text(page), guessed_encodings([page])) == (text, [])


def test_the_questions_and_the_documents_are_each_read_in_the_encoding_that_is_named(study, docs):
    (docs / "b.txt").write_text("Маяк", encoding="cp1251")
    (docs / "c.txt").write_text("Паром", encoding="utf-8")
    (study.folder / "q.csv").write_text("question,answer\nΠού;,Εδώ\n", encoding="cp1253")
    study.set(questions={"encoding": "cp1253"}, corpus={"encoding": "cp1251"})
    assert corpus_and_warnings(study) == ({"a.txt": "Plain.", "b.txt": "Маяк", "c.txt": "Паром"}, "")
    assert load_study(study.folder, afresh=True).table(QUESTIONS)["question"].to_list() == ["Πού;"]


def test_a_word_that_a_pdf_breaks_is_whole_again(tmp_path):
    write_pdf(tmp_path / "p.pdf", "The keeper is a well-\nknown keep-\ner.")
    assert pdf_pages(tmp_path / "p.pdf") == ["The keeper is a well-known keeper."]


def test_linked_folders_are_read_once_and_loops_end(study, docs):
    study.write("far/b.txt", "Far.").write("docs/z/c.txt", "Near.")
    links = {"far": "../far", "again": "z", "z/up": "..", "out": "..", "gone.txt": "nowhere", "self": "self"}
    for name, target in links.items():
        (docs / name).symlink_to(target)
    documents, warnings = corpus_and_warnings(study)
    assert documents == {"a.txt": "Plain.", "far/b.txt": "Far.", "z/c.txt": "Near."}
    assert "holds corpus.path: again, out, z/up" in warnings
    assert "no ordinary file: gone.txt, self" in warnings


def test_a_folder_with_no_text_is_refused_with_each_cause(study, docs):
    write_pdf(docs / "scan.pdf", "")
    (docs / "a.txt").rename(docs / "a.rtf")
    with pytest.raises(BakeoffError, match=r"(?s)docs has no file with text.*a\.rtf.*OCR first\): scan\.pdf"):
        corpus_and_warnings(study)


def test_a_skipped_file_or_another_layout_makes_the_tables_again(study, docs):
    changes = [
        lambda: None,
        lambda: study.write("docs/memo.docx", "PK"),
        lambda: study.set(questions={"ignore": "answer"}),
    ]
    assert len({(change(), Fingerprints(load_study(study.folder)).tables)[1] for change in changes}) == 3


def test_a_frozen_study_reads_its_files_in_full_and_records_that_as_a_deviation(tmp_path):
    study, _ = unpack("qa_json", tmp_path)
    shutil.rmtree(study.folder / "results")
    header, *rows = (study.folder / "data/questions.csv").read_text().splitlines()
    study.write("data/questions.csv", "\n".join([f"{header},Body", *(f"{row},It is far." for row in rows)]))
    write_pdf(study.folder / "data/documents/new.pdf", "New.")
    (study.write("far/b.txt", "Far.").folder / "data/documents/far").symlink_to("../../far")

    assert "corpus; questions" in study.bakeoff("deviate", "read it all")
    documents, warnings = corpus_and_warnings(study)
    assert (documents["new.pdf"], documents["far/b.txt"], warnings) == ("New.", "Far.", "")


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"answer": "ln|x|+C"}, ["ln|x|+C"]),
        ({"answer": "Ada", "answer_aliases": ["Voss"]}, ["Ada", "Voss"]),
        ({"answer": "Ada", "choices": ["Bo", "Ada"]}, ["B"]),
        ({"answer": "Ada"}, ["Ada"]),
    ],
)
def test_a_frozen_study_reads_its_golds_as_any_other_does(tmp_path, row, gold):
    study, _ = unpack("qa_json", tmp_path)
    study.write("q", json.dumps({"question": "Who?", **row})).set(questions={"path": "q"})
    assert not corpus_and_warnings(study)[1]
    assert load_study(study.folder, afresh=True).table(QUESTIONS)["gold"].to_list() == [gold]
