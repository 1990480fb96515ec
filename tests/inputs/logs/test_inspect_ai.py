"""Inspect AI's logs. benchmarks/inspect_logs.py checks the same reader against Inspect itself."""

import io
import json
import struct
import warnings
import zipfile
import zlib

import openpyxl
import pytest

from bakeoff.comparison.logs import inspect_ai
from bakeoff.comparison.logs.inspect_ai import zstd
from bakeoff.comparison.logs.log import Choice, Message, NothingToCompareError, Source
from bakeoff.core.errors import BakeoffError


def usage(tokens_in, tokens_out, **more):
    return {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out, **more}


def sample(id_=1, value="C", epoch=1, **more):
    return {"id": id_, "epoch": epoch, "input": f"Q{id_}", "target": "4", "scores": {"match": {"value": value}}, **more}


def header(spec=(), **more):
    return {"version": 2, "status": "success", "eval": {"task": "pack/sums", "model": "m/a", **dict(spec)}, **more}


def accuracy(value, **more):
    return {"scores": [{"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": value}}, **more}]}


def call(tokens_in, tokens_out, **more):
    return {"event": "model", "model": "m/a", "output": {"usage": usage(tokens_in, tokens_out)}, **more}


def read(path, metric=None):
    assert inspect_ai.recognises(Source(path))
    (log,) = inspect_ai.read(Source(path), Choice(metric))
    return log


def scores(log):
    return [episode.score for episode in log.episodes]


@pytest.fixture
def logged(tmp_path):
    def logged(*samples, metric=None, **more):
        (tmp_path / "log.json").write_text(json.dumps(header(samples=samples, **more)))
        return read(tmp_path / "log.json", metric)

    return logged


def archive(folder, *members, zstandard=False, declared=None):
    """Zstandard members are written by hand, in two frames each."""
    buffer, contents = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w") as file, warnings.catch_warnings(action="ignore"):
        for name, document in members:
            contents.append(content := json.dumps(document).encode())
            if zstandard:
                file.writestr(name, zstd.compress(content[:9]) + zstd.compress(content[9:]))
            else:
                file.writestr(name, content, zipfile.ZIP_DEFLATED)
        at = file.start_dir
    packed = bytearray(buffer.getvalue())
    for (name, _), content in zip(members, contents, strict=True):
        struct.pack_into("<H", packed, at + 10, 93 if zstandard else 8)
        struct.pack_into("<I", packed, at + 16, zlib.crc32(content))
        struct.pack_into("<I", packed, at + 24, declared or len(content))
        at += 46 + len(name)
    (folder / "log.eval").write_bytes(packed)
    return folder / "log.eval"


HEADER, FIRST = ("header.json", header()), ("samples/1_epoch_1.json", sample())


@pytest.mark.parametrize("zstandard", [False, True])
def test_the_last_member_of_a_retried_sample_counts(tmp_path, zstandard):
    failed, other = (FIRST[0], sample(error={"message": "down"})), ("samples/2_epoch_1.json", sample(2, "I"))
    log = read(archive(tmp_path, failed, other, FIRST, HEADER, zstandard=zstandard))
    assert (scores(log), log.task, log.metric, log.warnings) == ([1, 0], "sums", "match", [])


def test_a_killed_run_has_a_warning_and_misses_the_episodes_it_never_reached(tmp_path):
    start = {"eval": header({"dataset": {"sample_ids": [1, 2]}, "config": {"epochs": 2}})["eval"]}
    log = read(archive(tmp_path, ("_journal/start.json", start), FIRST))
    assert scores(log) == [1, None, None, None]
    assert log.warnings == ['log.eval: the run did not finish: its status is "started"']


@pytest.mark.parametrize("zstandard", [False, True])
@pytest.mark.parametrize(("declared", "said"), [(300_000_000, "unpacked: 600 MB is over the limit"), (20, "damaged")])
def test_an_archive_is_refused_if_it_declares_too_much_or_holds_more(tmp_path, zstandard, declared, said):
    with pytest.raises(BakeoffError, match=said):
        read(archive(tmp_path, HEADER, FIRST, zstandard=zstandard, declared=declared))


def test_the_limit_of_nesting_holds_in_a_member(tmp_path):
    with pytest.raises(BakeoffError, match="nested deeper"):
        read(archive(tmp_path, HEADER, (FIRST[0], sample(metadata=json.loads("[" * 60 + "]" * 60)))))


def test_an_archive_that_was_cut_short_is_called_damaged(tmp_path):
    path = archive(tmp_path, HEADER, FIRST)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(BakeoffError, match="damaged"):
        read(path)


def test_a_workbook_a_table_and_a_folder_are_not_recognised(tmp_path):
    openpyxl.Workbook().save(tmp_path / "book.xlsx")
    (tmp_path / "rows.json").write_text('{"eval": "sums", "model": "a"}')
    assert not any(inspect_ai.recognises(Source(tmp_path / name)) for name in ("book.xlsx", "rows.json", ""))


def test_values_count_as_they_do_in_inspect(logged):
    values = ["C", "I", "P", "N", True, 0.25, "Yes", "no", "0.75", float("nan")]
    log = logged(*(sample(n, value) for n, value in enumerate(values)))
    assert scores(log) == [1, 0, 0.5, 0, 1, 0.25, 1, 0, 0.75, None]


@pytest.mark.parametrize("value", [7, "good", [1, 0]])
def test_a_value_that_is_no_share_is_refused(logged, value):
    with pytest.raises(BakeoffError, match="sample 1, match: the score is"):
        logged(sample(1, value))


def test_an_error_is_missing_but_a_limit_keeps_its_score(logged):
    log = logged(
        sample(1, "I", error={"message": "no sandbox"}),
        sample(2, "I", limit={"type": "message"}),
        sample(3, limit={"type": "token"}),
        sample(4, output={"choices": [{"stop_reason": "max_tokens"}]}),
    )
    assert (scores(log), log.episodes[0].error) == ([None, 0, 1, 1], "no sandbox")
    assert [episode.mishaps for episode in log.episodes] == [[], ["step_limit"], ["budget_exhausted"], ["cut_short"]]


SEVERAL = sample(scores={"match": {"value": "I"}, "rubric": {"value": {"right": 1, "polite": 0.5}}})


@pytest.mark.parametrize(("metric", "score"), [("match", 0), ("rubric.right", 1), ("polite", 0.5)])
def test_a_metric_is_a_scorer_or_a_key_of_its_value(logged, metric, score):
    assert scores(logged(SEVERAL, metric=metric)) == [score]


def test_several_scorers_are_listed_unless_the_task_declares_a_headline(logged):
    with pytest.raises(BakeoffError, match=r"--metric: match, rubric\.polite, rubric\.right"):
        logged(SEVERAL, results={"headline": {"scorer": "match"}})
    assert logged(SEVERAL, spec={"headline_metric": {"scorer": "rubric", "score": "right"}}).metric == "rubric.right"


@pytest.mark.parametrize("samples", [[], [sample(scores=None)]])
def test_a_log_without_samples_or_scores_has_nothing_to_compare(logged, samples):
    with pytest.raises(NothingToCompareError):
        logged(*samples)


def span(id_, kind, parent=None):
    return {"event": "span_begin", "id": id_, "type": kind, "parent_id": parent}


def step(action):
    return {"event": "step", "type": "scorer", "action": action}


BOTH = {"m/a": usage(110, 55)}
GRADED = [call(10, 5), span("s", "scorer"), span("t", "tool", "s"), call(100, 50, span_id="t")]


@pytest.mark.parametrize(
    "more",
    [
        {"events": GRADED, "model_usage": BOTH},
        {"events": GRADED, "model_usage": {"m/a": usage(10, 5)}},
        {"events": [call(10, 5), call(100, 50, role="grader")], "model_usage": BOTH},
        {"events": [{"event": "tool", "events": [call(10, 5)]}, step("begin"), call(100, 50), step("end")]},
        {"transcript": {"events": [call(10, 5), step("begin"), call(100, 50), step("end")]}},
        {"model_usage": BOTH, "role_usage": {"grader": usage(100, 50)}},
        {"model_usage": {"m/a": usage(10, 5), "m/b": usage(100, 50)}},
    ],
)
def test_a_graders_tokens_are_taken_out(logged, more):
    spec = {"scorers": [{"name": "judge", "options": {"model": "m/b"}}]}
    (episode,) = logged(sample(scores={"judge": {"value": "C"}}, **more), spec=spec).episodes
    assert (episode.tokens_in, episode.tokens_out) == (10, 5)


@pytest.mark.parametrize("events", [[], [call(10, 5)], [*GRADED, {"event": "score", "intermediate": True}]])
def test_tokens_that_may_be_a_graders_are_left_out_with_a_warning(logged, events):
    log = logged(sample(scores={"judge": {"value": "C"}}, model_usage=BOTH, events=events))
    assert log.episodes[0].tokens_in is None
    assert "in 1 of 1 episodes, the log does not tell the agent's tokens from a grader's" in log.warnings[0]


@pytest.mark.parametrize(
    "used",
    [
        usage(20, 10, input_tokens_cache_read=70, input_tokens_cache_write=10, total_tokens=110),
        usage(100, 10, input_tokens_cache_read=80, reasoning_tokens=6),
        usage(100, 4, reasoning_tokens=6, total_tokens=110),
    ],
)
def test_cached_and_reasoning_tokens_count_once(logged, used):
    (episode,) = logged(sample(model_usage={"m/a": used | {"total_cost": 0.5}})).episodes
    assert (episode.tokens_in, episode.tokens_out, episode.money) == (100, 10, 0.5)


def test_a_reply_from_inspects_cache_is_not_free(logged):
    log = logged(sample(events=[call(10, 5, cache="read"), call(1, 1)], model_usage={"m/a": usage(1, 1)}))
    assert log.episodes[0].tokens_in == 11
    assert "cache" in log.warnings[0]


@pytest.mark.parametrize(("whole", "tokens"), [(usage(10, 5), 10), (usage(30, 9), None)])
def test_the_oldest_layout_is_read_with_tokens_only_where_they_add_up(logged, whole, tokens):
    old = {"id": 1, "epoch": 1, "input": "Q", "score": {"value": "C"}, "output": {"usage": usage(10, 5)}}
    results = {"scorer": {"name": "includes"}, "metrics": {"accuracy": {"value": 1.0}}}
    log = logged(old, results=results, stats={"model_usage": {"m/a": whole}})
    assert (log.metric, scores(log), log.stated, log.episodes[0].tokens_in) == ("includes", [1], 1, tokens)
    assert bool(log.warnings) == (tokens is None)


@pytest.mark.parametrize(("reducer", "stated"), [("mean", 0.9), ("max", None)])
def test_only_a_mean_over_epochs_is_a_stated_figure(logged, reducer, stated):
    log = logged(sample(), sample(1, "I", 2), results=accuracy(0.9), spec={"config": {"epochs_reducer": [reducer]}})
    assert (log.stated, len(log.warnings)) == (stated, reducer == "max")


def test_a_mean_of_uneven_questions_is_no_mean_of_episodes(logged):
    assert logged(sample(), sample(1, "C", 2), sample(2, "I"), results=accuracy(0.5)).stated is None


def test_a_design_is_its_model_solver_and_settings(logged):
    steps = [{"solver": "inspect_ai/chain_of_thought"}, {"solver": "generate"}]
    plan = {"steps": steps, "config": {"temperature": 0.5, "max_connections": 8}}
    design = logged(sample(), plan=plan, spec={"task_args": {"shots": 5}}).design
    assert list(design.values()) == ["m/a", "chain_of_thought", "shots=5", "temperature=0.5"]


def test_a_secret_among_the_settings_stays_out_of_the_design(logged):
    first, second = (logged(sample(), spec={"task_args": {"api_key": key}}).design for key in ("sk-1", "sk-2"))
    assert first != second
    assert "sk-" not in str(first)


def test_shuffled_choices_are_one_question_and_other_choices_are_not(logged):
    same, shuffled, other = (logged(sample(choices=list(text))).episodes[0].identity for text in ("xy", "yx", "xz"))
    assert same == shuffled != other


def test_the_conversation_has_its_attachments_and_tool_calls(logged):
    asked = {"role": "user", "content": [{"type": "text", "text": "attachment://h"}, {"type": "image"}]}
    turns = [
        asked,
        {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "add", "arguments": {"a": 2}}]},
        {"role": "tool", "content": "", "tool_call_id": "c", "error": {"message": "b is missing"}},
    ]
    output = {"choices": [{"message": {"content": "Four"}}]}
    (episode,) = logged(sample(input=[asked], messages=turns, output=output, attachments={"h": "2+2?"})).episodes
    assert (episode.question, episode.gold, episode.answer) == ("2+2?\n[image]", ["4"], "Four")
    assert episode.messages == [
        Message("user", "2+2?\n[image]"),
        Message("assistant", "", (("add", {"a": 2}),)),
        Message("tool", "b is missing", tool="add", args={"a": 2}, ok=False),
    ]


@pytest.mark.parametrize(
    ("name", "right", "episodes", "tokens"),
    [
        ("zstd_gsm8k_175b_finetuning.eval", 22, 80, 7842),
        ("zstd_gsm8k_175b_verification.eval", 44, 80, 7728),
        ("popularity_10.eval", 8, 10, 640),
        ("popularity_2_epochs.eval", 3, 4, 258),
        ("popularity_cancelled.json", 2, 3, 198),
        ("arc_qwen.json", 1, 3, 885),
        ("arc_sonnet.json", 5, 5, 1380),
    ],
)
def test_real_logs_give_their_own_totals(shared, name, right, episodes, tokens):
    log = read(shared / "logs/inspect" / name)
    assert (sum(scores(log)), len(log.episodes), log.stated) == (right, episodes, pytest.approx(right / episodes))
    assert sum(episode.tokens_in + episode.tokens_out for episode in log.episodes) == tokens
    assert ["cancelled" in warning for warning in log.warnings] == [True] * ("cancelled" in name)


@pytest.mark.parametrize("name", ["popularity_10_unscored.eval", "no_samples.json"])
def test_real_logs_with_nothing_to_compare_say_so(shared, name):
    with pytest.raises(NothingToCompareError, match="nothing to compare"):
        read(shared / "logs/inspect" / name)


@pytest.mark.parametrize(
    ("scorer", "role", "judge"),
    [("model_graded_qa", None, True), ("own", "grader", True), ("own", "user", False), ("match", "grader", False)],
)
def test_a_score_that_a_model_gave_is_a_judges(logged, scorer, role, judge):
    log = logged(sample(scores={scorer: {"value": "C"}}, events=[call(10, 5), call(1, 1, role=role)]))
    assert log.judge == (scorer if judge else None)
