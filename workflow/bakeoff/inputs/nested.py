"""Questions that are grouped under their passage, as in SQuAD, DROP and MRQA, as one record each."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.inputs.columns import column_name, column_names

Numbered = list[tuple[int, Any]]

_GROUPS = {"data", "paragraphs", "qas", "qa_pairs", "questions", "examples"}
_IDS = {"id", "_id", "qid", "question_id"}


@dataclass(frozen=True)
class Nesting:
    questions: Collection[str]
    """The names that a question's text may go by."""
    passages: Collection[str]
    """Of the fields around a whole file's questions, those that belong to each. The others describe the file."""

    def flatten(self, records: Sequence[tuple[int, Any]]) -> Numbered | None:
        """Each question with the fields of the groups around it; None where no group has any to hand down."""
        if any(self._is_question(record) for _, record in records):
            return None
        whole = len(records) == 1
        found = [(number, *pair) for number, record in records for pair in self._within(record, {}, whole)]
        if not any(outer for _, outer, _ in found):
            return None
        return [(count if whole else line, _merged(*pair)) for count, (line, *pair) in enumerate(found, 1)]

    def _is_question(self, value: Any) -> bool:
        return isinstance(value, dict) and any(name in self.questions for name in column_names(value))

    def _within(self, value: Any, outer: dict[str, Any], whole: bool = False) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, list):
            # Beside questions, an entry that lacks its text is a fault for the reader to name.
            are_questions = any(map(self._is_question, value))
            for inner in value:
                yield from [(outer, inner)] if are_questions else self._within(inner, outer)
        elif isinstance(value, dict):
            fields = {column_name(key): inner for key, inner in value.items()}
            if not (groups := [name for name, inner in fields.items() if name in _GROUPS and _is_group(inner)]):
                # DROP keeps its passages under their ids.
                yield from (pair for inner in value.values() if whole for pair in self._within_passage(inner))
                return
            group = max(groups, key=lambda name: any(map(self._is_question, fields[name])))
            kept = [name for name in fields if (name in self.passages if whole else name not in _IDS) and name != group]
            yield from self._within(fields[group], outer | {name: fields[name] for name in kept})

    def _within_passage(self, value: Any) -> Iterator[tuple[Any, Any]]:
        return self._within(value if isinstance(value, dict) and not self._is_question(value) else None, {})


def _is_group(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(inner, dict) for inner in value)


def _merged(outer: dict[str, Any], question: Any) -> Any:
    if not isinstance(question, dict):
        return question
    own = column_names(question)
    return {name: value for name, value in outer.items() if name not in own} | question
