"""A full disk and a read-only folder, on a real small filesystem that only the study's processes see."""

import errno
import subprocess

import polars as pl
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import write_text
from bakeoff.core.tables import SCORES


@pytest.fixture
def mounted(study):
    """Runs the study on a tmpfs that is mounted over its folder."""
    if subprocess.run("unshare --map-root-user --mount true", shell=True, capture_output=True).returncode:
        pytest.skip("this machine does not let a process mount a filesystem of its own")

    def run(options):
        script = 'c=$(cat "$0/config.yaml") && mount -t tmpfs tmpfs "$0" && echo "$c" > "$0/config.yaml"'
        script += f' && mount -o remount,{options} "$0" && exec "$@"'
        study.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, study.folder]
        return study.snakemake(succeeds=False)

    return run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("ro", "Read-only file system; change its permissions"),
        ("size=4k", "No space left on device; make room"),
        ("size=160k", "No space left on device"),
    ],
)
@pytest.mark.full
def test_a_run_ends_with_a_plain_message(mounted, options, message):
    assert message in "".join(mounted(options).splitlines()[-6:])


def test_a_table_that_cannot_be_written_is_named_and_leaves_the_old_one(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise pl.exceptions.ComputeError(f"parquet: underlying IO error (os error {errno.ENOSPC})")

    write_text(SCORES.path(tmp_path), "old")
    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", no_room)
    with pytest.raises(BakeoffError, match=r"scores\.parquet: No space left on device; make room"):
        SCORES.write(SCORES.from_rows([]), tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
