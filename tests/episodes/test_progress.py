import pytest

from bakeoff.episodes.progress import Progress


@pytest.mark.parametrize(
    ("done", "paid", "line"),
    [
        (30, 0, "30/60 episodes"),
        (30, 9, "30/60 episodes, 9 tokens/s"),
        (30, 10, "30/60 episodes, 10 tokens/s, about 0:05:00 left"),
        (60, 60, "60/60 episodes, 60 tokens/s"),
    ],
)
def test_the_time_left_is_told_once_enough_paid_episodes_set_the_pace(done, paid, line):
    assert Progress(done, 60, paid, 100 * paid).describe(100) == line
