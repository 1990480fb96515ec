"""A real model as the judge of free-text answers that people have labelled, and the result that their labels correct.

Run with ``python benchmarks/real_judge.py ANSWERS FOLDER MODEL``. ANSWERS has JSON lines of `design`, `question_id`,
`question`, `gold`, `answer` and a person's `human`, as drawn from EVOUNA (Wang et al. 2023). The study is made in
FOLDER, and its designs repeat the stored answers. It sees the people's labels of the first LABELLED items of its order.
The table sets its figures beside those of all the people's labels.
"""

import json
import sys
from pathlib import Path

import polars as pl
import yaml

import bakeoff
from bakeoff.labelling.labels import Label
from bakeoff.labelling.work import Work, cells_of
from bakeoff.study.folder import load_study

ITEMS, LABELLED = 44, 32
DESIGN = """
import json
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph


def build(model, tools, prompts, system):
    stored = json.loads(Path(__file__).with_name("answers.json").read_text())[system]

    def answer(state):
        return {"messages": [("ai", stored[state["messages"][-1].content])]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
"""
TASK = "import bakeoff\n\n\nclass Trivia(bakeoff.Task):\n    pass\n"


def first_items(file):
    """Those that every system has answered."""
    rows = pl.read_ndjson(file).with_columns(pl.col("question", "answer").str.strip_chars())
    rows = rows.filter((pl.col("answer").fill_null("") != "").all().over("question_id"))
    return rows.filter(pl.col("question_id").rank("dense") <= ITEMS)


def write_study(rows, folder, model):
    folder.mkdir(parents=True, exist_ok=True)
    systems = {name: dict(own.select("question", "answer").rows()) for (name,), own in rows.group_by("design")}
    questions = rows.select("question", "gold", id="question_id").unique("id", maintain_order=True)
    config = {
        "task": "task.py:Trivia",
        "questions": {"path": "questions.jsonl"},
        # Beside other work, a second thread spends its time waiting for the first.
        "model": {"name": model, "context": 2048, "extra_body": {"options": {"num_thread": 1}}},
        "judge": {},
        "designs": [{"name": name, "use": "stored.py:build", "options": {"system": name}} for name in sorted(systems)],
        "shards": 1,
    }
    questions.write_ndjson(folder / "questions.jsonl")
    texts = {"stored.py": DESIGN, "task.py": TASK, "answers.json": json.dumps(systems, sort_keys=True)}
    for name, text in (texts | {"config.yaml": yaml.safe_dump(config)}).items():
        (folder / name).write_text(text, encoding="utf-8")


def label(rows, folder):
    work = Work(load_study(folder))
    people = {(question, answer): human for question, answer, human in rows["question_id", "answer", "human"].rows()}
    asked = [answer for item in work.sample.items[:LABELLED] for answer in item.answers if answer.id not in work.grades]
    work.save(Label(one.id, people[one.question_id, one.messages[-1]], cells_of(one)) for one in asked)


def main(file, folder, model):
    rows = first_items(file)
    write_study(rows, folder, model)
    bakeoff.run(folder)
    label(rows, folder)
    bakeoff.run(folder)

    def table(name):
        return pl.read_parquet(folder / "results" / f"{name}.parquet")

    both = table("outcomes").join(rows.select("design", "question_id", people="human"), on=["design", "question_id"])
    graded, calls = both.drop_nulls("correct"), table("grading_calls")
    print(f"{graded.height} of {both.height} answers graded, in {calls.height} calls")
    print(f"agreement with the people: {(graded['correct'] == graded['people']).mean():.1%}")
    print(graded.group_by("people", judge="correct").len().sort("people", "judge"))
    columns = ["design", "labelled", "judge_accuracy", "accuracy", "accuracy_low", "accuracy_high"]
    print(table("judge").select(columns).join(both.group_by("design").agg(pl.mean("people")), on="design"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
