import polars as pl
import pytest

from scripted import Say, call, in_turn
from study_folder import one_episode


@pytest.fixture
def question(study):
    one_episode(study, designs=["retrieval"])
    study.set(designs=["react"])
    return study.table("questions").row(0, named=True)


@pytest.mark.parametrize(
    ("tool", "answer", "expected"),
    [
        ("get_article", "Article {gold}", (True, True, False, True, None)),
        ("get_article", "Article {gold} and Article {other}", (True, False, False, True, None)),
        ("get_article", "Article {gold} and Article 999", (False, False, True, False, "invented")),
        ("get_article", "Article {gold}. There is no Article 999.", (True, True, False, True, None)),
        ("get_article", "Article {gold}; see also 民事訴訟法第999条", (True, False, False, True, None)),
        ("get_article", "民事訴訟法第{gold}条", (False, False, False, False, "answer_miss")),
        ("get_article", "Article {other}", (False, False, False, False, "answer_miss")),
        ("get_article", "I do not know.", (False, False, False, False, "no_citation")),
        ("get_article", "", (False, False, False, False, "not_answered")),
        ("verify_citation", "Article {gold}", (True, True, False, False, "unread")),
        ("verify_citation", "Article {other}", (False, False, False, False, "search_miss")),
        (None, "Article {other}", (False, False, False, False, "no_tool")),
    ],
)
def test_an_answer_is_scored_by_what_it_cites_and_what_was_read(study, model, question, tool, answer, expected):
    gold = question["gold"][0]
    said = Say(answer.format(gold=gold, other="1" if gold != "1" else "2"))
    model.script = in_turn(*([call(tool, law=question["law"], article=gold)] if tool else []), said)
    episode = one_episode(study)
    assert tuple(episode[name] for name in ("correct", "precise", "invented", "grounded", "error_kind")) == expected


def test_citing_the_anchor_of_a_neighbour_question_is_precise(study, model):
    study.run()
    neighbour = study.table("questions").filter(split="test", type="neighbour").row(0, named=True)
    answer = f"After Article {neighbour['anchor'][0]} comes Article {neighbour['gold'][0]}."
    model.script = in_turn(Say(answer))
    study.set(designs=[{"name": "again", "use": "react"}]).run()
    assert study.table("scores").filter(item_id=neighbour["item_id"])["precise"].to_list() == [True, True]


def test_a_replayed_result_that_differs_is_stored_and_shown_and_exposure_goes_by_the_record(study, model, question):
    model.script = in_turn(call("get_article", law=question["law"], article=question["gold"][0]), Say("第1条"))
    assert one_episode(study)["gold_read"]
    recorded = study.table("tool_calls")
    recorded.with_columns(result=pl.lit("something else")).write_parquet(study.folder / "results/tool_calls.parquet")
    study.stages("replay_tools", "score_answers", "write_manifest", "analyse_scores", "draw_figures", "write_report")
    assert study.table("replay").select("matches", "replayed").rows() == [(False, recorded["result"][0])]
    assert study.table("exposure")["exposure"].to_list() == ["none"]
    assert "differ from the record" in (study.folder / "results/report.html").read_text()


def test_one_of_two_gold_articles_is_not_called_none(study, model):
    pair = study.run().table("questions").filter(split="test", type="pair").row(0, named=True)
    read = call("get_article", law=pair["law"], article=pair["gold"][0])
    model.script = lambda request: read if len(request["messages"]) == 2 else Say(f"Article {pair['gold'][0]}")
    scores = study.set(designs=[{"name": "again", "use": "react"}]).run().table("scores")
    assert scores.filter(item_id=pair["item_id"])["error_kind"].to_list() == ["search_partial"] * 2


@pytest.mark.parametrize("tool", ["calculator", "web_lookup"])
def test_without_supporting_documents_no_error_kind_speaks_of_gold_text(study, model, tool):
    study.write("q.csv", "question,answer\nHow many?,4\n").own_task("qa", questions={"path": "q.csv"})
    asking = call(tool, expression="2 + 3", query="x")
    model.script = lambda request: asking if len(request["messages"]) == 2 else Say("Answer: 5")
    scores = study.set(conditions={"crowded": {"extra_tools": 1}}).run().table("scores")
    assert scores["error_kind"].to_list() == ["unexplained"] * 2
