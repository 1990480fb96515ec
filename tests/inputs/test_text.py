import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import decode, read_page

WESTERN = "question,answer\nWho runs the café?,Ada Müller\nWhat’s the “fare”?,£5\n"
JAPANESE = "question,answer\n灯台はどこですか,岬\n時効は何年ですか,3年\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "text", ["", "£5", "○", "Acme™ ©", "∑∫√≈≠±×÷", "👨‍👩‍👧🎉", "\x1b[31mred\x1b(B\x1b[m", "é \x1b$B"]
)
def test_utf_8_that_looks_like_another_encoding_is_read_as_it_is(text, encoding, caplog):
    assert decode(text.encode(encoding), "q.csv") == text
    assert not caplog.messages


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\x1b\ufeff")))
def test_any_utf_8_is_read_as_it_is(text):
    assert decode(text.encode(), "q.csv") == text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_byte_order_mark_leaves_nothing_to_warn_of(encoding, caplog):
    assert decode(JAPANESE.encode(encoding), "q.csv") == JAPANESE
    assert not caplog.messages


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(WESTERN, "cp1252"), *((JAPANESE, name) for name in ("cp932", "euc_jp", "iso2022_jp", "utf_16_le", "utf_16_be"))],
)
def test_a_guessed_encoding_is_named(text, encoding, caplog):
    assert decode(text.encode(encoding), "q.csv") == text
    assert f"q.csv: read as {encoding}" in caplog.text


@pytest.mark.parametrize(
    ("text", "saved", "named"),
    [
        ("It’s", "cp1252", "latin-1"),
        ("Маяк", "cp1251", "Windows-1251"),
        ("①猫", "cp932", "Shift_JIS"),
        ("Ada", "utf-16-le", "UTF-16LE"),
        ("Маяк", "utf-8", "cp1251"),
        ("Маяк", "utf-16", "cp1251"),
        ("Ada", "utf-8-sig", "utf-8-sig"),
    ],
)
def test_a_named_encoding_takes_the_place_of_the_guess_but_not_of_unicode(text, saved, named, caplog):
    assert decode(text.encode(saved), "q.csv", named) == text
    assert not caplog.messages


@pytest.mark.parametrize(("named", "cause"), [("klingon", 'unknown encoding "klingon"'), ("euc_jp", "not text in euc")])
def test_a_named_encoding_must_exist_and_fit(named, cause):
    with pytest.raises(BakeoffError, match=cause):
        decode(WESTERN.encode("cp1252"), "q.csv", named)


def test_a_page_whose_bytes_do_not_fit_its_declaration_is_guessed(tmp_path, caplog):
    text = '<meta charset="euc-jp"><p>この法律は、灯台の管理について必要な事項を定めるものとする。'
    (page := tmp_path / "p.html").write_text(text, encoding="cp932")
    assert read_page(page) == text
    assert "read as cp932" in caplog.text


def test_utf_8_is_read_as_it_is_whatever_it_declares():
    text = '<meta charset="cp1252"> café'
    assert decode(text.encode(), "p.html") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp932") for text in ("猫", "3年", "○,×", "Ada氏", "第3条")),
        *((text, "cp1252") for text in ("élément", "It’s", "the 1990’s", "Müller", "ação", "£5", "él")),
    ],
)
def test_a_few_characters_are_never_misread_silently(text, encoding, caplog):
    try:
        message = "" if decode(f"q,{text}\n".encode(encoding), "q.csv") == f"q,{text}\n" else caplog.text or "silent"
    except BakeoffError as error:
        message = str(error)
    assert not message or "save it as UTF-8" in message


@pytest.mark.parametrize("content", [bytes(1000), random.Random(0).randbytes(1000)], ids=["zeros", "noise"])
def test_a_binary_file_is_refused(content):
    with pytest.raises(BakeoffError, match=r"q\.csv: this is not text"):
        decode(content, "q.csv")


def test_a_guessed_encoding_is_named_in_the_report(study):
    (study.folder / "q.csv").write_bytes(WESTERN.encode("cp1252"))
    study.own_task("qa", questions={"path": "q.csv"}, designs=["direct"]).run("write_report")
    assert "q.csv: read as cp1252" in (study.folder / "results/report.md").read_text()
