"""Support for a Japanese description: the share of its terms that the article has."""

import re

_FRAME = re.compile(r"条文|内容|要約|概要|規定|直後|以下の|通り|該当|定め|第|条(?![件例約])")
_TERM = re.compile(r"(?=([一-鿿ァ-ー]{2}))")


def overlap(description: str, text: str) -> float | None:
    terms = set(_TERM.findall(_FRAME.sub(" ", description)))
    return sum(term in text for term in terms) / len(terms) if len(terms) > 2 else None
