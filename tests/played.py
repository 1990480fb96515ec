"""A study whose scripted model plays a table of outcomes: one call an episode, right where the table says so."""

import re

import polars as pl
import yaml

from scripted import Say, text_of

SCORER = """\
def score(answer):
    return answer.endswith(("42",))
"""


def rates_table(items, **rights):
    """Each design is right on the items for which its function is true."""
    rows = [(design, str(item), right(item)) for design, right in rights.items() for item in range(items)]
    return pl.DataFrame(rows, ["design", "question_id", "correct"], orient="row")


def plan(study, **keys):
    return study.write("preregistration.md", f"```yaml\n{yaml.safe_dump(keys)}```\n")


def asked(request):
    """The design and the question."""
    return re.search(r"(\S+) is asked number (\S+)\?", text_of(request["messages"][-1])).groups()


def play(study, model, table, tokens=None):
    """A wrong reply is "7", or for every second question "41". Each design takes as many tokens as `tokens` says."""
    right = {(design, str(id_)): bool(is_right) for design, id_, is_right in table.rows()}
    designs, ids = (table[name].cast(pl.String).unique(maintain_order=True) for name in ("design", "question_id"))

    def script(request):
        design, id_ = asked(request)
        answer = 42 if right.get((design, id_)) else 41 if int(id_) % 2 else 7
        return Say(f"Answer: {answer}", tokens=((tokens or {}).get(design, 10), 5))

    model.script = script
    study.write("questions.csv", "id,question,answer,split\n" + "".join(f"{n},number {n}?,42,test\n" for n in ids))
    study.write("scorer.py", SCORER)
    for design in designs:
        study.write(f"{design}.md", f"{design} is asked {{{{ question }}}}")
    entries = [{"name": design, "use": "direct", "prompts": {"direct": f"{design}.md"}} for design in designs]
    return study.own_task("qa", questions={"path": "questions.csv"}, scorer="scorer.py:score", designs=entries)
