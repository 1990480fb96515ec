import json
import subprocess
import sys
from pathlib import Path

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.distill import run
from bakeoff.distill.inputs import hold_out, read_examples
from bakeoff.distill.settings import Settings

USER, PLAN = {"role": "user", "content": "Why?"}, {"role": "assistant", "content": "#E1 = Search[why]"}


def read(file):
    return read_examples(file, file.read_bytes())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ([USER, PLAN], 'row 21: it has no list "messages"'),
        ({"messages": []}, 'row 21: it has no list "messages"'),
        ({"messages": [USER]}, "row 21: the last message must be the assistant's plan"),
        ({"messages": [USER, PLAN | {"content": " "}]}, "row 21: the last message .* not be empty"),
        ({"messages": [PLAN]}, "row 21: the message before the plan must be the user's"),
        ({"messages": [USER | {"content": None}, PLAN]}, 'row 21, message 1: its "content" is missing'),
        ({"messages": [USER | {"role": "human"}, PLAN]}, "message 1: its role is 'human'"),
        ({"messages": [USER, PLAN | {"tool_calls": [{}]}]}, "message 2: it has tool calls"),
        ({"messages": [USER | {"content": "\ud83d"}, PLAN]}, "half of a character"),
        ({"messages": [USER, PLAN], "item_id": [1]}, '"item_id" must be text'),
    ],
)
def test_a_malformed_line_is_named(write, lines, line, message):
    with pytest.raises(BakeoffError, match=message):
        read(write([*lines, line]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("\n \n", "the file is empty"),
        ('{"messages": [', "row 1: not valid JSON"),
        (json.dumps({"messages": [USER, PLAN]}) * 9, "too few examples: 9"),
        (json.dumps({"messages": [USER, PLAN]}) * 10, "all examples are of one item"),
    ],
    ids=["empty", "blank", "cut", "few", "one item"],
)
def test_a_file_that_will_not_do_leaves_nothing_behind(tmp_path, text, message):
    (file := tmp_path / "plans.jsonl").write_text(text)
    with pytest.raises(BakeoffError, match=message):
        run.distill(file, "unused", tmp_path / "out", Settings())
    assert list(tmp_path.iterdir()) == [file]


def test_a_file_reads_the_same_however_it_was_saved(write, lines):
    clean = read(file := write(lines))
    assert read_examples(file, file.read_text().replace("\n", "\r\n").encode("utf-16")) == clean
    assert read_examples(file, json.dumps(lines, indent=2).encode("utf-8-sig")) == clean


@pytest.mark.parametrize("seed", range(5))
def test_whole_items_are_held_out_whatever_the_order_of_the_lines(write, lines, seed):
    def held(lines):
        examples = read(write(lines))
        return sorted(
            one.item_id for one, out in zip(examples, hold_out(Path(), examples, 0.3, seed), strict=True) if out
        )

    assert (len(held(lines)), len(set(held(lines)))) == (6, 3)
    assert held(lines[::-1]) == held(lines)


@pytest.mark.parametrize("ids", [False, True])
def test_one_prompt_is_never_on_both_sides(write, lines, ids):
    twice = [{"messages": line["messages"], "item_id": n if ids else None} for n, line in enumerate(lines * 2)]
    held = hold_out(Path(), read(write(twice)), 0.25, 0)
    assert (held[:20], sum(held)) == (held[20:], 10)


def test_the_seed_chooses_the_held_out_items(write, lines):
    examples = read(write(lines))
    assert hold_out(Path(), examples, 0.5, 0) != hold_out(Path(), examples, 0.5, 1)


@pytest.mark.parametrize("change", [{"rate": 0}, {"rate": float("nan")}, {"validation": 10}, {"validation": 0}])
def test_a_setting_out_of_range_is_refused(change):
    with pytest.raises(BakeoffError, match=f"--{next(iter(change))}"):
        Settings(**change)


def test_without_the_extra_it_says_how_to_get_it(write, lines, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(BakeoffError, match="make env EXTRAS=dev,distill"):
        run.distill(write(lines), "unused", tmp_path / "out", Settings())


@pytest.mark.parametrize("name", ["notes.txt", "distill.json"])
def test_a_folder_that_holds_something_else_is_never_overwritten(write, lines, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("mine")
    with pytest.raises(BakeoffError, match=f"holds something else .* {name}"):
        run.distill(write(lines), "unused", out, Settings(), overwrite=True)
    assert (out / name).read_text() == "mine"


def test_the_commands_load_no_heavy_library():
    code = "import bakeoff.cli, sys; print({'torch', 'transformers', 'polars', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
