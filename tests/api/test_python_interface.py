import pandas as pd
import polars as pl
import pytest

import bakeoff

ROWS = [
    {"design": design, "question_id": number, "correct": number < right, "tokens": tokens}
    for design, right, tokens in (("<good>", 90, 100), ("poor", 40, 200))
    for number in range(100)
]


@pytest.mark.parametrize("form", ["polars", "pandas", "path", "paths"])
def test_compare_takes_a_data_frame_or_paths(form, tmp_path):
    pl.DataFrame(ROWS).write_csv(file := tmp_path / "outcomes.csv")
    given = {"polars": pl.DataFrame(ROWS), "pandas": pd.DataFrame(ROWS), "path": str(file), "paths": [file]}[form]
    results = bakeoff.compare(given)
    assert results.verdict.startswith("Pick <good>.")
    assert results.recommendation.select("design", "established").rows() == [("<good>", True)]
    assert (results.summary["accuracy"].to_list(), results.comparisons["difference"].item()) == ([0.9, 0.4], -0.5)
    assert "<h3>Pick &lt;good&gt;.</h3>" in results._repr_html_()


def test_what_compare_wrote_can_be_loaded(tmp_path):
    bakeoff.compare(pl.DataFrame(ROWS).rename({"design": "agent"}), tmp_path, columns={"design": "agent"}, margin=0.1)
    results = bakeoff.load(tmp_path)
    assert (results.table("outcomes").height, "less than 10 points" in repr(results)) == (200, True)
    with pytest.raises(bakeoff.BakeoffError, match='did you mean "summary"'):
        results.table("sumary")


def test_bad_input_raises_the_message(study):
    with pytest.raises(bakeoff.BakeoffError, match="holds no finished results"):
        bakeoff.load(study.folder)
    with pytest.raises(bakeoff.BakeoffError, match="no column correct"):
        bakeoff.compare(pl.DataFrame(ROWS).drop("correct"))


@pytest.mark.full
def test_a_run_of_a_bad_study_raises_the_message(study):
    with pytest.raises(bakeoff.BakeoffError, match=r'^config.yaml: unknown design "recat"; did you mean "react"\?$'):
        bakeoff.run(study.set(designs=["recat"]).folder)
    with pytest.raises(bakeoff.BakeoffError, match=r'^config.yaml: model.name: .* has no model "gone"'):
        bakeoff.run(study.set(designs=["react"], model={"name": "gone"}).folder)
