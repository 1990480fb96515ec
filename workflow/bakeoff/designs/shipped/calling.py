"""Finds the function or graph that `agent` names, calls it for a turn, and makes text of what it returns.

host.py runs this in the agent's own interpreter: standard library only, and Python 3.9.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import keyword
import numbers
import os
import re
import sys
import traceback
import typing
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

Messages = list[dict[str, Any]]
QUESTION_KEYS = ("question", "input", "query", "task", "prompt", "user_input")
SURE_ANSWER_KEYS = ("final_answer", "answer", "final_response")
ANSWER_KEYS = (*SURE_ANSWER_KEYS, "output", "response", "result", "generation")
_STANDARD_LIBRARY = os.__file__.removesuffix("os.py")
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict, "null": type(None)}


class Unusable(Exception):
    """A fault that no reply of a model could mend, so it stops the study."""


def is_library(file: str) -> bool:
    return file.startswith((_STANDARD_LIBRARY, "<")) or "/site-packages/" in file or "/dist-packages/" in file


def own_frames(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        frames = frames.tb_next
    return frames


def describe(error: BaseException) -> str:
    """With the last line of the agent's own code that it passed."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(own_frames(error))]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    own = [(file, line) for file, line in lines if not is_library(file) and Path(file).parent != Path(__file__).parent]
    where = f" at {os.path.relpath(own[-1][0])}, line {own[-1][1]}" if own else ""
    said = error.msg if isinstance(error, SyntaxError) else str(error)
    # A text that is cut in mid-word might show a part of a key, which nothing could then recognise.
    said = said if len(said) < 1000 else said[:1000].rpartition(" ")[0] + " …"
    return f"{type(error).__name__}{where}" + f": {said}" * bool(said)


def explain_import(error: BaseException) -> str:
    if isinstance(error, Unusable):
        return str(error)
    advice = ""
    if isinstance(error, ImportError):
        advice = f"; install it for {sys.executable}, or name the agent's own interpreter as the design's `python`"
    elif isinstance(error, (SystemExit, EOFError)):
        advice = '; put what it does as a script under `if __name__ == "__main__":`'
    return f"cannot be imported: {describe(error)}{advice}"


def load(setup: dict[str, Any]) -> Agent:
    """`setup` has the `source` and `name` of the agent, more `paths` to import from, and keys of its design."""
    source, name = setup["source"], setup["name"]
    sys.argv = [source]
    sys.path[:] = dict.fromkeys([*setup["paths"], *sys.path, *setup["last_paths"]])
    _compile_own_code_anew()
    found = _import_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    for part in name.split("."):
        if not hasattr(found, part):
            own = [key for key, value in vars(found).items() if _is_graph(value) or _is_own_function(value)]
            raise Unusable(f'has no "{part}"; its functions and graphs are: {", ".join(own) or "none"}')
        found = getattr(found, part)
    if _is_graph(found) or setup["is_graph"]:
        return Graph(found, setup)
    if not callable(found):
        raise Unusable(
            f"is a {type(found).__name__}, which is no function or compiled graph; name a function that takes the "
            "user's message, runs it, and returns the answer"
        )
    return Function(found, setup["options"])


def _is_own_function(value: Any) -> bool:
    return inspect.isfunction(value) and not is_library(value.__code__.co_filename)


def _is_graph(value: Any) -> bool:
    return any(kind.__name__ in ("Runnable", "StateGraph") for kind in type(value).__mro__)


def _compile_own_code_anew() -> None:
    """Python trusts a .pyc by its source's size and second, and so may run the code from before an edit."""
    loader: Any = importlib.machinery.SourceFileLoader
    cached = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if is_library(self.path):
            return cached(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = get_code


def _import_file(file: Path) -> Any:
    """As the rest of its repository would import it, so that it is not loaded a second time under another name."""
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    if root == file.parent and (dots := re.findall(rb"(?m)^\s*from (\.+)[\w.]* import", file.read_bytes())):
        root = file.parents[max(map(len, dots))]
    parts = file.relative_to(root).with_suffix("").parts
    name = ".".join(parts).removesuffix(".__init__")
    sys.path.insert(0, str(root))
    if len(parts) > 1 or (name.isidentifier() and name not in sys.modules):
        return importlib.import_module(name)
    spec: Any = importlib.util.spec_from_file_location("_agent", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Agent:
    """It lives for one episode, as its process does."""

    _loop: Any = None

    def reply(self, messages: Messages, tools: list[dict[str, Any]], base: str) -> str:
        raise NotImplementedError

    def _settled(self, value: Any) -> Any:
        """All turns share a loop, since an async client is bound to the first that it meets."""
        if not inspect.isawaitable(value):
            return value
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(value)


class Function(Agent):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        signature = inspect.signature(function)
        self._named = [name for name in ("messages", "tools") if name in signature.parameters]
        first = next(iter(signature.parameters.values()), None)
        self._first = first.name if first and first.name not in self._named else None
        self._by_keyword = bool(first and first.kind is first.KEYWORD_ONLY)
        if not self._first and "messages" not in self._named:
            raise Unusable("takes no message; give it a first parameter for the user's message")
        if self._first == "model" and "tools" in self._named:
            raise Unusable("takes a model and tools, as a design's `build` does; write use: in place of agent:")
        try:
            arguments, keywords = self._arguments([{"content": ""}], [])
            signature.bind(*arguments, **keywords, **options)
        except TypeError as error:
            raise Unusable(
                f"cannot be called: {error}. It is given the user's message, `messages` and `tools` if it names them, "
                f"and the design's `options` ({', '.join(options) or 'none'}), "
                f"but takes ({', '.join(signature.parameters)})"
            ) from None

    def _arguments(self, messages: Messages, tools: list[Any]) -> tuple[list[Any], dict[str, Any]]:
        keywords = {name: {"messages": messages, "tools": tools}[name] for name in self._named}
        if self._first and self._by_keyword:
            return [], {self._first: messages[-1]["content"], **keywords}
        return [messages[-1]["content"]] if self._first else [], keywords

    def reply(self, messages: Messages, tools: list[dict[str, Any]], base: str) -> str:
        handed = [as_function(tool["function"], base) for tool in tools] if "tools" in self._named else []
        arguments, keywords = self._arguments(messages, handed)
        value = self._settled(self._function(*arguments, **keywords, **self._options))
        if isinstance(value, AsyncIterator):
            value = iter(self._settled(_collected(value)))
        return "".join(map(_as_piece, value)) if isinstance(value, Iterator) else as_text(value)


async def _collected(pieces: AsyncIterator[Any]) -> list[Any]:
    return [piece async for piece in pieces]


class Graph(Agent):
    """A LangGraph graph, or a function that makes one. Any other Runnable is given the message as it is."""

    def __init__(self, found: Any, setup: dict[str, Any]) -> None:
        self._setup, self._found = setup, found
        self._graph: Any = None
        self._history: list[Any] = []
        self._interrupts: list[Any] = []
        self._answers: dict[str, str] = {}
        self._config: dict[str, Any] = {}
        if _is_graph(found):
            self._take(found)

    def _take(self, graph: Any) -> None:
        if not _is_graph(graph):
            raise Unusable(f"gives a {type(graph).__name__}, where a graph is needed")
        self._graph = graph if hasattr(graph, "invoke") else graph.compile()
        bare = self._graph
        while hasattr(bare, "bound"):
            bare = bare.bound
        # Its own may be a real database. LangGraph's server, too, gives each graph of a langgraph.json one.
        self._remembers = bool(getattr(bare, "checkpointer", None))
        if self._remembers:
            from langgraph.checkpoint.memory import InMemorySaver

            bare.checkpointer = InMemorySaver(serde=getattr(bare.checkpointer, "serde", None))
        if hasattr(bare, "channels"):
            bare.interrupt_before_nodes = bare.interrupt_after_nodes = ()
        builder = getattr(bare, "builder", None)
        keys = getattr(builder, "schemas", {}).get(getattr(builder, "input_schema", None), {})
        self._inputs = {
            name: name == "messages" or "list" in str(getattr(keys.get(name), "ValueType", "")).lower()
            for name in self._input_keys([name for name in keys if name != "__root__"])
        }
        self._is_state = hasattr(bare, "channels") or bool(self._setup["input"])
        outputs = getattr(bare, "output_channels", ())
        outputs = () if isinstance(outputs, str) else outputs
        self._output = self._setup["output"]
        if self._output and outputs:
            _check_keys("output", [self._output.partition(".")[0]], outputs)
        elif outputs and "messages" not in outputs:
            self._output = _the_one("output", [name for name in outputs if name not in self._inputs], ANSWER_KEYS)
        self._context = {}
        if schema := getattr(bare, "context_schema", None):
            fields = [name for kind in schema.__mro__ for name in getattr(kind, "__annotations__", ())]
            _check_keys("options", self._setup["options"], fields)
            self._context = {"context": schema(**self._setup["options"])}

    def _input_keys(self, keys: list[str]) -> list[str]:
        if given := self._setup["input"]:
            names = [given] if isinstance(given, str) else list(given)
            _check_keys("input", names, keys or names)
            return names
        if not keys or "messages" in keys:
            return ["messages"]
        return [
            _the_one("input", [key for key in keys if key not in (*ANSWER_KEYS, self._setup["output"])], QUESTION_KEYS)
        ]

    def _make(self) -> Any:
        made = self._settled(self._found(*[self._config][: len(inspect.signature(self._found).parameters)]))
        # Kept, since a context that is collected is also left.
        self._made = made
        if hasattr(made, "__aenter__"):
            return self._settled(made.__aenter__())
        return made.__enter__() if hasattr(made, "__enter__") else made

    def reply(self, messages: Messages, tools: list[dict[str, Any]], base: str) -> str:
        self._config = self._config or {"configurable": {"thread_id": str(uuid.uuid4()), **self._setup["options"]}}
        if self._graph is None:
            self._take(self._make())
        given = self._given(messages)
        if given is None:
            return _asked(self._interrupts[0])
        run = self._graph.invoke if _has_sync_middleware() else self._graph.ainvoke
        state = self._settled(run(given, self._config, **self._context))
        if not (self._is_state and isinstance(state, Mapping)):
            return as_text(state)
        self._history = list(state.get("messages") or ())
        self._interrupts = list(state.get("__interrupt__") or ())
        if self._interrupts and not self._remembers:
            raise Unusable("meets an interrupt(), from which only a graph with a checkpointer can go on; give it one")
        return _asked(self._interrupts[0]) if self._interrupts else self._answer_in(state, messages[-1]["content"])

    def _given(self, messages: Messages) -> Any:
        """None while there are more interrupts to ask the user about."""
        text = messages[-1]["content"]
        if self._interrupts:
            from langgraph.types import Command

            self._answers[self._interrupts.pop(0).id] = text
            if self._interrupts:
                return None
            answers, self._answers = self._answers, {}
            return Command(resume=answers)
        if self._remembers or len(messages) == 1:
            messages = messages[-1:]
        else:
            text = "\n".join(f"{message['role'].capitalize()}: {message['content']}" for message in messages)
        if not self._is_state:
            return text
        from langchain_core.messages import convert_to_messages

        listed = convert_to_messages([*self._history, messages[-1]] if self._history and messages[1:] else messages)
        return {name: listed if is_list else text for name, is_list in self._inputs.items()}

    def _answer_in(self, state: Mapping[str, Any], asked: str) -> str:
        if self._output:
            value: Any = state
            for name in self._output.split("."):
                value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
            return _of_state(value)
        if state.get("structured_response") is not None:
            return _of_state(state["structured_response"])
        # A graph that ends on the user's own words, or on a call for a tool, has not answered in its messages.
        last = self._history[-1] if self._history else None
        said = "" if getattr(last, "tool_calls", None) else _of_state([last] if last else None)
        held = (_of_state(state.get(name)) for name in ANSWER_KEYS if name not in self._inputs)
        return said if said and said != asked else next(filter(None, held), "")


def _has_sync_middleware() -> bool:
    """A graph is awaited, as by LangGraph's server, which suits nodes of both kinds but not such middleware."""
    base = getattr(sys.modules.get("langchain.agents.middleware.types"), "AgentMiddleware", None)
    return any(
        hook in vars(kind) and f"a{hook}" not in vars(kind)
        for kind in (base.__subclasses__() if base else ())
        for hook in ("wrap_model_call", "wrap_tool_call")
    )


def _asked(interrupt: Any) -> str:
    return interrupt.value if isinstance(interrupt.value, str) else json.dumps(interrupt.value, default=_plain)


def _check_keys(key: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise Unusable(f'has no key "{name}", which is in the design\'s `{key}`; known: {", ".join(known)}')


def _the_one(key: str, names: list[str], usual: Iterable[str]) -> str:
    found = [name for name in usual if name in names]
    if (found and found[0] in ("question", *SURE_ANSWER_KEYS)) or len(found or names) == 1:
        return (found or names)[0]
    what = "takes the question" if key == "input" else "holds the answer"
    raise Unusable(f"does not show which key of its state {what}; set `{key}` to one of: {', '.join(names)}")


def _of_state(value: Any) -> str:
    """Of a list of messages, the last. Of an object with a single field, that field, as for any other graph."""
    if isinstance(value, list) and value:
        if isinstance(value[-1], tuple) and len(value[-1]) == 2 and value[-1][0] in ("ai", "assistant"):
            return as_text(value[-1][1])
        if _message_text(value[-1]) is not None:
            return as_text(value[-1])
    if isinstance(value, str) or _message_text(value) is not None:
        return as_text(value)
    plain = json.loads(json.dumps(value, default=_plain))
    return as_text(next(iter(plain.values())) if isinstance(plain, dict) and len(plain) == 1 else plain)


def _message_text(value: Any) -> str | None:
    """None if it is no chat message, of LangChain's or in OpenAI's layout."""
    if isinstance(value, Mapping):
        is_message, content = "role" in value and "content" in value, value.get("content")
    else:
        is_message = hasattr(value, "content") and (hasattr(value, "role") or hasattr(value, "additional_kwargs"))
        content = getattr(value, "content", None)
    if not is_message:
        return None
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) else getattr(part, "text", part) for part in parts)
    return "".join(text if isinstance(text, str) else "" for text in texts) if not isinstance(content, str) else content


def as_text(value: Any) -> str:
    if value is None or isinstance(value, (str, numbers.Number)):
        return "" if value is None else value if isinstance(value, str) else str(value)
    if (said := _message_text(value)) is not None:
        return said
    listed = value.get("messages") if isinstance(value, Mapping) else value
    if isinstance(listed, list) and listed and (said := _message_text(listed[-1])) is not None:
        return said
    plain = json.loads(json.dumps(value, default=_plain))
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _as_piece(piece: Any) -> str:
    if piece is None or isinstance(piece, str) or _message_text(piece) is not None:
        return as_text(piece)
    raise Unusable(f"yields a {type(piece).__name__}; yield only the pieces of the answer's text")


def _plain(value: Any) -> Any:
    """The agent's own structured output is data. A library's result holds far more than the answer."""
    kind = type(value)
    if kind.__module__ == "numpy":
        return value.tolist()
    if isinstance(value, numbers.Number) or kind.__module__ in ("datetime", "uuid"):
        return str(value)
    if not is_library(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<built-in>"):
        if hasattr(kind, "model_dump"):
            return value.model_dump(mode="json")
        if dataclasses.is_dataclass(kind):
            return dataclasses.asdict(value)
        if hasattr(kind, "__members__"):
            return value.value
    for name in ("final_output", "output", "raw", "answer", "output_text", "response", "text", "content"):
        with contextlib.suppress(Exception):
            if isinstance(getattr(value, name), str):
                break
    else:
        name = ""
    raise Unusable(
        f"returns a {kind.__name__}, which is no text; return the answer as a string"
        + f", such as its .{name}" * bool(name)
    )


def as_function(tool: dict[str, Any], base: str) -> Callable[..., str]:
    """A tool of the task, with the name, docstring and signature from which frameworks make a schema."""
    schema = tool.get("parameters") or {}
    properties, required = schema.get("properties", {}), schema.get("required", ())
    keys, parameters, lines = {}, [], []
    for key in sorted(properties, key=lambda key: key not in required):
        one = properties[key] if isinstance(properties[key], dict) else {}
        name = re.sub(r"\W|^(?=\d)", "_", key) + "_" * keyword.iskeyword(key)
        default = inspect.Parameter.empty if key in required else one.get("default")
        kind = _annotation(one) if default is not None else typing.Optional[_annotation(one)]
        keys[name] = key
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=kind)
        )
        # An annotation cannot carry the fields of an object.
        fields = f" Schema: {json.dumps(one)}" if '"properties"' in json.dumps(one) else ""
        # smolagents alone refuses a function whose docstring leaves out an argument.
        if said := " ".join(f"{one.get('description', '')}{fields}".split()) or key * _is_installed("smolagents"):
            lines.append(f"    {name}: {said}")
    signature = inspect.Signature(parameters, return_annotation=str)

    def function(*arguments: Any, **keywords: Any) -> str:
        from urllib import request

        # What is missing or unknown is for the tool to refuse, in words that a model can act on.
        given = {keys.get(name, name): value for name, value in [*zip(keys, arguments), *keywords.items()]}
        given = {key: value for key, value in given.items() if value is not None or key in required}
        body = json.dumps({"name": tool["name"], "arguments": given}, default=_plain).encode()
        call = request.Request(f"{base}/tools", body, {"Content-Type": "application/json"})
        opener = request.OpenerDirector()
        for handler in (request.HTTPHandler, request.HTTPErrorProcessor, request.HTTPDefaultErrorHandler):
            opener.add_handler(handler())
        with opener.open(call, timeout=None) as response:
            return str(json.load(response)["text"])

    function.__name__ = function.__qualname__ = tool["name"]
    function.__doc__ = (tool.get("description") or tool["name"]) + "\n\nArgs:\n" * bool(lines) + "\n".join(lines)
    function.__annotations__ = {**{one.name: one.annotation for one in parameters}, "return": str}
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _is_installed(module: str) -> bool:
    return module in sys.modules or importlib.util.find_spec(module) is not None


def _annotation(schema: Any) -> Any:
    forms: Any = typing
    if not isinstance(schema, dict):
        return Any
    kind = schema.get("type")
    if schema.get("enum") and not any(isinstance(value, (dict, list)) for value in schema["enum"]):
        return forms.Literal[tuple(schema["enum"])]
    if choices := [{**schema, "type": one} for one in kind] if isinstance(kind, list) else schema.get("anyOf"):
        return forms.Union[tuple(map(_annotation, choices))]
    if kind == "array":
        return list.__class_getitem__(_annotation(schema.get("items")))
    return _TYPES.get(kind or "", Any)
