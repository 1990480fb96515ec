"""The Snakefile's side of a run: loading the study, naming the rules' inputs, and what happens at its start and end."""

import atexit
import json
import logging
import os
import shlex
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

from snakemake.exceptions import WorkflowError

from bakeoff.analysis.timing import minds_time
from bakeoff.core.bundle import BUNDLE
from bakeoff.core.errors import BakeoffError, explain_os_error
from bakeoff.core.files import read_json, require_writable, write_json
from bakeoff.core.secrets import scrub
from bakeoff.core.sections import NAME
from bakeoff.core.tables import ANALYSIS, GRADING_CALLS, NODES, OF_WAVES, OUTCOMES, PLANNERS, RECORDS, SCORES, Table
from bakeoff.episodes.progress import Tally
from bakeoff.gateway.journal import Spending, begin_run
from bakeoff.gateway.managed.server import stop_server
from bakeoff.pipeline import client
from bakeoff.pipeline.display import Display, Quiet
from bakeoff.pipeline.fork_server import ForkServer
from bakeoff.pipeline.job import STARTED
from bakeoff.pipeline.snakemake_private import Engine
from bakeoff.provenance.fingerprints import Fingerprints, StudyFingerprints, stage_modules, stale_outputs
from bakeoff.study import layout
from bakeoff.study.folder import Study, load_study
from bakeoff.study.sources import is_shipped, module_name

RULES = BUNDLE / "workflow" / "rules"


def _files(tables: Iterable[Table]) -> list[str]:
    return [table.path(Path()).name for table in tables]


class Pipeline:
    """`overrides` is Snakemake's `config`: what --config and --configfile gave, laid over config.yaml."""

    name_pattern = NAME
    record_files = _files(RECORDS)
    # The client puts its error stream back once Ctrl-C can no longer print a traceback of its start.
    # With `exec`, a signal to the job reaches it, and not a shell.
    command = "exec 3>&2 2>/dev/null " + shlex.join([sys.executable, "-I", "-S", client.__file__])

    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        self._engine = Engine(workflow)
        # Snakemake has changed to the study's folder by now, and changes back before the exit.
        self._folder = Path.cwd()
        self._planned = False
        self._run = ExitStack()
        self._display: Display | None = None
        self._quiet, self._terminal = Quiet(), None if self._engine.shows_jobs else self._engine.terminal
        if self._terminal:
            self._terminal.addFilter(self._quiet)
        # A cluster's job inherits the address, and must run where it was sent.
        os.environ.pop(client.ADDRESS, None)
        self._server = ForkServer() if self._engine.is_main_process and not self._engine.is_dry_run else None
        self._logs: dict[Path, None] = {}
        self._tally = Tally()
        self._reports: list[Path] = []
        # On a full disk, each line that Snakemake logs would otherwise print a traceback.
        logging.raiseExceptions = False
        try:
            self._load(overrides)
        except (BakeoffError, OSError) as error:
            self._refuse(error)

    def _refuse(self, error: BakeoffError | OSError) -> NoReturn:
        message = scrub(explain_os_error(error) or str(error))
        print(f"\nbakeoff: {message}", file=sys.stderr)
        # Snakemake would add the files and lines through which it came here.
        if terminal := self._engine.terminal:
            terminal.addFilter(lambda _: False)
        raise WorkflowError(message) from None

    def _load(self, overrides: Mapping[str, Any]) -> None:
        """Jobs go by the config and fingerprints that were checked at the start, whatever is edited meanwhile.

        That includes a cluster's jobs, each of which reads the Snakefile again.
        """
        if not self._engine.is_main_process and STARTED in os.environ:
            started = read_json(Path(os.environ[STARTED]))
            self.study = load_study(Path(), document=started["config"])
        else:
            self.study = load_study(Path(), overrides)
            started = self._prepare(self.study)
        self._started, study = started, self.study
        self.fingerprints: dict[str, str] = started["fingerprints"]
        self.timed: bool = started["timed"]
        self._cards = {(c, d): cards for c, d, cards in started["cards"]}
        self.grading_cards = [str(layout.model_card(study.results, card)) for card in started["grading_cards"]]
        self.config, task = study.config, study.extended
        self.prepared = {step: f"results/{table.name}.parquet" for step, table in task.own_tables.prepared.items()}
        in_waves = bool(self.fingerprints["look"])
        self.shards = Shards(study, in_waves, self._engine.checkpoints)
        self.analysis_files = _files([OUTCOMES, *ANALYSIS, NODES, PLANNERS, *(OF_WAVES if in_waves else ())])
        self.score_files = _files([SCORES, *[GRADING_CALLS] * bool(self.grading_cards), *task.own_tables.graded])

    def _prepare(self, study: Study) -> dict[str, Any]:
        if not self._engine.is_dry_run:
            self._require_room()
            study.fetch()
        self._hashes = hashes = Fingerprints(study)
        runs = product(study.config.condition_names, hashes.setup.entries)
        of_study, plan = StudyFingerprints(study), hashes.setup.preregistration.plan
        of_study.setup, of_study.sources = hashes.setup, hashes.sources
        return {
            "cards": [[*run, list(hashes.setup.cards(*run))] for run in runs],
            "grading_cards": hashes.setup.grading_cards,
            "timed": minds_time(plan.cost, plan.require),
            # First, so that an edit between the two stops the jobs.
            "study": of_study.all(),
            "fingerprints": hashes.all(),
            "config": json.loads(study.config.model_dump_json(exclude_unset=True)),
        }

    def _require_room(self) -> None:
        """Snakemake itself meets a full disk or a read-only folder with a traceback."""
        for folder in (self._folder / name for name in (".", ".snakemake", "results", "journal")):
            if folder.is_dir():
                require_writable(folder)

    def stage(self, call: str, made_from: str | None = None, inputs: str = "{input}") -> str:
        """A rule's shell command. With the name of a fingerprint, the job stamps its outputs."""
        stamp = f" --made-from {made_from} --input {inputs} --output {{output}}" if made_from else ""
        return f"{{pipeline.command}} {{log}} {call}{stamp}"

    def fingerprint(self, name: str) -> Callable[[Any], str]:
        """For a rule's `params`. The name may hold wildcards."""
        return lambda wildcards: self.fingerprints[name.format_map(dict(wildcards))]

    def turn(self, wildcards: Any) -> int:
        """A job's priority. Every design runs a shard before any runs the next, so a drift in load falls on all."""
        return self.config.shards - int(wildcards.shard)

    def on_plan(self, _: Any) -> list[str]:
        """An input function of the first rules: the one hook that runs while Snakemake works out the jobs."""
        if self._engine.is_main_process and not self._planned:
            self._planned = True
            # With the journal a rerun costs nothing, so a killed job needs no --rerun-incomplete.
            self._engine.rerun_incomplete()
            self._engine.force(stale_outputs(self.study, self.fingerprints))
        return []

    def model_cards(self, wildcards: Any) -> list[str]:
        """A job needs the servers of only those models that it calls."""
        wanted = {
            card
            for (condition, design), cards in self._cards.items()
            if wildcards.get("condition") in (None, condition) and wildcards.get("design") in (None, design)
            for card in cards
        }
        return [str(layout.model_card(self.study.results, card)) for card in sorted(wanted)]

    def protocol_check(self, wildcards: Any) -> list[str]:
        """For the manifest, and through it the analysis. The freeze does not apply to the dev split.

        Run jobs make the check themselves: as their input it would rerun every design after an edit to one,
        and marked `ancient` it makes Snakemake overlook their own changed fingerprints.
        """
        return ["results/protocol.json"] if Path(wildcards.out) == self.study.results else []

    def on_start(self) -> None:
        """Only a run that holds Snakemake's lock gets here, so a dry run beside it never stops its server."""
        os.environ["BAKEOFF_OWNER"] = str(os.getpid())
        begin_run()
        atexit.register(stop_server, self._folder)
        # Not from `on_error`, which Snakemake does not reach where it cannot write its own records.
        atexit.register(self._explain_failure)
        # Not in a variable, which Linux limits to 128 KB. A cluster's nodes see this folder too.
        write_json(file := self._folder / ".snakemake" / f"bakeoff-{os.getpid()}.json", self._started)
        os.environ[STARTED] = str(file)
        atexit.register(self._run.close)
        self._run.callback(file.unlink, missing_ok=True)
        self._run.enter_context(self._hashes.setup.files.snapshots.running())
        jobs = self._expect_jobs()
        if self._server:
            self._server.expect(_imports_of(self._hashes, {job.name for job in jobs}))
        self._import_agents(jobs)
        self._engine.after_checkpoints(self._expect_jobs)
        self._display = Display(self._tally, Spending(self.study).describe, live=bool(self._terminal))
        atexit.register(self._display.stop)
        self._quiet.on_job = partial(setattr, self._display, "stage")
        self._engine.schedule_at_once()

    def _import_agents(self, jobs: Iterable[Any]) -> None:
        """Before any job, so that nothing is paid for in a study that cannot end. Waves may yet run any design."""
        setup = self._hashes.setup
        coming = {job.wildcards.get("design") for job in jobs if job.name in ("run_design", "take_look")}
        for name in (name for name, entry in setup.entries.items() if entry.agent and coming & {name, None}):
            from bakeoff.designs.shipped.rehearsal import try_import

            try:
                try_import(setup, name)
            except (BakeoffError, OSError) as error:
                atexit.unregister(self._explain_failure)
                self._refuse(error)

    def _expect_jobs(self) -> list[Any]:
        """Those that are to run, and were not known before."""
        jobs = [job for job in self._engine.jobs_to_run() if job.log and self._folder / job.log[0] not in self._logs]
        for job in jobs:
            self._logs[log := self._folder / job.log[0]] = None
            log.unlink(missing_ok=True)
            if job.name == "write_report":
                self._reports.append(Path(job.wildcards.out))
            elif job.name == "run_design":
                self._tally.expect(Path(job.output[0]).parent, int(job.wildcards.shard))
        return jobs

    def on_success(self) -> None:
        """The verdict and any failure are printed at exit, so that theirs are the last words and not Snakemake's."""
        self._stop_display()
        atexit.unregister(self._explain_failure)
        for out in self._reports:
            from bakeoff.report.terminal import print_summary

            atexit.register(print_summary, out.resolve())

    def on_error(self) -> None:
        self._stop_display()

    def _stop_display(self) -> None:
        if self._display:
            self._display.stop()

    def _explain_failure(self) -> None:
        messages = [text for log in self._logs if log.exists() and (text := log.read_text(encoding="utf-8").strip())]
        try:
            self._require_room()
        except BakeoffError as error:
            messages = messages or [str(error)]
        if not messages and self._terminal:
            messages = self._quiet.unexplained(self._terminal, self._folder)
        for message in dict.fromkeys(messages):
            print(f"\nbakeoff: {message}", file=sys.stderr)


class Shards:
    """Which shards Snakemake is to run. In waves it learns that look by look, from the checkpoint `take_look`.

    The methods that take wildcards are input functions.
    """

    def __init__(self, study: Study, in_waves: bool, checkpoints: Any) -> None:
        self._study, self._in_waves, self._checkpoints = study, in_waves, checkpoints

    def of_look(self, wildcards: Any) -> list[str]:
        if not (look := int(wildcards.look)):
            return []
        return [*self._taken(look - 1), *self._records(layout.asked_for(self._study.results, look - 1)[1])]

    def last_look(self, wildcards: Any) -> list[str]:
        if not self._in_waves or Path(wildcards.out) != self._study.results:
            return []
        look = 0
        while (files := self._taken(look)) and not layout.asked_for(self._study.results, look)[0]:
            look += 1
        return files

    def of_study(self, wildcards: Any) -> list[str]:
        if last := self.last_look(wildcards):
            return [*last, *self._records(layout.parts_of_waves(self._study.results))]
        return self._records(layout.whole_parts(Path(wildcards.out), self._study.config))

    def _taken(self, look: int) -> list[str]:
        """Until the look has been taken, this raises what makes Snakemake take it and then ask again."""
        return list(self._checkpoints.take_look.get(look=look).output)

    def _records(self, parts: Iterable[layout.Part]) -> list[str]:
        return [
            str(table.path(folder)) for folder in layout.shard_folders(parts, self._study.config) for table in RECORDS
        ]


def _imports_of(hashes: Fingerprints, stages: Collection[str]) -> dict[str, list[str]]:
    """What the fork server loads for each stage that is to come. Never a user's code, which each job loads itself.

    It only saves time: a job imports for itself whatever is missing here.
    """
    setup, task = hashes.setup, hashes.study.plugin
    designs = [entry.plugin for entry in setup.entries.values()]
    running = [file for plugin in designs for file in plugin.files()] + setup.running_code.files
    own_design = ["langchain.agents", "langgraph.prebuilt"] if any(not plugin.built_in for plugin in designs) else []
    graphs = ["bakeoff.designs.graph.adapter"] if any(not entry.agent for entry in setup.entries.values()) else []
    agents = ["bakeoff.designs.shipped.adapter", "uvicorn.protocols.http.httptools_impl"]
    agents *= any(entry.agent for entry in setup.entries.values())
    of_task = [module_name(task.file)] if task.built_in else []
    modules = {
        "read_corpus": of_task,
        "build_index": ["bm25s"],
        "check_model": [*of_task, "httpcore", *stage_modules("check_model")],
        "run_design": [
            *("httpcore", *stage_modules("run_design"), *graphs, *agents, *own_design),
            *(module_name(file) for file in dict.fromkeys(running) if is_shipped(file)),
        ],
        **{stage: stage_modules(stage) for stage in ("take_look", "replay_tools", "score_answers", "analyse_scores")},
        "draw_figures": [*stage_modules("draw_figures"), "matplotlib.backends.backend_svg"],
        "write_report": stage_modules("write_report"),
    }
    # The jobs of a wave are not known until a look has asked for them.
    coming = {*stages, *["run_design"] * ("take_look" in stages)}
    return {stage: names for stage, names in modules.items() if stage in coming}
