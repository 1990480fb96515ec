"""Running the steps of a plan: from a step's input and earlier results to a tool's arguments."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bakeoff.designs.blueprint import CALCULATOR, VARIABLE, Step
from bakeoff.tools.tool import NO_MATCH, Schema, ToolResult, types_of

Call = tuple[str, dict[str, Any]]

_FIELD = re.compile(r"#E(\d{1,6})(?!\d)((?:\.\w+)*)")


@dataclass(frozen=True)
class Signature:
    """What a step must know of its tool."""

    schema: Schema
    id_arguments: Sequence[str] = ()
    """Those that name one thing, for which a whole list of hits can only mean its first."""
    of_environment: bool = False
    """If set, an argument that is no text is read as JSON, and `#E1.name` is a field of a JSON result."""


@dataclass(frozen=True)
class Evidence:
    step: Step
    text: str
    ok: bool


class _Unusable(Exception):
    """A step cannot be given its arguments."""


def run_steps(
    waves: Iterable[Sequence[Step]],
    signatures: Mapping[str, Signature],
    run: Callable[[list[Call]], list[ToolResult]],
    earlier: Sequence[Evidence] = (),
    *,
    blindly: bool = False,
) -> list[Evidence]:
    """`run` makes a wave's calls. A step that needs a failed one is not run, unless `blindly`, as in ReWOO."""
    known = {evidence.step.variable: evidence for evidence in earlier}
    gathered: list[Evidence] = []
    for wave in waves:
        calls, results = {}, {}
        for number, step in enumerate(wave):
            try:
                calls[number] = step.tool, _arguments(step, signatures, known, blindly)
            except _Unusable as reason:
                results[number] = ToolResult(f"Not run: {reason}.", ok=False)
        results |= zip(calls, run(list(calls.values())), strict=True)
        for number, step in enumerate(wave):
            result = results[number]
            gathered.append(Evidence(step, result.text, result.ok and result.text != NO_MATCH))
            if step.problem != "duplicate_variable":
                known[step.variable] = gathered[-1]
    return gathered


def _arguments(
    step: Step, signatures: Mapping[str, Signature], known: Mapping[str, Evidence], blindly: bool
) -> dict[str, Any]:
    """The input is split before variables are filled in, and they are filled in once, so a result stays text."""
    if step.problem:
        raise _Unusable(step.problem.replace("_", " "))
    for name in step.depends:
        if name not in known or not (known[name].ok or blindly):
            raise _Unusable(f"{name} failed")

    signature = signatures[step.tool]

    def filled(argument: str, template: str) -> str:
        def value(variable: re.Match[str]) -> str:
            text = known[f"#E{int(variable[1])}"].text
            whole_list = argument in signature.id_arguments and variable[0] == template and _hits(text)
            text = _pick(text, variable[2] or "id", variable[0]) if variable[2] or whole_list else text
            # Or -3 squared would come out as -9.
            return f"({text})" if step.tool == CALCULATOR and text.startswith("-") else text

        def field_or_value(variable: re.Match[str]) -> str:
            field = _field(known[f"#E{int(variable[1])}"].text, variable[2].split(".")[1:])
            return VARIABLE.sub(value, variable[0]) if field is None else field

        return _FIELD.sub(field_or_value, template) if signature.of_environment else VARIABLE.sub(value, template)

    arguments: dict[str, Any] = {
        name: filled(name, text) for name, text in _split(step.input, signature.schema).items()
    }
    for name, text in arguments.items() if signature.of_environment else ():
        if not types_of(signature.schema["properties"][name]) & {"string", None}:
            with suppress(ValueError):
                arguments[name] = json.loads(text)
    return arguments


def _field(text: str, path: list[str]) -> str | None:
    """The part of a JSON result that these keys and positions lead to, if there is one."""
    try:
        part = json.loads(text)
        for name in path:
            part = part[int(name) if isinstance(part, list) else name]
    except (ValueError, LookupError, TypeError):
        return None
    return None if not path else part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)


def _split(text: str, schema: Schema) -> dict[str, str]:
    """`a | b` in the order of the tool's arguments, or `name=value`. Commas serve where they cannot be text."""
    names = list(schema["properties"])
    label = rf"\s*({'|'.join(map(re.escape, names))})\s*=(?!=)"
    if len(names) < 2:
        parts = [text]
    elif "|" in text:
        parts = text.split("|", len(names) - 1)
    elif re.search(label, text):
        parts = re.split(rf",(?={label.replace('(', '(?:', 1)})", text)
    else:
        parts = re.split("[,、]", text, maxsplit=len(names) - 1) if len(schema.get("required", ())) > 1 else [text]
    arguments = {}
    for name, part in zip(names, parts, strict=False):
        named = re.match(label, part)
        value = part[named.end() if named else 0 :].strip()
        if value := re.sub(r"""^(["'])([^"']*)\1$""", r"\2", value):
            arguments[named[1] if named else name] = value
    return arguments


def _hits(text: str) -> list[str]:
    return re.findall(r"^[^\n(]*\(id (.+?)\): ", text, re.MULTILINE)


def _pick(text: str, field: str, variable: str) -> str:
    """`.id` is the first hit of a search and `.id2` the second; `.next` and `.previous` follow a pointer."""
    if field.startswith("id"):
        place = int(field[2:] or 1)
        found = _hits(text)[max(place - 1, 0) : place]
    else:
        found = re.findall(rf"{field.capitalize()} \w+: (?!none)([\w-]+)", text.rpartition("\n")[2])
    if not found:
        raise _Unusable(f"there is no {variable}")
    return found[0]
