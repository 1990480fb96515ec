import shutil

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway import journal as journal_module
from bakeoff.gateway.journal import Journal
from scripted import Say, in_turn
from study_folder import one_episode

RECORD_1 = (
    '28df892f {"format": 1, "key": "1893a654f11dc233ba7b1b5a648e6e667bb91b3ab0f807f61d108bd49de42516", "questi'
    'on_id": "q1", "value": {"text": "Answer: so", "tokens_in": 7, "tokens_out": 3, "tool_calls": [], "seconds'
    '": 1.5, "cut_short": false, "failure": null, "tokens_estimated": false}}\n'
)


def test_a_journal_cut_at_any_byte_keeps_its_whole_records(tmp_path):
    journal = Journal(tmp_path, ["q"])
    journal.put("a", "q", {"text": "一\n"})
    journal.put("b", "q", {"text": "二"})
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for length in range(whole.index(b"\n") + 1, len(whole) - 1):
        path.write_bytes(whole[:length] + b"\0" * (length % 3))
        again = Journal(tmp_path, ["q"])
        assert (again.get("a"), again.get("b")) == ({"text": "一\n"}, None)


def test_a_journal_of_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(journal_module, "FORMAT", 99)
        Journal(tmp_path, ["q"]).put("a", "q", 1)
    with pytest.raises(BakeoffError, match="newer bakeoff"):
        Journal(tmp_path, ["q"])


@pytest.mark.parametrize(
    ("changes", "new_calls"),
    [
        ({"shards": 3}, 0),
        ({"model": {"slots": 5}}, 0),
        ({"designs": ["react", {"name": "twin", "use": "react"}]}, 18),
        ({"repeats": {"test": 2}}, 18),
        ({"questions": {"generate": {"dev": 2, "test": 2}}}, 18),
        ({"model": {"temperature": 0.5}}, 18),
        ({"model": {"name": "other:test"}}, 18),
    ],
)
def test_only_what_is_new_is_paid_for(study, model, changes, new_calls):
    study.run("gather_records")
    assert len(model.requests) == 18
    study.set(**changes).run("gather_records")
    assert len(model.requests) == 18 + new_calls


def test_deleted_results_come_back_the_same_with_no_server_timings_included(study, model):
    study.set(budget={"tokens": 450}).run()
    before = {name: study.table(name) for name in ("episodes", "model_calls", "tool_calls", "scores")}
    assert "budget_exhausted" in before["episodes"]["status"]
    model.stop()
    shutil.rmtree(study.folder / "results")
    study.set(shards=4).run()
    assert all(study.table(name).equals(table) for name, table in before.items())


def test_the_same_request_twice_in_an_episode_gets_two_replies(study, model):

    study.write("step.md", "{{ question }}").set(designs=["plan_execute"], prompts={"executor": "step.md"})
    model.script = lambda request: Say("1. a\n2. b" if not request.get("tools") else f"reply {len(model.requests)}")
    study.set(model={"slots": 1}).run("gather_records")
    replies = study.table("model_calls").filter(node="executor")["reply"]
    assert replies.n_unique() == replies.len() == 12
    model.script = in_turn(Say("never asked"))
    assert study.run("gather_records").table("model_calls").filter(node="executor")["reply"].equals(replies)


def test_a_record_of_format_1_is_found_again(study, model):
    """If this fails, a change has cut users off from the calls that they have paid for."""
    study.write("s.md", "Answer.").write("q.csv", "id,question,answer\nq1,Why?,so\n")
    study.write("d.md", "{{ question }}").set(task="qa", corpus=None, questions=None)
    study.set(questions={"path": "q.csv"}, designs=["direct"], prompts={"system": "s.md", "direct": "d.md"})
    study.write("journal/calls/base/direct/1-a.jsonl", RECORD_1)
    episode = one_episode(study)
    assert (episode["answer"], episode["tokens"], model.requests) == ("Answer: so", 10, [])
    assert episode["seconds"] >= 1.5
