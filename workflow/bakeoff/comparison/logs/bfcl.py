"""The Berkeley Function Calling Leaderboard's score files: a line of totals, and then the failures alone.

The questions that passed are those of the run's result file or, without it, the other numbers of the category.
"""

import math
import re
from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import Choice, Log, LoggedEpisode, Source, check_total, choose, text_of
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import check_count

FORMAT = "BFCL"

_NAME = re.compile(r"BFCL_v\d+_(\w+)_score")
_GROUPS = ("non_live", "live", "multi_turn", "agentic", "format_sensitivity")
"""Since version 4, the folders between a model's own and its files."""

Entry = dict[str, Any]


def _lines(source: Source) -> list[Any]:
    return source.first if isinstance(source.first, list) else source.documents


def recognises(source: Source) -> bool:
    match _lines(source):
        case [{"correct_count": _, "total_count": _}, {"id": _, "test_category": _}, *_]:
            return True
        case [{"correct_count": _, "total_count": _}, *_]:
            return bool(_NAME.match(source.path.name))
        case [{"test_category": _, "error_type": _, "valid": False}, *others]:
            # Without its totals, it would pass for a table in which nothing is right.
            return not any(isinstance(entry, dict) and entry.get("valid") for entry in others)
    return False


def read(source: Source, choice: Choice) -> list[Log]:
    path, (totals, *entries) = source.path, _lines(source)
    metric, total = choose(path, "metric", ["valid"], choice.metric), int(totals["total_count"])
    check_count(path, total, "rows")
    named = _NAME.match(path.name)
    category = named[1] if named else entries[0]["test_category"]
    failures = {_id(entry, category): entry for entry in entries if entry.get("valid") is not True}
    check_total(path, "failures", total - int(totals["correct_count"]), len(failures))
    results = {_id(entry, category): entry for entry in _results(path)}
    warnings = []
    if len(results) != total or failures.keys() - results.keys():
        warnings.append(
            "BFCL lists only failures, so each category's questions are taken to be numbered from 0; if a run took "
            "only some of them, keep its result folder beside its score folder, or the pairs will be wrong"
        )
        results = {f"{category}_{number}": {} for number in range(total)}
    if stray := failures.keys() - results.keys():
        raise BakeoffError(
            f"{path}: it lists only failures, and {min(stray):.80} is not among the first {total} questions, so those "
            "that passed are unknown; keep the run's result folder beside its score folder"
        )
    episodes = [_episode(name, result, failures.get(name)) for name, result in results.items()]
    folder = path.absolute().parent
    home = folder.parent if folder.name in _GROUPS else path
    model = (folder if home == path else home).name if named else entries[0].get("model_name")
    design = {"model": str(model)} if model else {}
    stated = figure if isinstance(figure := totals.get("accuracy"), int | float) and math.isfinite(figure) else None
    return [Log(FORMAT, home, metric, episodes, design, category, stated=stated, warnings=warnings)]


def _id(entry: Entry, category: str) -> str:
    """Without what follows the number, as in live_simple_3-2-1. The first versions counted from 1."""
    name = str(entry["id"])
    if name.isdecimal():
        return f"{category}_{int(name) - 1}"
    return f"{category}_{found[1]}" if (found := re.fullmatch(r"\w+_(\d+)(-[\w-]+)?", name)) else name


def _results(path: Path) -> list[Entry]:
    """Those of score/MODEL/X_score.json are in result/MODEL/X_result.json."""
    path = path.absolute()
    for root in (folder for folder in path.parents[:3] if "score" in folder.name):
        folder = root.with_name(root.name.replace("score", "result")) / path.parent.relative_to(root)
        if (file := folder / path.name.replace("_score", "_result")).is_file():
            return _lines(Source(file))
    return []


def _episode(name: str, result: Entry, failure: Entry | None) -> LoggedEpisode:
    told = failure or {}
    reply = text_of(result.get("result", told.get("model_result_raw", told.get("model_result"))))
    return LoggedEpisode(
        question_id=name,
        score=float(failure is None),
        error=reply if reply.startswith("Error during inference") else None,
        answer=reply or None,
        tokens_in=_sum(result.get("input_token_count")) or None,
        tokens_out=_sum(result.get("output_token_count")) or None,
        seconds=_sum(result.get("latency")) or None,
    )


def _sum(counts: Any) -> Any:
    """A conversation has a list for each turn, with a number for each call."""
    return sum(map(_sum, counts)) if isinstance(counts, list) else counts or 0
