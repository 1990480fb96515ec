"""Dropping what a model thought before it answered, where the server left that in the reply."""

import re

_TAG = re.compile(
    r"(?P<opens><(?:\w{1,9}:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis<\|message\|>)"
    r"|</(?:\w{1,9}:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)


def without_thinking(reply: str) -> str:
    """A block that is never closed runs to the end. One that is never opened began in the chat template."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _TAG.finditer(reply):
        if not thinking:
            if tag["opens"]:
                kept.append(reply[start : tag.start()])
            else:
                kept.clear()
        start, thinking = tag.end(), bool(tag["opens"])
    return "\n".join(part for part in (*kept, "" if thinking else reply[start:]) if part)
