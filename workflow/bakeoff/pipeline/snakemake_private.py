"""All that bakeoff needs of Snakemake beyond its documented interface. pyproject.toml bounds the version for it."""

import logging
from collections.abc import Callable, Iterable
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

    @property
    def checkpoints(self) -> Any:
        """The Snakefile's `checkpoints`, which the one that `init` writes does not hand over."""
        return self._workflow.globals["checkpoints"]

    def after_checkpoints(self, then: Callable[[], object]) -> None:
        """Each time that a checkpoint has made further jobs known, and before any of them starts."""
        dag, update = self._workflow.dag, self._workflow.dag.postprocess_after_update

        async def update_and_tell() -> None:
            await update()
            then()

        dag.postprocess_after_update = update_and_tell

    @property
    def shows_jobs(self) -> bool:
        asked = self._workflow.output_settings
        return bool(
            asked.dryrun or asked.verbose or asked.printshellcmds or asked.debug_dag or not self.is_main_process
        )

    @property
    def terminal(self) -> logging.Handler | None:
        """Where Snakemake prints; None with a logger of the user's own."""
        handlers = self._workflow.logger_manager.logger.handlers
        return next((handler for handler in handlers if handler.name == "DefaultStreamHandler"), None)

    def schedule_at_once(self) -> None:
        """On one machine, the solver takes longer than a job, and the timer of the rate limit delays the exit."""
        if self._workflow.local_exec:
            scheduler = self._workflow.scheduler
            scheduler._job_selector, scheduler.job_rate_limiter = scheduler.job_selector_greedy, None
