"""Reading statutes in e-Gov's XML format into a table of articles: the main provisions, without ruby readings."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl
from lxml import etree

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import decode
from bakeoff.tasks.corpus import CORPUS

# The Companies Act, one of the longest laws, is 3 MB.
MAX_BYTES = 100 * 2**20
# libxml2's own limit, which it enforces while parsing.
MAX_DEPTH = 256

NO_ARTICLES = "no articles in its main provision (some laws have only paragraphs), so nothing in it can be cited"

_DOWNLOAD = "download the law as XML from https://laws.e-gov.go.jp/"
_GROUPS = ("Part", "Chapter", "Section", "Subsection", "Division")
_NUMBER = re.compile(r"[0-9]+(_[0-9]+)*(:[0-9]+(_[0-9]+)*)?")
_WRAPPED_LINE = re.compile(r"[ \t]*[\r\n][ \t\r\n]*")


class Article(NamedTuple):
    number: str
    caption: str
    text: str
    deleted: bool


class Law(NamedTuple):
    title: str
    aliases: list[str]
    articles: list[Article]


def read_laws(folder: Path, english: Mapping[str, str], encoding: str | None = None) -> pl.DataFrame:
    """One row per main-provision article of every law in `folder`. `english` maps titles to English names."""
    rows = []
    sources: dict[str, Path] = {}
    for path in law_files(folder):
        law = parse_law(_read(path), str(path), encoding)
        if not law.articles:
            continue
        if (first := sources.setdefault(law.title, path)) != path:
            raise BakeoffError(f"{path}: {law.title} is also in {first.name}; keep one revision of each law")
        rows += [(law.title, *article, english.get(law.title), law.aliases) for article in law.articles]
    if not rows:
        raise BakeoffError(f"{path}: {law.title} has {NO_ARTICLES}, and no other law here has any; add one that does")
    return pl.DataFrame(dict(zip(CORPUS.columns, zip(*rows, strict=True), strict=True)), schema=CORPUS.schema)


def without_articles(files: Mapping[str, Path], encoding: str | None) -> list[str]:
    """Those that `read_laws` skips, each by its name and its title."""
    laws = ((name, parse_law(_read(path), str(path), encoding)) for name, path in files.items())
    return [f"{name} ({law.title})" for name, law in laws if not law.articles]


def law_files(folder: Path) -> list[Path]:
    """The files that `read_laws` reads, in its order."""
    try:
        paths = [p for p in folder.iterdir() if p.suffix.lower() == ".xml" and not p.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        raise BakeoffError(f"{folder}: no such folder; set corpus.path to a folder of e-Gov XML files") from None
    except OSError as error:
        raise BakeoffError(f"{folder}: cannot be read ({error.strerror}); check its permissions") from None
    if files := sorted(path for path in paths if not path.is_dir()):
        return files
    raise BakeoffError(
        f"{folder}: no *.xml file directly in this folder; put e-Gov XML files there, "
        "or list revisions under corpus.egov"
    )


def parse_law(content: bytes, source: str, encoding: str | None = None) -> Law:
    """The law in an XML document, bare or inside an API response. Errors begin with `source`."""
    root = _parse_xml(content, source, encoding)
    bodies = root.findall("LawBody" if root.tag == "Law" else ".//Law/LawBody")
    if not bodies:
        raise BakeoffError(
            f"{source}: not an e-Gov law (the root is <{root.tag}>, with no Law/LawBody); remove it, or {_DOWNLOAD}"
        )
    if len(bodies) > 1:
        raise BakeoffError(f"{source}: holds {len(bodies)} laws; keep one law in each file")
    body = bodies[0]
    etree.strip_elements(body, "Rt", with_tail=False)
    heading = body.find("LawTitle")
    if heading is None or not (title := _inline(heading)):
        raise BakeoffError(f"{source}: the law has no title; add a <LawTitle>, or {_DOWNLOAD}")

    articles: dict[str, Article] = {}
    for element in _article_elements(body):
        article = _article(element, source)
        if articles.setdefault(article.number, article) is not article:
            raise BakeoffError(
                f"{source}: line {element.sourceline}: article {article.number} of {title} appears twice; "
                "give each article its own Num"
            )
    aliases = [name.strip() for name in heading.get("Abbrev", "").split(",") if name.strip()]
    return Law(title, aliases, list(articles.values()))


def _read(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise BakeoffError(
                f"{path}: {size:,} bytes is over the limit of {MAX_BYTES // 2**20} MB; "
                "remove it, or keep one law in each file"
            )
        return path.read_bytes()
    except OSError as error:
        raise BakeoffError(f"{path}: cannot be read ({error.strerror}); restore it or remove it") from None


def _parse_xml(content: bytes, source: str, encoding: str | None) -> etree._Element:
    # XML forbids blank lines before the declaration, but pasting leaves them.
    if not (content := decode(content, source, encoding).encode().lstrip()):
        raise BakeoffError(f"{source}: the file is empty; remove it, or {_DOWNLOAD}")
    parser = etree.XMLParser(
        # Overrides the declaration, which an editor leaves as it was when it saves in another encoding.
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    entities = f"{source}: uses XML entities, which are never expanded; write their text out, or {_DOWNLOAD}"
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in content:
            raise BakeoffError(entities) from None
        if "Excessive depth" in error.msg:
            raise BakeoffError(
                f"{source}: elements are nested over {MAX_DEPTH} deep; remove it, or {_DOWNLOAD}"
            ) from None
        cause = " ".join(error.msg.split())
        raise BakeoffError(f"{source}: malformed XML ({cause}); mend it, or {_DOWNLOAD}") from None
    dtd = root.getroottree().docinfo.internalDTD
    # The second test finds entities that only an unloaded DTD declares. lxml-stubs lacks `entities`.
    if dtd is not None and (dtd.entities() or list(root.iter(etree.Entity))):  # type: ignore[union-attr]
        raise BakeoffError(entities)
    return root


def _article_elements(group: etree._Element) -> Iterator[etree._Element]:
    # Articles also sit in supplementary provisions, quoted amendments and tables, under other laws' numbers.
    for child in group:
        if child.tag == "Article":
            yield child
        elif child.tag == "MainProvision" or child.tag in _GROUPS:
            yield from _article_elements(child)


def _article(element: etree._Element, source: str) -> Article:
    number = unicodedata.normalize("NFKC", element.get("Num", "")).strip().replace("-", "_")
    if not _NUMBER.fullmatch(number):
        raise BakeoffError(
            f'{source}: line {element.sourceline}: Num="{element.get("Num", "")}" is no article number; '
            'write it like "415", "415_2" or, for a deleted range, "38:84"'
        )
    caption = ""
    lines = []
    for child in element:
        if child.tag == "ArticleCaption":
            caption = _inline(child)
        elif child.tag != "ArticleTitle":
            lines += _lines(child)
    if caption.startswith(("（", "(")) and caption.endswith(("）", ")")):
        caption = caption[1:-1].strip()
    text = "\n".join(lines)
    deleted = text in ("削除", "削除。") or ":" in number or element.get("Delete") in ("true", "1")
    return Article(number.replace("_", "-"), caption, text, deleted)


def _lines(element: etree._Element) -> list[str]:
    """A paragraph, item or table as lines of text, each number in front of its own sentences."""
    tag = element.tag
    if tag in ("TableRow", "TableHeaderRow"):
        return [" | ".join(" ".join(_lines(cell)) for cell in element)]
    if tag.endswith("Sentence") or _holds_text(element):
        columns = element.findall("Column") if len(element) > 1 else None
        line = "　".join(map(_inline, columns)) if columns else _inline(element)
        return [line] if line else []
    lines = []
    label = ""
    for child in element:
        if child.tag == "ParagraphNum":
            label = _inline(child) or _paragraph_number(element)
        elif child.tag == f"{tag}Title" and tag.startswith(("Item", "Subitem", "Class")):
            label = _inline(child)
        elif below := _lines(child):
            lines += [f"{label}　{below[0]}" if label else below[0], *below[1:]]
            label = ""
    return [*lines, label] if label else lines


def _holds_text(element: etree._Element) -> bool:
    return bool((element.text or "").strip()) or (len(element) > 0 and element[0].tag == "Ruby")


def _paragraph_number(paragraph: etree._Element) -> str:
    # Older laws print no paragraph numbers, yet are cited by them.
    number = paragraph.get("Num", "1")
    return "" if number == "1" else number.translate(str.maketrans("0123456789", "０１２３４５６７８９"))


def _inline(element: etree._Element) -> str:
    """All the text inside an element, without the line breaks and indentation of the XML."""
    text = etree.tostring(element, method="text", encoding="unicode", with_tail=False).strip()
    return _WRAPPED_LINE.sub("", text) if "\n" in text else text
