"""Cut replies and schemas with references, each against what LangChain makes of them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.utils.json import parse_partial_json
from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel, Field

from bakeoff.gateway.json_protocol import JsonProtocol, without_refs
from bakeoff.gateway.messages import Reply, Request
from bakeoff.inputs.prompts import Prompts


class Leaf(BaseModel):
    size: int


class Tree(BaseModel):
    first: Leaf = Field(description="The first leaf.")
    leaves: list[Leaf]
    parent: "Tree | None" = None


@given(st.text('a"\\\n{}[]é😀 '), st.booleans(), st.sampled_from(["", " and so on", "}", "\n{"]))
def test_an_answer_that_is_cut_anywhere_stands_as_far_as_it_got(answer, escaped, after):
    protocol = JsonProtocol(Prompts({}, {}), None)
    whole = json.dumps({"thought": [1, {}], "answer": answer}, ensure_ascii=escaped) + after
    for end in range(1, len(whole) + 1):
        try:
            expected = (parse_partial_json(whole[:end]) or {}).get("answer")
        except ValueError:
            expected = None
        reply = protocol.decode(Reply(whole[:end], 1, 1), Request([], 9, 1))
        assert (None if reply.failure else reply.text) == (expected and Reply(expected, 1, 1).text)


@pytest.mark.parametrize(
    "schema",
    [
        Tree.model_json_schema(),
        {"properties": {"a/b": {"anyOf": [{"type": "string"}]}, "c": {"$ref": "#/properties/a~1b/anyOf/0"}}},
        {"properties": {"next": {"$ref": "#", "title": "Next"}}},
    ],
)
def test_references_are_replaced_and_the_order_of_keys_is_kept(schema):
    assert json.dumps(without_refs(schema)) == json.dumps(dereference_refs(schema))
