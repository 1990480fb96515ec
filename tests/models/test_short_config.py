"""What follows from a provider and a name. No request is made."""

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import validate
from bakeoff.gateway.client import api_key
from bakeoff.study.config import Config
from bakeoff.study.privacy import withheld
from models.test_services import DOCUMENTED

OPENAI, ANTHROPIC, LOCAL = DOCUMENTED["OpenAI"], DOCUMENTED["Anthropic"], "http://127.0.0.1:1/v1"
AT_OPENAI = ("https://api.openai.com/v1", "OPENAI_API_KEY", "responses")
AT_ANTHROPIC = ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic")


def config(model, **more):
    return validate(Config, {"task": "qa", "model": model, "designs": ["react"]} | more, "config.yaml")


def reached(model):
    return model.url, model.api_key_env, model.wire


@pytest.mark.parametrize(("given", "expected"), [(OPENAI, AT_OPENAI), (ANTHROPIC, AT_ANTHROPIC)])
def test_a_provider_and_a_name_are_enough_and_the_key_is_a_secret(given, expected, monkeypatch):
    assert given.keys() == {"provider", "name"}
    found, variable, key = config(given), expected[1], "sk-4f9a0c1d2e3b5a6978"
    assert reached(found.model) == reached(config(given | {"url": f"{expected[0]}/"}).model) == expected
    monkeypatch.setenv(variable, key)
    assert withheld(found) == ({variable}, {key})
    monkeypatch.delenv(variable)
    with pytest.raises(BakeoffError, match=f"the variable {variable} is not set"):
        api_key(found.model)


@pytest.mark.parametrize(
    "url", [LOCAL, "http://api.openai.com/v1", "https://api.openai.com.test/v1", "https://api.openai.com@a.test/v1"]
)
def test_the_usual_key_goes_to_no_other_address(url):
    assert reached(config(OPENAI | {"url": url}).model) == (url, None, "openai")


@pytest.mark.parametrize(
    ("start", "change", "expected"),
    [
        (OPENAI, {"url": LOCAL}, (LOCAL, None, "openai")),
        (ANTHROPIC, {"url": LOCAL}, (LOCAL, None, "anthropic")),
        (OPENAI, {"name": "other"}, AT_OPENAI),
        (OPENAI | {"api_key_env": "MINE", "api": "chat"}, ANTHROPIC, AT_ANTHROPIC),
        (OPENAI | {"url": LOCAL, "api_key_env": "MINE"}, ANTHROPIC, AT_ANTHROPIC),
        (ANTHROPIC, {"provider": "ollama", "name": "small"}, (None, None, "ollama")),
        ({"name": "small", "url": LOCAL}, OPENAI, AT_OPENAI),
        ({"name": "small", "url": LOCAL}, {"provider": "openai"}, (LOCAL, None, "openai")),
    ],
)
def test_a_changed_model_has_the_key_of_its_own_address(start, change, expected):
    designs = [{"use": "react", "roles": {"agent": change}}, {"use": "direct", "model": change}]
    found = config(start, designs=designs, conditions={"other": {"model": change}}, user_model=change)
    by_role, by_design = (found.models_of("base", design, False) for design in found.designs)
    chosen = [found.main("other"), found.user, by_role.roles["agent"], by_design.default]
    assert {reached(one.model) for one in chosen} == {expected}


@pytest.mark.parametrize(
    ("model", "limits"),
    [
        (OPENAI, (8192, 100_000)),
        (ANTHROPIC, (8192, 100_000)),
        ({"name": "qwen3.5:9b", "think": True}, (8192, 100_000)),
        ({"name": "gpt-oss:20b", "max_output": 400}, (400, 100_000)),
        ({"name": "mine", "extra_body": {"reasoning_effort": "low"}}, (8192, 100_000)),
        ({"name": "mine", "extra_body": {"thinking": {"type": "disabled"}}}, (400, 24_000)),
        *(({"name": name}, (400, 24_000)) for name in ("qwen3.5:9b", "gpt-4o-mini", "claude-haiku-4-5", "olmo2")),
    ],
)
def test_only_a_model_that_may_think_gets_more_room(model, limits):
    found = config(model, budget={"calls": 5}).under("base")
    assert (found.model.max_output, found.budget.tokens, found.budget.model_fields_set) == (*limits, {"calls"})
    assert config(model, budget={"tokens": 24_000}).budget.tokens == 24_000


def test_a_condition_that_thinks_has_its_own_cap_and_the_budget_of_all():
    found = config({"name": "small"}, conditions={"deep": {"model": {"think": True}}})
    limits = [(one.model.max_output, one.budget.tokens) for one in map(found.under, found.condition_names)]
    assert limits == [(400, 100_000), (8192, 100_000)]


def test_the_chat_api_at_openais_address_is_hashed_as_at_any_other():
    here, there = (config(OPENAI | more).model for more in ({"api": "chat"}, {"url": LOCAL}))
    assert (here.decoding, here.reply_settings) == (there.decoding, there.reply_settings)
    assert config(OPENAI).model.decoding == there.decoding | {"api": "responses"}
