"""`questions.template`: a question's text, made of its row by Jinja. What a cell holds is never run."""

import re
from collections.abc import Mapping
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.columns import column_name
from bakeoff.inputs.rows import FileRow, value_of

KEY = "config.yaml: questions.template"


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        return "\n".join(" | ".join(map(str, part)) if isinstance(part, list) else str(_shown(part)) for part in value)
    return "" if value is None else int(value) if isinstance(value, float) and value.is_integer() else value


_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown)
# Or a column called range would be shown as the function.
_JINJA.globals.clear()


class Template:
    def __init__(self, source: str) -> None:
        if not re.search(r"\{[{%]", source):
            source = re.sub(r"\{([^\W\d][\w. -]*)\}", lambda found: f"{{{{ {column_name(found[1])} }}}}", source)
        try:
            self._template, variables = _JINJA.from_string(source), meta.find_undeclared_variables(_JINJA.parse(source))
        except TemplateSyntaxError as error:
            raise BakeoffError(f"{KEY}, line {error.lineno}: {error.message}") from None
        if not variables:
            raise BakeoffError(f"{KEY}: it names no column; write one like {{{{ question }}}}")
        self._columns = {variable: column_name(variable) for variable in sorted(variables)}
        self.columns = list(self._columns.values())

    def render(self, row: FileRow, given: Mapping[str, str]) -> str:
        """`given` stand in the place of the columns of their names."""
        values = {key: given[name] if name in given else _value(row, name) for key, name in self._columns.items()}
        try:
            text = self._template.render(values).strip()
        # A template runs expressions, so any exception is its own.
        except Exception as error:
            raise row.fault(f"questions.template fails: {error}") from None
        if not text or all(value in ("", None) for value in values.values()):
            raise row.fault(f"questions.template has nothing to show of {', '.join(self.columns)}")
        return text


def _value(row: FileRow, column: str) -> Any:
    """Text such as the interval [1, 2] is no list."""
    cell, value = row.cell(column), value_of(row, column)
    holds_more = isinstance(value, list | dict) and (not isinstance(cell, str) or re.search("[\"']", cell))
    return value if holds_more or isinstance(value, bool | int) else row.text(column)
