"""How `models`, a design's `model` and `roles`, conditions and `user_model` combine, and what an edit disturbs."""

import json
import shutil
import time
from contextlib import chdir
from pathlib import Path

import pytest

from bakeoff import BakeoffError
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.setup import Setup
from bakeoff.study.config import Config
from bakeoff.study.folder import load_study
from scripted import MODEL, ScriptedModel
from shop_model import support_agent
from study_folder import ROOT
from two_models import BIG, CHEAP, DEAR, MIXED, answer

LAYERED = {
    "task": "qa",
    "model": {"name": "a", "url": "http://127.0.0.1:1", "api_key_env": "KEY", "max_output": 900},
    "prices": CHEAP,
    "models": {"big": {"name": "b", "url": "http://127.0.0.1:2", "prices": DEAR}, "local": "c"},
    "user_model": "big",
    "designs": [
        {
            "use": "rewoo",
            "model": {"temperature": 0.7},
            "roles": {
                "named": "big",
                "changed": {"use": "big", "think": True},
                "renamed": {"name": "d"},
                "moved": {"url": "http://127.0.0.1:3", "prices": DEAR},
            },
        }
    ],
    "conditions": {
        "long": {"model": {"max_output": 2000, "temperature": 1}},
        "hot": {"models": {"big": {"temperature": 1}}},
        "swapped": {"model": "big"},
        "by_server": {"model": "e"},
    },
}


@pytest.mark.parametrize(
    ("condition", "role", "expected"),
    [
        ("base", None, ("a", "1", "KEY", 900, 0.7, 1)),
        ("base", "named", ("b", "2", None, 400, 0, 50)),
        ("base", "renamed", ("d", "1", "KEY", 900, 0.7, None)),
        ("base", "moved", ("a", "3", None, 900, 0.7, 50)),
        ("long", None, ("a", "1", "KEY", 2000, 0.7, 1)),
        ("long", "named", ("b", "2", None, 400, 0, 50)),
        ("hot", "changed", ("b", "2", None, 8192, 1, 50)),
        ("swapped", None, ("b", "2", None, 400, 0.7, 50)),
        ("by_server", None, ("e", "1", "KEY", 900, 0.7, None)),
    ],
)
def test_a_role_goes_over_the_design_and_that_over_the_condition(condition, role, expected):
    # As a job gets it from the pipeline.
    config = Config.model_validate(json.loads(Config.model_validate(LAYERED).model_dump_json(exclude_unset=True)))
    models = config.models_of(condition, config.designs[0], with_named=True)
    chosen = models.roles[role] if role else models.default
    model, price = chosen.model, chosen.prices and chosen.prices.input
    assert (model.name, model.url[-1], model.api_key_env, model.max_output, model.temperature, price) == expected
    assert (models.named["local"].model.url, config.user.model.name, config.user.prices.input) == (None, "b", 50)


def direct(**keys):
    return {"designs": [{"use": "direct", **keys}]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (direct(model="bigg"), 'designs.direct.model: `models` has no "bigg"; did you mean "big"'),
        (direct(roles={"answer": "qwen:4b"}), r"designs.direct.roles.answer: .* write {name: qwen:4b}"),
        (direct(model={"name": "big"}), "write use: big"),
        (direct(model={"temprature": 1}), 'did you mean "temperature"'),
        (direct(model={"api": "chat"}), "designs.direct.model.api chooses among OpenAI's APIs"),
        ({"models": {"far": {"name": "x", "api": "responses"}}}, "models.far.api chooses among OpenAI's APIs"),
        ({"models": {"big": {"prices": {"cached_input": -1}}}}, "models.big.prices.cached_input"),
        ({"conditions": {"hot": {"models": {"bog": {}}}}}, 'conditions.hot.models: unknown model "bog"'),
        ({"model": {"prices": CHEAP}}, "model: .*move its `prices` to the top level"),
        ({"limit": 50}, r"limit: expected keys under it \(money, tokens\)"),
        ({"limit": {"money": 5}, "prices": None}, "limit.money is set, but config.yaml has no `prices`"),
        ({"limit": {"money": 5}, "user_model": "unpriced"}, "no `user_model.prices`"),
        ({"limit": {"money": 5}, "conditions": {"c": {"model": "x"}}}, 'no `prices` for "x"'),
        ({"limit": {"money": 5}, "models": {"x": "x"}, "designs": ["escalate.py"]}, "no `models.x.prices`"),
    ],
)
def test_a_mistake_is_refused_by_its_key(pair, changes, message):
    with pytest.raises(BakeoffError, match=message):
        Setup(load_study(pair.set(**changes).folder))


def test_a_floor_takes_no_model(study):
    with pytest.raises(BakeoffError, match="calls no model; remove its `model`"):
        Setup(load_study(study.set(designs=[{"use": "retrieval", "model": {"think": True}}]).folder))


def test_a_plan_that_goes_by_money_needs_the_prices_of_only_the_models_that_are_called(pair):
    pair.write("preregistration.md", "```yaml\ncost: money\n```").set(prices=None, **direct(model="big"))
    Setup(load_study(pair.folder))
    with pytest.raises(BakeoffError, match=r"cost is money, but config\.yaml has no `prices`"):
        Setup(load_study(pair.set(designs=[MIXED]).folder))


def runs(study):
    with chdir(study.folder):
        hashes = Fingerprints(load_study(Path()))
        return {name: hashes.run("base", name) for name in hashes.setup.entries}


def test_an_edit_reruns_only_the_designs_that_call_that_model(pair):
    pair.write("again.py", "from escalate import build\n")
    before = runs(pair.set(designs=["direct", MIXED, "escalate.py", "again.py"]))

    def rerun_by(**changes):
        nonlocal before
        was, before = before, runs(pair.set(**changes))
        return [name for name in was if before[name] != was[name]]

    assert rerun_by(prices=DEAR, limit={"money": 3}, models={"big": {"prices": CHEAP, "slots": 9}}) == []
    assert rerun_by(models={"big": {"url": "http://127.0.0.1:1"}}) == []
    assert rerun_by(designs=[{"use": "cot", "model": "big"}, *pair.config["designs"]]) == []
    assert rerun_by(models={"another": {"name": "x", "prices": CHEAP}}) == ["escalate", "again"]
    assert rerun_by(models={"big": {"temperature": 1}}) == ["cot", "mixed", "escalate", "again"]


def test_each_model_has_its_place_in_the_freeze(pair):
    pair.set(designs=["direct", MIXED], conditions={"hot": {"models": {"big": {"temperature": 1}}}})
    assert "not been reached" not in pair.write("preregistration.md", "```yaml\nmargin: 0.05\n```").bakeoff("freeze")
    frozen = json.dumps(pair.config)
    for changes, parts in [
        ({"models": {"another": "x", "big": {"prices": CHEAP, "slots": 1}}, "limit": {"tokens": 9}}, None),
        ({"conditions": {"hot": {"models": {"big": {"temperature": 2}}}}}, "decoding of models.big under hot"),
        ({"designs": ["direct", MIXED | {"roles": {"solver": "big"}}]}, "models of mixed"),
        ({"models": {"big": {"guided": False}}}, "decoding of models.big; decoding of models.big under hot"),
    ]:
        pair.config = json.loads(frozen)
        said = pair.set(**changes).bakeoff("deviate", "why", succeeds=bool(parts))
        assert (f": {parts}.\n" if parts else "no deviation to record") in said


def test_each_model_has_its_own_pin(pair, big):
    pair.set(designs=["direct", MIXED]).run("gather_records")
    big.digest = "sha256:new"
    pair.set(models={"alias": pair.config["models"]["big"]})
    with pytest.raises(BakeoffError, match=f'models.big: the digest of model "{BIG}" has changed'):
        pair.run()


def test_a_design_needs_only_the_servers_of_its_own_models(pair, model, big):
    big.stop()
    assert pair.run().table("scores")["correct"].all()
    assert "models.big: the model server at" in pair.set(designs=["escalate.py"]).bakeoff("check", succeeds=False)
    big.start()
    model.stop()
    for pin in pair.folder.glob("journal/models/*"):
        pin.unlink()
    assert pair.set(**direct(model="big")).run("write_manifest").table("model_calls")["model"].to_list() == [BIG] * 4


def test_two_models_of_one_server_have_slots_of_their_own(pair, model):
    in_flight, seen = [], set()

    def slow(request):
        in_flight.append(request["model"])
        seen.add(tuple(sorted(in_flight)))
        time.sleep(0.1)
        seen.add(tuple(sorted(in_flight)))
        in_flight.remove(request["model"])
        return answer(request)

    model.script = slow
    pair.set(model={"slots": 1}, models={"big": {"url": model.url, "slots": 1}}, designs=[MIXED]).run("gather_records")
    assert seen == {(BIG,), (MODEL,), (BIG, MODEL)}


def test_one_name_on_two_servers_is_told_apart_and_priced_apart(pair):
    with ScriptedModel(answer) as twin:
        pair.set(models={"big": {"name": MODEL, "url": twin.url}}, designs=[MIXED]).run("gather_records")
    assert pair.table("model_calls").select("model", "money").rows()[:2] == [
        (f"{MODEL} (models.big)", pytest.approx(0.07)),
        (MODEL, pytest.approx(0.0012)),
    ]


def test_a_condition_that_cannot_reach_a_design_is_warned_of(pair):
    pair.set(designs=["cot", {"use": "direct", "model": "big"}], conditions={"hot": {"model": {"temperature": 1}}})
    (warning,) = Setup(load_study(pair.folder)).idle_conditions()
    assert 'the condition "hot" changes nothing for the design "direct"' in warning
    changes = {"hot": {"models": {"big": {"temperature": 1}}}, "sale": {"models": {"big": {"prices": CHEAP}}}}
    pair.config.pop("conditions")
    (warning,) = Setup(load_study(pair.set(conditions=changes).folder)).idle_conditions()
    assert 'the condition "hot" changes nothing for the design "cot"' in warning


def test_an_episode_that_is_kept_whole_stands_until_a_model_of_one_of_its_roles_changes(pair, model, big):
    model.script = big.script = support_agent
    shutil.copy(ROOT / "examples/shop.py", pair.folder)
    pair.own_task("shop.py:Shop", designs=[MIXED]).run("gather_records")
    planned, solved = len(big.requests), len(model.requests)
    pair.set(models={"big": {"prices": CHEAP}, "another": "x"}).run("gather_records")
    assert pair.table("model_calls").filter(node="planner")["model"].to_list() == [BIG] * planned
    assert len(big.requests) == planned
    pair.set(models={"big": {"temperature": 1}}).run("gather_records")
    assert (len(big.requests), len(model.requests)) == (2 * planned, solved)
