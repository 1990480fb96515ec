"""Runs this study against an OpenAI-compatible server, in a folder of its own, and writes its outcomes.csv there."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import yaml

import bakeoff

HERE = Path(__file__).resolve().parent
BAKEOFF = Path(sys.executable).with_name("bakeoff")
# Nothing here holds a question, a passage or an answer.
COLUMNS = [
    *("design", "question_id", "type", "status", "correct", "gold_alone"),
    *("tokens", "tokens_in", "tokens_out", "model_calls", "tool_calls", "seconds", "mishaps"),
]


def choose_questions(hotpotqa: Path, out: Path) -> None:
    """The search covers the paragraphs of these questions alone."""
    by_id = {row["_id"]: row for row in json.loads(hotpotqa.read_bytes())}
    ids = (HERE / "ids.txt").read_text(encoding="utf-8").split()
    if missing := [id_ for id_ in ids if id_ not in by_id]:
        sys.exit(f"{hotpotqa} lacks {len(missing)} of the questions in ids.txt. Is it the dev set (distractor)?")
    (out / "data").mkdir(exist_ok=True)
    (out / "data/questions.json").write_text(json.dumps([by_id[id_] for id_ in ids]), encoding="utf-8")


def install_agents(out: Path) -> None:
    for pins in out.glob("agents/*/requirements.txt"):
        python = pins.parent / ".venv/bin/python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", pins.parent / ".venv"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", pins], check=True)


def name_server(out: Path, **model: str | None) -> None:
    config = yaml.safe_load((out / "config.yaml").read_text(encoding="utf-8"))
    if model["name"] not in (None, config["model"]["name"]):
        # Its stop text is SmolLM3's, and other servers may refuse it.
        config["model"].pop("extra_body", None)
    config["model"] |= {key: value for key, value in model.items() if value}
    (out / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")


def export(study: Path) -> None:
    outcomes = bakeoff.load(study).table("outcomes").filter(split="test").sort("design", "question_id")
    counts = pl.col("^tokens.*$", "model_calls", "tool_calls").cast(pl.Int64)
    outcomes.select(COLUMNS).with_columns(counts).write_csv(study / "outcomes.csv", float_precision=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hotpotqa", type=Path, help="hotpot_dev_distractor_v1.json")
    parser.add_argument("--url", required=True, help="such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", help="its name on that server; by default the study's")
    parser.add_argument("--api-key-env", help="the variable that holds the server's key")
    parser.add_argument("--out", type=Path, default=Path("frameworks-study"), help="give the same one to resume")
    given = parser.parse_args()
    out: Path = given.out

    if not given.hotpotqa.is_file():
        parser.error(f"there is no file {given.hotpotqa}")
    if not out.exists():
        ours = shutil.ignore_patterns(".*", "__pycache__", "data", "journal", "results", "*.csv", out.name)
        shutil.copytree(HERE, out, ignore=ours)
        # The folder will hold the data set's text.
        (out / ".gitignore").write_text("*\n", encoding="utf-8")
    if not (out / "ids.txt").exists() or out.resolve() == HERE:
        parser.error(f"{out} is not a folder that this script made; choose another --out")
    choose_questions(given.hotpotqa, out)
    name_server(out, url=given.url, name=given.model, api_key_env=given.api_key_env)
    install_agents(out)
    if failed := subprocess.run([BAKEOFF, "check", "--directory", out]).returncode:
        sys.exit(failed)
    # It prints and records each part that differs from the freeze, such as the model. Where none does, it fails.
    deviate = [BAKEOFF, "deviate", "A replication that differs in these parts.", "--directory", out]
    subprocess.run(deviate, stderr=subprocess.DEVNULL)
    try:
        # One design at a time, so that none is timed under the load of another.
        print(bakeoff.run(out, cores=1).verdict)
    except bakeoff.BakeoffError as error:
        sys.exit(str(error))
    export(out)


if __name__ == "__main__":
    main()
