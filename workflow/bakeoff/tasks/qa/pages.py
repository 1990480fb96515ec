"""The text of a PDF file or a web page, with an empty line between its blocks."""

import io
import logging
import re
import unicodedata
from pathlib import Path

from bakeoff.inputs.text import read_bytes, read_page

_UNSEEN = ("script", "style", "template", "noscript", "svg", "rt", "rp")
_BLOCKS = (
    *("address", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div", "dl", "dt", "fieldset"),
    *("figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "legend", "li"),
    *("main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "title", "tr", "ul", "article"),
)
_WRAPPED = re.compile(r"(?<=[\u3001-\u30ff\u3400-\u9fff]) *\n *(?=[\u3001-\u30ff\u3400-\u9fff])")


class UnreadableError(Exception):
    """Its message says what kind of file it is, and names none."""


def pdf_pages(path: Path) -> list[str]:
    import pypdf

    # It logs each flaw that it mends.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    content = io.BytesIO(read_bytes(path))
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(content).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableError("a PDF that needs a password") from None
    except Exception:  # Beside its own errors, a damaged part raises anything.
        raise UnreadableError("a PDF that is damaged, or no PDF") from None
    words = set(re.findall(r"\w+", " ".join(pages).lower()))

    def unbroken(found: re.Match[str]) -> str:
        """A hyphen at a line's end is the typesetter's if the word stands whole elsewhere."""
        return whole if (whole := found[1] + found[2]).lower() in words else f"{found[1]}-{found[2]}"

    return [_tidied(re.sub(r"\b(\w+)-\n(\w+)", unbroken, page)) for page in pages]


def html_text(path: Path) -> str:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser drops what follows these end tags, which a browser shows.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", read_page(path))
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
