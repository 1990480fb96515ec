"""Plans as data: reading `Plan: …` and `#E1 = Tool[input]`, as ReWOO (Xu et al. 2023) writes them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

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
