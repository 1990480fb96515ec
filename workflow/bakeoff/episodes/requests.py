"""The rows of requests.parquet, which hold a prefix that several calls share only once."""

from collections.abc import Mapping

from bakeoff.core.tables import Row
from bakeoff.gateway.gateway import SentMessage


def request_rows(key: Row, sent: Mapping[int, list[SentMessage]]) -> list[Row]:
    """`sent` is by step. Each call goes on from the first of those that share the most leading messages with it."""
    # A trie: a message, after the prefix that a step was the first to send, gives the step that first sent both.
    first_sent_by: dict[tuple[int | None, int, SentMessage], int] = {}
    rows = []
    for step, messages in sorted(sent.items()):
        after, kept, owner = None, 0, None
        for place, message in enumerate(messages):
            owner = first_sent_by.setdefault((owner, place, message), step)
            if owner != step:
                after, kept = owner, place + 1
        # Half a surrogate pair goes into no table.
        added = [{"role": role, "text": text.encode("utf-8", "replace").decode()} for role, text in messages[kept:]]
        rows.append({**key, "step": step, "after": after, "kept": kept, "added": added})
    return rows
