"""What one file adds to a comparison, whatever its format."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.inputs.logs.log import Choice, Log
from bakeoff.inputs.rows import FileRow

CREDIT = "\0credit"
"""The key of a record's score from 0 to 1. No column can have this name."""
IDENTITY = "\0identity"
"""The key of the hash of what was asked, where a log has one."""


@dataclass(frozen=True)
class Given:
    """A path from the user, and the name that they gave to its design."""

    path: Path
    name: str | None = None

    @classmethod
    def parse(cls, written: str | os.PathLike[str]) -> Self:
        """`NAME=PATH`, unless a file is called just that."""
        whole = Path(written).expanduser()
        name, _, rest = os.fspath(written).partition("=")
        if not name.strip() or not rest or os.path.lexists(whole):
            return cls(whole)
        return cls(Path(rest).expanduser(), name.strip())


@dataclass(frozen=True)
class Wanted:
    """What the user has said of the files' content."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for a column of ours."""
    by: Sequence[str] = ()
    choice: Choice = field(default_factory=Choice)
    metrics: Sequence[str] = ()
    """The plan's metrics, its first before the others. They are read as shares, where a table has them."""


@dataclass
class Part:
    given: Given
    file: Path
    format: str
    metric: str
    rows: Sequence[FileRow]
    records: list[Row]
    """One for each row, with the columns of the outcomes. `design` is None until it has been named."""
    log: Log | None = None
    is_study: bool = False
    extras: Sequence[str] = ()
    """The file's other columns, as text."""
    unusable: Mapping[str, BakeoffError] = field(default_factory=dict)
    """Columns with a name of ours that hold something else."""
    unscored: Sequence[str] = ()
    """The designs that a table names, and has no score for."""
    warnings: list[str] = field(default_factory=list)
    currency: str | None = None
    """Of its money, where the file says."""
