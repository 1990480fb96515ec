"""What ran, in words: the task, the models and the days, how the designs' set-ups differ, and which files were read."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from bakeoff.core.tables import EPISODES, TOOL_CALLS, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, ITEMS, Section, Table, cell, tabulate, text
from bakeoff.report.results import ResultsFolder
from bakeoff.study.config import BASE
from bakeoff.study.models import MAIN
from bakeoff.study.privacy import REMOVED

_PLAIN = {"default": MAIN, "roles": {}, "named": []}


def settings_under(results: ResultsFolder, condition: str) -> Row:
    """The manifest's settings for a condition. A table of outcomes has none."""
    return results.manifest if condition == BASE else results.manifest.get("conditions", {}).get(condition, {})


def _models(results: ResultsFolder) -> dict[str, Row]:
    """Those of the headline's condition, by key. Empty where the manifest lists none, as for a table of outcomes."""
    return dict(settings_under(results, results.headline["condition"]).get("models") or {})


def _places(results: ResultsFolder, design: str) -> Row:
    return dict(results.manifest["designs"][design].get("models") or _PLAIN)


def models_of(results: ResultsFolder, design: str) -> list[Row]:
    """All that the design may call, the default first, as the manifest has them."""
    if design in results.floors or not (models := _models(results)):
        return []
    places = _places(results, design)
    keys = [places["default"], *places["roles"].values(), *(f"models.{name}" for name in places["named"])]
    return [_as_called(results, design, key, models[key]) for key in dict.fromkeys(keys)]


def _as_called(results: ResultsFolder, design: str, key: str, model: Row) -> Row:
    """An agent as shipped keeps its own settings, unless the config states them."""
    if (stated := results.manifest["designs"][design].get("stated")) is None:
        return model
    own = [name for name in ("temperature", "max_output") if name not in stated.get(key, ())]
    return model | {"decoding": model["decoding"] | dict.fromkeys(own, "the agent's own")}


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
    shared = (results.manifest.get("tools") or {}).get("offered")
    if (listed := shared if own is None else own) is None:
        names = "any that the task has"
    else:
        names = ", ".join(tool if isinstance(tool, str) else str(tool[0]) for tool in listed)
        names += " (the study's)" * bool(listed and listed == shared)
    return ", ".join(filter(None, ["its own" * (design in results.as_shipped), names])) or "none"


def _differences(results: ResultsFolder) -> tuple[list[Row], list[str]]:
    """A row for each design that calls a model, and the columns in which they are not all alike."""
    designs = [design for design in results.summary if models_of(results, design)]
    models, rows = _models(results), []
    defaults = [models_of(results, design)[0] for design in designs]
    for design, default in zip(designs, defaults, strict=True):
        places = _places(results, design)
        roles = []
        for node, key in places["roles"].items():
            called = _as_called(results, design, key, models[key])
            changes = _written(called, _differing([default, called]))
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
    if not (columns := _differences(results)[1]):
        return ""
    # Whether an agent as shipped has tools of its own is not known.
    differ = "may differ" if results.as_shipped and columns == ["tools"] else "differ"
    return (
        f"The designs {differ} in {say.listed(columns)}, so a gap between two of them need not come from their graphs."
    )


def setups_section(results: ResultsFolder) -> Section:
    rows, columns = _differences(results)
    calls = results.scan(TOOL_CALLS).filter(pl.col("origin").ne_missing("unknown"), **results.headline)
    called = calls.select("design", "tool").drop_nulls().unique().collect(engine="streaming").sort("tool")
    shown = {
        **DESIGN,
        "Model": text("model"),
        **({"Decoding": text("decoding")} if "decoding" in columns else {}),
        "Roles": text("roles"),
        "Tools allowed": text("tools"),
        "Tools called": lambda row: ", ".join(called.filter(design=row["design"])["tool"]) or "none",
    }
    notes = ["Decoding is given only where it differs."] * ("decoding" in columns)
    notes += ["An agent as shipped may call tools of its own that are not recorded."] * bool(results.as_shipped)
    found = tabulate("Each design's models and tools", rows, shown, {}, " ".join(notes), folded=False)
    prices = [{"key": key, "name": model_name(one), **(one["prices"] or {})} for key, one in _models(results).items()]
    if not prices and (given := results.manifest.get("prices")):
        prices = [{"key": "", "name": "any", **given}]
    amounts = {
        name.replace("_", " ").capitalize(): cell(name, results.money)
        for name in ("input", "cached_input", "cache_write", "cache_write_long", "output")
    }
    words = {"Model": text("name"), "Set by": text("key")}
    found += tabulate("Prices, for a million tokens", prices, words, amounts, folded=False)
    return Section("setups", "Models, tools and prices", [*filter(None, [what_differs(results)])], found)


_UNKNOWN = {"tasks": "the task", "models": "the model", "days": "the date"}


def about(results: ResultsFolder) -> list[str]:
    """Two paragraphs."""
    return [" ".join(_of_a_study(results) if results.is_study else _of_files(results)), _size(results)]


def _named(noun: str, names: list[str]) -> str:
    return f"The {noun}{' was' if len(names) == 1 else 's were'} {say.listed(names, 4)}."


def _of_a_study(results: ResultsFolder) -> list[str]:
    task, card = results.manifest["task"], results.manifest.get("model")
    sentences = [f"The task was {task}: {purpose}." if (purpose := results.panels.purpose) else _named("task", [task])]
    if all(design in results.floors for design in results.summary):
        return [*sentences, "No model was called."]
    if models := model_names(results, list(results.summary)) or ([card["name"]] if card else []):
        sentences.append(_named("model", models))
    episodes = results.scan(EPISODES).filter(**results.headline).select("design", "date").unique().collect()
    dates = [day for design, day in episodes.rows() if design not in results.floors]
    if not (known := list(filter(None, dates))):
        return [*sentences, "The date of the run was not recorded."]
    return [*sentences, f"It ran {say.days(known)} (UTC){', as far as dates were recorded' * (None in dates)}."]


def _of_files(results: ResultsFolder) -> list[str]:
    formats = [row["format"] for row in results.manifest.get("read") or ()]
    kinds = (f"a {name}" if name.startswith(("table", "bakeoff")) else f"the logs of {name}" for name in formats)
    sentences = [f"These results were read from {say.listed(list(dict.fromkeys(kinds))) or 'files'}."]
    origin: Row | None = results.manifest.get("origin")
    if origin is None:
        return sentences
    sentences += [_named(noun, origin[key]) for key, noun in (("tasks", "task"), ("models", "model")) if origin[key]]
    if origin["days"]:
        sentences.append(f"They ran {say.days(origin['days'])}.")
    if partial := [_UNKNOWN[key] for key in origin["partial"]]:
        sentences.append(f"Only some of the files gave {say.listed(partial)}.")
    if (unknown := [words for key, words in _UNKNOWN.items() if not origin[key]]) and not results.manifest.get("note"):
        verb = "is" if len(unknown) == 1 else "are"
        sentences.append(f"{say.listed(unknown).capitalize()} {verb} not known.")
    return sentences


def _size(results: ResultsFolder) -> str:
    rows = results.summary.values()
    most, episodes = max(rows, key=lambda row: row["n"]), sum(row["episodes"] for row in rows)
    who = "One design" if len(rows) == 1 else f"Each of {len(rows)} designs"
    size = "up to " * results.items_differ + say.count(most["n"], "question")
    item = "An item is one thing asked; here each question is one."
    if most["n"] != most["items"]:
        size += f" on {say.count(most['items'], 'item')}"
        item = "An item is one thing asked: its questions, such as translations, count together."
    return (
        f"{who} was scored on {size}, in {say.count(episodes, 'episode')}{' in all' * (len(rows) > 1)}. "
        f"A design is one way to build the agent. {item} An episode is one design answering one question once."
    )


_NOTE = "Over all that the files hold. The comparison takes only the questions that every design has."


def _score(row: Row) -> str:
    total = say.number(row["total"], 0 if row["total"].is_integer() else 2)
    return f"{total} of {say.number(row['episodes'])}"


def what_was_read(results: ResultsFolder) -> list[Table]:
    words = {**DESIGN, "Format": text("format"), "Metric": text("metric")}
    numbers = {
        **ITEMS,
        "Repeats": cell("repeats", say.number),
        f"Score by the {results.grader}" if results.labelled is not None else "Score": _score,
        "Missing": cell("missing", lambda count: say.number(count or None)),
        "Tokens in all": cell("tokens", say.number),
    }
    return tabulate("What was read", results.manifest.get("read") or (), words, numbers, _NOTE, folded=False)


def sources_section(results: ResultsFolder) -> Section:
    return Section("sources", "Sources", [], what_was_read(results))
