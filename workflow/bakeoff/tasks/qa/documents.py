"""The documents of a study: HotpotQA's paragraphs, and a folder of text or Markdown."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.questions import QUESTION
from bakeoff.inputs.rows import FileRow, blank, unpacked
from bakeoff.inputs.table import read_table
from bakeoff.inputs.text import read_text
from bakeoff.tasks.search import weigh
from bakeoff.tasks.tables import CORPUS

ANSWER = ["answer", "target", "gold", "answers"]
# The `law` of every row of the corpus, in which a document's id is its `article`.
SOURCE = "documents"
_PASSAGE = 1200
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def read_rows(file: Path) -> list[FileRow]:
    return read_table(file, [QUESTION, ANSWER])


def clean_title(title: str) -> str:
    """An id stands on one line, and ends where `): ` does."""
    return unicodedata.normalize("NFC", " ".join(html.unescape(title).split())).replace("): ", ") - ")


def squad_answers(cell: Any) -> Any:
    """The texts of answers laid out as in SQuAD, or None."""
    match unpacked(cell):
        case {"text": list(texts)}:
            return texts
        case [{"text": _}, *_] as spans if all(isinstance(span, dict) for span in spans):
            return [span.get("text") for span in spans]
    return None


def paragraphs(row: FileRow) -> list[tuple[str, str]]:
    """The `context` of HotpotQA, as its authors or the Hugging Face copy lay it out, or that of SQuAD."""
    context = unpacked(row.cells.get("context"))
    if blank(context) or context == []:
        return []
    match context:
        case str() if squad_answers(row.cells.get("answers")) is not None:
            return [(clean_title(row.text("title") or "context"), row.text("context"))]
        case {"title": list(titles), "sentences": list(texts)} if len(titles) == len(texts):
            context = list(zip(titles, texts, strict=True))
    return [_paragraph(row, entry) for entry in (context if isinstance(context, list) else [None])]


def _paragraph(row: FileRow, entry: Any) -> tuple[str, str]:
    match entry:
        case [str(title), text] | {"title": str(title), "sentences": text} | {"title": str(title), "text": text}:
            if isinstance(text, str) or (isinstance(text, list) and all(isinstance(part, str) for part in text)):
                return clean_title(title), "".join(text).strip()
    raise row.fault(
        "context should be a list of [title, sentences] as in HotpotQA. Other text would never reach the model: "
        "put it in the question or under corpus.path, or rename the column"
    )


def ids(rows: list[FileRow]) -> dict[tuple[str, str], str]:
    """The id of each (title, text): its title, numbered where two texts share one."""
    found: dict[tuple[str, str], str] = {}
    taken: set[str] = set()
    for title, text in dict.fromkeys(paragraph for row in rows for paragraph in paragraphs(row)):
        name, number = title, 1
        while name in taken:
            name = f"{title} #{(number := number + 1)}"
        found[title, text] = name
        taken.add(name)
    return found


def _passages(path: Path, name: str) -> Iterator[tuple[str, str]]:
    pieces = [piece for block in re.split(r"\n\s*\n", read_text(path)) for piece in textwrap.wrap(block, _PASSAGE)]
    passages: list[str] = []
    for piece in pieces:
        if passages and len(passages[-1]) + len(piece) < _PASSAGE:
            passages[-1] += f"\n{piece}"
        else:
            passages.append(piece)
    for number, passage in enumerate(passages, 1):
        yield clean_title(f"{name}#{number}" if len(passages) > 1 else name), passage


def read_corpus(question_file: Path, folder: Path | None, files: Mapping[str, Path]) -> pl.DataFrame:
    """The paragraphs of all the file's questions are pooled, so that a larger sample changes no search."""
    documents = [(name, text) for (_, text), name in ids(read_rows(question_file)).items()]
    if folder and not files:
        raise BakeoffError(f"config.yaml: corpus.path: there is no .txt or .md file in {folder}")
    documents += [passage for name, path in files.items() for passage in _passages(path, name)]
    return CORPUS.from_rows(
        {"law": SOURCE, "article": name, "caption": "", "text": text, "deleted": False, "aliases": []}
        for name, text in documents
    )


def terms(text: str) -> list[str]:
    """Words; and in scripts without spaces, pairs of characters."""
    found = []
    for unspaced, word in re.findall(
        rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)", unicodedata.normalize("NFKC", text).lower()
    ):
        found += [word] if word else [unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1))]
    return found


def build_index(corpus: pl.DataFrame) -> pl.DataFrame:
    return weigh([terms(f"{name} {text}") for name, text in corpus.select("article", "text").iter_rows()])
