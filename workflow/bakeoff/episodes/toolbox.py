"""The tools of one design under one condition."""

from collections.abc import Sequence
from functools import partial

from langchain_core.language_models import BaseChatModel

from bakeoff.core.files import hash_value
from bakeoff.core.records import question_of
from bakeoff.core.tables import QUESTIONS
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.gateway.journal import Journal
from bakeoff.provenance.files import Dependencies
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.tools import refuse_unknown
from bakeoff.tools.calling import distractors, fails
from bakeoff.tools.offered import DesignTools
from bakeoff.tools.tool import Tool


class Toolbox:
    def __init__(
        self,
        study: Study,
        design: Design,
        condition: str,
        journal: Journal,
        model: BaseChatModel | None,
        *,
        stubbed: bool = False,
    ) -> None:
        """If `stubbed`, no tool runs, and each gives a short fixed text."""
        self._study, self._design, self._journal, self._model, self._stubbed = study, design, journal, model, stubbed
        self._config, self._condition = study.config.under(condition), study.config.condition(condition)
        self._files = Dependencies(study)
        self._tools = DesignTools(study, design)
        self._of_environments: dict[str, Tool] = {}
        self._unopened = study.table(QUESTIONS).iter_rows(named=True) if design.tools and study.has_environment else ()

    def offered(self, of_environment: Sequence[Tool]) -> list[MeteredTool]:
        self._check_names(of_environment)
        real = list(self._tools.beside(of_environment).values())
        offered = [*real, *distractors(self._condition.extra_tools, real)]
        return [self._metered(tool, tool in of_environment) for tool in offered]

    def _check_names(self, of_environment: Sequence[Tool]) -> None:
        """Environments may differ in their tools, so a name is unknown only if no question's has it."""
        seen = self._of_environments
        seen |= {tool.name: tool for tool in of_environment}
        while unknown := self._tools.unknown(seen.values()):
            if (row := next(iter(self._unopened), None)) is None:
                refuse_unknown(self._design, unknown[0], {*self._tools.known, *seen})
            with open_environment(self._study, question_of(row)) as environment:
                seen |= environment.tools if environment else {}

    def _metered(self, tool: Tool, of_environment: bool) -> MeteredTool:
        if not (tool.entry or tool.deterministic or of_environment):
            tool.version = hash_value([sorted(self._files.running_code.own.values()), self._config.task_options])
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        return MeteredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            return_direct=tool.return_direct,
            metadata={"id_arguments": self._study.extended.id_arguments, "of_environment": of_environment},
            tool=tool,
            journal=self._journal,
            files=self._files.of_tool(tool.entry),
            fails=partial(fails, self._condition.tool_failure, self._config.seed),
            timeout=self._config.tool_timeout,
            model=self._model if tool.asks_model else None,
            of_environment=of_environment,
            stubbed=self._stubbed,
        )
