"""The texts that a question file brings: paragraphs, which become documents, and passages, which are asked with."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bakeoff.inputs.roles import is_filled
from bakeoff.inputs.rows import FileRow, blank, unpacked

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


def ids(paragraphs: Iterable[Paragraph]) -> dict[Paragraph, str]:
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


def evidence(titles: Sequence[str], own: Sequence[Paragraph], known: Mapping[Paragraph, str]) -> list[str]:
    """A supporting paragraph that the file does not hold still counts, as one that no tool can return."""
    by_title = {paragraph.title: known[paragraph] for paragraph in own}
    return list(dict.fromkeys(by_title.get(title, title) for title in titles))
