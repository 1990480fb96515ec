import shutil

import pytest

from shop_model import support_agent
from study_folder import ROOT


@pytest.fixture
def shop(study, model):
    """ReAct on the eight cases of examples/shop.py, against a scripted agent that gets them all right."""
    model.script = support_agent
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    return study.own_task("shop.py:Shop")


@pytest.fixture
def logged(shop):
    """The same, with an environment that writes what happens to it into a file."""
    shop.edit(
        "shop.py",
        "class Orders(",
        "def log(line):\n    with open('log', 'a') as file:\n        print(line, file=file)\n\n\nclass Orders(",
    )
    shop.edit("shop.py", "        self.database = sqlite3", "        log('open')\n        self.database = sqlite3")
    shop.edit("shop.py", "        self.database.close()", "        log('close')")
    shop.edit("shop.py", "        if (status :=", "        log('call')\n        if (status :=")
    shop.write("log", "").count = lambda word: (shop.folder / "log").read_text().split().count(word)
    return shop
