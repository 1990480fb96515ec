"""lm-evaluation-harness's samples and results files."""

import hashlib
import json

import pytest

from bakeoff.comparison.logs import lm_eval
from bakeoff.comparison.logs.log import Choice, Message, NothingToCompareError, Source
from bakeoff.core.errors import BakeoffError

TIME = "2025-01-02T03-04-05.678"
SAMPLES, RESULTS = f"samples_long_sums_{TIME}.jsonl", f"results_{TIME}.json"


def line(doc_id=0, **more):
    return {"doc_id": doc_id, "doc": {"question": f"Q{doc_id}"}, "target": "4", "filtered_resps": ["4"], **more}


def results(model="org/a", **more):
    figures = {"exact_match,strict-match": 0.0, "exact_match,flexible-extract": 0.5}
    config = {"model": "hf", "model_args": f"pretrained={model},api_key=secret"}
    return {"results": {"long_sums": figures}, "versions": {}, "config": config, **more}


FILTERED = [
    line(doc_id, filter=name, metrics=["exact_match"], exact_match=score)
    for name, by_document in (("strict-match", [0, 0]), ("flexible-extract", [1, 0]))
    for doc_id, score in enumerate(by_document)
]


@pytest.fixture
def write(tmp_path):
    def write(name, *documents):
        (tmp_path / name).write_text("\n".join(map(json.dumps, documents)))
        return tmp_path / name

    return write


def read(path, **choice):
    assert lm_eval.recognises(Source(path))
    (log,) = lm_eval.read(Source(path), Choice(**choice))
    return log


def scores(log):
    return [episode.score for episode in log.episodes]


def test_the_flexible_filter_is_chosen_unless_another_is_named(write):
    log = read(path := write("a.jsonl", *FILTERED))
    assert (scores(log), log.metric, log.design, log.task) == ([1, 0], "exact_match,flexible-extract", {}, "")
    assert log.other_metrics == ["exact_match,strict-match"]
    assert scores(read(path, filter="strict-match")) == scores(read(path, metric="exact_match,strict-match")) == [0, 0]


def test_other_filters_are_listed(write):
    with pytest.raises(BakeoffError, match="--filter: maj@8, score-first"):
        read(write("a.jsonl", line(filter="score-first", acc=1), line(filter="maj@8", acc=0)))


@pytest.mark.parametrize("name", [RESULTS, f"renamed_{TIME}.json"])
def test_the_results_file_of_the_same_time_names_the_model_and_leads_to_the_samples(write, name):
    write("results_2025-01-01T00-00-00.1.json", results("org/earlier"))
    write(name, results())
    log = read(samples := write(SAMPLES, *FILTERED))
    assert (log.design, log.task, log.run, log.stated) == ({"model": "org/a"}, "long_sums", TIME, 0.5)
    assert read(samples.with_name(name)) == log


def test_results_without_samples_say_how_to_get_them(write):
    write("samples_long_sums_2024-01-01T00-00-00.1.jsonl", *FILTERED)
    with pytest.raises(NothingToCompareError, match="--log_samples"):
        read(write(RESULTS, results()))


def test_results_may_have_their_samples_within(write):
    assert scores(read(write("all.json", results(samples={"long_sums": FILTERED})))) == [1, 0]


def test_fewer_documents_than_the_run_had_get_a_warning(write):
    write(RESULTS, results(**{"n-samples": {"long_sums": {"effective": 9}}}))
    assert read(write(SAMPLES, *FILTERED)).warnings == [
        f"{SAMPLES}: it holds 2 documents, but the results file counts 9"
    ]


UNNAMED = [{key: value for key, value in each.items() if key not in ("filter", "metrics")} for each in FILTERED]


def test_old_lines_take_their_filters_from_the_results_file_or_else_are_numbered(write):
    path = write(SAMPLES, *UNNAMED)
    with pytest.raises(BakeoffError, match="--filter: 1, 2"):
        read(path)
    write(RESULTS, results())
    assert (scores(read(path)), read(path).metric) == ([1, 0], "exact_match,flexible-extract")


def test_the_oldest_samples_are_one_list_named_after_the_models_arguments(write):
    write("pretrained__org__other,api_key__secret_long_sums.jsonl", UNNAMED)
    path = write("pretrained__org__a,api_key__secret_long_sums.jsonl", UNNAMED)
    log = read(write("results.json", results()))
    assert (log.path, log.task, scores(log), read(path)) == (path, "long_sums", [1, 0], log)


def test_acc_comes_before_acc_norm_and_choices_are_shown_as_text(write):
    arguments = {f"gen_args_{n}": {"arg_0": "Pet?", "arg_1": text} for n, text in enumerate([" cat", " dog"])}
    likelihoods = [["-3.5", "False"], ["-1.5", "False"]]
    path = write("a.jsonl", line(arguments=arguments, filtered_resps=likelihoods, target="0", acc_norm=1.0, acc=0.0))
    (episode,) = read(path).episodes
    assert (episode.score, episode.gold, episode.answer, read(path).other_metrics) == (0, ["cat"], "dog", ["acc_norm"])
    assert scores(read(path, metric="acc_norm")) == [1]


def test_only_shares_are_offered(write):
    path = write("a.jsonl", line(em=1, f1=0.5, perplexity=-3.2, bleu=["a", "b"]))
    with pytest.raises(BakeoffError, match=r"--metric: em, f1$"):
        read(path)
    with pytest.raises(BakeoffError, match=r"doc_id 0, perplexity: the score is -3\.2"):
        read(path, metric="perplexity")


def test_perplexity_or_a_share_that_should_be_low_is_nothing_to_compare(write):
    write(RESULTS, results(higher_is_better={"long_sums": {"toxic": False}}))
    path = write(SAMPLES, line(word_perplexity=[-9.1, 4], toxic=0.2))
    with pytest.raises(NothingToCompareError, match="word_perplexity, toxic"):
        read(path)
    with pytest.raises(BakeoffError, match="a lower toxic is better"):
        read(path, metric="toxic")


def test_a_total_that_is_no_mean_is_not_stated(write):
    configs = {"long_sums": {"metric_list": [{"metric": "exact_match", "aggregation": "median"}]}}
    write(RESULTS, results(configs=configs))
    assert read(write(SAMPLES, *FILTERED)).stated is None


def test_a_document_twice_under_one_filter_is_refused(write):
    with pytest.raises(BakeoffError, match="doc_id 0 is in it 2 times"):
        read(write("a.jsonl", *FILTERED, *FILTERED))


def test_a_document_is_the_same_whatever_the_prompt_or_the_version(write):
    def identity(**more):
        return read(write("a.jsonl", line(acc=1, **more))).episodes[0].identity

    doc_hash = hashlib.sha256(b'{\n  "question": "Q0"\n}').hexdigest()
    assert identity() == identity(doc_hash=doc_hash, arguments=[["Think. Q0", {}]])
    assert len({identity(), identity(doc={"question": "Other"}), identity(doc_hash="another image")}) == 3


def test_a_generated_reply_is_a_conversation_and_a_strict_filters_failure_a_mishap(write):
    written = line(arguments=[["Q: Q0", {}]], resps=[["Hm"]], filtered_resps=["[invalid]"], exact_match=0)
    (episode,) = read(write("a.jsonl", written)).episodes
    assert (episode.question, episode.score, episode.mishaps) == ("Q0", 0, ["no_extraction"])
    assert episode.messages == [Message("user", "Q: Q0"), Message("assistant", "Hm")]
    assert read(write("a.jsonl", written | {"filter": "flexible-extract"})).episodes[0].mishaps == []


@pytest.mark.parametrize("document", [{"doc_id": 1, "acc": 1}, {"results": {"results": []}, "version": 3}, [], [[1]]])
def test_other_json_is_not_recognised(write, document):
    assert not lm_eval.recognises(Source(write("a.json", document)))


@pytest.mark.parametrize(
    ("folder", "filters", "right", "documents"),
    [
        ("175b_finetuning", [None, "strict-match"], 11, 40),
        ("175b_verification", [None, "strict-match"], 22, 40),
        ("math_perturbed", [None], 0, 10),
        ("olot", [None], 0, 3),
    ],
)
def test_real_runs_give_their_figures_from_either_file(shared, folder, filters, right, documents):
    paths = sorted((shared / "logs/lm_eval" / folder).iterdir())
    logs = [read(path, filter=name) for path in paths for name in filters]
    assert {(sum(scores(log)), len(log.episodes), log.stated, log.path) for log in logs} == {
        (right, documents, right / documents, paths[1])
    }
