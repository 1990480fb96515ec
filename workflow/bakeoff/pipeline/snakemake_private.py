"""All that bakeoff needs of Snakemake beyond its documented interface. pyproject.toml bounds the version for it."""

from pathlib import Path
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

    def has_forgotten(self, rule: str) -> bool:
        """Whether the rule's output is there, with no record of what made it."""
        (output,) = self._workflow.get_rule(rule).output
        return self._workflow.persistence.rule(output) is None and Path(output).exists()

    def rerun_incomplete(self) -> None:
        self._workflow.dag_settings.force_incomplete = True

    def rerun_all(self) -> None:
        self._workflow.dag.forcerules.update(self._workflow.rules)

    def jobs_to_run(self) -> list[Any]:
        return list(self._workflow.dag.needrun_jobs())
