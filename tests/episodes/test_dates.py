"""An episode's date is that of its last model reply, whenever its tables are made."""

import json
import shutil
import time
import zlib

NEW_YEARS_EVE = 1_704_067_199 * 10**9  # 2023-12-31T23:59:59Z


def dates(study):
    shutil.rmtree(study.folder / "results", ignore_errors=True)
    return dict(study.run("gather_records").table("episodes").select("design", "date").unique().rows())


def test_a_rerun_keeps_the_day_of_the_replies_and_an_undated_journal_gives_that_of_its_files(study, model, monkeypatch):
    study.set(designs=["react", "retrieval"])
    with monkeypatch.context() as past:
        past.setattr(time, "time_ns", lambda: NEW_YEARS_EVE)
        assert dates(study) == {"react": "2023-12-31", "retrieval": None}
    paid = len(model.requests)
    (file,) = (study.folder / "journal/calls/base/react").iterdir()
    file = file.rename(file.with_name(f"{NEW_YEARS_EVE + 10**9}-0.jsonl"))
    assert dates(study)["react"] == "2023-12-31"

    records = [json.loads(line[9:]) for line in file.read_text().splitlines()]
    bodies = [json.dumps({key: record[key] for key in record if key != "date"}).encode() for record in records]
    file.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))
    assert dates(study)["react"] == "2024-01-01"
    file.rename(file.with_name("renamed.jsonl"))
    assert dates(study)["react"] is None
    assert len(model.requests) == paid
