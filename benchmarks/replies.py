"""How often `scoring.correct: auto` agrees with the publishers' labels on whole replies of real models.

Run with ``python benchmarks/replies.py DATA``, where DATA/replies/ holds JSON lines of `question`, `gold`, `reply` and
`label`, with `options` for multiple choice. Each disagreement is printed, to be read.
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


def main(data):
    if not (files := sorted((data / "replies").glob("*.jsonl"))):
        sys.exit(f"there is no .jsonl file in {data / 'replies'}")
    for file in files:
        rows = [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]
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


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
