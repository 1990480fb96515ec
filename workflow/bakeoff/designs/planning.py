"""The planner, worker and solver that the three planning designs share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, convert_to_openai_messages
from langchain_core.tools import BaseTool
from langgraph.graph import MessagesState

from bakeoff.designs.base import Update, answering, conversation, question
from bakeoff.designs.blueprint import CALCULATOR, Blueprint, Call, Evidence, Signature, Step, parse, run_steps
from bakeoff.designs.graph.tools import run_together
from bakeoff.episodes.ledger import note, record_plan
from bakeoff.inputs.prompts import Prompts
from bakeoff.tools.tool import ToolResult

# Not a prompt file, since each file beside a design is part of every freeze.
_ARGUMENTS = (
    "\n\n#E1.name stands for the field name of a JSON result, and #E1.0 for the first of a list. "
    "Write a list or an object as JSON. The arguments are:"
)


class State(MessagesState, total=False):
    plan: Blueprint
    plans: int
    evidence: list[Evidence]
    failed: bool
    advice: str


class PlanningNodes:
    def __init__(
        self, model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, steps: int, examples: bool = True
    ) -> None:
        self._model, self._prompts, self._steps, self._examples = model, prompts, steps, examples
        self._tools = {tool.name: tool for tool in tools}
        self._signatures = {
            tool.name: Signature(tool.args_schema, **tool.metadata or {})
            for tool in tools
            if isinstance(tool.args_schema, dict)
        }
        # Without native tool calling, a calculation is held to figures here as it is in a tool loop.
        inputs = {name: r"[-+*/().#E0-9 ]" if name == CALCULATOR else r'[^\x00-\x1f"\\\[\]]' for name in self._tools}
        calls = "|".join(rf"{name}\[{allowed}{{1,80}}\]" for name, allowed in inputs.items())
        line = f"^#E[1-9] = ({calls})$"
        lines = {"items": {"type": "string", "pattern": line}, "maxItems": steps}
        # A planner without examples was tuned on plain text, so no protocol may ask it for JSON.
        self._planning = model.bind(lines=lines) if tools and examples else model

    @cached_property
    def _opening(self) -> list[BaseMessage]:
        """The example is a turn of its own, since a small model copies one that stands beside the question.

        Its first line is its question, and the rest its plan.
        """
        prompts = self._prompts
        rules = prompts.render("plan", tools=self._tools.values(), steps=self._steps)
        own = {name: found.schema["properties"] for name, found in self._signatures.items() if found.of_environment}
        if own:
            # A tool loop gets these with the tools. Without them the planner would start at a disadvantage.
            rules += _ARGUMENTS + "".join(f"\n{name}: {json.dumps(own[name], ensure_ascii=False)}" for name in own)
        opening: list[BaseMessage] = [SystemMessage(f"{prompts['system']}\n\n{rules}")]
        has_example = self._examples and "plan_example" in prompts
        shown = prompts.render("plan_example", tools=list(self._tools)) if has_example else ""
        example, _, plan = shown.partition("\n")
        if plan:
            opening += [HumanMessage(prompts.render("plan_question", question=example, evidence=[])), AIMessage(plan)]
        return opening

    def planner(self, state: State) -> Update:
        """A reply with no step in it falls back to one search for the question, or to no step without a search."""
        evidence = state.get("evidence", [])
        asked = self._prompts.render(
            "plan_question", question=question(state), evidence=evidence, advice=state.get("advice")
        )
        messages = [*self._opening, HumanMessage(asked)]
        text = self._planning.invoke(messages).text
        plan = parse(text, self._tools, self._steps, [done.step.variable for done in evidence])
        for finding in plan.findings:
            note(finding)
        steps = [asdict(step) | {"depends": list(step.depends)} for step in plan.steps]
        prompt = json.dumps(convert_to_openai_messages(messages), ensure_ascii=False)
        parsed = {"steps": steps, "unused": plan.unused, "depth": len(plan.waves), "findings": plan.findings}
        record_plan({"prompt": prompt, "text": text, **parsed})
        if not plan.steps and not evidence:
            searches = [name for name in self._tools if name.partition("_")[0] == "search"]
            plain = question(state).translate(str.maketrans("#|=", "   "))
            plan = Blueprint([Step("#E1", name, plain, "", ()) for name in searches[:1]], plan.findings)
        return {"plan": plan, "plans": state.get("plans", 0) + 1}

    def worker(self, state: State, waves: Iterable[Sequence[Step]], *, blindly: bool = False) -> Update:
        def run(calls: list[Call]) -> list[ToolResult]:
            return run_together([(self._tools[name], args) for name, args in calls])

        earlier = state.get("evidence", [])
        fresh = run_steps(waves, self._signatures, run, earlier, blindly=blindly)
        fresh.sort(key=lambda done: state["plan"].steps.index(done.step))
        return {"evidence": [*earlier, *fresh], "failed": not all(done.ok for done in fresh)}

    def solver(self, state: State) -> Update:
        messages = conversation(self._prompts, "solver", state, evidence=state["evidence"])
        return {"messages": [answering(self._model).invoke(messages)]}
