"""What the record of earlier looks says of a later one."""

from bakeoff.provenance.freeze import LookHistory, Setting, Step, Walk


def walk(*running, approved=None, questions=100):
    """Each text names the designs that go on after a look, with a letter each."""
    setting = Setting(designs=dict.fromkeys("abc", ""), items=100, order="", rule={}, questions=questions, repeats=1)
    steps = [Step(running=list(designs), pick=None) for designs in running]
    return Walk(time="", setting=setting, steps=steps, approved=approved)


def history(folder, *walks):
    for one in walks:
        LookHistory(folder).record(one)
    return LookHistory(folder)


def test_an_approval_holds_for_its_own_path_alone(tmp_path):
    found = history(tmp_path, walk(""), walk("ab", approved="token"))
    assert found.has_approved(walk("ab", "ab"), "token")
    assert not found.has_approved(walk("ab", "ab"), "another")
    assert found.revived(walk("abc")) == ["c"]
    assert not found.has_approved(walk("abc"), "token")


def test_more_questions_for_the_same_items_are_a_deviation(tmp_path):
    (said,) = history(tmp_path, walk(""), walk("", questions=150)).deviations(in_waves=True)
    assert said["reason"].startswith("After look 1, the same items went from 100 to 150 questions.")
