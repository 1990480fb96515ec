"""Every name of a law in a text, whether or not the corpus has it."""

import re
from functools import lru_cache

from bakeoff.tasks.statutes.citations.english_names import EnglishNames
from bakeoff.tasks.statutes.citations.japanese_names import JapaneseNames
from bakeoff.tasks.statutes.citations.spans import Name
from bakeoff.tasks.statutes.laws import ENGLISH, Laws

_GLOSS = re.compile(r" ?\((?:the )?")


def find_names(text: str, laws: Laws) -> list[Name]:
    """In order. A name and its translation in brackets are one name."""
    found = [name for reader in _readers(laws) for name in reader.find(text)]
    names: list[Name] = []
    for name in sorted(found, key=lambda name: (name.start, -name.end)):
        if not names:
            names.append(name)
        elif _GLOSS.fullmatch(text, (last := names[-1]).end, name.start) and text.startswith(")", name.end):
            is_translation = last.law not in laws.names and text[last.start].isascii()
            better = name if is_translation and not text[name.start].isascii() else last
            names[-1] = better._replace(start=last.start, end=name.end + 1)
        elif name.start >= last.end:
            names.append(name)
    return names


@lru_cache(maxsize=16)
def _readers(laws: Laws) -> tuple[JapaneseNames, EnglishNames]:
    resolve = lru_cache(maxsize=4096)(laws.resolve)
    names = {name for names in laws.names.values() for name in names} | set(ENGLISH.values())
    known = sorted(names, key=lambda name: (-len(name), name))
    return (
        JapaneseNames([name for name in known if not name.isascii()], resolve),
        EnglishNames([name for name in known if name.isascii()], resolve),
    )
