"""What a tool's function takes: the arguments that a model writes, and the parameters that a graph fills."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from bakeoff.core.langchain_terms import Injected, injected


def arguments_of(function: Callable[..., object]) -> type[BaseModel]:
    return _arguments_of(function.__func__, 1) if inspect.ismethod(function) else _arguments_of(function, 0)


def injected_into(function: Callable[..., object]) -> Mapping[str, Injected]:
    return _injected_into(function.__func__ if inspect.ismethod(function) else function)


@lru_cache(maxsize=512)
def _injected_into(function: Callable[..., object]) -> Mapping[str, Injected]:
    hints = get_type_hints(function, include_extras=True)
    return {
        name: found
        for name, parameter in inspect.signature(function).parameters.items()
        if (found := injected(hints.get(name), parameter.default is parameter.empty))
    }


# Cached by a method's function, since each episode's environment brings the same methods again.
@lru_cache(maxsize=512)
def _arguments_of(function: Callable[..., object], skipped: int) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, str), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[skipped:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and name not in injected_into(function)
    }
    # Models write the id 709 as readily as "709".
    return create_model("Arguments", __config__=ConfigDict(coerce_numbers_to_str=True), **fields)


@lru_cache(maxsize=512)
def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema


def types_of(argument: Mapping[str, Any]) -> set[str | None]:
    """The JSON types that an argument's schema allows; None where it does not say."""
    types = [option.get("type") for option in argument.get("anyOf", [argument])]
    return {name for given in types for name in (given if isinstance(given, list) else [given])}
