import numpy as np
import polars as pl
import pytest

from bakeoff.analysis.tables import Settings, analyse
from bakeoff.core.tables import OUTCOMES
from bakeoff.study.analysis_plan import AnalysisPlan


@pytest.fixture
def episodes():
    """Outcomes of one design. A question is a score, or a list of them for its repeats."""

    def make(design, scores, **columns):
        rows = [
            {"split": "test", "condition": "base", "design": design, "question_id": f"q{q:04}", "item_id": f"q{q:04}"}
            | {"repeat": repeat, "correct": bool(score)}
            | {name: value[q] if isinstance(value, list) else value for name, value in columns.items()}
            for q, repeats in enumerate(scores)
            for repeat, score in enumerate(np.atleast_1d(repeats))
        ]
        return OUTCOMES.from_rows(rows)

    return make


@pytest.fixture
def analysed():
    """The tables by name. None of them may ever hold a NaN or an infinity."""

    def run(*frames, plan=None, **settings):
        found = analyse(pl.concat(frames), Settings(AnalysisPlan(**plan or {}), frozenset({"retrieval"}), **settings))
        for table, frame in found:
            for column in frame.select(pl.selectors.float()):
                assert column.is_finite().all(), (table.name, column.name)
        return {table.name: frame for table, frame in found}

    return run
