"""The documents of a study: the question file's paragraphs, and the files under `corpus.path`."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import read_text
from bakeoff.tasks.qa import pages
from bakeoff.tasks.qa.paragraphs import UNSPACED, clean_title
from bakeoff.tasks.search import weigh
from bakeoff.tasks.tables import CORPUS

# The `law` of every row of the corpus, in which a document's id is its `article`.
SOURCE = "documents"
WEB_PAGES = [".html", ".htm", ".xhtml"]
SUFFIXES = [".txt", ".md", ".markdown", ".pdf", *WEB_PAGES]
_PASSAGE = 1200


class Texts:
    """Of the files under `corpus.path`."""

    def __init__(self, files: Mapping[str, Path], keep_markup: bool = False) -> None:
        self.by_name: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        """The cause, for each file or part of one that gave no text."""
        for name, path in files.items():
            try:
                self.by_name[name] = self._read(name, path, keep_markup)
            except pages.UnreadableError as error:
                self.skipped[name] = str(error)
            except BakeoffError:
                if path.suffix.lower() not in (".pdf", *WEB_PAGES):
                    raise
                self.skipped[name] = "a file that cannot be opened, is too large, or is in an unknown encoding"

    def _read(self, name: str, path: Path, keep_markup: bool) -> str:
        if path.suffix.lower() != ".pdf":
            text = pages.html_text(path) if path.suffix.lower() in WEB_PAGES and not keep_markup else read_text(path)
            if not text.strip():
                raise pages.UnreadableError("a file with no text")
            return text
        if not any(texts := pages.pdf_pages(path)):
            raise pages.UnreadableError("a PDF with no text (a scan needs OCR first)")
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
