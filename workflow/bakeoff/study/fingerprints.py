"""What each stage depends on, as a hash.

Snakemake sees no edit to an imported module, so each rule takes one of these as a parameter. Code counts by its
bytes, with all that it imports. Each fingerprint holds those of the stages before it, so a change reaches the report
even where files between have been deleted.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.files import hash_file, hash_value
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.text import check_size
from bakeoff.study.analysis_plan import DECIDE_LOOKS
from bakeoff.study.dependencies import Dependence
from bakeoff.study.folder import Study
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_use import card_name, cards_of
from bakeoff.study.preregistration import FILE
from bakeoff.study.setup import Setup
from bakeoff.study.sources import package_files
from bakeoff.study.task_code import ASKING, RUNNING, SCORING, SHOWING, TaskCode
from bakeoff.study.tools import tool_files
from bakeoff.study.versions import Hashes, by_bytes, is_shipped

_STAGES = [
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


class Fingerprints:
    def __init__(self, study: Study) -> None:
        self.study, self.config, self.task, self.setup = study, study.config, study.extended, Setup(study)

    def of(self, name: str) -> str:
        """`name` is such as `score`, `model/base` or `run/base/react`."""
        stage, *arguments = name.split("/")
        return str(getattr(self, stage)(*arguments) if arguments else getattr(self, stage))

    def all(self) -> dict[str, str]:
        conditions = self.config.condition_names
        names = [*_STAGES, *(f"model/{card}" for card in self._cards)]
        names += [f"run/{condition}/{design}" for condition in conditions for design in self.setup.entries]
        return {name: self.of(name) for name in names}

    def _code(self, *modules: str) -> Hashes:
        """Of these parts of bakeoff, and of the stages that call them."""
        files = package_files(*(f"bakeoff.{module}" for module in modules))
        return by_bytes([*files, PACKAGE / "pipeline" / "stages.py"])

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
        code = self._task_code(RUNNING, SCORING, SHOWING, ASKING) if self.task.prepared else None
        files = self._files(self.setup.files.of_task()) if self.task.prepared or self.sources is not None else None
        return hash_value([self.sources, files, self.task.settings("tables"), code, self._code("study.folder")])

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
        return self._code("pipeline.shard") | self.setup.running_code.shipped | by_bytes(filter(is_shipped, tools))

    @cached_property
    def reader(self) -> str:
        modules = self.task.scoring_modules
        return hash_value(by_bytes(package_files(*modules)) if modules else {})

    def design_code(self, design: str) -> Hashes:
        return by_bytes(filter(is_shipped, self.setup.entries[design].plugin.files(self.task.scoring_modules)))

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
        settings += [self.config.user.model.failures, self.config.user.model.context_limit, config.ask_doubtful_again]
        code = [setup.design(design), self.design_code(design), setup.tools, self.harness]
        files = self._files(setup.files.of_design(entry := setup.entries[design].design))
        # Which tools may run twice, and which files count, decide what the journal answers.
        said = [(config.inputs, config.tools), (entry.inputs, entry.tools)]
        declared = [[inputs is None, [tool.deterministic for tool in tools or ()]] for inputs, tools in said]
        return hash_value([self.questions, code, files, declared, model, settings])

    @cached_property
    def _runs(self) -> str:
        runs = [[c, d, self.run(c, d)] for c in self.config.condition_names for d in self.setup.entries]
        prices = {f"{c} {one.key}": repr(one.prices) for c, one in self.setup.used_models()}
        return hash_value([runs, prices, self._code("audit.gather")])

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
        return hash_value([self._runs, self._scoring, plan, self._limits_set, self._code("pipeline.looks")])

    @cached_property
    def gather(self) -> str:
        return hash_value([self._runs, self.look])

    @cached_property
    def protocol(self) -> str:
        plan, frozen = self.setup.preregistration.plan, self.setup.preregistration.frozen
        return hash_value([self.gather, self.setup.scoring_rule, plan.model_dump(), frozen and frozen.model_dump()])

    @cached_property
    def replay(self) -> str:
        return hash_value([self.gather, self.reader, self._code("episodes.replay")])

    @cached_property
    def scoring_code(self) -> Hashes:
        task = TaskCode(self.study.plugin, {*ASKING, *SHOWING, *self.task.prepared})
        scorer = self.study.scorer.files() if self.study.scorer else []
        return self._code("audit.scoring") | task.by_bytes | {f"scorer {k}": v for k, v in by_bytes(scorer).items()}

    @cached_property
    def _scoring(self) -> list[Any]:
        files = self._files(self.setup.files.of_scoring())
        return [self.scoring_code, files, self.setup.scoring_rule, self.task.settings("scores")]

    @cached_property
    def score(self) -> str:
        return hash_value([self.gather, self._scoring])

    @cached_property
    def blueprints(self) -> str:
        return hash_value([self.score, self.config.blueprints.model_dump(), self._code("audit.blueprints")])

    @cached_property
    def analysis_code(self) -> Hashes:
        return self._code("analysis.tables", "audit.outcomes")

    @cached_property
    def analyse(self) -> str:
        prices = [repr(self.config.under(name).prices) for name in self.config.condition_names]
        return hash_value([self.replay, self.score, self.protocol, self.analysis_code, prices, self._limits_set])

    @cached_property
    def manifest(self) -> str:
        about = [self.config.name, self.config.note, self.config.attribution, self.config.currency]
        return hash_value([self.analyse, about, self._code("study.manifest")])

    @cached_property
    def figures(self) -> str:
        return hash_value([self.manifest, self._code("report.figures")])

    @cached_property
    def report(self) -> str:
        templates = by_bytes(sorted(PACKAGE.glob("report/templates/*")))
        return hash_value([self.figures, self._code("report.page"), templates, self._task_code()])

    @cached_property
    def dataset(self) -> str:
        prose = hash_file(self.study.path(FILE)) if self.study.path(FILE).exists() else None
        config = self.config.model_dump_json(exclude={"blueprints"})
        return hash_value([self.report, config, prose, self._code("publish.dataset")])


class StudyFingerprints(Fingerprints):
    """Without most of bakeoff's own code, which is slow to trace. By these a job sees that its study was edited."""

    harness: Hashes = {}
    reader = ""

    def _code(self, *modules: str) -> Hashes:
        return {}

    def _task_code(self, *left: set[str]) -> list[Any]:
        return [] if self.study.plugin.built_in else super()._task_code(*left)

    def design_code(self, design: str) -> Hashes:
        return {}

    def _files(self, dependence: Dependence) -> list[list[str]]:
        """The run itself may write them."""
        return []
