"""Distinct names for the designs: the user's, or else the log's, the file's or the folder's."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bakeoff.comparison.parts import Part
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import whole_text

_T = TypeVar("_T")
_Design = list[Part]
"""The parts that hold one design's episodes."""
_PRIVATE = re.compile(
    r"(?:^|(?<==)|(?<=[\w/]/))(?<!:/)(?:~?/|[A-Za-z]:\\)(?:[^/\\]+[/\\](?=.))*|(?<=://)[^/@]+@|\?\w+=\S*"
)
"""The folders of a local model, and an address's password and query. Names go into the report."""


def name_designs(parts: Sequence[Part], sets: Mapping[str, str]) -> None:
    """Fills in each record's design. `sets` tells which tasks of the logs ask the same questions."""
    nameless = [part for part in parts if part.records[0]["design"] is None]
    for own in _grouped(nameless, lambda part: part.given.name and part.given):
        _name(own, sets)
    prefixed = [
        (part.given.name, own) for own in _grouped(parts, lambda part: part.given) if (part := own[0]).given.name
    ]
    studies = [part for part in parts if part.is_study and not part.given.name]
    designs = [design for part in studies for design in _designs([part])]
    if len(set(designs)) < len(designs):
        prefixed += zip(_differing([part.file.parent for part in studies]), ([part] for part in studies), strict=True)
    # A name stands alone for a path's only design, unless another path has that design among several.
    among_several = {design for _, own in prefixed if len(found := _designs(own)) > 1 for design in found}
    for name, own in prefixed:
        for record in (record for part in own for record in part.records):
            record["design"] = f"{name}/{record['design']}" if record["design"] in among_several else name
    # Otherwise two designs would be taken for repeats of one.
    unnamed = _designs([part for part in parts if not part.given.name])
    if both := unnamed & _designs([part for part in parts if part.given.name]):
        raise BakeoffError(f'"{min(both)}" is a name that you gave, and also that of another design; choose another')


def _designs(parts: Sequence[Part]) -> set[str]:
    return {record["design"] for part in parts for record in part.records}


def _grouped(things: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())


def _home(part: Part) -> Hashable:
    """What the parts of one design share."""
    if not (log := part.log):
        return _stem(part.file)
    own = tuple(log.design.items()) or log.run or log.path.name
    return log.format, own, part.file.resolve().parent


def _overlap(parts: Sequence[Part], sets: Mapping[str, str]) -> bool:
    keys = [
        {
            (sets[part.log.task] if part.log else "", r["split"], r["condition"], r["question_id"], r["repeat"])
            for r in part.records
        }
        for part in parts
    ]
    return sum(map(len, keys)) > len(set().union(*keys))


def _split(parts: _Design, sets: Mapping[str, str]) -> list[_Design]:
    """Parts that answer the same question are different designs, however alike they look."""
    ways: list[Callable[[Part], Hashable]] = [
        lambda part: part.log and part.log.run,
        lambda part: part.log and part.log.task,
        lambda part: part.file,
    ]
    splits = [[parts], *(_grouped(parts, way) for way in ways)]
    return next((split for split in splits if not any(_overlap(own, sets) for own in split)), splits[-1])


def _forget_settings_of_tasks(parts: Sequence[Part], sets: Mapping[str, str]) -> None:
    """Where each task has its own solver or shots, alike for all who ran it, those are no part of a design."""
    logs = [part.log for part in parts if part.log]
    by_task = _grouped(logs, lambda log: sets[log.task])
    if len(by_task) < 2 or min(map(len, by_task)) < 2:
        return
    keys = {key for log in logs for key in log.design}
    telling = {key for key in keys for own in by_task if len({log.design.get(key) for log in own}) > 1}
    for part in parts if telling else ():
        if part.log:
            part.log = replace(part.log, design={k: v for k, v in part.log.design.items() if k in telling})


def _join_one_models_tasks(parts: Sequence[Part], sets: Mapping[str, str]) -> None:
    """A folder with one log of each task, all of one model, holds one design, whatever the tasks' solvers."""
    logs = [part.log for part in parts if part.log]
    if len({sets[log.task] for log in logs}) == len(logs) and len({log.design.get("model") for log in logs}) == 1:
        for part in parts:
            if part.log and "model" in part.log.design:
                shared = {k: v for k, v in part.log.design.items() if all(log.design.get(k) == v for log in logs)}
                part.log = replace(part.log, design=shared)


def _name(parts: Sequence[Part], sets: Mapping[str, str]) -> None:
    _forget_settings_of_tasks(parts, sets)
    for beside in _grouped(parts, lambda part: part.file.resolve().parent):
        _join_one_models_tasks(beside, sets)
    designs = [design for alike in _grouped(parts, _home) for design in _split(alike, sets)]
    labelled = list(zip(designs, _labels(designs), strict=True))
    names: dict[int, str] = {}
    # Two folders that hold the same designs, such as main's and a branch's, name them alike.
    folders = [design[0].file.parent for design in designs]
    is_whole = len(set(zip(folders, (label for _, label in labelled), strict=True))) == len(designs)
    for twins in _grouped(labelled, lambda pair: pair[1].casefold()):
        label, files = twins[0][1], [design[0].file for design, _ in twins]
        if len(twins) == 1:
            found = [label]
        else:
            places = _differing([file.parent for file in files]) if is_whole else _differing(files)
            found = places if len(twins) == len(designs) else [f"{place}/{label}" for place in places]
        names |= {id(design): name for (design, _), name in zip(twins, found, strict=True)}
    taken: set[str] = set()
    for design in designs:
        name = next(n for k in range(1, len(designs) + 1) if (n := names[id(design)] + f"#{k}" * (k > 1)) not in taken)
        taken.add(name)
        for record in (record for part in design for record in part.records):
            record["design"] = whole_text(name)


def _facets(design: _Design) -> dict[str, str]:
    if not (log := design[0].log):
        return {}
    tasks = {part.log.task for part in design if part.log}
    shown = {key: _PRIVATE.sub("", value) for key, value in log.design.items()}
    return {**shown, **({"\0task": log.task} if log.design and len(tasks) == 1 else {})}


def _labels(designs: Sequence[_Design]) -> list[str]:
    """Of what the logs say, as little as tells the designs apart. Where they say nothing, the file's name."""
    facets = list(map(_facets, designs))
    telling: list[str] = []

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(own.get(key) for key in keys) for own in facets if own})

    for key in sorted(dict.fromkeys(key for own in facets for key in own), key=lambda key: key == "\0task"):
        if kinds([*telling, key]) > kinds(telling):
            telling.append(key)
    return [
        ":".join(filter(None, map(own.get, telling))) or next(filter(None, own.values()), None) or _by_file(design)
        for design, own in zip(designs, facets, strict=True)
    ]


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _by_file(design: _Design) -> str:
    """A log's name that ends in a time says which run it is, and its folder's name says more."""
    part = design[0]
    is_stamped = part.log and re.search(r"\d{4}-\d\d-\d\dT\d\d", part.file.stem) and not part.file.is_dir()
    return _stem(part.file.parent if is_stamped else part.file)


def _differing(paths: Sequence[Path]) -> list[str]:
    """Each path without what all of them start and end with. One that lies above the others keeps its own name."""
    steps = [[*path.resolve().parent.parts[1:], _stem(path)] for path in paths]
    if all(own == steps[0] for own in steps):
        return [own[-1] for own in steps]
    while all(len(own) > 1 for own in steps) and len({own[-1] for own in steps}) == 1:
        steps = [own[:-1] for own in steps]
    if len({own[-1] for own in steps}) == len(steps):
        return [own[-1] for own in steps]
    while all(len(own) > 1 for own in steps) and len({own[0] for own in steps}) == 1:
        steps = [own[1:] for own in steps]
    return ["/".join(own) for own in steps]
