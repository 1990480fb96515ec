"""The tools of one design under one condition."""

from collections.abc import Sequence
from functools import partial

from langchain_core.language_models import BaseChatModel

from bakeoff.core.tool import Tool, by_name
from bakeoff.episodes.conditions import distractors, fails
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.tools import open_tools


class Toolbox:
    def __init__(
        self, study: Study, design: Design, condition: str, journal: Journal, model: BaseChatModel | None
    ) -> None:
        self._study, self._journal, self._model = study, journal, model
        self._config, self._condition = study.config.under(condition), study.config.condition(condition)
        self._shared = open_tools(study)

    def offered(self, of_environment: Sequence[Tool]) -> list[MeteredTool]:
        real = list(by_name([*of_environment, *self._shared]).values())
        offered = [*real, *distractors(self._condition.extra_tools, real)]
        return [self._metered(tool, tool in of_environment) for tool in offered]

    def _metered(self, tool: Tool, of_environment: bool) -> MeteredTool:
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        return MeteredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            metadata={"id_arguments": self._study.extended.id_arguments, "of_environment": of_environment},
            tool=tool,
            journal=self._journal,
            fails=partial(fails, self._condition.tool_failure, self._config.seed),
            timeout=self._config.tool_timeout,
            model=self._model if tool.asks_model else None,
            of_environment=of_environment,
        )
