"""BFCL's multi-turn tasks. README.md says where they differ from BFCL's own harness."""

import ast
import decimal
import importlib
import inspect
import json
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import bfcl_wheel

import bakeoff

CATEGORIES = ("base", "long_context", "miss_param")
SCENARIOS = range(200)
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
INVALID_FIELDS = "Invalid fields for update: "

# mpmath's precision and the weather of long_context are globals, which a method sets and its result then shows.
_ONE_CALL_AT_A_TIME = threading.Lock()


class Apis(bakeoff.Environment):
    """One instance of each class that a question involves."""

    replayable = True

    def __init__(self, data: dict[str, Any]) -> None:
        self.instances: dict[str, Any] = {}
        for name in data["classes"]:
            instance = bfcl_wheel.new_instance(name)
            if hasattr(instance, "_load_scenario"):
                instance._load_scenario(deepcopy(data["initial"].get(name, {})), long_context=data["long_context"])
            # With long_context, an instance holds its module's own credit cards, and would spend from them.
            self.instances[name] = deepcopy(instance)
        self.docs = [
            doc | {"method": getattr(instance, doc["name"])}
            for name, instance in self.instances.items()
            for doc in bfcl_wheel.function_docs(name)
            if doc["name"] not in data["excluded"]
        ]

    def tools(self) -> list[bakeoff.Tool]:
        return [
            bakeoff.Tool(
                as_tool(doc["method"]),
                name=doc["name"],
                description=doc["description"],
                schema=json_schema(doc["parameters"]),
            )
            for doc in self.docs
        ]

    def state(self) -> dict[str, Any]:
        return {
            f"{name}.{attribute}": comparable(value)
            for name, instance in self.instances.items()
            for attribute, value in vars(instance).items()
            if not attribute.startswith("_")
        }

    def parse(self, text: str) -> tuple[str, dict[str, Any]]:
        """The name and arguments of a gold call, such as `sort('notes.txt')`."""
        call = ast.parse(text, mode="eval").body
        assert isinstance(call, ast.Call)
        name = ast.unparse(call.func)
        parameters = inspect.signature(next(doc["method"] for doc in self.docs if doc["name"] == name)).parameters
        given = [*zip(parameters, call.args, strict=False), *((str(word.arg), word.value) for word in call.keywords)]
        return name, {parameter: ast.literal_eval(value) for parameter, value in given}


def json_schema(doc: dict[str, Any]) -> dict[str, Any]:
    schema = doc | {"type": JSON_TYPES.get(doc["type"], doc["type"])}
    if "properties" in doc:
        schema["properties"] = {name: json_schema(inner) for name, inner in doc["properties"].items()}
    if "items" in doc:
        schema["items"] = json_schema(doc["items"])
    return schema


def as_tool(method: Callable[..., object]) -> Callable[..., str]:
    def tool(**args: Any) -> str:
        # post_tweet keeps its default list of mentions in the tweet, where `mention` would add to it for good.
        parameters = inspect.signature(method).parameters.values()
        defaults = {given.name: deepcopy(given.default) for given in parameters if given.default is not given.empty}
        with _ONE_CALL_AT_A_TIME, importlib.import_module("mpmath").workdps(15), decimal.localcontext():
            try:
                return result_text(method(**defaults | args))
            except Exception as error:
                raise bakeoff.ToolError(str(error)) from None

    return tool


def result_text(result: object) -> str:
    if isinstance(result, dict):
        # edit_ticket lists them in the order of a set, which differs between processes, and so in replay.
        if (error := str(result.get("error"))).startswith(INVALID_FIELDS):
            result = {"error": INVALID_FIELDS + ", ".join(sorted(error.removeprefix(INVALID_FIELDS).split(", ")))}
        with suppress(TypeError, ValueError):
            return json.dumps(result)
    return str(result)


def comparable(value: Any, above: tuple[int, ...] = ()) -> Any:
    """As JSON, such that two values are equal just where they were. `#` marks what JSON has no form for."""
    # `cp` of a directory into itself leaves it among its own contents.
    if id(value) in above:
        return {"#cycle": None}
    above = (*above, id(value))
    match value:
        case float() if not math.isfinite(value):
            return {"#float": str(value)}
        case None | str() | int() | float():
            return value
        case list():
            return [comparable(inner, above) for inner in value]
        case set():
            return {"#set": sorted(map(_key, value))}
        case dict():
            return {_key(key): comparable(inner, above) for key, inner in value.items()}
    # Files and directories, whose equality ignores their times and parents.
    content = value.contents if hasattr(value, "contents") else value.content
    return {f"#{type(value).__name__}": [comparable(value.name, above), comparable(content, above)]}


def _key(key: object) -> str:
    """As in Python, the key 1 is the key 1.0, and is not the key "1"."""
    if isinstance(key, str) and not key.startswith("#"):
        return key
    return f"#{int(key)}" if isinstance(key, int | float) and key % 1 == 0 else f"#{key!r}"


class MultiTurn(bakeoff.Task):
    system = (
        "Carry out the user's requests with the tools. If a request lacks something that no tool can find out, "
        "ask for it. When a request is done, say so briefly."
    )

    def __init__(self, categories: Sequence[str] = ("base",), scenarios: Sequence[int | str] = SCENARIOS) -> None:
        where = "config.yaml: task_options"
        if not _is_list_of(categories, [*CATEGORIES, "miss_func"]):
            raise bakeoff.BakeoffError(f"{where}.categories should be a list of some of {', '.join(CATEGORIES)}")
        if "miss_func" in categories:
            raise bakeoff.BakeoffError(
                f"{where}.categories: miss_func adds a tool in mid-conversation, but a design gets its tools once, "
                "at the start of an episode; leave it out"
            )
        # Snakemake's --config gives the numbers of a nested list as text.
        if not _is_list_of(scenarios, [*SCENARIOS, *map(str, SCENARIOS)]):
            raise bakeoff.BakeoffError(f"{where}.scenarios should be a list of numbers from 0 to {SCENARIOS[-1]}")
        self.categories, self.scenarios = categories, set(map(int, scenarios))

    def questions(self) -> Iterator[bakeoff.Question]:
        for category in dict.fromkeys(self.categories):
            file = f"BFCL_v4_multi_turn_{category}"
            golds = {row["id"]: row["ground_truth"] for row in bfcl_wheel.read(f"possible_answer/{file}")}
            for row in bfcl_wheel.read(file):
                if (scenario := int(row["id"].rpartition("_")[2])) not in self.scenarios:
                    continue
                text, *turns = (message["content"] for [message] in row["question"])
                data = {
                    "classes": row["involved_classes"],
                    "initial": row["initial_config"],
                    "excluded": row.get("excluded_function", []),
                    "long_context": category == "long_context",
                }
                item_id = f"multi_turn_base_{scenario}"
                yield bakeoff.Question(
                    id=row["id"],
                    text=text,
                    turns=turns,
                    gold=golds[row["id"]],
                    data=data,
                    item_id=item_id,
                    type=category,
                )

    def environment(self, question: bakeoff.Question) -> Apis:
        return Apis(question.data)

    def score(self, question: bakeoff.Question, episode: bakeoff.Episode) -> dict[str, bool | float]:
        """Only turns with gold calls are judged. One that the episode did not reach has failed."""
        twin = Apis(question.data)
        tools = {tool.name: tool for tool in twin.tools()}
        passed = []
        for turn, gold in enumerate(question.gold):
            if not gold:
                continue
            wanted = Counter(tools[name](args).text for name, args in map(twin.parse, gold))
            so_far = [call for call in episode.tool_calls if call["turn"] <= turn]
            passed.append(
                turn < len(episode.states)
                and any(call["turn"] == turn for call in so_far)
                # An attribute that only the episode's instance has gained does not count against it.
                and twin.state().items() <= episode.states[turn].items()
                and wanted <= Counter(call["result"] for call in so_far)
            )
        return {"correct": all(passed), "turns_passed": sum(passed) / len(passed)}


def _is_list_of(given: object, allowed: Sequence[object]) -> bool:
    return isinstance(given, list | tuple | range) and bool(given) and all(value in allowed for value in given)
