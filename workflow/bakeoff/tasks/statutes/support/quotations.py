"""Quotations that are in none of the texts that an answer could be quoting."""

import re
import unicodedata
from collections.abc import Iterable

_QUOTATION = re.compile(r'「([^「」]+)」|『([^『』]+)』|“([^“”]+)”|"([^"\n]+)"')
_JAPANESE = re.compile(r"[ぁ-ヿ一-鿿]")
_ELLIPSIS = re.compile(r"…+|‥+|\.{3,}|・{3,}|[（(]中?略[）)]")
_NOT_WORDING = re.compile(r"[\W_]+")
_NUMBER_ALONE = re.compile(r"\w{0,20}?第?[\d〇一二三四五六七八九十百千]+条[\d〇一二三四五六七八九十百千の第項号]*")


def _wording(text: str) -> str:
    # Older statutes write あつた for あった, and a quotation may modernise it.
    return _NOT_WORDING.sub("", unicodedata.normalize("NFKC", text)).replace("っ", "つ")


def find_quotations(text: str) -> list[str]:
    return list(dict.fromkeys(match[match.lastindex or 0] for match in _QUOTATION.finditer(text)))


def count_unsupported(quotations: Iterable[str], sources: Iterable[str]) -> int:
    """How many Japanese quotations no source holds, punctuation and ellipses aside.

    One in English is a translation, which no source could hold word for word.
    """
    japanese = [quotation for quotation in quotations if 2 * len(_JAPANESE.findall(quotation)) > len(quotation)]
    if not japanese:
        return 0
    whole = "\0".join(sources)
    doubtful = [quotation for quotation in japanese if quotation not in whole]
    plain = "\0".join(map(_wording, whole.split("\0"))) if doubtful else ""
    return sum(
        any(part not in plain and not _NUMBER_ALONE.fullmatch(part) for part in map(_wording, _ELLIPSIS.split(quoted)))
        for quoted in doubtful
    )
