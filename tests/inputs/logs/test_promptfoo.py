import json

import pytest

from bakeoff.comparison.logs import promptfoo
from bakeoff.comparison.logs.log import Choice, NothingToCompareError, Source
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError


def row(index, question="2+2?", success=True, column=0, expects="4", **more):
    return {
        "testIdx": index,
        "promptIdx": column,
        "provider": {"id": "big", "label": ""},
        "prompt": {"raw": f"Say: {question}", "label": "Say: {{q}}"},
        "testCase": {"vars": {"q": question}, "assert": [{"type": "equals", "value": expects}]},
        "success": success,
        "score": float(success),
        "gradingResult": {"pass": success},
        "response": {"output": "4"},
        "cost": 0,
    } | more


def read(path, metric=None):
    assert promptfoo.recognises(Source(path))
    return promptfoo.read(Source(path), Choice(metric))


def logs_of(tmp_path, rows, metric=None, providers=(), **summary):
    output = {"results": {"version": 3, "results": rows} | summary, "config": {"providers": providers}}
    (tmp_path / "out.json").write_text(json.dumps(output))
    return read(tmp_path / "out.json", metric)


def episodes_of(tmp_path, *rows, metric=None):
    [log] = logs_of(tmp_path, rows, metric)
    return log.episodes


@pytest.mark.parametrize("grouped", [True, False])
def test_repeats_share_an_id_although_each_has_a_number_of_its_own(tmp_path, grouped):
    rows = [row(n, q, **({"repeatGroupId": q} if grouped else {})) for n, q in enumerate("aabb")]
    episodes = episodes_of(tmp_path, *reversed(rows))
    assert [(e.question, e.repeat) for e in episodes] == [("a", 0), ("a", 1), ("b", 0), ("b", 1)]
    assert len({e.question_id for e in episodes}) == 2


def test_an_inserted_test_changes_no_other_id(tmp_path):
    def ids(questions):
        rows = [row(n, q, repeatGroupId=f"test-{n}-vars-0") for n, q in enumerate(questions)]
        return {e.question: e.question_id for e in episodes_of(tmp_path, *rows)}

    assert ids("ab").items() < ids("cab").items()


def test_the_same_variables_with_other_assertions_are_another_question(tmp_path):
    one, other = episodes_of(tmp_path, row(0), row(1, expects="four"))
    assert one.question_id != other.question_id
    assert episodes_of(tmp_path, row(0, expects="four"), row(1))[1].question_id == one.question_id
    assert (one.gold, other.gold, one.identity == other.identity) == (["4"], ["four"], False)


def test_variables_that_come_from_replies_are_no_part_of_a_question(tmp_path):
    test = {"vars": {"q": "2+2?", "_conversation": ["x"], "sessionId": "s", "kept": "x"}}
    test["options"] = {"storeOutputAs": "kept"}
    [filled] = episodes_of(tmp_path, row(0, testCase=test, response={"sessionId": "s"}))
    assert filled.question_id == episodes_of(tmp_path, row(0))[0].question_id


@pytest.mark.parametrize(
    ("more", "score"),
    [
        ({"failureReason": 1, "error": "Expected 4"}, 0),
        ({"error": "Expected 4"}, 0),
        ({"failureReason": 2, "error": "429", "gradingResult": None}, None),
        ({"error": "429", "gradingResult": None}, None),
        ({"failureReason": 1, "gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}}, None),
        ({"gradingResult": {"componentResults": [{"componentResults": [{"metadata": {"graderError": True}}]}]}}, None),
        ({"gradingResult": {"reason": "API error: 503 Service Unavailable"}}, None),
        ({"gradingResult": {"componentResults": [{"reason": "API error: 503"}, {"reason": "Expected 4"}]}}, 0),
        ({"gradingResult": {"reason": "llm-rubric produced malformed response: {"}}, None),
        ({"gradingResult": {"reason": "No output"}}, None),
        ({"gradingResult": {"reason": "LLM-proposed evaluation result is not in JSON format: Sure"}}, None),
        ({"gradingResult": {"reason": "API error handling is not explained"}}, 0),
        ({"failureReason": 2, "error": "context_length_exceeded", "gradingResult": None}, 0),
    ],
)
def test_a_failed_assertion_is_wrong_and_an_error_is_missing(tmp_path, more, score):
    assert episodes_of(tmp_path, row(0, success=False, **more))[0].score == score


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"tokenUsage": {"prompt": 5, "completion": 2, "total": 7}, "cost": 0.5}, (5, 2, None, 0.5, 0.25)),
        ({"tokenUsage": {"prompt": 5, "completion": 2, "total": 30}}, (None, None, 30, None, 0.25)),
        ({"tokenUsage": {"cached": 7, "total": 7}, "cached": True, "cost": 0.5}, (None, None, 7, 0.5, None)),
        ({"tokenUsage": {"prompt": 0, "completion": 0, "total": 0}}, (None, None, None, None, 0.25)),
    ],
)
def test_tokens_and_money_are_the_providers_alone_and_never_a_false_zero(tmp_path, response, expected):
    [e] = episodes_of(tmp_path, row(0, response=response, latencyMs=250, tokenUsage={"total": 999}))
    assert (e.tokens_in, e.tokens_out, e.tokens, e.money, e.seconds) == expected


def test_a_graders_error_is_missing_wherever_its_verdict_could_have_counted(tmp_path):
    grading = {"componentResults": [{"reason": "API error: 503"}, {"reason": "Expected 4"}]}
    either = {
        "assert": [{"type": "assert-set", "threshold": 0.5, "assert": [{"type": "llm-rubric"}, {"type": "equals"}]}]
    }
    rows = [row(0, success=False, gradingResult=grading), row(1, success=False, gradingResult=grading, testCase=either)]
    rows.append(row(2, gradingResult=grading, testCase=either, score=0.5))
    assert [e.score for e in episodes_of(tmp_path, *rows)] == [0, None, 1]
    assert [e.score for e in episodes_of(tmp_path, *rows, metric="score")] == [None] * 3


def test_a_named_score_covers_only_the_tests_that_have_it(tmp_path):
    rows = [row(0, "a", namedScores={"tone": 0.25}, score=0.5), row(1, "b")]
    assert [(e.question, e.score) for e in episodes_of(tmp_path, *rows, metric="tone")] == [("a", 0.25)]
    assert [e.score for e in episodes_of(tmp_path, *rows, metric="score")] == [0.5, 1]
    [log] = logs_of(tmp_path, rows)
    assert (log.metric, log.other_metrics) == ("pass", ["score", "tone"])


def test_prompts_and_providers_of_one_name_get_short_distinct_names(tmp_path):
    labels = ["prompts/terse.txt: Say {{q}}", "Think hard, and then say {{q}}"]
    heads = [{"provider": "big", "label": label} for _ in range(2) for label in labels]
    providers = [{"id": "big", "config": {"temperature": t, "apiKey": f"k{t}"}} for t in (0, 1)]
    logs = logs_of(tmp_path, [row(0, column=n) for n in range(4)], prompts=heads, providers=providers)
    assert [tuple(log.design.values()) for log in logs] == [
        (f"big temperature={t}", prompt) for t in (0, 1) for prompt in ("terse.txt", "prompt 2")
    ]


def test_providers_that_promptfoo_ran_together_are_refused(tmp_path):
    with pytest.raises(BakeoffError, match="give each a label"):
        logs_of(tmp_path, [row(0), row(0)])


def test_its_own_total_is_passed_on_and_lost_rows_are_refused(tmp_path):
    heads = [{"provider": "big", "metrics": {"testPassCount": 1, "testFailCount": 2, "testErrorCount": 1}}]
    assert logs_of(tmp_path, [row(n, success=not n) for n in range(4)], prompts=heads)[0].stated == 0.25
    with pytest.raises(BakeoffError, match="4 results of big, but its entries give 1"):
        logs_of(tmp_path, [row(0)], prompts=heads)
    with pytest.raises(BakeoffError, match="2 passes, but its entries give 1"):
        logs_of(tmp_path, [row(0)], stats={"successes": 2})
    with pytest.raises(NothingToCompareError):
        logs_of(tmp_path, [], prompts=heads)


def test_a_prompt_of_chat_messages_is_the_conversation(tmp_path):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "2+2?"}]
    [episode] = episodes_of(tmp_path, row(0, prompt={"raw": json.dumps(chat)}))
    assert [(m.role, m.text) for m in episode.messages] == [
        ("system", "Be brief."),
        ("user", "2+2?"),
        ("assistant", "4"),
    ]


def test_version_2_is_read_from_its_table_and_pairs_with_version_3(tmp_path):
    cells = [
        {"pass": True, "text": "4", "gradingResult": {"reason": "ok"}},
        {"pass": False, "text": "Expected 4\n---\n5", "gradingResult": {"reason": "Expected 4"}},
        {"pass": False, "text": "429\n---\n429"},
    ]
    head = {"vars": ["q"], "prompts": [{"display": "{{q}}", "provider": "big"}] * 3}
    table = {"head": head, "body": [{"vars": ["2+2?"], "outputs": cells}]}
    logs = logs_of(tmp_path, [{"success": True}], version=2, table=table)
    assert [(log.design["provider"], e.score, e.answer, e.error) for log in logs for e in log.episodes] == [
        ("big 1", 1, "4", None),
        ("big 2", 0, "5", None),
        ("big 3", None, None, "429"),
    ]
    assert logs[0].episodes[0].question_id == episodes_of(tmp_path, row(0))[0].question_id


def test_version_2_without_a_table_pairs_by_variables(tmp_path):
    rows = [{"provider": {"id": p}, "vars": {"q": q}, "success": True} for p, q in ("xa", "yb", "ya", "xb")]
    x, y = ([e.question_id for e in log.episodes] for log in logs_of(tmp_path, rows, version=2))
    assert x == y[::-1] != y


def test_json_lines_are_read_and_a_users_table_is_not_claimed(tmp_path):
    (tmp_path / "out.jsonl").write_text("\n".join(json.dumps(row(n, q, q == "a")) for n, q in enumerate("ab")))
    assert [e.score for e in read(tmp_path / "out.jsonl")[0].episodes] == [1, 0]
    (tmp_path / "t.json").write_text(json.dumps({"version": 3, "results": [{"design": "a", "id": 1, "success": True}]}))
    assert not promptfoo.recognises(Source(tmp_path / "t.json"))


def test_a_real_output_gives_its_figures(shared):
    logs = read(shared / "logs/promptfoo/gsm8k_repeat2.json")
    assert [[[e.score for e in log.episodes].count(s) for s in (1, 0, None)] for log in logs] == [
        [8, 32, 0],
        [16, 22, 2],
    ]
    assert [len({e.question_id for e in log.episodes}) for log in logs] == [20, 20]
    assert [sum(e.tokens_in or 0 for e in log.episodes) for log in logs] == [1846, 1796]


@pytest.mark.parametrize(("metric", "judge"), [(None, "llm-rubric"), ("tone", "llm-rubric"), ("exact", None)])
def test_a_score_that_a_model_had_a_part_in_is_a_judges(tmp_path, metric, judge):
    judged = {"type": "assert-set", "metric": "tone", "assert": [{"type": "llm-rubric", "value": "Is kind"}]}
    test = {"vars": {"q": "2+2?"}, "assert": [{"type": "equals", "value": "4", "metric": "exact"}, judged]}
    logs_of(tmp_path, [row(0, testCase=test, namedScores={"tone": 1, "exact": 1})], metric)
    assert read_outcomes([tmp_path / "out.json"], {}, (), Choice(metric)).table["graded_by"].to_list() == [judge]
