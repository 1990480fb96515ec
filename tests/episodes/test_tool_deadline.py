"""A tool that hangs stops the job, and is never scored."""

import shutil
import subprocess
import sys

import pytest

from bakeoff.core.errors import BakeoffError
from scripted import Say, call, in_turn
from study_folder import ROOT, one_episode

HANG = "__import__('os').path.exists('hang') and __import__('threading').Event().wait()"
MESSAGE = r'the tool "refund" did not return within 0.5 seconds in question "\S+".*tool_timeout'


@pytest.fixture(params=["shared", "environment"])
def hanging(request, study, model):
    """Its tool hangs once there is a file `hang`."""
    model.script = in_turn(call("refund", order_id="A7"), Say("Done."))
    if request.param == "shared":
        study.write("t.py", f"def refund(order_id):\n    {HANG}\n    return 'ok'\n")
        return study.set(tools=[{"use": "t.py:refund", "deterministic": True}], tool_timeout=0.5)
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    study.edit("shop.py", "        if (status :=", f"        {HANG}\n        if (status :=")
    return study.own_task("shop.py:Shop", tool_timeout=0.5)


def test_in_an_episode(hanging):
    with pytest.raises(BakeoffError, match=MESSAGE):
        one_episode(hanging.write("hang", ""))
    (hanging.folder / "hang").unlink()
    assert one_episode(hanging, tool_timeout=60)["status"] == "answered"


def test_in_replay(hanging):
    one_episode(hanging, tool_timeout=60)
    with pytest.raises(BakeoffError, match=MESSAGE):
        hanging.write("hang", "").set(tool_timeout=0.5).stages("replay_tools")


def test_the_process_still_ends():
    code = (
        "import threading; from bakeoff.tools.calling import Deadline, within\n"
        "within(Deadline(0.01, 'tool', 'q'), threading.Event().wait)"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=False)
    assert "did not return" in ended.stderr
