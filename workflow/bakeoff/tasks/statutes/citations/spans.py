"""What the reader finds in a text, with offsets into its plain form."""

from typing import NamedTuple


class Name(NamedTuple):
    """`law` is None for 同法 and "the same Act". One like 就業規則 is not `certain`: it may be a mere topic."""

    start: int
    end: int
    law: str | None
    certain: bool = True


class Mention(NamedTuple):
    """An article number in the text. `listed`: it shares its 条 or "Articles" with the one before."""

    article: str
    start: int
    end: int
    listed: bool = False
