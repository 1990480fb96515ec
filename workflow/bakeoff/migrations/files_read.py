"""A kept episode or tool result from before the journal had snapshots of the study's files.

Such a record has the hashes of only those files that its episode was seen to read. The earliest snapshot stands for
all others.
"""

from collections.abc import Mapping
from typing import Any

FIRST = "first"
"""The name of the earliest snapshot."""


def files_of(record: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """The name of the snapshot that a record was made with, and the hashes that go before that snapshot's."""
    return record.get("files", FIRST), record.get("read", {})
