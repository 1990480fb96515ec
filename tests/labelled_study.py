"""A study for the tests of labelling: 34 questions, of which `terse` and `wordy` answer the even ones alike."""

from contextlib import chdir
from pathlib import Path

from bakeoff.labelling.labels import Label
from bakeoff.labelling.work import Work, cells_of
from bakeoff.study.folder import load_study
from quiz_model import number
from scripted import Say, error
from study_folder import StudyFolder

ITEMS = 34
TASK = f"""
from bakeoff import Question, Task


class Harbour(Task):
    def questions(self):
        for n in range(1, {ITEMS + 1}):
            turns = ["Are you sure?"] if n == 13 else []
            yield Question(id=f"q{{n}}", text=f"Which berth has ship #{{n}}?", gold=f"berth {{n}}", turns=turns)

    def score(self, question, episode):
        return episode.answer == question.gold
"""
ODD = {
    1: '=HYPERLINK("http://127.0.0.1/")',
    3: "March 5",
    5: "007",
    7: '<img src=x onerror=alert(1)>; "quoted", café\n=======\n日本語 \x07',
    9: "It lies at berth 9, as the harbour master's list says.\n\n" * 60,
}


def script(request):
    n = number(request)
    if request["model"] != "other:test" or n is None or n % 2 == 0:
        return Say(f"berth {n}")
    return error(500, "XML syntax error on line 3") if n == 11 else Say(ODD.get(n, f"It lies at berth {n}."))


def make_study(folder, model):
    model.script = script
    study = StudyFolder(folder, model.url).write("task.py", TASK)
    designs = [{"use": "direct", "name": "terse"}, {"use": "direct", "name": "wordy", "model": "other"}]
    study.own_task("task.py:Harbour", designs=designs, models={"other": {"name": "other:test", "url": model.url}})
    return study.run("analyse_scores")


def work_of(study):
    with chdir(study.folder):
        return Work(load_study(Path(study.folder)))


def give(work, answers, grade=True):
    work.save(Label(answer.id, grade, cells_of(answer)) for answer in answers)


def answers_of(work, items):
    return [answer for item in work.sample.items[items] for answer in item.answers]
