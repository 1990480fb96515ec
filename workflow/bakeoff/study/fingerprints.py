"""What each stage depends on, as a hash.

Snakemake sees no edit to an imported module, so each rule takes one of these as a parameter. Each holds the
fingerprints of the stages before it, so a change reaches the report even where files between have been deleted.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value
from bakeoff.inputs.text import check_size
from bakeoff.study.designs import resolve_all
from bakeoff.study.folder import Study
from bakeoff.study.plan_check import check_plan
from bakeoff.study.plugins import Plugin, is_own
from bakeoff.study.preregistration import FILE, read_preregistration
from bakeoff.tasks.catalog import SOURCES, document_files, uses_embeddings

# The part of the runtime that shapes requests and records. The rest only moves them about.
_HARNESS = ["core/tool.py", "episodes/*.py", "study/tools.py"]


def _package(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in PACKAGE.glob(pattern) if path.is_file())


class Fingerprints:
    def __init__(self, study: Study) -> None:
        self.study, self.config = study, study.config
        self.entries = resolve_all(study)
        self.floors = frozenset(name for name, entry in self.entries.items() if not entry.uses_model)
        self.uses_model = len(self.floors) < len(self.entries)
        self.preregistration = read_preregistration(study.path(FILE))
        self.plan_warnings = check_plan(self.preregistration.plan, self.config)
        self._task = SOURCES[self.config.task]
        self._hashes: dict[Path, str] = {}

    def hash(self, path: Path) -> str:
        if path not in self._hashes:
            self._hashes[path] = hash_file(path)
        return self._hashes[path]

    def code(self, files: Iterable[Path]) -> dict[str, str]:
        """Hashes by a name that says nothing of where the study or the package is."""
        hashes: dict[str, str] = {}
        for path in files:
            name = f"bakeoff/{path.relative_to(PACKAGE)}" if path.is_relative_to(PACKAGE) else path.name
            hashes[f"{name} ({len(hashes)})" if name in hashes else name] = self.hash(path)
        return hashes

    @cached_property
    def documents(self) -> dict[str, str]:
        return {name: self.hash(path) for name, path in document_files(self.study).items()}

    @cached_property
    def question_file(self) -> str | None:
        if (given := self.config.questions.path) is None:
            return None
        if not self.study.path(given).is_file():
            raise BakeoffError(f"config.yaml: questions.path: there is no file {given}")
        check_size(given, self.study.path(given).stat().st_size)
        return self.hash(self.study.path(given))

    @cached_property
    def harness(self) -> dict[str, str]:
        return self.code(_package(*_HARNESS))

    @cached_property
    def tools(self) -> dict[str, Any]:
        files = self._task.files(self._task.tools)
        offered: list[Any] = []
        for tool in self.config.tools or ():
            own = Plugin.find(self.study, tool.use, "tool") if is_own(tool.use) else None
            offered.append([own.name, tool.deterministic, [self.hash(path) for path in own.code]] if own else tool.use)
        chosen = None if self.config.tools is None else offered
        return {"offered": chosen, "snippet": self.config.corpus.snippet, "code": self.code(files)}

    @cached_property
    def scoring_code(self) -> dict[str, str]:
        own = Plugin.find(self.study, self.config.scorer, "score").code if self.config.scorer else []
        return self.code(
            [*_package("audit/*.py", "pipeline/scorer.py", "pipeline/stages.py"), *self._task.scoring, *own]
        )

    @cached_property
    def scoring_rule(self) -> dict[str, Any]:
        """What counts as correct. An edit to a scorer's code is a fix; naming another scorer is another rule."""
        rule = self.config.scoring.model_dump(include={"correct", "f1_threshold"}, exclude_defaults=True)
        return rule | (
            {"scorer": Plugin.find(self.study, self.config.scorer, "score").name} if self.config.scorer else {}
        )

    @cached_property
    def analysis_code(self) -> dict[str, str]:
        return self.code(_package("analysis/*.py", "study/plan.py"))

    def design(self, name: str) -> dict[str, Any]:
        entry = self.entries[name]
        return {
            "function": entry.function,
            "options": entry.design.options,
            "code": self.code(entry.code),
            "prompts": {prompt: self.hash(path) for prompt, path in entry.prompts.items()},
        }

    @cached_property
    def reader(self) -> str:
        return hash_value(self.code(self._task.files(self._task.reader)))

    @cached_property
    def corpus(self) -> str:
        code = self.code([*self._task.files(self._task.corpus), *_package("study/tables.py")])
        paragraphs = self.question_file if self.config.task == "qa" else None
        return hash_value([self.documents, paragraphs, self.config.corpus.english, code])

    @cached_property
    def questions(self) -> str:
        code = self.code(self._task.files(self._task.questions))
        counts = self.config.questions.model_dump(exclude={"path"})
        return hash_value([self.corpus, self.question_file, counts, self.config.seed, code])

    def model(self, condition: str) -> str:
        model = self.config.under(condition).model
        weights = self.study.weights(model)
        # Weights are too large to hash at every start; a changed file sends the check to the server's digest.
        files = sorted([weights] if weights.is_file() else weights.glob("*.*")) if weights else []
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.is_file()]
        return hash_value([model.provider, model.name, model.decoding, stamps])

    def stress(self, condition: str) -> dict[str, Any]:
        return self.config.condition(condition).model_dump(
            include={"tool_failure", "extra_tools"}, exclude_defaults=True
        )

    def run(self, condition: str, design: str) -> str:
        config = self.config.under(condition)
        model = [self.model(condition), config.budget.model_dump()] if self.entries[design].uses_model else None
        settings = [config.repeats.model_dump(), self.stress(condition)]
        return hash_value([self.questions, self.design(design), self.tools, self.harness, model, settings])

    @cached_property
    def gather(self) -> str:
        return hash_value([[c, d, self.run(c, d)] for c in self.config.condition_names for d in self.entries])

    @cached_property
    def protocol(self) -> str:
        plan, frozen = self.preregistration.plan, self.preregistration.frozen
        return hash_value([self.gather, self.scoring_rule, plan.model_dump(), frozen and frozen.model_dump()])

    @cached_property
    def score(self) -> str:
        settings = [self.scoring_rule, uses_embeddings(self.config.scoring)]
        return hash_value([self.gather, self.scoring_code, settings])

    @cached_property
    def analyse(self) -> str:
        prices = [repr(self.config.under(name).prices) for name in self.config.condition_names]
        return hash_value([self.score, self.protocol, self.analysis_code, prices])

    @cached_property
    def manifest(self) -> str:
        about = [self.config.name, self.config.note, self.config.corpus.credit]
        return hash_value(
            [
                self.analyse,
                about,
                self.code(_package("pipeline/manifest.py", "pipeline/protocol.py", "study/privacy.py")),
            ]
        )

    @cached_property
    def figures(self) -> str:
        return hash_value([self.manifest, self.code(_package("report/figures/*.py", "report/results.py"))])

    @cached_property
    def report(self) -> str:
        return hash_value([self.manifest, self.figures, self.code(_package("report/**/*.py", "report/templates/**/*"))])

    @cached_property
    def dataset(self) -> str:
        prose = self.hash(self.study.path(FILE)) if self.study.path(FILE).exists() else None
        return hash_value([self.report, self.config.model_dump_json(), prose, self.code(_package("publish/*.py"))])
