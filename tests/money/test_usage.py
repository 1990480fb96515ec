"""From the usage on the wire to money, by given and listed prices; and a model that changes under a study."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import polars as pl
import pytest
from pytest import approx

import bakeoff
from bakeoff import BakeoffError
from bakeoff.core.tables import MODEL_CALLS
from bakeoff.gateway.journal import Spending
from bakeoff.gateway.usage import counts_of, served_model
from bakeoff.study import prices as listing
from bakeoff.study.folder import load_study
from bakeoff.study.preregistration import FORMAT
from bakeoff.study.prices import Prices, call_money, listed_prices
from quiz_model import number, questions
from scripted import MODEL, Raw, Say, as_openai, call, refusal

CASES = json.loads(Path(__file__).with_name("usage.json").read_text())
COLUMNS = {"input": "in", "cached": "cached", "cache_write": "cache_write", "output": "out", "reasoning": "reasoning"}
DAY = datetime(2026, 1, 15, tzinfo=UTC)
OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com/v1"
SONNET = {"provider": "anthropic", "name": "claude-sonnet-4-5"}


def money(counts, prices, in_dollars=True):
    return MODEL_CALLS.from_rows([counts]).select(call_money(prices, in_dollars)).item()


def body_of(request, api, usage, served):
    probe = bool(request.get("tools"))
    text = "" if probe else "Answer: 1"
    if api == "chat":
        body = json.loads(as_openai(request, call("weather", city="Kyoto") if probe else Say(text), (9, 1)).body)
    elif api == "responses":
        called = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": '{"city": "Kyoto"}'}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        body = {"status": "completed", "output": [called if probe else said]}
    else:
        called = {"type": "tool_use", "id": "c", "name": "weather", "input": {"city": "Kyoto"}}
        content = [called if probe else {"type": "text", "text": text}]
        body = {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"}
    return Raw(200, json.dumps(body | {"usage": usage, "model": served}))


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_each_form_of_usage_gives_its_counts_and_money_through_the_pipeline(study, model, api):
    cases = {case["name"]: case for case in CASES if case["api"] == api}
    model.script = lambda request: body_of(request, api, cases[request["model"]]["usage"], "/home/me/w.gguf")
    wire = {"provider": "anthropic"} if api == "messages" else {"provider": "openai", "api": api}
    models = {name: wire | {"name": name, "url": model.url, "prices": one["prices"]} for name, one in cases.items()}
    designs = [{"name": name, "use": "direct", "model": name} for name in cases]
    study.write("q.csv", questions(1)).own_task("qa", questions={"path": "q.csv"}, currency="USD")
    model.names = list(cases)
    calls = study.set(models=models, designs=designs).run("gather_records").table("model_calls")
    assert calls["design"].to_list() == list(cases)
    for row in calls.to_dicts():
        found = {name: row[f"tokens_{column}"] for name, column in COLUMNS.items()} | {"money": row["money"]}
        assert found == approx(cases[row["design"]]["right"])
        assert row["served_model"] == "w.gguf"
    assert Spending(load_study(study.folder)).total().money == approx(sum(c["right"]["money"] for c in cases.values()))


ANTHROPIC_NAMES = {"cache_read_input_tokens": 2400, "cache_creation_input_tokens": 500}
READ_INSIDE = {"prompt_tokens_details": {"cached_tokens": 2400}}


@pytest.mark.parametrize(
    ("usage", "right"),
    [
        ({"prompt_tokens": 100, "total_tokens": 300, **ANTHROPIC_NAMES}, (3000, 2400, 500, 200)),
        ({"prompt_tokens": 100, **ANTHROPIC_NAMES}, (3000, 2400, 500, 200)),
        ({"prompt_tokens": 5000, "total_tokens": 8100, **ANTHROPIC_NAMES}, (7900, 2400, 500, 200)),
        ({"prompt_tokens": 2500, "total_tokens": 2700, **ANTHROPIC_NAMES, **READ_INSIDE}, (3000, 2400, 500, 200)),
        ({"prompt_tokens": 100, "total_tokens": 2700, **READ_INSIDE}, (2500, 2400, None, 200)),
        ({"prompt_tokens": 3000, "total_tokens": 8200, **READ_INSIDE}, (3000, 2400, None, 5200)),
        (
            {"prompt_tokens": 9}
            | dict.fromkeys([*ANTHROPIC_NAMES, *READ_INSIDE, "total_tokens", "cache_creation", "cost"]),
            (9, None, None, 200),
        ),
    ],
)
def test_the_cache_is_input_wherever_it_is_counted(usage, right):
    counts = counts_of({"usage": usage | {"completion_tokens": 200}}, "chat")
    assert tuple(counts[f"tokens_{name}"] for name in ("in", "cached", "cache_write", "out")) == right


@pytest.mark.parametrize(
    ("usage", "in_dollars", "right"),
    [
        ({"cost": 0.5}, True, 0.5),
        ({"cost": 0}, True, 0),
        ({"cost": 0.5}, False, 2),
        ({"cost": {"total_cost": 1}}, True, 2),
        ({"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, True, 1.05),
        ({"cost": 0.05, "is_byok": True, "cost_details": None}, True, 2),
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, True, 0.5),
        ({"cache_creation_input_tokens": 10**6}, True, 2.5),
        ({"cache_creation": {"ephemeral_1h_input_tokens": 10**6}}, True, 4),
    ],
)
def test_a_whole_charge_in_the_currency_of_the_study_wins_and_a_write_is_never_free(usage, in_dollars, right):
    counts = counts_of({"usage": usage | {"prompt_tokens": 10**6}}, "chat")
    assert money(counts, Prices(input=2, output=9), in_dollars) == approx(right)


def test_a_served_name_keeps_its_maker_but_no_path():
    names = ["Qwen/Qwen3-4B", "/home/me/q/", "C:\\Users\\me\\q", "~/q", "../q", "me/models/q", "me/q.gguf", "", 7]
    right = ["Qwen/Qwen3-4B", "q", "q", "q", "q", "q", "q.gguf", None, None]
    assert [served_model({"model": name}) for name in names] == right


@pytest.mark.parametrize("tokens_in", [200_000, 200_001])
@pytest.mark.parametrize(("url", "name"), [(ANTHROPIC, "claude-sonnet-4-5-20250929"), (OPENAI, "gpt-4o")])
def test_listed_prices_give_the_bill_that_the_package_gives(url, name, tokens_in):
    usage = genai_prices.Usage(input_tokens=tokens_in, cache_read_tokens=900, cache_write_tokens=70, output_tokens=50)
    right = genai_prices.calc_price(usage, name, provider_api_url=url, genai_request_timestamp=DAY).total_price
    counts = {"tokens_in": tokens_in, "tokens_cached": 900, "tokens_cache_write": 70, "tokens_out": 50}
    assert money(counts, listed_prices(url, name, DAY)) == approx(float(right))


def test_listed_prices_are_those_of_the_day():
    before, after = (listed_prices(OPENAI, "o3", datetime(2025, month, 1, tzinfo=UTC)) for month in (5, 7))
    assert (before.input, after.input) == (10, 2)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (ANTHROPIC, "claude-sonnet-4-5-ultra"),
        (ANTHROPIC, "claude-sonnet-4-59"),
        (OPENAI, "claude-sonnet-4-5"),
        ("https://api.openai.com.example.org/v1", "gpt-4o"),
        ("https://mine.openai.azure.com/openai/v1", "gpt-4o"),
        ("https://llm.example.org/v1", "gpt-4o"),
    ],
)
def test_a_near_name_or_another_host_has_no_listed_prices(url, name):
    assert listed_prices(url, name, DAY) is None


@pytest.fixture
def short(study):
    study.write("q.csv", questions(1)).own_task("qa", questions={"path": "q.csv"}, model=None)
    return study.set(model=SONNET, limit={"money": 5})


def test_listed_prices_outlast_the_package_and_never_reach_another_server(short, monkeypatch):
    short.set(conditions={"local": {"model": {"url": "http://127.0.0.1:1/v1"}}})
    first = load_study(short.folder).config
    assert (first.main("base").prices.output, first.main("local").prices) == (15, None)
    assert first.under("local").main("base").prices is None
    monkeypatch.setattr(listing, "listed_prices", lambda *_: pytest.fail("looked up again"))
    assert load_study(short.folder).config.main("base").prices == first.main("base").prices
    next((short.folder / "journal/prices").iterdir()).write_text("{")
    with pytest.raises(BakeoffError, match="damaged; delete it"):
        load_study(short.folder)


def test_dollars_are_not_mixed_with_another_currency_or_an_unnamed_one(short):
    def is_priced():
        return load_study(short.folder).config.main("base").prices is not None

    short.set(models={"own": {"name": "own", "prices": {"input": 100, "output": 300}}})
    assert not is_priced()
    assert short.set(currency="JPY") and not is_priced()
    assert short.set(currency="USD") and is_priced()


@pytest.mark.parametrize(
    ("block_format", "currency", "priced"), [(2, None, False), (2, "USD", True), (FORMAT, None, True)]
)
def test_a_study_frozen_without_prices_is_not_given_any_unasked(short, block_format, currency, priced):
    block = {"format": block_format, "time": "t", "commit": None, "after_test_run": False, "protocol": {}, "code": {}}
    short.write("preregistration.md", f"```yaml\nmargin: 0.05\n```\n```yaml frozen\n{json.dumps(block)}\n```\n")
    config = load_study(short.set(currency=currency).folder).config
    assert (config.in_dollars, config.main("base").prices is not None) == (priced, priced)


def on_model(study, model, served):
    def script(request):
        say = call("weather", city="Kyoto") if request.get("tools") else Say(f"Answer: {number(request)}")
        return Raw(200, json.dumps(json.loads(as_openai(request, say, (1000, 10)).body) | {"model": served}))

    model.script = script
    return study.set(model={"provider": "openai"}).run("write_report")


def test_a_changed_model_is_named_by_the_verdict_and_the_gate(study, model, tmp_path, monkeypatch):
    listed = listed_prices(OPENAI, "gpt-4o", DAY)
    monkeypatch.setattr("bakeoff.study.config.Config.look_up_prices", lambda c, *_: c._listed.update({key: listed}))
    key = (model.url, MODEL)
    study.write("q.csv", questions(8)).own_task("qa", questions={"path": "q.csv"}, designs=["direct"])
    on_model(study.set(limit={"money": 5}), model, "m-may")
    assert study.table("recommendation")["robust"].all()
    manifest = json.loads((study.folder / "results/manifest.json").read_text())
    assert (manifest["currency"], manifest["models"]["model"]["prices"]["date"]) == ("USD", "2026-01-15")
    assert "listed them on 2026-01-15" in (study.folder / "results/report.md").read_text()

    on_model(study.set(designs=["direct", "cot"]), model, "m-june")
    assert study.table("recommendation")["doubt"].to_list() == ["model_changed"]
    assert "m-june (for cot) and m-may (for direct)" in (study.folder / "results/report.md").read_text()

    shutil.copytree(study.folder / "results", tmp_path / "main")
    shutil.rmtree(study.folder / "journal")
    shutil.copytree(on_model(study, model, "m-june").folder / "results", tmp_path / "pr")
    out = tmp_path / "out"
    bakeoff.compare([tmp_path / "main", tmp_path / "pr"], out, baseline="main", gate=True, margin=0.9)
    assert pl.read_parquet(out / "gate.parquet").select("design", "outcome", "causes").sort("design").rows() == [
        ("pr/cot", "passed", []),
        ("pr/direct", "undecided", ["model_changed"]),
    ]
    assert "m-june (for pr/direct) and m-may (for main/direct)" in (out / "gate.md").read_text()


def test_the_request_that_rules_out_an_outage_is_spent_and_a_guessed_write_is_told(study, model):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cache_write_tokens": 800}}

    def script(request):
        if request["messages"][-1]["content"] != "Hello" and not request.get("tools") and number(request) == 1:
            return refusal(400, "Your prompt was flagged", code="invalid_prompt")
        return body_of(request, "chat", usage, "m")

    model.script = script
    study.write("q.csv", questions(4)).own_task("qa", questions={"path": "q.csv"}, designs=["direct"])
    study.set(model={"provider": "openai"}, prices={"input": 1, "output": 0}).run("write_report")
    assert study.table("model_calls").filter(pl.col("failure").is_null())["money"].to_list() == approx([0.0012] * 3)
    assert Spending(load_study(study.folder)).total().money >= 4 * 0.0012 - 1e-12
    assert "billed at 1.25 times the price of input" in (study.folder / "results/report.md").read_text()
