"""The planner, worker and solver that the three planning designs share."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import MessagesState

from bakeoff.contract import ToolResult
from bakeoff.designs.base import Update, answering, conversation, question
from bakeoff.designs.blueprint import Blueprint, Step, parse
from bakeoff.designs.working import Call, Evidence, work
from bakeoff.runtime.ledger import note, record_plan
from bakeoff.runtime.parallel import run_together
from bakeoff.runtime.prompts import Prompts


class State(MessagesState, total=False):
    plan: Blueprint
    plans: int
    evidence: list[Evidence]
    failed: bool
    advice: str


class Crew:
    def __init__(self, model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, steps: int) -> None:
        self._model, self._prompts, self._steps = model, prompts, steps
        self._tools = {tool.name: tool for tool in tools}
        self._schemas = {tool.name: tool.args_schema for tool in tools if isinstance(tool.args_schema, dict)}
        line = rf'^#E[1-9] = ({"|".join(self._tools)})\[[^\x00-\x1f"\\\[\]]{{1,80}}\]$'
        self._planning = (
            model.bind(lines={"items": {"type": "string", "pattern": line}, "maxItems": steps}) if tools else model
        )

    def planner(self, state: State) -> Update:
        """A reply with no step in it falls back to one search for the question, or to no step without a search."""
        evidence = state.get("evidence", [])
        example = self._prompts.render("plan_example", tools=list(self._tools))
        messages = conversation(
            self._prompts,
            "plan",
            state,
            tools=self._tools.values(),
            steps=self._steps,
            example=example,
            evidence=evidence,
            advice=state.get("advice", ""),
        )
        text = self._planning.invoke(messages).text
        plan = parse(text, self._tools, self._steps, [done.step.variable for done in evidence])
        for finding in plan.findings:
            note(finding)
        steps = [asdict(step) | {"depends": list(step.depends)} for step in plan.steps]
        record_plan(messages, text, steps=steps, unused=plan.unused, depth=len(plan.waves), findings=plan.findings)
        if not plan.steps and not evidence:
            searches = [name for name in self._tools if name.partition("_")[0] == "search"]
            plain = question(state).translate(str.maketrans("#|=", "   "))
            plan = Blueprint([Step("#E1", name, plain, "", ()) for name in searches[:1]], plan.findings)
        return {"plan": plan, "plans": state.get("plans", 0) + 1}

    def worker(self, state: State, waves: Iterable[Sequence[Step]], *, blindly: bool = False) -> Update:
        def run(calls: list[Call]) -> list[ToolResult]:
            return run_together([(self._tools[name], args) for name, args in calls])

        earlier = state.get("evidence", [])
        fresh = work(waves, self._schemas, run, earlier, blindly=blindly)
        fresh.sort(key=lambda done: state["plan"].steps.index(done.step))
        return {"evidence": [*earlier, *fresh], "failed": not all(done.ok for done in fresh)}

    def solver(self, state: State) -> Update:
        messages = conversation(self._prompts, "solver", state, evidence=state["evidence"])
        return {"messages": [answering(self._model).invoke(messages)]}
