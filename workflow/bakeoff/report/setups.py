"""What differs between designs besides their graphs: model, decoding, roles and tools."""

import json
from collections.abc import Sequence
from typing import Any

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Section, cell, tabulate, text
from bakeoff.report.results import ResultsFolder
from bakeoff.study.config import BASE, MAIN
from bakeoff.study.privacy import REMOVED

_PLAIN = {"default": MAIN, "roles": {}, "named": []}


def under(results: ResultsFolder, condition: str) -> Row:
    """The manifest's settings for a condition. A table of outcomes has none."""
    return results.manifest if condition == BASE else results.manifest.get("conditions", {}).get(condition, {})


def _models(results: ResultsFolder) -> dict[str, Row]:
    """Those of the headline's condition, by key. A table of outcomes has none, nor has an earlier bakeoff's study."""
    return dict(under(results, results.headline["condition"]).get("models") or {})


def _places(results: ResultsFolder, design: str) -> Row:
    return dict(results.manifest["designs"][design].get("models") or _PLAIN)


def models_of(results: ResultsFolder, design: str) -> list[Row]:
    """All that the design may call, the default first, as the manifest has them."""
    if design in results.floors or not (models := _models(results)):
        return []
    places = _places(results, design)
    keys = [places["default"], *places["roles"].values(), *(f"models.{name}" for name in places["named"])]
    return [models[key] for key in dict.fromkeys(keys)]


def model_name(model: Row) -> str:
    return str(model["model"]["name"])


def model_names(results: ResultsFolder, designs: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(model_name(one) for design in designs for one in models_of(results, design)))


def _settings(model: Row) -> Row:
    decoding = {**model["decoding"], "protocol": model["model"]["protocol"]}
    for field, value in decoding.pop("extra_body", {}).items():
        number = model["extra_body_values"].get(field)
        decoding[f"extra_body.{field}"] = f"value {number}" if value == REMOVED and number else value
    return decoding


def _written(model: Row, names: Sequence[str]) -> str:
    def value(given: Any) -> str:
        if given is None:
            return "not sent"
        return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)

    return ", ".join(f"{name} {value(_settings(model).get(name, 'not set'))}" for name in names)


def _differing(models: Sequence[Row]) -> list[str]:
    settings = list(map(_settings, models))
    names = dict.fromkeys(name for one in settings for name in one)
    return [name for name in names if any(one.get(name, ...) != settings[0].get(name, ...) for one in settings)]


def model_changes(before: Row, after: Row) -> list[str]:
    """What a condition makes of a model, a clause for each change."""
    changes = []
    if model_name(before) != model_name(after):
        changes.append(f"{model_name(after)} replaces {model_name(before)}")
    elif before["model"]["digest"] != after["model"]["digest"]:
        changes.append(f"{model_name(after)} has other weights or another server")
    if names := _differing([before, after]):
        changes.append(f"{model_name(after)} runs with {_written(after, names)} instead of {_written(before, names)}")
    if before["prices"] != after["prices"]:
        changes.append(f"{model_name(after)} has {'other' if after['prices'] else 'no'} prices")
    return changes


def _tools(results: ResultsFolder, design: str) -> str:
    own = results.manifest["designs"][design].get("tools")
    if own is None or own == results.manifest["tools"]["offered"]:
        return "the study's"
    return ", ".join(tool if isinstance(tool, str) else str(tool[0]) for tool in own) or "none"


def differences(results: ResultsFolder) -> tuple[list[Row], list[str]]:
    """A row for each design that calls a model, and the columns in which they are not all alike."""
    designs = [design for design in results.summary if models_of(results, design)]
    models, rows = _models(results), []
    defaults = [models_of(results, design)[0] for design in designs]
    for design, default in zip(designs, defaults, strict=True):
        places = _places(results, design)
        roles = []
        for node, key in places["roles"].items():
            changes = _written(models[key], _differing([default, models[key]]))
            roles.append(f"{node}: {model_name(models[key])}{f' ({changes})' if changes else ''}")
        roles += [f"by name, {name}: {model_name(models[f'models.{name}'])}" for name in places["named"]]
        # The same name may be other weights, or have other prices, on another server.
        twins = any(model_name(one) == model_name(default) and not _same(one, default) for one in defaults)
        rows.append(
            {
                "design": design,
                "model": model_name(default) + f" ({places['default']})" * (twins and places["default"] != MAIN),
                "decoding": _written(default, _differing(defaults)),
                "roles": "; ".join(roles),
                "tools": _tools(results, design),
            }
        )
    return rows, [name for name in ("model", "decoding", "roles", "tools") if len({row[name] for row in rows}) > 1]


def _same(one: Row, other: Row) -> bool:
    return bool((one["model"]["digest"], one["prices"]) == (other["model"]["digest"], other["prices"]))


def what_differs(results: ResultsFolder) -> str:
    """For the verdict."""
    if not (columns := differences(results)[1]):
        return ""
    return f"The designs differ in {say.listed(columns)}, so a gap between two of them need not come from their graphs."


def section(results: ResultsFolder) -> Section:
    rows, columns = differences(results)
    if not columns and not any(row["roles"] for row in rows):
        return Section("setups", "")
    shown = {
        name.title(): text(name)
        for name in ("model", "decoding", "roles", "tools")
        if name in (*columns, "model", "roles")
    }
    note = "Decoding and tools are given only where they differ."
    found = tabulate("Each design's models and tools", rows, {**DESIGN, **shown}, {}, note, folded=False)
    prices = [{"key": key, "name": model_name(one), **(one["prices"] or {})} for key, one in _models(results).items()]
    amounts = {
        name.replace("_", " ").capitalize(): cell(name, results.money) for name in ("input", "cached_input", "output")
    }
    found += tabulate("Prices, for a million tokens", prices, {"Model": text("name"), "Set by": text("key")}, amounts)
    return Section("setups", "What differs besides the graphs", [*filter(None, [what_differs(results)])], found)
