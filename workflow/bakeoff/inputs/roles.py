"""Which column of a question file plays which role: the one that config.yaml names, or else one of a usual name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.inputs.columns import Needs, column_name
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.template import KEY, Template
from bakeoff.study.question_config import Questions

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
