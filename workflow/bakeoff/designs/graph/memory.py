"""Every episode starts from the memory that `build` left, and sees no other episode's writes.

LangGraph's stores, checkpointers and caches are copied for each episode, however a node reaches them. Anything else
that a node holds cannot be copied, so such a graph is built again.
"""

import asyncio
import dis
import gc
import re
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy, deepcopy
from enum import Enum
from functools import cache, partial
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast

from langchain_core.embeddings import Embeddings
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.vectorstores import VectorStore
from langgraph.cache.base import BaseCache
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp
from langgraph.store.memory import InMemoryStore

COPIES: ContextVar[dict[int, Any] | None] = ContextVar("copies", default=None)
"""The running episode's, by the id of the original."""
_FOR_ALL = ContextVar("building for all episodes", default=False)


@contextmanager
def for_all_episodes() -> Iterator[None]:
    token = _FOR_ALL.set(True)
    try:
        yield
    finally:
        _FOR_ALL.reset(token)


class _Unshared(NamedTuple):
    """Of an object that an episode, a tool or an environment has made for itself."""

    data: Any


class _PerEpisode:
    """Takes the place of an attribute in which one of LangGraph's in-memory classes has its data."""

    def __init__(self, owner: type, name: str) -> None:
        self._name, self._slot = name, vars(owner).get(name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        data = self._slot.__get__(instance) if self._slot else vars(instance)[self._name]
        if isinstance(data, _Unshared):
            return data.data
        if (copies := COPIES.get()) is None:
            return data
        # The original is held too, so that its id stays its own.
        return (copies.get(id(data)) or copies.setdefault(id(data), (deepcopy(data), data)))[0]

    def __set__(self, instance: object, data: Any) -> None:
        frames = (frame for frame, _ in traceback.walk_stack(None))
        imported = any(f.f_code.co_name == "<module>" and f.f_globals.get("__name__") != "__main__" for f in frames)
        data = data if imported or _FOR_ALL.get() else _Unshared(data)
        if self._slot:
            self._slot.__set__(instance, data)
        else:
            vars(instance)[self._name] = data


for _sample in (InMemoryStore(), InMemorySaver(), InMemoryCache[Any]()):
    for _name in [*getattr(_sample, "__dict__", ()), *type(_sample).__dict__.get("__slots__", ())]:
        if isinstance(getattr(_sample, _name), dict):
            setattr(type(_sample), _name, _PerEpisode(type(_sample), _name))


class _Overlay(BaseStore):
    """Reads a store of another kind, such as a database, and keeps the writes in memory."""

    def __init__(self, base: BaseStore) -> None:
        self._base, self._touched = base, InMemoryStore()
        self._written = InMemoryStore(index=getattr(base, "index_config", None))
        self.supports_ttl = base.supports_ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, PutOp):
            self._touched.batch([PutOp(op.namespace, op.key, {})])
            return self._written.batch([op])[0]
        if isinstance(op, GetOp):
            store = self._written if self._touched.get(op.namespace, op.key) else self._base
            return store.batch([op._replace(refresh_ttl=False)])[0]
        touched = {(item.namespace, item.key) for item in self._touched.search((), limit=2**31)}
        wider: Any = op._replace(offset=0, limit=op.offset + op.limit + len(touched))
        wider = wider._replace(refresh_ttl=False) if isinstance(op, SearchOp) else wider
        old: Any = self._base.batch([wider])[0]
        new: Any = self._written.batch([wider])[0]
        if isinstance(op, ListNamespacesOp):
            return sorted({*old, *new})[op.offset :][: op.limit]
        found = [*(item for item in old if (item.namespace, item.key) not in touched), *new]
        return sorted(found, key=lambda item: -(item.score or 0))[op.offset :][: op.limit]


def keep_in_memory(graph: Pregel[Any]) -> None:
    """No episode writes to a database through the graph's store, checkpointer or cache."""
    if isinstance(graph.checkpointer, BaseCheckpointSaver) and type(graph.checkpointer) is not InMemorySaver:
        graph.checkpointer = InMemorySaver(serde=graph.checkpointer.serde)
    if graph.cache is not None and not isinstance(graph.cache, InMemoryCache):
        graph.cache = InMemoryCache()
    if (store := graph.store) is None or isinstance(store, InMemoryStore | _Overlay):
        return
    # A node may also hold the store itself, so its methods lead to the overlay too.
    own = getattr(store, "__dict__", {})
    graph.store = overlay = getattr(own.get("batch"), "__self__", None) or _Overlay(copy(store))
    for name in ("batch", "get", "search", "put", "delete", "list_namespaces"):
        own |= {name: getattr(overlay, name), f"a{name}": getattr(overlay, f"a{name}")}


_CONSTANT = (str, bytes, int, float, type(None), Enum, PurePath, re.Pattern, type, ModuleType, CodeType)
_NO_STATE = (*_CONSTANT, BaseMessage, BaseStore, BaseCheckpointSaver, BaseCache, VectorStore, Embeddings)


def holds_state(graph: object, files: Collection[str], handed: Collection[object]) -> bool:
    """Whether the code in `files` that the graph runs holds anything of `build`'s that an episode could change."""
    given = {id(value) for value in handed}

    def is_own(function: object) -> bool:
        return isinstance(function, FunctionType) and function.__code__.co_filename in files

    @cache
    def has_own_methods(kind: type) -> bool:
        return any(is_own(member) for base in kind.__mro__ for member in vars(base).values())

    def can_change(value: object) -> bool:
        if isinstance(value, tuple | frozenset):
            return any(map(can_change, value))
        return id(value) not in given and not isinstance(value, (*_NO_STATE, Runnable, FunctionType))

    def bound_to(part: object) -> tuple[object, ...]:
        if isinstance(part, partial) and is_own(part.func):
            return *part.args, *part.keywords.values()
        if isinstance(part, RunnableBindingBase | Pregel):
            return getattr(part, "kwargs", {}).get("context"), *(part.config or {}).get("configurable", {}).values()
        return ()

    seen, waiting = set(given), [graph]
    while waiting:
        if id(part := waiting.pop()) in seen or isinstance(part, _NO_STATE):
            continue
        seen.add(id(part))
        if isinstance(part, FunctionType):
            held = [*gc.get_referents(*part.__closure__ or ()), *(part.__defaults__ or ())]
            held += (part.__kwdefaults__ or {}).values()
            if is_own(part) and (any(map(can_change, held)) or _rebinds(part.__code__, part.__code__.co_freevars)):
                return True
            waiting += held
        elif has_own_methods(cast(Any, type(part))) or can_change(bound_to(part)):
            return True
        else:
            waiting += gc.get_referents(part)
    return False


def _rebinds(code: CodeType, names: Collection[str]) -> bool:
    """With `nonlocal`."""
    here = any(step.opname == "STORE_DEREF" and step.argval in names for step in dis.get_instructions(code))
    return here or any(_rebinds(inner, names) for inner in code.co_consts if isinstance(inner, CodeType))
