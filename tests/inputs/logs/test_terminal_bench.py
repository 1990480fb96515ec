import json

import pytest

from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError


@pytest.mark.parametrize("totals", [{"accuracy": 1.0}, {"n_resolved": 2}, {"n_unresolved": 3}])
def test_attempts_that_do_not_give_the_runs_own_totals_are_refused(tmp_path, totals):
    results = [{"task_id": "t", "trial_name": "t", "failure_mode": "unset", "is_resolved": ok} for ok in (True, False)]
    (file := tmp_path / "results.json").write_text(json.dumps({"results": results} | totals))
    with pytest.raises(BakeoffError, match="its own totals give"):
        read_outcomes([file], {}, [])


def test_each_attempt_is_a_repeat_and_one_success_does_not_stand_for_all(tmp_path):
    ends = [(True, "unset"), (False, "agent_timeout"), (None, "parse_error"), (None, "agent_installation_failed")]
    results = [{"task_id": "t", "is_resolved": resolved, "failure_mode": mode} for resolved, mode in ends]
    (file := tmp_path / "results.json").write_text(
        json.dumps({"results": results, "resolved_ids": ["t"], "unresolved_ids": ["t"] * 3})
    )
    found = read_outcomes([file], {}, [])
    expected = [(True, None), (False, "budget_exhausted"), (False, "doubtful_failure")]
    assert (found.table.select("correct", "mishaps").rows(), found.missing.height) == (expected, 1)
