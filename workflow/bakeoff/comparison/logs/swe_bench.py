"""SWE-bench's reports: that of its harness, that of sb-cli, and the leaderboard's results and per-instance details."""

from collections import Counter
from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    NothingToCompareError,
    Source,
    check_total,
    choose,
    share,
)
from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import parse_yaml

FORMAT = "SWE-bench"

_OUTCOMES = ("resolved_ids", "unresolved_ids", "completed_ids", "error_ids", "empty_patch_ids", "failed_ids")
# A patch can make the tests hang or run out of memory, which SWE-bench reports as the infrastructure's failure.
_DOUBTFUL = ("error_ids", "failed_ids", "infra_failure_ids", "ambiguous_failure_ids", "install_fail", "reset_failed")


def recognises(source: Source) -> bool:
    match source.first:
        case {"resolved_ids": list()} | {"resolved_instances": int(), "total_instances": int()}:
            return len(source.documents) == 1
        case {"resolved": list(), **others}:
            return any(isinstance(others.get(key), list) for key in ("no_generation", "no_logs", "with_logs"))
    return len(source.documents) == 1 and _is_details(source.first)


def _is_details(report: Any) -> bool:
    entries = list(report.values()) if isinstance(report, dict) else []
    keys = [each.keys() if isinstance(each, dict) else set() for each in entries]
    return any({"resolved", "api_calls"} <= own for own in keys) and all(
        own <= {"resolved", "api_calls", "cost"} for own in keys
    )


def _of_details(report: dict[str, Any], path: Path, metric: str) -> Log:
    episodes = [
        LoggedEpisode(
            question_id=name,
            score=None if entry.get("resolved") is None else share(entry["resolved"], f"{path}, {name}"),
            money=_cost(entry.get("cost")),
        )
        for name, entry in report.items()
    ]
    return Log(FORMAT, path, metric, episodes, stated=_on_the_leaderboard(path.with_name("metadata.yaml")))


def _cost(value: Any) -> Any:
    """What is no number is left out later, with a warning."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _on_the_leaderboard(file: Path) -> float | None:
    """Some published details call every instance unresolved, and only the figure beside them shows it."""
    try:
        return float(parse_yaml(Source(file).text, file.name)["info"]["resolved"]) / 100 if file.is_file() else None
    except (BakeoffError, LookupError, TypeError, ValueError):
        return None


def _check(report: dict[str, Any], path: Path) -> None:
    """Other harnesses borrow these lists, and put an id in them once for each attempt."""
    listed = Counter(str(name) for key in ("resolved_ids", "unresolved_ids") for name in report.get(key) or ())
    if again := [name for name, count in listed.items() if count > 1]:
        raise BakeoffError(
            f"{path}: {min(again):.80} has several outcomes, so this is no report of one SWE-bench run; give the file "
            "that has a result for each attempt"
        )
    for kind in ("submitted", "resolved", "unresolved"):
        if f"{kind}_ids" in report:
            check_total(path, f"{kind} instances", report.get(f"{kind}_instances"), len(_ids(report, f"{kind}_ids")))


def read(source: Source, choice: Choice) -> list[Log]:
    report, path = source.first, source.path
    metric = choose(path, "metric", ["resolved"], choice.metric)
    if _is_details(report):
        return [_of_details(report, path, metric)]
    submitted, resolved = _submitted(report, path), _ids(report, "resolved_ids", "resolved")
    if stray := resolved - submitted:
        raise BakeoffError(f"{path}: {min(stray)} is resolved but was not submitted; write the report again")
    _check(report, path)
    errors = dict.fromkeys(_ids(report, "pending_ids") - resolved, "the evaluation has not finished")
    if {"empty_patch_ids", "unresolved_ids", "error_ids"} <= report.keys():
        # With --instance_ids, the harness lists every prediction as submitted and tests only some.
        errors |= dict.fromkeys(submitted - _ids(report, *_OUTCOMES, *_DOUBTFUL), "submitted but not evaluated")
    empty = _ids(report, "empty_patch_ids", "no_generation")
    failed = _ids(report, *_DOUBTFUL) - resolved - empty - errors.keys()
    episodes = [
        LoggedEpisode(
            question_id=name,
            score=None if name in errors else float(name in resolved),
            error="the evaluation ended in an error" if name in failed else errors.get(name),
            mishaps=["no_answer"] if name in empty else [],
        )
        for name in sorted(submitted)
    ]
    warnings = []
    if (total := report.get("total_instances") or 0) > len(submitted):
        warnings.append(f"{len(submitted)} of the data set's {total} instances were submitted, and only those count")
    if failed:
        warnings.append(
            f"the evaluation ended in an error for {len(failed)} of {len(submitted)} instances, such as {min(failed)}. "
            "They count as wrong, as in SWE-bench: the report does not say whether the patch or the machine failed"
        )
    right, counted = report.get("resolved_instances"), report.get("submitted_instances")
    stated = right / counted if right is not None and counted else None
    return [Log(FORMAT, path, metric, episodes, stated=stated, warnings=[f"{path.name}: {each}" for each in warnings])]


def _submitted(report: dict[str, Any], path: Path) -> set[str]:
    if "submitted_ids" in report:
        submitted = _ids(report, "submitted_ids")
    elif "generated" in report:
        submitted = _ids(report, "generated", "no_generation")
    elif "resolved_ids" in report and report.keys() & {"unresolved_ids", "completed_ids"}:
        submitted = _ids(report, *_OUTCOMES, "pending_ids")
    else:
        raise NothingToCompareError(
            f"{path}: it does not list the instances that were tried and not resolved, so it gives no share to "
            "compare; give the report of SWE-bench's harness or of sb-cli, which has submitted_ids"
        )
    if not submitted:
        raise NothingToCompareError(f"{path}: no instance was submitted, so there is nothing to compare")
    return submitted


def _ids(report: dict[str, Any], *keys: str) -> set[str]:
    return {str(name) for key in keys if isinstance(report.get(key), list) for name in report[key]}
