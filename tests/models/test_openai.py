import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.retries import REPEATS
from scripted import Raw, Say, diligent, in_turn, refusal
from study_folder import one_episode

FINE = Say("第1条", tokens=(7, 3))


@pytest.fixture
def study(study, model):
    return study.set(model={"provider": "openai", "url": f"{model.url}/v1"})


def test_it_gives_the_episodes_that_ollama_does_and_the_key_is_in_no_file(study, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    ours = study.set(model={"api_key_env": "MY_KEY", "max_output": 99}).run("write_manifest").timeless()
    assert model.authorization == "Bearer sk-very-secret"
    assert (model.requests[-1]["max_tokens"], model.requests[-1]["temperature"]) == (99, 0)
    assert not [path for path in study.folder.rglob("*") if path.is_file() and b"very-secret" in path.read_bytes()]
    assert study.set(model={"provider": "ollama", "url": model.url}).run().timeless() == ours


def test_no_key_is_sent_that_the_config_does_not_name(study, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-service")
    one_episode(study)
    assert model.authorization == "Bearer none"
    with pytest.raises(BakeoffError, match="UNSET_KEY is not set"):
        one_episode(study, model={"api_key_env": "UNSET_KEY"})


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (refusal(400, "the request is too long", type="exceed_context_size_error"), "context_overflow"),
        (refusal(400, "This model's maximum context length is 4096 tokens"), "context_overflow"),
        (refusal(500, "Context size has been exceeded."), "context_overflow"),
        (Say(calls=[("search_articles", '{"query": ')]), "model_error"),
        (Say(""), "no_answer"),
    ],
)
def test_the_models_failure_is_a_status(study, model, reply, status):
    model.script = in_turn(FINE, reply)
    assert one_episode(study)["status"] == status
    assert len(model.requests) == 1 + (REPEATS if isinstance(reply, Raw) else 1)


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429, "slow"),
        refusal(503, "loading"),
        Say("第2", done_reason="abort"),
        Raw(200, '{"choi'),
        Raw(200, "<html>"),
        Raw(200, "{}"),
        Say("第2条", tokens=(0, 0)),
        Raw(200, " " * 999, drip=0.05),
    ],
)
def test_the_servers_failure_is_retried(study, model, fault):
    model.script = in_turn(FINE, fault, FINE)
    episode = one_episode(study, model={"timeout": 1, "retry_seconds": 20})
    assert (episode["answer"], episode["tokens"]) == ("第1条", 10)


def test_a_server_without_token_counts_is_refused_before_any_episode(study, model):
    model.script = in_turn(Say("hi", tokens=(0, 0)))
    with pytest.raises(BakeoffError, match="no token counts"):
        one_episode(study)
    assert len(model.requests) == 2


def test_a_model_without_tools_gets_the_json_protocol(study, model):
    model.script = lambda r: refusal(400, "it does not support tools") if r.get("tools") else Say('{"answer": "第1条"}')
    assert one_episode(study)["answer"] == "第1条"
    assert model.requests[-1]["response_format"]["type"] == "json_schema"


def test_settings_that_a_hosted_service_refuses_by_name_are_sent_its_way(study, model):
    def hosted(request):
        unknown = [name for name in ("chat_template_kwargs", "max_tokens") if name in request]
        return refusal(400, f"Unsupported parameter: {unknown[0]}") if unknown else diligent(request)

    model.script = hosted
    assert one_episode(study)["status"] == "answered"
    assert model.requests[-1]["max_completion_tokens"] == 400


def test_a_model_that_is_not_listed_is_refused(study):
    with pytest.raises(BakeoffError, match='has no model "scripted:tset"; did you mean "scripted:test"'):
        one_episode(study, model={"name": "scripted:tset"})
