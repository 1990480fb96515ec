"""Freezing a study's protocol, and recording a deviation from it."""

import shutil
import subprocess
from datetime import UTC, datetime

from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import METRICS
from bakeoff.core.tables import EPISODES
from bakeoff.gateway.cards import known_digest, size_managed_server
from bakeoff.provenance.code import Hashes
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.freeze import code_hashes, protocol_hashes
from bakeoff.provenance.setup import Setup
from bakeoff.scoring.trial import try_scoring
from bakeoff.study import layout
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study
from bakeoff.study.models import MAIN
from bakeoff.study.preregistration import FILE, Deviation, Frozen, write_frozen


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _commit(study: Study) -> str | None:
    if not shutil.which("git"):
        return None
    found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=study.folder, capture_output=True, text=True)
    return found.stdout.strip() if found.returncode == 0 else None


def _protocol(setup: Setup) -> Hashes:
    size_managed_server(setup.study)
    return protocol_hashes(setup, lambda _, chosen: known_digest(setup.study, chosen.model))


def _test_split_has_run(study: Study) -> bool:
    gathered = EPISODES.path(study.results).exists() and "test" in EPISODES.read(study.results)["split"]
    return gathered or study.path(layout.TEST_SPLIT_RAN).exists()


def freeze(study: Study) -> str:
    if not study.path(FILE).exists():
        raise BakeoffError(f"there is no {FILE} to freeze; write one with a ```yaml block such as `margin: 0.05`")
    study.fetch()
    setup = Setup(study)
    if earlier := setup.preregistration.frozen:
        raise BakeoffError(
            f'{FILE} was frozen on {earlier.time[:10]}; record a change with: bakeoff deviate "the reason"'
        )
    if setup.plan_warnings:
        raise BakeoffError("\n".join(setup.plan_warnings))
    if setup.preregistration.plan.metric not in METRICS:
        # A misspelt name must not be frozen, and only the scorer knows its own.
        try_scoring(setup)
    late = _test_split_has_run(study)
    protocol = _protocol(setup)
    frozen = Frozen(
        time=_now(),
        commit=_commit(study),
        after_test_run=late,
        protocol=protocol,
        code=code_hashes(Fingerprints(study)),
    )
    write_frozen(study.path(FILE), frozen)
    lines = [f"Froze {len(protocol)} parts of the protocol in {FILE}. Commit it: the commit is your proof of the date."]
    if late:
        lines.append("The test split has already been run, and the report will say so.")
    for name, entry in setup.entries.items():
        if entry.agent and entry.design.inputs is None:
            count = len(setup.files.of_design(entry.design).frozen())
            lines.append(
                f'Design "{name}" has no `inputs` of its own, so an edit to any of the {count:,} files around it is a '
                "deviation."
            )
    for condition, chosen in setup.called_models():
        is_main = chosen.key == MAIN
        if condition == BASE and f"model digest{'' if is_main else f' of {chosen.key}'}" not in protocol:
            lines.append(
                f"{'The model' if is_main else chosen.key} has not been reached yet, so its name is frozen, and its "
                "digest is pinned on first use."
            )
    return "\n".join(lines)


def deviate(study: Study, reason: str) -> str:
    setup = Setup(study)
    if (frozen := setup.preregistration.frozen) is None:
        raise BakeoffError("the study is not frozen, so there is nothing to deviate from")
    if not reason.strip():
        raise BakeoffError("give the reason for the deviation")
    protocol = _protocol(setup)
    if not (changed := frozen.unrecorded(protocol)):
        raise BakeoffError("the protocol is as recorded, so there is no deviation to record")
    deviation = Deviation(
        time=_now(), reason=" ".join(reason.split()), changed={name: protocol.get(name) for name in changed}
    )
    write_frozen(study.path(FILE), frozen.model_copy(update={"deviations": [*frozen.deviations, deviation]}))
    return f"Recorded a deviation in {FILE}: {'; '.join(changed)}."
