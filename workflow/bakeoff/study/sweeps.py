"""An entry of `designs` with `sweep` stands for one design for each combination of its factors' levels.

A design's name is made of its own levels alone, so a level that is added renames nothing, and the journal still holds.
Names and the labels of levels are published, so nothing that may be a secret goes into one.
"""

import re
from collections.abc import Mapping
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Any, NamedTuple

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_text
from bakeoff.core.sections import validate
from bakeoff.study.config import KINDS, Config, Design, default_name
from bakeoff.study.models import ModelChoice
from bakeoff.study.privacy import may_be_secret

MOST_DESIGNS, MOST_IN_WAVES = 50, 100
"""That a study's sweeps may stand for. `compare` reads no more than the second."""
_LONGEST_NAME, _LONGEST_LABEL = 60, 40
_NEEDS_ITS_KEY = re.compile(r"-?\d[\d.e+-]*|true|false|null|none|default|text_[\da-f]{6}")

Key = tuple[str, ...]


class Level(NamedTuple):
    factor: str
    value: Any
    label: str


def expand(entries: Any, source: str) -> Any:
    """`designs` with each sweep written out. Each entry is checked here, where its place in the file is known."""
    if not (isinstance(entries, list) and any(map(_is_sweep, entries))):
        return entries
    designs: list[Any] = []
    sweeps: list[str] = []
    swept = 0
    for place, entry in enumerate(entries):
        where = f"{source}: designs[{place}]"
        if not _is_sweep(entry):
            validate(Design, entry, where)
            designs.append(entry)
            continue
        factors = _factors(entry["sweep"], f"{where}.sweep")
        if (swept := swept + prod(map(len, factors))) > MOST_IN_WAVES:
            raise _too_many(swept, source)
        shared = {key: value for key, value in entry.items() if key != "sweep"}
        name = str(shared.pop("name", None) or default_name(shared))
        sweeps.append(sweep := name or "sweep")
        sweep += f" {sweeps.count(sweep)}" * (sweeps.count(sweep) > 1)
        designs += (_design(shared, name, sweep, levels, where) for levels in product(*factors))
    return designs


def _is_sweep(entry: Any) -> bool:
    """Not a design of one that is written out already, as in the config that jobs get and in a published one."""
    if not (isinstance(entry, dict) and "sweep" in entry):
        return False
    return not (isinstance(entry["sweep"], dict) and "part_of" in entry["sweep"])


def check_size(config: Config, in_waves: bool, source: str) -> None:
    if not in_waves and len(config.factors) > MOST_DESIGNS:
        raise _too_many(len(config.factors), source)


def _too_many(count: int, source: str) -> BakeoffError:
    return BakeoffError(
        f"{source}: the sweeps stand for {count:,} designs, past the limit of {MOST_DESIGNS}, or {MOST_IN_WAVES} in "
        "waves. Remove levels, or set `stopping: waves` in preregistration.md, which drops weak designs early"
    )


def _factors(sweep: Any, where: str) -> list[list[Level]]:
    if not (isinstance(sweep, dict) and sweep):
        raise BakeoffError(f"{where}: give keys of the entry with their levels, such as {{options.turns: [3, 6]}}")
    return [_levels(str(factor), given, f"{where}.{factor}") for factor, given in sweep.items()]


def _levels(factor: str, given: Any, where: str) -> list[Level]:
    key, known = _key(factor), Design.model_fields.keys() - {"name", "sweep"}
    if key[0] not in known or not all(key):
        dotted = [*known, *(f"model.{name}" for name in ModelChoice.model_fields)]
        advice = f"write model.{factor}" if factor in ModelChoice.model_fields.keys() - {"name"} else None
        raise BakeoffError(
            f"{where}: a design has no such key to sweep; {advice or suggest(factor, sorted(dotted))} "
            "(an option is options.NAME, and the study's own keys vary in `conditions`)"
        )
    if not (isinstance(given, list | dict) and given):
        raise BakeoffError(f"{where}: give its levels as a list, such as [3, 6], or by name, as {{few: 3, many: 6}}")
    if isinstance(given, list):
        levels = [Level(factor, value, _label(key, value)) for value in given]
    else:
        lists = [name for name, value in given.items() if isinstance(value, list)]
        if lists and (factor in ("options", "prompts", "roles") or _is_model(key)):
            raise BakeoffError(f"{where}: join the keys with a dot, as in {factor}.{lists[0]}: [...]")
        levels = [Level(factor, value, _label((), name)) for name, value in given.items()]
    by_name = f"give the levels names, as in {factor}: {{first: ..., second: ...}}"
    names: dict[str, int] = {}
    values: dict[str, int] = {}
    for number, level in enumerate(levels, 1):
        if not re.search(r"\w", level.label):
            raise BakeoffError(f"{where}: level {number} has nothing that is safe to show in a name; {by_name}")
        if (first := values.setdefault(repr(level.value), number)) != number:
            raise BakeoffError(f"{where}: levels {first} and {number} are the same; remove one")
        if (first := names.setdefault(_in_name(level).casefold(), number)) != number:
            raise BakeoffError(
                f'{where}: levels {first} and {number} would both be called "{level.label}"; {by_name}. '
                "One that keeps its name keeps its results"
            )
    return levels


def _key(factor: str) -> Key:
    """A role may be a model's name, and have dots of its own."""
    if role := re.fullmatch(rf"roles\.(.+?)(?:\.((?:{'|'.join(ModelChoice.model_fields)})(?:\..+)?))?", factor):
        return ("roles", role[1], *(role[2].split(".") if role[2] else ()))
    return tuple(factor.split("."))


def _is_model(key: Key) -> bool:
    return key == ("model",) or (len(key) == 2 and key[0] == "roles")


def _is_unset(key: Key, value: Any) -> bool:
    """Null leaves a key to its default, but where it is a value that is passed on."""
    return value is None and not {"options", "extra_body"} & {*key[:-1]}


def _label(key: Key, value: Any) -> str:
    """What results call a level. It is empty for one that may be a secret."""
    if _is_unset(key, value):
        return "default"
    if value in ([], {}, ""):
        return "none"
    if len(key) == 1 and key[0] in KINDS:
        return default_name({key[0]: value})
    if key == ("tools",) and isinstance(value, dict):
        return _label(key, value.get("mcp") or value.get("use"))
    if isinstance(value, list):
        return _shortened("+".join(filter(None, (_label(key, inner) for inner in value))))
    if isinstance(value, dict):
        labels = {str(name): _label((*key, str(name)), inner) for name, inner in value.items()}
        return _shortened(" ".join(_with_key(name, labels[name]) for name in sorted(labels) if labels[name]))
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    if may_be_secret(key, value):
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if len(text := str(value)) > _LONGEST_LABEL and re.search(r"\s", text):
        return f"text_{hash_text(text)[:6]}"
    # Results never say where files are.
    name = re.sub(r"\.(md|txt|j2|jinja2?|json|ya?ml|gguf|py)(:|$)", r"\2", PurePath(text).name)
    return _shortened(" ".join(name.split()))


def _shortened(text: str, most: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= most else f"{text[: most - 7]}_{hash_text(text)[:6]}"


def _with_key(key: str, label: str) -> str:
    """`small` speaks for itself, and `3` does not."""
    return f"{key} {label}" if _NEEDS_ITS_KEY.fullmatch(label) else label


def _in_name(level: Level) -> str:
    text = re.sub(r"(?<!\S)-(?=\d)", "minus", _with_key(_key(level.factor)[-1], level.label))
    return re.sub(r"[^\w-]+", "_", text).strip("-")


def _design(shared: Mapping[str, Any], name: str, sweep: str, levels: tuple[Level, ...], where: str) -> dict[str, Any]:
    entry = dict(shared)
    for level in levels:
        if not _is_unset(key := _key(level.factor), value := level.value):
            for part in reversed(key):
                value = {part: value}
            entry = _joined(entry, value, (), where)
    if not entry.keys() & set(KINDS):
        entry["use"] = name
    # Sorted, so that the order in which the factors are written renames nothing.
    parts = map(_in_name, sorted(levels, key=lambda level: (level.factor not in KINDS, level.factor)))
    entry["name"] = _shortened("-".join(filter(None, [name, *parts])), _LONGEST_NAME)
    entry["sweep"] = {"part_of": sweep, "levels": {level.factor: level.label for level in levels}}
    validate(Design, entry, f"{where} ({entry['name']})")
    return entry


def _joined(first: Any, second: Any, key: Key, where: str) -> dict[str, Any]:
    if _is_model(key):
        first, second = ({"use": one} if isinstance(one, str) else one for one in (first, second))
    if not (isinstance(first, dict) and isinstance(second, dict)):
        raise BakeoffError(f"{where}: {'.'.join(key)} is set twice, by the entry or its sweep; keep one of the two")
    both = {name: _joined(first[name], second[name], (*key, str(name)), where) for name in second if name in first}
    return first | second | both
