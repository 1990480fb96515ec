"""Plans as data: reading `Plan: …` and `#E1 = Tool[input]`, as ReWOO (Xu et al. 2023) writes them, and running them.

`parse` gives the steps. `run_steps` makes each step's input and the earlier results into a tool's arguments.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bakeoff.tools.tool import NO_MATCH, Schema, ToolResult, types_of

VARIABLE = re.compile(r"#E(\d{1,6})(?!\d)(?:\.(id\d{0,2}|next|previous)(?![A-Za-z\d]))?")
CALCULATOR = "calculator"

_STEP = re.compile(r"#E(\d{1,6})[*` ]{0,5}[=:][*` ]{0,5}([\w-]{1,60}) ?\[")
_REASON = re.compile(r"Plan ?\d*\**[:：]\**\s*(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    variable: str
    tool: str
    input: str
    reason: str
    depends: tuple[str, ...]
    problem: str | None = None
    """Why the step cannot run."""


@dataclass(frozen=True)
class Blueprint:
    steps: list[Step]
    findings: list[str]

    @property
    def waves(self) -> list[list[Step]]:
        """The steps of a wave need only earlier waves, so they can run together."""
        levels: dict[str, int] = {}
        waves: list[list[Step]] = []
        for step in self.steps:
            level = max((levels[name] + 1 for name in step.depends if name in levels), default=0)
            levels.setdefault(step.variable, level)
            waves += [[]] * (level == len(waves))
            waves[level].append(step)
        return waves

    @property
    def unused(self) -> list[str]:
        """Calculations that lead nowhere, in a plan whose last step builds on earlier ones.

        The solver reads every result, so a step that fetches evidence is never unused, and neither is any
        step of a plan that only gathers results side by side.
        """
        if not self.steps or not self.steps[-1].depends:
            return []
        needed = {self.steps[-1].variable}
        for step in reversed(self.steps):
            if step.variable in needed or step.tool != CALCULATOR:
                needed.update((step.variable, *step.depends))
        return [step.variable for step in self.steps if step.variable not in needed]


def parse(text: str, tools: Collection[str], limit: int, known: Collection[str] = ()) -> Blueprint:
    """`known` are the variables of earlier plans. What is wrong with a plan is a finding, never an exception."""
    written = list(_steps(text, tools))
    findings = ["plan_too_long"] if len(written) > limit else [] if written else ["unreadable_plan"]
    written = written[:limit]
    needs = {step.variable: step.depends for step in reversed(written)}
    steps: list[Step] = []
    for step in written:
        earlier = {before.variable for before in steps}
        open_ends = [name for name in step.depends if name not in earlier and name not in known]
        faults = {
            "duplicate_variable": step.variable in earlier,
            "unknown_tool": step.tool not in tools,
            "undefined_variable": any(name not in needs for name in open_ends),
            "cycle": step.variable in _reachable(open_ends, needs),
            "forward_variable": bool(open_ends),
        }
        steps.append(replace(step, problem=next((name for name, found in faults.items() if found), None)))
    return Blueprint(steps, findings + [step.problem for step in steps if step.problem])


def _steps(text: str, tools: Collection[str]) -> Iterator[Step]:
    starts, read_to = list(_STEP.finditer(text)), 0
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        rest = text[start.end() : following.start() if following else len(text)]
        if (length := _closing(rest)) is None:
            continue
        reasons = _REASON.findall(text[read_to : start.start()])
        read_to = start.end() + length
        depends = tuple(dict.fromkeys(f"#E{int(number)}" for number, _ in VARIABLE.findall(rest[:length])))
        reason = reasons[-1].strip() if reasons else ""
        yield Step(f"#E{int(start[1])}", _tool(start[2], tools), rest[:length].strip(), reason, depends)


def _closing(text: str) -> int | None:
    """Where the input ends; None for a step that was cut off."""
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text):
        depth += 1 if bracket[0] == "[" else -1
        if depth < 0:
            return bracket.start()
    return text.rindex("]") if "]" in text else None


def _tool(written: str, tools: Collection[str]) -> str:
    """`Calculator` is `calculator`, `GetOrder` is `get_order`, and `Search` is the only `search_…`."""
    squeezed = re.sub("[_-]", "", written.lower())
    same = [name for name in tools if name.lower().replace("_", "") == squeezed]
    found = same or [name for name in tools if name.lower().partition("_")[0] == squeezed]
    return found[0] if len(found) == 1 else written


def _reachable(starts: list[str], needs: dict[str, tuple[str, ...]]) -> list[str]:
    found = list(starts)
    for name in found:
        found += [other for other in needs.get(name, ()) if other not in found]
    return found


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
