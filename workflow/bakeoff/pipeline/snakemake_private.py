"""All that bakeoff needs of Snakemake beyond its documented interface. pyproject.toml bounds the version for it."""

from collections.abc import Iterable
from typing import Any


class Engine:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @property
    def is_main_process(self) -> bool:
        """False in a cluster's job, which reads the Snakefile again."""
        return bool(self._workflow.is_main_process)

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.output_settings.dryrun)

    def rerun_incomplete(self) -> None:
        self._workflow.dag_settings.force_incomplete = True

    def force(self, outputs: Iterable[str]) -> None:
        """As --forcerun does for files."""
        self._workflow.dag.forcefiles.update(outputs)

    def jobs_to_run(self) -> list[Any]:
        return list(self._workflow.dag.needrun_jobs())
