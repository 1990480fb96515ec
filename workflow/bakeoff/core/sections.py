"""What a section of config.yaml or of the plan is built from, and reading YAML into one with errors to act on."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from bakeoff.core.errors import BakeoffError, suggest

NAME = r"\w[\w-]*"


def _safe_name(name: str) -> str:
    if not re.fullmatch(NAME, name) or len(name) > 60:
        raise ValueError(f'"{name}" cannot be a name, since it becomes a folder; use up to 60 letters, digits, _ and -')
    return name


Name = Annotated[str, AfterValidator(_safe_name)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


MOST_BYTES = 1_000_000
_MOST_NESTING, _MOST_VALUES, _MOST_CHARACTERS = 50, 100_000, 10_000_000
_SECRET_KEYS = {"extra_body", "env", "args", "url", "api_key_env", "headers", "command"}

M = TypeVar("M", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """PyYAML lets the second of two equal keys win, silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'"{key.value}" is given twice', key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_whole_number(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 reads 010 as 8, and 1:30 as 90."""
        if ":" in node.value:
            return str(node.value)
        return int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)


def _check_limits(text: str, source: str) -> None:
    """Aliases count at their full size, since a few lines of them can stand for billions of values."""
    open_parts: list[tuple[str | None, int, int]] = []
    sizes: dict[str | None, tuple[int, int]] = {}
    values = characters = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        size = (1, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            open_parts.append((event.anchor, values, characters))
            sizes[event.anchor] = (_MOST_VALUES, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, *before = open_parts.pop()
            sizes[anchor] = (values - before[0], characters - before[1])
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = size = (1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
        values, characters = values + size[0], characters + size[1]
        if len(open_parts) > _MOST_NESTING or values > _MOST_VALUES:
            raise BakeoffError(f"{source}: past the limit of {_MOST_NESTING} levels or {_MOST_VALUES:,} values")
        if characters > _MOST_CHARACTERS:
            raise BakeoffError(f"{source}: past the limit of {_MOST_CHARACTERS:,} characters, with aliases expanded")


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    # Text copied from a web page is indented with no-break spaces, which YAML takes for letters.
    text = text.replace("\xa0", " ")
    try:
        _check_limits(text, source)
        document = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise BakeoffError(f"{source}{line}: not valid YAML: {problem}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise BakeoffError(f"{source}: not valid YAML: {error}") from None
    if not isinstance(document, dict):
        raise BakeoffError(f'{source}: expected lines of "key: value", found none')
    return document


def validate(model: type[M], document: dict[str, Any], source: str) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        faults = [fault for fault in error.errors() if fault["type"] == "extra_forbidden"] or error.errors()
        raise BakeoffError("\n".join(f"{source}: {_explain(model, fault)}" for fault in faults)) from None


def _explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    found = repr(fault["input"])
    may_be_secret = "://" in found or any(name in fault["loc"] or f"{name!r}:" in found for name in _SECRET_KEYS)
    found = f"a value of type {type(fault['input']).__name__}" if may_be_secret else f"{found:.60}"
    match fault["type"]:
        case "extra_forbidden":
            return f'unknown key "{key}"; {suggest(str(fault["loc"][-1]), _keys_at(model, fault["loc"][:-1]))}'
        case "missing":
            return f"{key} is missing"
        case "value_error":
            return (f"{key}: " if key else "") + fault["msg"].removeprefix("Value error, ")
        case "model_type":
            known = ", ".join(_keys_at(model, fault["loc"]))
            return f"{key}: expected keys under it ({known}), found {found}"
    return f"{key}: {fault['msg'].removeprefix('Input ')}, found {found}"


def _keys_at(model: type[BaseModel], path: Sequence[int | str]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
