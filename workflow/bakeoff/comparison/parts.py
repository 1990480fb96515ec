"""What one file adds to a comparison, whatever its format.

An error in it is the infrastructure's, the design's, or not to be told: `mishap_of` decides that for every format.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bakeoff.comparison.logs.log import Choice, Log, overflowed
from bakeoff.comparison.scores import Scale
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.inputs.rows import FileRow, blank, unpacked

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
    encoding: str | None = None
    factors: Sequence[str] = ()
    """The columns that hold each design's levels."""
    scale: Scale | None = None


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


MISSING, DOUBTFUL = "missing", "doubtful_failure"

ERRORS = re.compile(
    r"((api|llm|model|run|provider|request|infra|is|has|had)_?)?(err(or(s|ed)?)?|exception)"
    r"([_.]?(message|msg|text|info|details?|reason))?|traceback"
)
"""The names of the columns that hold an error."""
# These may as well hold a grader's labels, so only a failure that is plainly named counts.
_LABELS = re.compile(
    r"((http|run)_)?status(_?code)?|(error|exception)[_.]?(type|kind|code|class|name)|(finish|stop)_reason"
    r"|fail(ure)?(_(reason|message|type))?"
)
_FLAGS = re.compile(r"crash(ed)?|timed?[ _]?out|rate_?limited")
"""The names of columns of true and false."""
_BROKEN_OFF = re.compile(rf"(?i)({_FLAGS.pattern})(error)?|error(ed)?|exception|cancell?ed|aborted|interrupted")
_NO_ERROR = re.compile(
    r"\W*(|none|null|nil|undefined|nan|na|n/a|false|falsch|faux|f|no|n|0([.,]0+)?|(200 )?ok|200(\.0+)?|success|"
    r"no[ _](errors?|exceptions?)|なし)\W*",
    re.IGNORECASE,
)
_CODES = r"(40[1-48]|429|50[0234]|52\d)"
_OF_THE_INFRASTRUCTURE = re.compile(
    rf"^{_CODES}\b(?![.,]0*[1-9])|(http|status|code|error|returned|got)\W{{0,4}}{_CODES}\b"
    r"|rate.?limit|too.?many.?requests|throttl|quota|overloaded|resource.?exhausted|credit balance"
    r"|service.?unavailable|bad.?gateway|(server|api|apistatus|network|ssl|provider).?(error|failure)|infra(structure)?[\W_]"
    r"|connect(ion)?.?(error|reset|refused|aborted|closed|failed)|disconnected|econn|etimedout|socket hang up"
    r"|(api|read|connect(ion)?|request|gateway).?time(d.)?out|unauthori[sz]ed|authentication|api.?key",
    re.IGNORECASE,
)
_OF_THE_DESIGN = re.compile(
    r"(Key|Index|Value|Type|Name|Attribute|Syntax|Indentation|ZeroDivision|Recursion|UnboundLocal|Reference|Range"
    r"|NotImplemented|JSONDecode|Validation)Error\b|OutputParser"
    r"|(?i:(could not|failed to|unable to) parse|parsing.error|invalid.json|(agent|design).(crash|error))"
)
_AT_ITS_LIMIT = re.compile(r"(?i)GraphRecursion|(step|turn|iteration|recursion).limit|max(imum)?.(step|turn|iteration)")
_OF_A_GRADER = re.compile(
    r"(?i)AssertionError|^\W*(failed\W*)?(assert|expected\b|(wrong|incorrect)(.answer|.output|$)|mismatch|tests?.failed)"
)


def mishap_of(error: str, is_own: bool = False) -> str | None:
    """The mishap of an episode that is not right. None where the error adds nothing to that, as a grader's remark.

    `is_own` says that its status or its harness already counts the failure against the design.
    """
    if overflowed(error):
        return None if is_own else "context_overflow"
    is_own = is_own or bool(_OF_A_GRADER.search(error))
    own = "step_limit" if _AT_ITS_LIMIT.search(error) else "design_error" if _OF_THE_DESIGN.search(error) else None
    if _OF_THE_INFRASTRUCTURE.search(error):
        return DOUBTFUL if own or is_own else MISSING
    return None if is_own else own or DOUBTFUL


def error_columns(rows: Sequence[FileRow], names: Collection[str]) -> list[str]:
    """Those of `names` that may tell of a failure. An `error` of numbers such as 0.25 or 12 is a measure."""

    def is_measure(name: str) -> bool:
        texts = {text for row in rows if (text := _text(row, name))}
        are_numbers = all(re.fullmatch(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", text) for text in texts)
        return are_numbers and not all(re.fullmatch(r"(1|[45]\d\d)([.,]0+)?", text) for text in texts)

    return [
        name
        for name in names
        if (not is_measure(name) if ERRORS.fullmatch(name) else _LABELS.fullmatch(name) or _FLAGS.fullmatch(name))
    ]


def error_in(row: FileRow, columns: Sequence[str]) -> str:
    """Empty where there was none, however that is written."""

    def told(name: str) -> str:
        text = _text(row, name)
        if ERRORS.fullmatch(name):
            return text
        if _FLAGS.fullmatch(name):
            return name if text.lower() in ("true", "yes", "1", "1.0") else ""
        return text if _OF_THE_INFRASTRUCTURE.search(text) or _BROKEN_OFF.fullmatch(text) else ""

    return " ".join(sorted(filter(None, map(told, columns)), key=len, reverse=True))


def _text(row: FileRow, name: str) -> str:
    cell = unpacked(row.cells.get(name))
    if isinstance(cell, dict | list):
        # Parquet fills a struct that is absent with nulls.
        parts = cell.values() if isinstance(cell, dict) else cell
        return " ".join(str(part) for part in parts if not blank(part) and not _NO_ERROR.fullmatch(str(part)))
    try:
        text = row.text(name)
    except BakeoffError:
        text = str(cell)
    return "" if _NO_ERROR.fullmatch(text) else text
