import json

import pytest

from bakeoff import BakeoffError
from scripted import Say, ScriptedModel, call, error, in_turn, text_of
from shop_model import support_agent
from study_folder import one_episode

FIRST = '(["Please refund order A7. The kettle leaks."]'
PERSONA = "You want {{ your }} money back for order A7."


@pytest.fixture
def with_persona(shop, model):
    def both(request):
        if PERSONA not in text_of(request["messages"][0]):
            return support_agent(request)
        return Say("Thanks! [END]" if len(request["messages"]) > 4 else "Refund A7, please.", tokens=(1000, 100))

    model.script = both
    shop.edit("shop.py", FIRST, '(["Hello."]').edit("shop.py", "enumerate(CASES, 1)", "enumerate(CASES[:1], 1)")
    return shop.edit("shop.py", "turns=turns,", f"turns=turns, persona={PERSONA!r},")


def test_a_design_gets_the_conversation_with_its_own_earlier_messages(shop, model):
    shop.edit("shop.py", FIRST, '(["Refund A7.", "Thanks.", "Bye."]')
    one_episode(shop)
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user", "assistant", "user"]
    assert shop.table("model_calls")["turn"].to_list() == [0, 0, 1, 2]


def test_a_design_that_works_from_a_prompt_gets_the_conversation_in_it(shop, model):
    one_episode(shop.edit("shop.py", FIRST, '(["First.", "Second."]'), designs=["direct"])
    assert text_of(model.requests[-1]["messages"][-1]).startswith("User: First.\nAssistant: Done.\nUser: Second.\n")


def test_all_turns_share_one_budget_and_an_episode_that_breaks_off_is_wrong(shop):
    episode = one_episode(shop.edit("shop.py", FIRST, '(["Refund A7.", "Thanks.", "Bye."]'), budget={"calls": 2})
    assert (episode["status"], episode["correct"], episode["score"]) == ("budget_exhausted", False, 0)
    assert (episode["error_kind"], episode["harmless"]) == ("token_excess", True)
    assert [json.loads(state)["A7"] for state in shop.table("turns")["state"]] == ["refunded"] * 2


def test_an_empty_reply_does_not_end_the_conversation(shop, model):
    model.script = in_turn(Say(""), call("refund", order_id="A7"), Say("Done."))
    assert one_episode(shop.edit("shop.py", FIRST, '(["Hello.", "Refund A7."]'))["correct"]


def test_the_system_prompt_is_sent_as_it_is_written(shop, model):
    one_episode(shop.edit("shop.py", "change nothing else.", "reply {{ x }} {% y %}"))
    assert text_of(model.requests[0]["messages"][0]).partition("\n\n")[0].endswith("reply {{ x }} {% y %}")


def test_the_simulated_user_is_journalled_seeded_alike_and_charged_to_none(with_persona, model):
    study = with_persona.set(designs=["react", {"name": "second", "use": "react"}], budget={"calls": 3}).run()
    assert study.table("scores")["correct"].to_list() == [True, True]
    turns = study.table("turns").filter(design="react")
    assert turns.select("user", "simulated", "user_tokens_in").rows() == [
        ("Hello.", False, 1000),
        ("Refund A7, please.", True, 1000),
    ]
    assert study.table("episodes")["tokens"].max() < 1000
    as_user = [request for request in model.requests if PERSONA in text_of(request["messages"][0])]
    assert as_user[:2] == as_user[2:]
    assert not any(PERSONA in json.dumps(request) for request in model.requests if request not in as_user)

    model.stop()
    study.edit("shop.py", "        self.database.close()", "        pass").run()
    assert study.table("scores")["correct"].to_list() == [True, True]


def test_another_model_can_play_the_user_and_cannot_talk_for_ever(with_persona, model):
    with ScriptedModel(in_turn(Say("More, please."))) as other:
        episode = one_episode(with_persona, user_model={"name": "other:test", "url": other.url}, user_turns=3)
    assert (episode["status"], episode["findings"]) == ("answered", ["user_turns_exhausted"])
    assert (len(other.requests), len(model.requests)) == (3, 4)


def test_the_manifest_has_what_was_sent_for_the_simulated_user(with_persona):
    refused = error(400, "`temperature` is deprecated for this model")
    with ScriptedModel(lambda request: refused if "temperature" in request else Say("[END]")) as other:
        with_persona.set(user_model={"provider": "openai", "url": other.url, "temperature": 0.7}).run()
    manifest = json.loads((with_persona.stages("write_manifest").folder / "results/manifest.json").read_text())
    assert manifest["user"]["decoding"]["temperature"] is None
    assert (manifest["user"]["sent"]["max_tokens"], manifest["decoding"]["temperature"]) == (400, 0)
    assert any("as the simulated user, refuses temperature 0.7" in warning for warning in manifest["warnings"])


def test_a_failure_of_the_simulated_user_is_not_scored(with_persona, model):
    model.script = in_turn(Say("Hi."), error(400, "the input length exceeds the context length"))
    with pytest.raises(BakeoffError, match=r'simulated user could not go on in question "c1"'):
        one_episode(with_persona)


def test_the_simulated_user_is_part_of_the_freeze(with_persona):
    with_persona.write("preregistration.md", "```yaml\nmargin: 0.05\n```").bakeoff("freeze")
    with pytest.raises(BakeoffError, match="changed since: simulated user"):
        with_persona.set(user_model="other:test").run()
