"""Checking and running a `#E` plan, with no model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.designs.blueprint import Blueprint, Call, Signature, parse, run_steps
from bakeoff.inputs.text import read_text
from bakeoff.study.folder import built_in_class, built_in_tasks, load_study
from bakeoff.tasks.calculator import calculator
from bakeoff.tools.offered import open_tools
from bakeoff.tools.tool import Tool, ToolResult, by_name

MOST_STEPS = 100
_MOST_BYTES = 1_000_000


def read_plan(file: Path, folder: Path) -> tuple[Blueprint, dict[str, Tool], Sequence[str]]:
    """The calculator works anywhere. Other tools are those of the study in `folder`, if there is one."""
    text = read_text(file, _MOST_BYTES)
    tools = {"calculator": Tool(calculator)}
    id_arguments: Sequence[str] = ()
    names = {name for task in built_in_tasks() for name in built_in_class(task)().tool_names() or ()}
    plan = parse(text, names, MOST_STEPS)
    if not plan.steps:
        raise BakeoffError(f"{file}: it has no step; write each like #E1 = Calculator[2 + 3]")
    if (folder / "config.yaml").exists() and any(step.tool not in tools for step in plan.steps):
        study = load_study(folder, afresh=True)
        tools |= by_name(open_tools(study))
        id_arguments = study.extended.for_designs.id_arguments
        plan = parse(text, tools, MOST_STEPS)
    return plan, tools, id_arguments


def describe(plan: Blueprint, tools: dict[str, Tool], id_arguments: Sequence[str]) -> Iterator[str]:
    def run(calls: list[Call]) -> list[ToolResult]:
        elsewhere = ToolResult("Not run: it needs a model, or a study that has this tool.", ok=False)
        return [
            tools[name](args) if name in tools and not tools[name].asks_model else elsewhere for name, args in calls
        ]

    schemas = {step.tool: tools[step.tool].schema if step.tool in tools else {"properties": {}} for step in plan.steps}
    signatures = {name: Signature(schema, id_arguments) for name, schema in schemas.items()}
    for done in run_steps([[step] for step in plan.steps], signatures, run):
        yield f"{done.step.variable} = {done.step.tool}[{done.step.input}] -> " + done.text.replace("\n", "\n    ")
    yield f"Unused: {', '.join(plan.unused) or 'none'}"
    together = [" and ".join(step.variable for step in wave) for wave in plan.waves if len(wave) > 1]
    yield f"Can run together: {'; '.join(together) or 'none'}"
    yield f"Depth: {len(plan.waves)}"
    if plan.findings:
        yield f"Findings: {', '.join(finding.replace('_', ' ') for finding in plan.findings)}"
