"""How often `scoring.correct: auto` agrees with the publishers' labels on whole replies of real models.

Run with ``python benchmarks/replies.py DATA``, where DATA/replies/ holds JSON lines of `question`, `gold`, `reply` and
`label`, with `options` for multiple choice. Each disagreement is printed, to be read.
DATA/judged/ holds answers in prose, with a list as `gold`, `answer` and a person's `human`, for `scoring.prose`.
"""

import json
import sys
from pathlib import Path
from string import ascii_uppercase

from bakeoff.tasks.qa.grading import grade_reply
from bakeoff.tasks.settings import Scoring


def asked(row):
    options = (f"{letter}. {option}" for letter, option in zip(ascii_uppercase, row.get("options", ()), strict=False))
    return "\n".join([row["question"], *options])


def rows_of(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def in_prose(file):
    rows = rows_of(file)
    for prose in (False, True):
        grades = (grade_reply(row["answer"] or "", row["gold"], row["question"], Scoring(prose=prose)) for row in rows)
        credited = [row["human"] for row, grade in zip(rows, grades, strict=True) if grade.correct]
        right = sum(row["human"] for row in rows)
        print(
            f"{file.name}, prose {prose}: credits {sum(credited)} of {right} right answers, "
            f"and {len(credited) - sum(credited)} of {len(rows) - right} wrong ones"
        )


def main(data):
    if not (files := sorted((data / "replies").glob("*.jsonl"))):
        sys.exit(f"there is no .jsonl file in {data / 'replies'}")
    for file in files:
        rows = rows_of(file)
        differing = {True: 0, False: 0}
        for line, row in enumerate(rows, 1):
            grade = grade_reply(row["reply"], [row["gold"]], asked(row), Scoring())
            if grade.correct != row["label"]:
                differing[grade.correct] += 1
                print(f"  line {line}: gold {row['gold']}, label {row['label']}, read {grade.extracted!r:.60}")
                print(f"    …{row['reply'][-160:]!r}")
        agreed = len(rows) - sum(differing.values())
        print(
            f"{file.name}: {agreed} of {len(rows)} agree ({agreed / len(rows):.1%}); "
            f"{differing[True]} credited against the label, {differing[False]} refused against it"
        )
    for file in sorted((data / "judged").glob("*.jsonl")):
        in_prose(file)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
