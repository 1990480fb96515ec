import hashlib
import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from filelock import FileLock

from bakeoff.core.errors import BakeoffError
from bakeoff.distill.inputs import Example, find_base
from bakeoff.distill.run import distill
from bakeoff.distill.settings import Settings

pytestmark = pytest.mark.xdist_group("torch")

SHORT = Settings(rate=0.02, batch=2, max_steps=3)
LLAMA_3 = (
    "{{ bos_token }}{% if messages[0].role != 'system' %}[system]Be kind.</s>{% endif %}"
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)
NO_SYSTEM = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "[{{ m.role }}]{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}"
)


@pytest.fixture
def base(tiny, tmp_path_factory):
    """A copy to change."""
    return shutil.copytree(tiny, tmp_path_factory.mktemp("copy") / "tiny")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def weights(folder):
    return sha256((folder / "model.safetensors").read_bytes())


def edit_config(base, **changes):
    (base / "config.json").write_text(json.dumps(json.loads((base / "config.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("template", "prompt", "plan"),
    [
        (None, "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n", "P<|im_end|>"),
        (LLAMA_3, "<s>[user]Q</s>[assistant]", "P</s>"),
        (NO_SYSTEM, "[user]Q</s>[assistant]", "P</s>"),
    ],
    ids=["chatml", "start token", "no system role"],
)
def test_the_prompt_has_no_default_system_prompt_and_the_plan_ends_its_turn(base, template, prompt, plan):
    from bakeoff.distill.tokens import ChatFormat

    if template:
        (base / "chat_template.jinja").write_text(template)
    chat = ChatFormat(find_base(str(base)))
    tokens = chat.tokens(Example(1, [{"role": "user", "content": "Q"}], "P"), chat.end_of_turn())
    assert (chat.tokenizer.decode(tokens.prompt), chat.tokenizer.decode(tokens.plan)) == (prompt, plan)


def test_the_cards_losses_are_those_of_transformers_on_the_held_out_plans(tiny, write, lines, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    card = distill(write(lines), str(tiny), tmp_path / "out", replace(SHORT, max_steps=10))
    held = [line["messages"] for line, item in zip(lines, card["items"], strict=True) if item["held_out"]]
    for when, folder in (("before", tiny), ("after", tmp_path / "out")):
        model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
        losses = []
        for messages in held:
            text = tokenizer.apply_chat_template(messages, tokenize=False).removesuffix("\n")
            labels = (tokens := tokenizer(text, return_tensors="pt").input_ids).clone()
            labels[0, : -len(messages[-1]["content"]) - 1] = -100
            losses.append(model(tokens, labels=labels).loss.item())
        # The two plans of an item are equally long.
        assert card["validation"][when]["loss"] == pytest.approx(sum(losses) / 2, rel=1e-4)
    assert card["validation"]["after"]["loss"] < card["validation"]["before"]["loss"] - 1


def test_a_held_out_plan_has_no_effect_on_the_weights(tiny, write, lines, tmp_path):
    settings = replace(SHORT, epochs=1, max_steps=None)
    card = distill(write(lines), str(tiny), tmp_path / "first", settings)
    for held_out in (True, False):
        lines[[item["held_out"] for item in card["items"]].index(held_out)]["messages"][-1]["content"] = "Other."
        distill(write(lines), str(tiny), tmp_path / str(held_out), settings)
    assert weights(tmp_path / "first") == weights(tmp_path / "True") != weights(tmp_path / "False")


def test_the_card_says_what_the_model_was_made_from_and_not_where(tiny, write, lines, tmp_path):
    lines[1] = {"messages": lines[1]["messages"]}
    lines[2]["item_id"] = "`<b>\n# x"
    distill(file := write(lines), str(tiny), out := tmp_path / "out", SHORT)
    card, page = json.loads((out / "distill.json").read_text()), (out / "README.md").read_text()
    assert (card["format_version"], len(card["items"])) == (1, 20)
    assert [(one["item_id"], one["question_sha256"], one["prompt_sha256"]) for one in card["items"][:2]] == [
        ("i0", sha256(b"What is 0 + 2?"), sha256(b"Question: What is 0 + 2?")),
        (None, None, sha256(b"Question: What is 1 + 2?")),
    ]
    for fact in ("`tiny`", "`mit`", sha256(file.read_bytes()), "rule: `correct`", "--rate 0.02", "`` `<b> # x ``"):
        assert fact in page
    assert str(tmp_path.parent) not in page + json.dumps(card)
    assert (out / "LICENSE").read_text() == "The base's terms."
    assert (out / "model.safetensors").stat().st_mode == file.stat().st_mode
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "plans.jsonl"]


def test_a_killed_run_resumes_to_the_same_weights_and_only_with_the_same_recipe(tiny, write, lines, tmp_path, capsys):
    file, out, settings = write(lines), tmp_path / "out", Settings(epochs=3, batch=1)
    command = [sys.executable, "-c", "from bakeoff.cli import main; main()", "distill", file, "--base", tiny]
    with subprocess.Popen([*command, "--out", out, "--epochs=3", "--batch=1"], stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if line.startswith(b"step 1 of 54"))
        process.kill()
    assert (process.returncode, out.exists()) == (-signal.SIGKILL, False)
    with pytest.raises(BakeoffError, match="unfinished run, which was begun with other data and --seed 0"):
        distill(write(lines[1:]), str(tiny), out, replace(settings, seed=1))

    resumed = distill(write(lines), str(tiny), out, settings)
    shown = capsys.readouterr().err
    assert "Resuming after step" in shown
    assert shown.count("\nstep ") <= 11
    assert "\r" not in shown
    whole = distill(file, str(tiny), tmp_path / "whole", settings)
    assert (weights(out), resumed["validation"]) == (weights(tmp_path / "whole"), whole["validation"])


def test_a_finished_model_is_kept_unless_overwritten(tiny, write, lines, tmp_path, capsys):
    file, out = write(lines), tmp_path / "out"
    distill(file, str(tiny), out, SHORT)
    first = weights(out)
    distill(file, str(tiny), out, SHORT)
    assert "already holds this model" in capsys.readouterr().err
    with pytest.raises(BakeoffError, match="was tuned with --rank 8"):
        distill(file, str(tiny), out, replace(SHORT, rank=2))
    with pytest.raises(BakeoffError, match="is itself tuned"):
        distill(file, str(out), tmp_path / "again", SHORT)
    assert weights(out) == first
    distill(file, str(tiny), out, replace(SHORT, rank=2), overwrite=True)
    assert weights(out) != first


def test_two_runs_cannot_write_one_folder(tiny, write, lines, tmp_path):
    with FileLock(tmp_path / ".out.unfinished/lock"), pytest.raises(BakeoffError, match=r"another .* is writing"):
        distill(write(lines), str(tiny), tmp_path / "out", SHORT)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda base: (base / "chat_template.jinja").unlink(), "has no chat template"),
        (lambda base: (base / "chat_template.jinja").write_text(NO_SYSTEM), "row 1: .* refuses it: no system role"),
        (lambda base: (base / "model.safetensors").unlink(), r"has no model\*.safetensors"),
        (lambda base: (base / "model.safetensors").write_text("cut"), "cannot load"),
        (lambda base: edit_config(base, num_hidden_layers=2), "lack model.layers.1"),
        (lambda base: edit_config(base, max_position_embeddings=20), "past the context of 20. .* longer context"),
        (lambda base: edit_config(base, model_type="own", auto_map={"AutoConfig": "own.Own"}), "code of its own"),
        (shutil.rmtree, "neither a folder nor a Hugging Face repository"),
    ],
)
def test_a_base_that_will_not_do_leaves_nothing_behind(base, write, lines, tmp_path, spoil, message):
    spoil(base)
    with pytest.raises(BakeoffError, match=message):
        distill(write(lines), str(base), tmp_path / "out", SHORT)
    assert [path.name for path in tmp_path.iterdir()] == ["plans.jsonl"]


def test_an_example_past_the_context_is_named_and_never_cut(tiny, write, lines, tmp_path):
    lines[6]["messages"][1]["content"] *= 5
    with pytest.raises(BakeoffError, match=r"row 7: the example has \d+ tokens, past the context of 100. .* --context"):
        distill(write(lines), str(tiny), tmp_path / "out", replace(SHORT, context=100))
    assert [path.name for path in tmp_path.iterdir()] == ["plans.jsonl"]
