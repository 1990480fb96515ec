"""The tools of a study, as both the episodes and their replay get them."""

from dataclasses import replace

import polars as pl

from bakeoff.contract import Toolbox
from bakeoff.errors import BakeoffError
from bakeoff.study.folder import Study
from bakeoff.tasks.base import load_task
from bakeoff.tasks.search import Index


def open_toolbox(study: Study, corpus: pl.DataFrame, index: pl.DataFrame) -> Toolbox:
    config = study.config
    toolbox = load_task(config.task).toolbox(config.corpus, corpus, Index(index, corpus.height))
    if lacking := set(config.tools or ()) - {tool.name for tool in toolbox.tools}:
        raise BakeoffError(f'config.yaml: the tool "{min(lacking)}" needs documents; name their folder as corpus.path')
    return replace(toolbox, tools=[tool for tool in toolbox.tools if config.tools is None or tool.name in config.tools])
