"""The texts of a qa study: those that its question file brings, and the files under `corpus.path`.

A question file's paragraphs become documents, and its passages are asked with the question. A file under `corpus.path`
is text, a PDF or a web page, and is cut into documents of a few paragraphs.
"""

import html
import io
import logging
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.questions import is_filled
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.inputs.text import read_bytes, read_page, read_text
from bakeoff.tasks.corpus import CORPUS, weigh

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_TEXT_KEYS = ["sentences", "text", "paragraph_text", "content"]


class Paragraph(NamedTuple):
    title: str
    text: str


def clean_title(title: str) -> str:
    """An id stands on one line, and ends where `): ` does."""
    return unicodedata.normalize("NFC", " ".join(html.unescape(title).split())).replace("): ", ") - ")


def length_in_words(text: str) -> float:
    """In scripts without spaces, two characters count as one."""
    return len(text.split()) + len(re.findall(f"[{UNSPACED}]", text)) / 2


def titled(cell: Any) -> list[Paragraph] | None:
    """As HotpotQA, 2WikiMultihopQA or MuSiQue lay paragraphs out, by their authors or on Hugging Face; else None."""
    entries = unpacked(cell) if is_filled(cell) else []
    match entries:
        case {"title": list(titles)} if isinstance(texts := _text_of(entries), list) and len(titles) == len(texts):
            entries = list(zip(titles, texts, strict=True))
    if not isinstance(entries, list):
        return None
    found = [paragraph for entry in entries if (paragraph := _paragraph(entry))]
    return found if len(found) == len(entries) else None


def _text_of(entry: Any) -> Any:
    return next((entry[key] for key in _TEXT_KEYS if key in entry), None)


def _paragraph(entry: Any) -> Paragraph | None:
    match [entry.get("title"), _text_of(entry)] if isinstance(entry, dict) else entry:
        case [str(title), str() | list() as text] if all(isinstance(part, str) for part in text):
            return Paragraph(clean_title(title), "".join(text).strip())
    return None


def untitled(row: FileRow, column: str) -> list[str] | None:
    """A cell's text, or its list of texts; None where it holds anything else."""
    match unpacked(cell := row.cell(column)):
        case list(texts) | {"contexts": list(texts)} if all(isinstance(text, str) for text in texts):
            return [text for part in texts if (text := row.as_text(column, part))]
    # A spreadsheet cuts a long list short.
    if isinstance(cell, list | dict) or re.match(r"""\s*[\[{]+\s*["']""", str(cell)):
        return None
    return [row.text(column)] if row.text(column) else []


def read_passages(row: FileRow, column: str) -> list[str]:
    if (paragraphs := titled(row.cell(column))) is not None:
        return [f"{title}\n{text}" for title, text in paragraphs]
    if (texts := untitled(row, column)) is None:
        raise row.fault(
            f"{column} should be text, a list of texts, or a list of [title, sentences] as in HotpotQA. "
            "Show anything else with questions.template, or list the column under questions.ignore"
        )
    return texts


def read_paragraphs(row: FileRow, column: str) -> list[Paragraph]:
    """Those with no title of their own take the row's."""
    if (paragraphs := titled(row.cell(column))) is not None:
        return paragraphs
    return [Paragraph(clean_title(row.text("title") or column), text) for text in read_passages(row, column)]


def paragraph_ids(paragraphs: Iterable[Paragraph]) -> dict[Paragraph, str]:
    """The id of each: its title, numbered where two texts share one."""
    found: dict[Paragraph, str] = {}
    taken: set[str] = set()
    numbers: Counter[str] = Counter()
    for paragraph in dict.fromkeys(paragraphs):
        name = title = paragraph.title
        while name in taken:
            numbers[title] += 1
            name = f"{title} #{numbers[title] + 1}"
        found[paragraph] = name
        taken.add(name)
    return found


def supporting_titles(row: FileRow, column: str) -> list[str]:
    cell = unpacked(row.cell(column))
    match [] if blank(cell) else cell:
        case {"title": list(titles)}:
            pass
        case list(facts) if all(isinstance(fact, list | tuple) and len(fact) == 2 for fact in facts):
            titles = [title for title, _ in facts]
        case list(facts) if all(isinstance(fact, dict) and "title" in fact for fact in facts):
            titles = [fact["title"] for fact in facts]
        case _:
            raise row.fault(f"{column} should be a list of [title, sentence number]")
    return [clean_title(str(title)) for title in titles]


def marked_supporting(row: FileRow, column: str) -> list[Paragraph]:
    """MuSiQue marks the paragraphs themselves. Those of a `context` are named by `supporting_facts`."""
    if column == "context" or not isinstance(marks := row.cell(f"{column}.is_supporting"), list):
        return []
    return [paragraph for paragraph, mark in zip(read_paragraphs(row, column), marks, strict=False) if mark]


def supporting_ids(titles: Sequence[str], own: Sequence[Paragraph], known: Mapping[Paragraph, str]) -> list[str]:
    """A supporting paragraph that the file does not hold still counts, as one that no tool can return."""
    by_title = {paragraph.title: known[paragraph] for paragraph in own}
    return list(dict.fromkeys(by_title.get(title, title) for title in titles))


# The `law` of every row of the corpus, in which a document's id is its `article`.
SOURCE = "documents"
_WEB_PAGES = [".html", ".htm", ".xhtml"]
SUFFIXES = [".txt", ".md", ".markdown", ".pdf", *_WEB_PAGES]
_PASSAGE = 1200


class Texts:
    """Of the files under `corpus.path`."""

    def __init__(self, files: Mapping[str, Path], encoding: str | None) -> None:
        self._encoding = encoding
        self.by_name: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        """The cause, for each file or part of one that gave no text."""
        for name, path in files.items():
            try:
                self.by_name[name] = self._read(name, path)
            except _UnreadableError as error:
                self.skipped[name] = str(error)
            except BakeoffError:
                if path.suffix.lower() not in (".pdf", *_WEB_PAGES):
                    raise
                self.skipped[name] = "a file that cannot be opened, is too large, or is in an unknown encoding"

    def _read(self, name: str, path: Path) -> str:
        if path.suffix.lower() != ".pdf":
            read = html_text if path.suffix.lower() in _WEB_PAGES else read_text
            text = read(path, encoding=self._encoding)
            if not text.strip():
                raise _UnreadableError("a file with no text")
            return text
        if not any(texts := pdf_pages(path)):
            raise _UnreadableError("a PDF with no text (a scan needs OCR first)")
        if empty := [str(number) for number, text in enumerate(texts, 1) if not text]:
            self.skipped[f"{name} (page {', '.join(empty)})"] = "pages with no text (blank, or a scan that needs OCR)"
        return "\n\n".join(texts)

    @cached_property
    def _letters(self) -> str:
        return _letters(" ".join(self.by_name.values()))

    def quote(self, passage: str) -> bool:
        """Whether they hold its start or its end, however that is spaced."""
        letters = _letters(passage)
        return bool(letters) and (letters[:60] in self._letters or letters[-60:] in self._letters)

    def passages(self) -> Iterator[tuple[str, str]]:
        return (passage for name, text in self.by_name.items() for passage in _passages(text, name))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def _passages(text: str, name: str) -> Iterator[tuple[str, str]]:
    pieces = [piece for block in re.split(r"\n\s*\n", text) for piece in textwrap.wrap(block, _PASSAGE)]
    passages: list[str] = []
    for piece in pieces:
        if passages and len(passages[-1]) + len(piece) < _PASSAGE:
            passages[-1] += f"\n{piece}"
        else:
            passages.append(piece)
    for number, passage in enumerate(passages, 1):
        yield clean_title(f"{name}#{number}" if len(passages) > 1 else name), passage


def tabulate(documents: Sequence[tuple[str, str]]) -> pl.DataFrame:
    return CORPUS.from_rows(
        {"law": SOURCE, "article": name, "caption": "", "text": text, "deleted": False, "aliases": []}
        for name, text in documents
    )


def terms(text: str) -> list[str]:
    """Words; and in scripts without spaces, pairs of characters."""
    found = []
    for unspaced, word in re.findall(
        rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+)", unicodedata.normalize("NFKC", text).lower()
    ):
        found += [word] if word else [unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1))]
    return found


def build_index(corpus: pl.DataFrame) -> pl.DataFrame:
    return weigh([terms(f"{name} {text}") for name, text in corpus.select("article", "text").iter_rows()])


_UNSEEN = ("script", "style", "template", "noscript", "svg", "rt", "rp")
_BLOCKS = (
    *("address", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div", "dl", "dt", "fieldset"),
    *("figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "legend", "li"),
    *("main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "title", "tr", "ul", "article"),
)
_WRAPPED = re.compile(r"(?<=[\u3001-\u30ff\u3400-\u9fff]) *\n *(?=[\u3001-\u30ff\u3400-\u9fff])")


class _UnreadableError(Exception):
    """Its message says what kind of file it is, and names none."""


def pdf_pages(path: Path) -> list[str]:
    import pypdf

    # It logs each flaw that it mends.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    content = io.BytesIO(read_bytes(path))
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(content).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise _UnreadableError("a PDF that needs a password") from None
    except Exception:  # Beside its own errors, a damaged part raises anything.
        raise _UnreadableError("a PDF that is damaged, or no PDF") from None
    words = set(re.findall(r"\w+", " ".join(pages).lower()))

    def unbroken(found: re.Match[str]) -> str:
        """A hyphen at a line's end is the typesetter's if the word stands whole elsewhere."""
        return whole if (whole := found[1] + found[2]).lower() in words else f"{found[1]}-{found[2]}"

    return [_tidied(re.sub(r"\b(\w+)-\n(\w+)", unbroken, page)) for page in pages]


def html_text(path: Path, encoding: str | None = None) -> str:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser drops what follows these end tags, which a browser shows.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", read_page(path, encoding))
    if (root := etree.fromstring(f"{source}<p></p>".encode(), parser)) is None:
        return ""
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    parts, cells = [], 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        starts, tag = event == "start", element.tag
        if tag in ("td", "th"):
            cells += 1 if starts else -1
            parts.append(" | " if starts and element.getprevious() is not None else "")
        elif tag in _BLOCKS:
            parts.append(" " if cells and tag != "tr" else "\n\n")
        elif starts and tag in ("sup", "img"):
            # 10<sup>3</sup> is not 103.
            parts.append("^" if tag == "sup" else f" {element.get('alt', '')} ")
        parts.append(re.sub(r"\s+", " ", _WRAPPED.sub("", (element.text if starts else element.tail) or "")))
    return _tidied(re.sub(" {2,}", " ", re.sub(r" *\n *", "\n", "".join(parts))))


def _tidied(text: str) -> str:
    """A line of Japanese may break inside a word."""
    text = text.encode("utf-8", "replace").decode().replace("\0", "").replace("\xad", "").replace("\xa0", " ")
    text = re.sub("[\ufb00-\ufb06\u2f00-\u2fd5]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", _WRAPPED.sub("", text)).strip()
