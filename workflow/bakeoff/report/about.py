"""What ran, with which model and when, in words; and the terms that the rest of the report uses."""

from bakeoff.core.tables import EPISODES, Row
from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder
from bakeoff.report.setups import model_names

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
