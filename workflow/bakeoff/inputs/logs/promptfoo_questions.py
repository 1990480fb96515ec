"""The question of each of promptfoo's tests.

promptfoo only numbers its tests, so an inserted one shifts the rest. An id is therefore a hash of the test's variables.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bakeoff.inputs.logs.chat import text_of
from bakeoff.inputs.logs.log import LoggedEpisode, identity_of

Result = dict[str, Any]


def questions_of(rows: Sequence[Result]) -> dict[int, LoggedEpisode]:
    """For each `testIdx`, an episode that holds only what was asked. The repeats of a test get one id."""
    stored = {(_test(row).get("options") or {}).get("storeOutputAs") for row in rows}
    first = {row["testIdx"]: row for row in reversed(rows)}
    groups: dict[Any, list[int]] = defaultdict(list)
    for index, row in sorted(first.items()):
        groups[row.get("repeatGroupId") or identity_of([_variables(row, stored), _rest(row)])].append(index)

    alike: dict[str, dict[str, list[list[int]]]] = defaultdict(lambda: defaultdict(list))
    for indexes in groups.values():
        row = first[indexes[0]]
        alike[identity_of(_variables(row, stored))[:12]][identity_of(_rest(row))[:6]].append(indexes)

    questions: dict[int, LoggedEpisode] = {}
    for stem, kinds in alike.items():
        for kind, copies in kinds.items():
            for copy, indexes in enumerate(copies, 1):
                name = stem + (f"-{kind}" if len(kinds) > 1 else "") + (f"-{copy}" if copy > 1 else "")
                row = first[indexes[0]]
                questions |= dict.fromkeys(indexes, _question(name, row, _variables(row, stored)))
    return questions


def _test(row: Result) -> dict[str, Any]:
    return row.get("testCase") or {}


def _variables(row: Result, stored: set[Any]) -> dict[str, str]:
    """As the CSV export writes them, without those that promptfoo fills from a design's own replies."""
    session = (row.get("response") or {}).get("sessionId")
    given = _test(row).get("vars", row.get("vars")) or {}
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for name, value in sorted(given.items())
        if value not in (None, "") and name not in stored and not name.startswith(("__", "_conversation"))
        if (name, value) != ("sessionId", session)
    }
    return {name: text.replace("\r\n", "\n") for name, text in texts.items()}


def _assertions(test: dict[str, Any]) -> list[Any]:
    return [
        [each.get("type"), each.get("value"), each.get("threshold"), _assertions(each)]
        for each in test.get("assert") or ()
    ]


def _rest(row: Result) -> list[Any]:
    """What tells apart tests with the same variables."""
    test = _test(row)
    options = test.get("options") or {}
    return [_assertions(test), test.get("description") or None, options.get("prefix"), options.get("suffix")]


def _question(name: str, row: Result, variables: dict[str, str]) -> LoggedEpisode:
    lines = variables.values() if len(variables) == 1 else [f"{key}: {value}" for key, value in variables.items()]
    assertions = _assertions(_test(row))
    return LoggedEpisode(
        question_id=name,
        score=None,
        question="\n".join(lines) or _test(row).get("description") or None,
        # A test whose assertions have changed is scored by another rule, so its results are no pair.
        identity=identity_of([variables, sorted(map(identity_of, assertions))]) if "assert" in _test(row) else None,
        gold=[
            text_of(value) if kind == "equals" else f"{kind}: {text_of(value)}"
            for kind, value, *_ in assertions
            if value is not None
        ],
    )
