import pytest

from bakeoff.episodes.progress import Progress, Reporter, Tally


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


def test_episodes_that_are_read_back_at_once_all_count_while_the_next_waits_for_the_model(tmp_path):
    folder, tally = tmp_path / "base/react/0-of-1", Tally()
    tally.expect(folder, 0)
    reporter = Reporter(folder, [20])
    for _ in range(13):
        reporter.advance(0)
    assert tally.read() == Progress(done=13, total=20, paid=0, tokens=0)
