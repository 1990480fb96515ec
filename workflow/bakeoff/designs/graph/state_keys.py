"""Where a graph's state takes the question, and where it holds the answer."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, get_buffer_string
from pydantic_core import to_jsonable_python

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.episodes.ledger import note
from bakeoff.study.config import Design

MESSAGES = "messages"
USER_TURN = "user-turn-"
"""How the id of each message of the user starts."""
WHOLE = "__root__"
"""LangGraph's name for a state that has no keys."""
_QUESTION = ("question", "input", "query", "task", "prompt", "user_input")
_SURELY_ANSWER = ("final_answer", "answer", "final_response")
_ANSWER = (*_SURELY_ANSWER, "output", "response", "result", "generation")


@dataclass(frozen=True)
class StateKeys:
    inputs: Mapping[str, bool]
    """For each, whether it takes messages and not a text."""
    output: str | None
    """None where the answer is looked for in the messages first."""
    direct_tools: Collection[str]
    unfilled: Collection[str]
    """Keys that are named as if they took the question, and are not given it."""

    @classmethod
    def find(
        cls, design: Design, types: Mapping[str, Any], outputs: Collection[str], direct_tools: Collection[str]
    ) -> "StateKeys":
        """`types` and `outputs` are empty for a graph that does not declare its state."""
        if WHOLE in types and not (types[WHOLE] is str or _is_list(types[WHOLE])):
            types = {}
        inputs = [design.input] if isinstance(design.input, str) else design.input or _usual_input(design, types)
        for key, names, known in (("input", inputs, types), ("output", [design.output or ""], outputs)):
            for name in filter(None, (name.partition(".")[0] for name in names)):
                if known and name not in known:
                    raise _refusal(design, f'{key}: the graph\'s state has no key "{name}"; {suggest(name, known)}')
        output = design.output
        if output is None and outputs and MESSAGES not in outputs:
            output = _the_one(design, "output", [name for name in outputs if name not in inputs], _ANSWER)
        lists = {name: name == MESSAGES or _is_list(types.get(name)) for name in inputs}
        return cls(lists, output, direct_tools, [name for name in _QUESTION if name in types and name not in inputs])

    def state(self, messages: Sequence[BaseMessage]) -> Any:
        text = messages[0].text if len(messages) == 1 else get_buffer_string(messages, "User", "Assistant")
        state = {name: list(messages) if is_list else text for name, is_list in self.inputs.items()}
        return state.get(WHOLE, state)

    def answer(self, state: Any, written: Sequence[BaseMessage]) -> str:
        """`written` are the messages that the graph has added in this turn."""
        if self.output:
            value = written if self.output == MESSAGES else state
            for name in self.output.split(".")[self.output == MESSAGES :]:
                value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
            return as_text(value)
        if not isinstance(state, Mapping):
            return as_text(state)
        if (structured := state.get("structured_response")) is not None:
            return as_text(structured)
        held = {name: state[name] for name in state if name not in (MESSAGES, *self.inputs) and name[:2] != "__"}
        named = (as_text(held.get(name)) for name in (_SURELY_ANSWER if written else _ANSWER))
        in_key, said = next(filter(None, named), ""), self._said(written)
        if (said and in_key not in said) or (not written and not in_key and any(held.values())):
            note("unclear_answer")
        return said or in_key

    def _said(self, written: Sequence[BaseMessage]) -> str:
        """A graph that ends on a call for a tool, or on the result of an ordinary one, has not answered."""
        for message in reversed(written):
            if isinstance(message, AIMessage):
                return "" if message.tool_calls or message is not written[-1] else as_text(message)
            if isinstance(message, ToolMessage) and message.name in self.direct_tools and message.status != "error":
                return as_text(message)
        # LangGraph takes a bare string for the user's words. After a reply, such a message is a critique.
        return as_text(written[-1]) if written and isinstance(written[-1], HumanMessage) else ""


def as_text(value: Any) -> str:
    """Of an object with a single field, that field. Of a list of messages, the last."""
    if isinstance(value, Sequence) and value and isinstance(value[-1], BaseMessage):
        value = value[-1]
    if isinstance(value, BaseMessage):
        return value.text.strip()
    plain = to_jsonable_python(value, fallback=str)
    if isinstance(plain, dict) and len(plain) == 1:
        (plain,) = plain.values()
    if plain is None or plain == []:
        return ""
    return plain.strip() if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _is_list(kind: Any) -> bool:
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    return (get_origin(kind) or kind) in (list, Sequence)


def _usual_input(design: Design, types: Mapping[str, Any]) -> list[str]:
    if not types or MESSAGES in types:
        return [MESSAGES]
    return [_the_one(design, "input", [name for name in types if name not in (*_ANSWER, design.output)], _QUESTION)]


def _the_one(design: Design, key: str, names: Sequence[str], usual: Sequence[str]) -> str:
    """The plainest name settles it. Any other does only if it has no rival."""
    found = [name for name in usual if name in names]
    if found and found[0] in ("question", *_SURELY_ANSWER):
        return found[0]
    if len(found or names) == 1:
        return (found or names)[0]
    what = "takes the question" if key == "input" else "holds the answer"
    raise _refusal(design, f"which key of the state {what} cannot be told; set `{key}` to one of: {', '.join(names)}")


def _refusal(design: Design, reason: str) -> BakeoffError:
    return BakeoffError(f'config.yaml: design "{design.name}": {reason}')
