"""The questions in a user's table, whatever the task.

`Roles` settles which column plays which role: the one that config.yaml names, or else one of a usual name. A `Template`
may make the text of a row, and `read_questions` gives each question its id, item and split.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_text
from bakeoff.core.task import Question
from bakeoff.inputs.question_config import Questions
from bakeoff.inputs.rows import FileRow, Needs, blank, column_name, value_of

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


QUESTION = ["question", "input"]
LABELS = ["item_id", "split", "type", "language"]

# A column may play one of these beside another role: the questions on one passage make one item.
_SHARED = ["id", *LABELS]
_SEVERAL = {"question", "passage", "options", "answer", "aliases", "documents"}
_template = cache(Template)


def needed(settings: Questions, role: str, usual: Sequence[str]) -> Needs:
    """What the header must hold for this role."""
    if role == "question" and settings.template:
        return [_template(settings.template).columns]
    names = [column_name(name) for name in settings.columns.get(role, ())]
    return [list(dict.fromkeys([name, name.partition(".")[0]])) for name in names] or [usual]


def check_roles(settings: Questions, own_roles: Collection[str]) -> None:
    known = ["question", "answer", *_SHARED, *own_roles]
    for role, names in settings.columns.items():
        if role not in known:
            raise BakeoffError(
                f'config.yaml: questions.columns: "{role}" is no role; {suggest(role, known)}. '
                "Write the role first, as in {answer: ground_truth}"
            )
        if len(names) > 1 and role not in _SEVERAL:
            raise BakeoffError(f"config.yaml: questions.columns.{role}: name one column")


def is_filled(cell: Any) -> bool:
    return not blank(cell) and cell not in ([], "[]")


class Roles:
    def __init__(self, rows: Sequence[FileRow], settings: Questions, made: Collection[str] = ()) -> None:
        """`made` are what the task offers a template beside the columns."""
        self.rows, self.file = rows, rows[0].file
        self.names = list(dict.fromkeys(name for row in rows for name in row.cells))
        self.named = {
            role: [self._existing(name, f"config.yaml: questions.columns.{role}") for name in names]
            for role, names in settings.columns.items()
        }
        self.ignored = {self._existing(name, "config.yaml: questions.ignore") for name in settings.ignore}
        self.template = _template(settings.template) if settings.template else None
        shown = self.template.columns if self.template else []
        self.in_template = [self._existing(name, KEY) for name in shown if name not in made]
        self._taken = self.ignored.union(*(names for role, names in self.named.items() if role not in _SHARED))
        self._used = set(self.in_template).union(*self.named.values())
        self.refuse_shown(self.named.get("answer", ()))

    def _existing(self, given: str, key: str) -> str:
        if (name := column_name(given)) in self.names or self.fills(name):
            return name
        raise BakeoffError(f'{key}: {self.file.name} has no column "{given}"; {suggest(name, self.names)}')

    def ignore(self, name: str) -> None:
        self.ignored.add(name)
        self._taken.add(name)

    def fills(self, name: str) -> bool:
        return any(is_filled(row.cell(name)) for row in self.rows)

    def cells(self, name: str) -> list[Any]:
        """Those that are filled."""
        return [cell for row in self.rows if is_filled(cell := row.cell(name))]

    def free(self, usual: Iterable[str]) -> list[str]:
        """Those of these columns that the file has, and config.yaml has put to no other use."""
        return [name for name in usual if name in self.names and name not in self._taken]

    def take(self, role: str, found: Iterable[str]) -> list[str]:
        """The role's columns, which then count as used: those that are named for it, or else those found."""
        names = self.named.get(role) or list(found)
        self._used.update(names)
        return names

    def first(self, role: str, usual: Iterable[str]) -> str | None:
        """As `take`, for a role of one column: the first that the file fills."""
        filled = [name for name in self.free(usual) if not all(blank(row.cell(name)) for row in self.rows)]
        return next(iter(self.take(role, filled[:1])), None)

    def unused(self) -> list[str]:
        used = {*self._used, *(name.partition(".")[0] for name in self._used)}
        return [name for name in self.names if name not in used and self.fills(name)]

    def refuse_shown(self, answers: Iterable[str]) -> None:
        shown = [*self.in_template, *self.named.get("question", ()), *self.named.get("passage", ())]
        if name := next((name for name in answers if name in shown), None):
            raise BakeoffError(f"config.yaml: questions: {name} holds the answer, so the model must not be shown it")

    def question_columns(self, usual: Sequence[str]) -> list[str]:
        if self.template:
            return []
        return self.named.get("question") or [self.first("question", usual) or self._unfilled(usual)]

    def _unfilled(self, usual: Sequence[str]) -> str:
        if not (present := self.free(usual)):
            raise BakeoffError(f"{self.file}: no column is left for the question; name one under questions.columns")
        return present[0]

    def text(self, row: FileRow, columns: Sequence[str], made: Mapping[str, str] | None = None) -> str:
        """A question's, from the template or from its `question_columns`."""
        if self.template:
            return self.template.render(row, made or {})
        return "\n\n".join(row.required(name) for name in [name for name in columns if row.text(name)] or columns)


SPLITS = {"dev": "dev", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev", "test": "test"}
_IDS = ["question_id", "id", "_id", "qid"]


def read_questions(
    roles: Roles, fields: Callable[[FileRow], dict[str, Any]], used: Collection[str]
) -> Iterator[Question]:
    """`fields` gives a row's text, gold and whatever else the task reads. Columns that are not `used` go to `data`.

    Without an id column an id comes from the text, so that rows may be added or moved.
    """
    id_column = roles.first("id", _IDS)
    columns = {label: roles.first(label, [label]) for label in LABELS}
    item_column, split_column = columns.pop("item_id"), columns.pop("split")
    taken = {id_column, *roles.free(LABELS), *used}
    asked: Counter[str] = Counter()
    first_rows: dict[str, FileRow] = {}
    splits: dict[str, str | None] = {}
    for row in roles.rows:
        text = (own := fields(row))["text"]
        asked[text] += 1
        made_up = f"q-{hash_text(text)[:12]}" + (f"-{asked[text]}" if asked[text] > 1 else "")
        question_id = row.required(id_column) if id_column else made_up
        if (first := first_rows.setdefault(question_id, row)) is not row:
            raise row.fault(f'duplicate id "{question_id}", first in row {first.number}{_or_ignore(id_column)}')
        item_id = row.required(item_column) if item_column else question_id
        split = _split(row, split_column) if split_column else None
        if splits.setdefault(item_id, split) != split:
            raise row.fault(f'item "{item_id}" is in both dev and test')
        labels: dict[str, Any] = {label: (name and row.text(name)) or None for label, name in columns.items()}
        data = {name: value_of(row, name) for name in row.cells if name not in taken} | own.pop("data", {})
        yield Question(question_id, data=data, split=split, item_id=item_id, **labels, **own)


def _split(row: FileRow, column: str) -> str:
    if (split := SPLITS.get(row.required(column).lower())) is None:
        raise row.fault(f'{column} is "{row.text(column):.40}"; write dev or test{_or_ignore(column)}')
    return split


def _or_ignore(column: str | None) -> str:
    return f" (questions.ignore: [{column}] does without the column)"
