"""What each stage depends on, as a hash, and the stamps that say which outputs still match it.

Snakemake sees no edit to an imported module, so each rule takes a fingerprint as a parameter. Code counts by its
bytes, with all that it imports. Each fingerprint holds those of the stages before it, so a change reaches the report
even where files between have been deleted.

Snakemake's own records are in .snakemake/, and its times do not survive a copy. So each job leaves a stamp in made/,
beside its outputs. An output counts as current only if a stamp has its very content, with today's fingerprint and
today's inputs.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from math import inf
from pathlib import Path
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value, read_json, write_json
from bakeoff.core.tables import EPISODES, QUESTIONS
from bakeoff.inputs.text import check_size
from bakeoff.provenance.code import Hashes, by_bytes, tool_files
from bakeoff.provenance.excerpts import ASKING, RUNNING, SCORING, SHOWING, TaskCode
from bakeoff.provenance.files import Dependence
from bakeoff.provenance.setup import Setup
from bakeoff.study.analysis_plan import DECIDE_LOOKS
from bakeoff.study.config import BASE, card_name, cards_of
from bakeoff.study.folder import LABELS, Study
from bakeoff.study.layout import result_folders
from bakeoff.study.models import ChosenModel
from bakeoff.study.preregistration import FILE
from bakeoff.study.sources import is_shipped, modules_imported_by, package_files

_NAMES = [
    "tables",
    "questions",
    "look",
    "gather",
    "protocol",
    "replay",
    "score",
    "blueprints",
    "analyse",
    "manifest",
    "figures",
    "report",
    "dataset",
]


_STAGES_FILE = PACKAGE / "pipeline" / "stages.py"


def stage_modules(stage: str) -> list[str]:
    """Those of bakeoff that a function of pipeline/stages.py imports to do its work."""
    return modules_imported_by(_STAGES_FILE, stage)


class Fingerprints:
    def __init__(self, study: Study) -> None:
        self.study, self.config, self.task, self.setup = study, study.config, study.extended, Setup(study)

    def of(self, name: str) -> str:
        """`name` is such as `score`, `model/base` or `run/base/react`."""
        stage, *arguments = name.split("/")
        return str(getattr(self, stage)(*arguments) if arguments else getattr(self, stage))

    def all(self) -> dict[str, str]:
        conditions = self.config.condition_names
        names = [*_NAMES, *(f"model/{card}" for card in self._cards)]
        names += [f"run/{condition}/{design}" for condition in conditions for design in self.setup.entries]
        return {name: self.of(name) for name in names}

    def _code(self, stage: str) -> Hashes:
        """All of bakeoff that a stage runs. Each opens the study."""
        return by_bytes([*package_files(Study.__module__, *stage_modules(stage)), _STAGES_FILE])

    def _task_code(self, *left: set[str]) -> list[Any]:
        code = TaskCode(self.study.plugin, set().union(*left))
        return [sorted(code.by_bytes.values()), self.config.task_options]

    def _files(self, dependence: Dependence) -> list[list[str]]:
        """One outside the study goes by its last name, so that moving it changes nothing."""
        return [
            [name if name[0] != "/" else Path(name).name, one] for name, one in sorted(dependence.contents().items())
        ]

    @cached_property
    def sources(self) -> Hashes | None:
        with self.study.plugin.locating_errors():
            files = self.task.sources()
        return None if files is None else {name: hash_file(path) for name, path in files.items()}

    @cached_property
    def question_file(self) -> str | None:
        if (file := self.study.question_file) is None:
            return None
        check_size(file, file.stat().st_size)
        return hash_file(file)

    @cached_property
    def tables(self) -> str:
        code = self._task_code(RUNNING, SCORING, SHOWING, ASKING) if self.task.own_tables.prepared else None
        files = (
            self._files(self.setup.files.of_task())
            if self.task.own_tables.prepared or self.sources is not None
            else None
        )
        return hash_value([self.sources, files, self.task.settings("tables"), code, self._code("prepare_table")])

    @cached_property
    def questions(self) -> str:
        if self.sources is None:
            return hash_value([self.tables, self.study.make(QUESTIONS).rows()])
        settings = [self.config.questions.model_dump(exclude={"path"}), self.config.seed]
        return hash_value([self.tables, self.question_file, settings, self._task_code(RUNNING, SCORING, SHOWING)])

    @cached_property
    def _cards(self) -> dict[str, ChosenModel]:
        return cards_of(self.config)

    def model(self, card: str) -> str:
        model = self._cards[card].model
        weights = self.study.weights(model)
        # Weights are too large to hash at every start; a changed file sends the check to the server's digest.
        files: list[Path] = sorted([weights] if weights.is_file() else weights.glob("*.*")) if weights else []
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.is_file()]
        return hash_value([model.provider, model.name, model.decoding, stamps])

    @cached_property
    def harness(self) -> Hashes:
        """bakeoff's own code that runs an episode, whatever the design."""
        tools = tool_files(self.study)
        return self._code("run_design") | self.setup.running_code.shipped | by_bytes(filter(is_shipped, tools))

    @cached_property
    def reader(self) -> str:
        modules = self.task.scoring_modules
        return hash_value(by_bytes(package_files(*modules)) if modules else {})

    def design_code(self, design: str) -> Hashes:
        entry = self.setup.entries[design]
        # No import leads to the script that an agent's own interpreter runs.
        beside = sorted(entry.plugin.file.parent.glob("*.py")) if entry.agent else []
        return by_bytes(dict.fromkeys([*filter(is_shipped, entry.plugin.files(self.task.scoring_modules)), *beside]))

    def run(self, condition: str, design: str) -> str:
        config, setup = self.config.under(condition), self.setup
        model = (models := setup.models(condition, design)) and [
            [
                [self.model(card_name(condition, one, self.config)), one.model.failures, one.model.context_limit]
                for one in models.all
            ],
            config.budget.model_dump(),
        ]
        settings = [config.repeats.model_dump(), config.condition(condition).tool_faults, config.seed, setup.user]
        settings += [self.config.user.model.failures, self.config.user.model.context_limit]
        code = [setup.design(design, condition), self.design_code(design), setup.tools, self.harness]
        files = self._files(setup.files.of_design(entry := setup.entries[design].design))
        # Which tools may run twice, and which files count, decide what the journal answers.
        said = [(config.inputs, config.tools), (entry.inputs, entry.tools)]
        declared = [[inputs is None, [tool.deterministic for tool in tools or ()]] for inputs, tools in said]
        return hash_value([self.questions, code, files, declared, model, settings])

    @cached_property
    def _runs(self) -> str:
        runs = [[c, d, self.run(c, d)] for c in self.config.condition_names for d in self.setup.entries]
        prices = {f"{c} {one.key}": repr(one.prices) for c, one in self.setup.used_models()}
        return hash_value([runs, prices, self.config.in_dollars, self._code("gather_records")])

    @cached_property
    def _limits_set(self) -> list[Any]:
        """An episode that ends at a limit which the user never set counts against the verdict."""
        budgets = [sorted(self.config.under(name).budget.model_fields_set) for name in self.config.condition_names]
        models = [sorted(one.model.model_fields_set & {"context", "max_output"}) for _, one in self.setup.used_models()]
        return [budgets, models, "episode_timeout" in self.config.model_fields_set]

    @cached_property
    def look(self) -> str:
        if not self.setup.in_waves:
            return ""
        plan = self.setup.preregistration.plan.model_dump(include=DECIDE_LOOKS)
        return hash_value([self._runs, self._scoring, plan, self._limits_set, self._code("take_look")])

    @cached_property
    def gather(self) -> str:
        return hash_value([self._runs, self.look])

    @cached_property
    def protocol(self) -> str:
        plan, frozen = self.setup.preregistration.plan, self.setup.preregistration.frozen
        scoring = [self.setup.scoring_rule, *self._grading]
        return hash_value([self.gather, *scoring, plan.model_dump(), frozen and frozen.model_dump()])

    @cached_property
    def replay(self) -> str:
        return hash_value([self.gather, self.reader, self._code("replay_tools")])

    @cached_property
    def scoring_code(self) -> Hashes:
        task = TaskCode(self.study.plugin, {*ASKING, *SHOWING, *self.task.own_tables.prepared})
        scorer = self.study.scorer.files() if self.study.scorer else []
        stage = self._code("score_answers") | (self._code("open_graders") if self.study.graders else {})
        return stage | task.by_bytes | {f"scorer {k}": v for k, v in by_bytes(scorer).items()}

    @cached_property
    def _scoring(self) -> list[Any]:
        files = self._files(self.setup.files.of_scoring())
        return [self.scoring_code, files, self.setup.scoring_rule, self.task.settings("scores"), *self._grading]

    @cached_property
    def _grading(self) -> list[Any]:
        config = self.config
        models = [
            [one.key, self.model(card_name(BASE, one, config)), one.model.failures, one.model.context_limit]
            for one in self.study.graders
        ]
        prices = [repr(one.prices) for one in self.study.graders]
        return [models, prices, config.judge and self.study.rubric] if models else []

    @cached_property
    def score(self) -> str:
        return hash_value([self.gather, self._scoring])

    @cached_property
    def blueprints(self) -> str:
        return hash_value([self.score, self.config.blueprints.model_dump(), self._code("export_blueprints")])

    @cached_property
    def analysis_code(self) -> Hashes:
        return self._code("analyse_scores")

    @cached_property
    def labels(self) -> str | None:
        return _content(self.study.path(LABELS))

    @cached_property
    def analyse(self) -> str:
        prices = [repr(self.config.under(name).prices) for name in self.config.condition_names]
        before = [self.replay, self.score, self.protocol, repr([self.config.factors, self.config.sweeps])]
        return hash_value([*before, self.analysis_code, prices, self._limits_set, self.labels])

    @cached_property
    def manifest(self) -> str:
        about = [self.config.name, self.config.note, self.config.attribution, self.config.currency]
        return hash_value([self.analyse, about, self._code("write_manifest")])

    @cached_property
    def figures(self) -> str:
        return hash_value([self.manifest, self._code("draw_figures")])

    @cached_property
    def report(self) -> str:
        templates = by_bytes(sorted(PACKAGE.glob("report/templates/*")))
        return hash_value([self.figures, self._code("write_report"), templates, self._task_code()])

    @cached_property
    def dataset(self) -> str:
        prose = hash_file(self.study.path(FILE)) if self.study.path(FILE).exists() else None
        config = self.config.model_dump_json(exclude={"blueprints"})
        return hash_value([self.report, config, prose, self._code("build_dataset")])


class StudyFingerprints(Fingerprints):
    """Without most of bakeoff's own code, which is slow to trace. By these a job sees that its study was edited."""

    harness: Hashes = {}
    reader = ""
    labels = None
    """A person may go on labelling during a run."""

    def _code(self, stage: str) -> Hashes:
        return {}

    def _task_code(self, *left: set[str]) -> list[Any]:
        return [] if self.study.plugin.built_in else super()._task_code(*left)

    def design_code(self, design: str) -> Hashes:
        return {}

    def _files(self, dependence: Dependence) -> list[list[str]]:
        """The run itself may write them."""
        return []


_STAMP_FORMAT = 1
_FOLDER = "made"


def _content(path: Path) -> str | None:
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
        return hash_value({str(file.relative_to(path)): hash_file(file) for file in files})
    return hash_file(path) if path.exists() else None


def write_stamp(study: Study, log: Path, fingerprint: tuple[str, str], inputs: list[Path], outputs: list[Path]) -> None:
    """`fingerprint` is its name and its value. The job's log, which has a path of its own, names the stamp."""
    out, _, name = str(log.with_suffix(".json")).partition("/logs/")
    stamp: dict[str, Any] = {
        "format": _STAMP_FORMAT,
        "fingerprint": fingerprint,
        "inputs": {str(path): _content(study.path(path)) for path in inputs},
        "outputs": {str(path): _content(study.path(path)) for path in outputs},
    }
    if _has_timeouts(study, fingerprint[0], outputs):
        stamp["timed_out_after"] = study.config.episode_seconds
    write_json(study.path(out) / _FOLDER / name, stamp)


def _has_timeouts(study: Study, name: str, outputs: list[Path]) -> bool:
    """`episode_timeout` is in no fingerprint: raising it changes nothing but the episodes that it has ended."""
    return name.startswith("run/") and "timeout" in EPISODES.read(study.path(outputs[0]).parent)["status"]


def _stamps(*folders: Path) -> Iterator[dict[str, Any]]:
    """One that cannot be read vouches for nothing."""
    for file in (file for folder in folders for file in (folder / _FOLDER).rglob("*.json")):
        try:
            if (stamp := read_json(file))["format"] == _STAMP_FORMAT:
                yield stamp
        except (OSError, ValueError, KeyError, TypeError):
            continue


def stale_outputs(study: Study, fingerprints: Mapping[str, str]) -> set[str]:
    """By their paths from the study: all in results/ that no stamp vouches for, and all that a failed stamp lists."""
    content = cache(lambda name: _content(study.path(name)))
    stale, current = {str(path.relative_to(study.folder)) for path in study.results.rglob("*")}, set()
    for stamp in _stamps(*result_folders(study)):
        name, value = stamp["fingerprint"]
        stale.update(stamp["outputs"])
        if (
            fingerprints.get(name) == value
            and stamp.get("timed_out_after", inf) >= study.config.episode_seconds
            # A file that was deleted is Snakemake's to miss.
            and all(content(file) in (None, was) for file, was in (stamp["inputs"] | stamp["outputs"]).items())
        ):
            current.update(stamp["outputs"])
    return stale - current


def refuse_mixed(out: Path) -> None:
    """Of a results folder that an unfinished run has left with some files new and others old."""
    for stamp in _stamps(out):
        # The folder may have been moved or renamed since, so its own files go by their names alone.
        files = {Path(name): was for name, was in (stamp["inputs"] | stamp["outputs"]).items()}
        home = Path(next(iter(stamp["outputs"]))).parent
        own = {out / path.name: was for path, was in files.items() if path.parent == home}
        if out / "recommendation.parquet" in own and any(
            _content(path) not in (None, was) for path, was in own.items()
        ):
            raise BakeoffError(f"{out} holds files of two runs, of which one did not finish; run the study again")
