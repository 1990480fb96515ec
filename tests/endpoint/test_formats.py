"""Each format, through its maker's SDK, served by each provider."""

import json

import pytest
from pydantic import BaseModel

from scripted import Raw, Say, call, in_turn, text_of

ASKED = [{"role": "user", "content": "What is 41 plus 1?"}]
SYSTEM = {"role": "system", "content": "Be brief."}
NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
ADD = {"name": "add", "description": "Adds.", "parameters": NUMBERS}
CHAT_TOOLS = [{"type": "function", "function": ADD}]
RESPONSES_TOOLS = [{"type": "function", **ADD}]
MESSAGES_TOOLS = [{"name": "add", "description": "Adds.", "input_schema": NUMBERS}]
PNG = "iVBORw0KGgo="


# An agent's loop in each format. It gives the answer, each call's token counts, and all that it was sent.


def chat(episode, streamed):
    messages, replies, api = [SYSTEM, *ASKED], [], episode.openai.chat.completions
    while True:
        asked = {"model": "gpt", "messages": messages, "tools": CHAT_TOOLS}
        if streamed:
            with api.stream(**asked, stream_options={"include_usage": True}) as stream:
                replies.append(stream.get_final_completion())
        else:
            replies.append(api.create(**asked))
        messages.append(said := replies[-1].choices[0].message)
        if not said.tool_calls:
            return said.content, [(r.usage.prompt_tokens, r.usage.completion_tokens) for r in replies], replies
        for one in said.tool_calls:
            result = str(sum(json.loads(one.function.arguments).values()))
            messages.append({"role": "tool", "tool_call_id": one.id, "content": result})


def responses(episode, streamed):
    items, replies, api = list(ASKED), [], episode.openai.responses
    while True:
        asked = {"model": "gpt", "instructions": "Be brief.", "input": items, "tools": RESPONSES_TOOLS}
        if streamed:
            with api.stream(**asked) as stream:
                replies.append(stream.get_final_response())
        else:
            replies.append(api.create(**asked))
        items += replies[-1].output
        if not (calls := [item for item in replies[-1].output if item.type == "function_call"]):
            return replies[-1].output_text, [(r.usage.input_tokens, r.usage.output_tokens) for r in replies], replies
        for one in calls:
            result = str(sum(json.loads(one.arguments).values()))
            items.append({"type": "function_call_output", "call_id": one.call_id, "output": result})


def messages(episode, streamed):
    history, replies, api = list(ASKED), [], episode.anthropic.messages
    while True:
        asked = {"model": "c", "max_tokens": 99, "system": "Be brief.", "messages": history, "tools": MESSAGES_TOOLS}
        if streamed:
            with api.stream(**asked) as stream:
                replies.append(stream.get_final_message())
        else:
            replies.append(api.create(**asked))
        said = replies[-1].content
        if replies[-1].stop_reason != "tool_use":
            return said[0].text, [(r.usage.input_tokens, r.usage.output_tokens) for r in replies], replies
        calls = [block for block in said if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": str(sum(c.input.values()))} for c in calls]
        history += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]


def api_chat(episode, streamed):
    history, replies = [SYSTEM, *ASKED], []
    while True:
        got = episode.ollama.chat("qwen", history, tools=CHAT_TOOLS, stream=streamed)
        chunks = list(got) if streamed else [got]
        replies.append(chunks[-1])
        history.append(said := chunks[0].message)
        if not said.tool_calls:
            return said.content, [(r.prompt_eval_count, r.eval_count) for r in replies], replies
        history += [{"role": "tool", "content": str(sum(c.function.arguments.values()))} for c in said.tool_calls]


AGENTS = pytest.mark.parametrize("agent", [chat, responses, messages, api_chat])


def adding(request):
    if results := [text_of(one) for one in request["messages"] if one["role"] == "tool"]:
        return Say("四十二\u2028" + " ".join(results), tokens=(31, 4))
    return Say("I will add.", [("add", {"a": 41, "b": 1}), ("add", {"a": 2, "b": 3})], tokens=(17, 9))


@AGENTS
def test_a_tool_loop_is_served_and_then_streamed_from_the_journal(episodes, model, provider, agent):
    model.script = adding
    with episodes(provider) as episode:
        answer, counts, replies = agent(episode, streamed=False)
    assert (answer, counts, episode.ledger.tokens) == ("四十二\u202842 5", [(17, 9), (31, 4)], 61)
    system, asked, said, *results = model.requests[1]["messages"]
    assert [system, asked, said["content"]] == [SYSTEM, *ASKED, "I will add."]
    assert [one["id"] for one in said["tool_calls"]] == [one["tool_call_id"] for one in results]
    assert model.requests[1]["tools"] == CHAT_TOOLS
    assert episode.unhonoured == episode.refusals == []
    with episodes(provider) as episode:
        assert agent(episode, streamed=True)[:2] == (answer, counts)
    with episodes(provider) as episode:
        assert agent(episode, streamed=False)[2] == replies
    assert len({one["model"] for one in episode.ledger.calls}) == 1
    assert model.requests == []


@AGENTS
def test_a_model_without_native_tools_serves_it_too(episodes, model, provider, agent):
    model.script = in_turn(Say('{"tool": "add", "arguments": {"a": 41, "b": 1}}'), Say('{"answer": "It is 42."}'))
    with episodes(provider, model={"protocol": "json_schema"}) as episode:
        assert agent(episode, streamed=True)[0] == "It is 42."
    assert "tools" not in model.requests[1]
    assert model.requests[1]["messages"][-1]["content"] == "Result:\n42"


def raw_reply(message, **usage):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, **usage}
    return Raw(200, json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}))


@AGENTS
def test_the_servers_reasoning_and_signature_go_back_to_it(episodes, model, agent):
    signed = {"id": "own", "function": {"name": "add", "arguments": '{"a": 1}'}, "extra_content": {"signature": "s"}}
    model.script = in_turn(raw_reply({"reasoning_content": "Hm.", "tool_calls": [signed]}), Say("1"))
    with episodes() as episode:
        agent(episode, streamed=False)
    said, result = model.requests[1]["messages"][-2:]
    assert (said["reasoning_content"], result["tool_call_id"]) == ("Hm.", "own")
    assert said["tool_calls"] == [signed | {"type": "function"}]


def test_cached_and_reasoning_tokens_are_told_in_each_formats_own_way(episodes, model):
    details = {"prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 5}}
    model.script = in_turn(raw_reply({"content": "42"}, **details))
    with episodes() as episode:
        one = episode.openai.chat.completions.create(model="m", messages=ASKED).usage
        two = episode.openai.responses.create(model="m", input="Hi").usage
        three = episode.anthropic.messages.create(model="m", max_tokens=50, messages=ASKED).usage
    assert (one.prompt_tokens, one.prompt_tokens_details.cached_tokens) == (100, 60)
    assert (two.input_tokens, two.input_tokens_details.cached_tokens) == (100, 60)
    assert one.completion_tokens_details.reasoning_tokens == two.output_tokens_details.reasoning_tokens == 5
    assert (three.input_tokens, three.cache_read_input_tokens, three.output_tokens) == (40, 60, 20)


class Sum(BaseModel):
    total: int


@pytest.mark.parametrize("protocol", ["auto", "json_schema"])
def test_structured_output_is_parsed_by_each_sdk(episodes, model, provider, protocol):
    model.script = in_turn(Say('{"total": 42}'))
    with episodes(provider, model={"protocol": protocol}) as episode:
        openai, anthropic = episode.openai, episode.anthropic
        found = [
            openai.chat.completions.parse(model="m", messages=ASKED, response_format=Sum).choices[0].message.parsed,
            openai.responses.parse(model="m", input=ASKED, text_format=Sum).output_parsed,
            anthropic.messages.parse(model="m", max_tokens=50, messages=ASKED, output_format=Sum).parsed_output,
            Sum.model_validate_json(episode.ollama.chat("m", ASKED, format=Sum.model_json_schema()).message.content),
        ]
    assert found == [Sum(total=42)] * 4
    schemas = [sent.get("format") or sent["response_format"]["json_schema"]["schema"] for sent in model.requests]
    assert [schema["required"] for schema in schemas] == [["total"]] * 4


def test_a_reply_that_is_cut_short_says_so(episodes, model, provider):
    model.script = in_turn(Say("It is", done_reason="length"))
    with episodes(provider) as episode:
        assert episode.openai.chat.completions.create(model="m", messages=ASKED).choices[0].finish_reason == "length"
        last = list(episode.openai.responses.create(model="m", input="Hi", stream=True))[-1]
        assert (last.type, last.response.incomplete_details.reason) == ("response.incomplete", "max_output_tokens")
        assert episode.anthropic.messages.create(model="m", max_tokens=2, messages=ASKED).stop_reason == "max_tokens"
        assert episode.ollama.chat("m", ASKED).done_reason == "length"


def test_images_and_stops_reach_the_model(episodes, model, provider):
    url = f"data:image/png;base64,{PNG}"
    source = {"type": "base64", "media_type": "image/png", "data": PNG}

    def showing(part):
        return [{"role": "user", "content": [part]}]

    with episodes(provider) as episode:
        shown = showing({"type": "image_url", "image_url": {"url": url}})
        episode.openai.chat.completions.create(model="m", messages=shown, stop="END")
        shown = showing({"type": "image", "source": source})
        episode.anthropic.messages.create(model="m", max_tokens=9, messages=shown, stop_sequences=["END"])
        episode.ollama.chat("m", [{"role": "user", "images": [PNG]}], options={"stop": ["END"]})
        episode.openai.responses.create(model="m", input=showing({"type": "input_image", "image_url": url}))
        shown = showing({"type": "tool_result", "tool_use_id": "t", "content": [{"type": "image", "source": source}]})
        episode.anthropic.messages.create(model="m", max_tokens=9, messages=shown)
    assert [sent.get("options", sent).get("stop") for sent in model.requests] == [["END"]] * 3 + [None] * 2
    for sent in model.requests:
        last = sent["messages"][-1]
        assert last["role"] == "user"
        assert last["images"] == [PNG] if provider == "ollama" else last["content"][-1]["image_url"] == {"url": url}


CHOICES = {
    "auto": ("auto", "auto", {"type": "auto"}, None),
    "none": ("none", "none", {"type": "none"}, "none"),
    "required": ("required", "required", {"type": "any"}, "required"),
    "named": (
        {"type": "function", "function": {"name": "add"}},
        {"type": "function", "name": "add"},
        {"type": "tool", "name": "add"},
        {"type": "function", "function": {"name": "add"}},
    ),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_tool_choice_is_translated_or_reported(episodes, model, provider, choice):
    one, two, three, sent = CHOICES[choice]
    with episodes(provider) as episode:
        episode.openai.chat.completions.create(model="m", messages=ASKED, tools=CHAT_TOOLS, tool_choice=one)
        episode.openai.responses.create(model="m", input=ASKED, tools=RESPONSES_TOOLS, tool_choice=two)
        episode.anthropic.messages.create(
            model="m", max_tokens=9, messages=ASKED, tools=MESSAGES_TOOLS, tool_choice=three
        )
    if provider == "openai":
        assert [request.get("tool_choice") for request in model.requests] == [sent] * 3
    else:
        assert ["tools" in request for request in model.requests] == [choice != "none"] * 3
    # The script answers in words, whatever it is told.
    assert episode.unhonoured == ["tool_choice"] * 3 * (choice in ("required", "named"))


def test_a_response_or_an_item_may_be_named_by_its_id(episodes, model):
    model.script = in_turn(call("add", a=41, b=1), Say("42"))
    with episodes() as episode:
        create = episode.openai.responses.create
        first = create(model="m", input=ASKED, instructions="For this call alone.", tools=RESPONSES_TOOLS)
        result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "42"}
        reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
        replies = [
            create(model="m", input=[*ASKED, reasoning, *first.output, result]),
            create(model="m", input=[result], previous_response_id=first.id),
            create(model="m", input=[*ASKED, {"type": "item_reference", "id": first.output[0].id}, result]),
        ]
    whole, *named = (request["messages"] for request in model.requests[1:])
    assert [message["role"] for message in whole] == ["user", "assistant", "tool"]
    assert named == [whole, whole]
    assert len({reply.id for reply in replies}) == 3


def test_clients_find_what_they_ask_for_on_the_side(episodes, model):
    with episodes() as episode:
        assert [one.id for one in episode.openai.models.list()] == ["planner", "scripted:test"]
        assert episode.anthropic.models.retrieve("claude").id == "claude"
        assert [one.model for one in episode.ollama.list().models] == ["planner", "scripted:test"]
        assert "tools" in episode.ollama.show("any").capabilities
        assert episode.ollama.chat("any", keep_alive=0).done_reason == "load"
        long = [{"role": "user", "content": "word " * 800}]
        assert 900 < episode.anthropic.messages.count_tokens(model="m", messages=long).input_tokens < 1100
    assert model.requests == episode.refusals == []
