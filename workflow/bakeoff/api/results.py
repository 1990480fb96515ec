"""A study's results, for programs and notebooks: `load` opens them, and `run` first makes them through Snakemake."""

import html
import subprocess
import sys
from os import PathLike
from pathlib import Path

import polars as pl

from bakeoff.core.bundle import BUNDLE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.tables import ANALYSIS, GATE, OF_WAVES, OUTCOMES, RECOMMENDATION, RECORDS, Row, Table
from bakeoff.provenance.fingerprints import refuse_mixed
from bakeoff.report.about import about
from bakeoff.report.gate import gate_record, gate_summary
from bakeoff.report.health import shortened
from bakeoff.report.results import ResultsFolder
from bakeoff.report.verdict import verdict
from bakeoff.study.folder import read_config


class Results:
    """The verdict of a study or a comparison, and its tables as polars data frames."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        found = ResultsFolder(self.folder)
        self._verdict = verdict(found)
        self._warnings = [*self._verdict.alarms, *map(shortened, found.warnings)]
        self._about = about(found)
        self._gate = gate_record(found)
        self._gate_lines = [gate.headline, *gate.reasons] if (gate := gate_summary(found)) else []

    @property
    def verdict(self) -> str:
        """What to pick, what that gains and costs, how sure it is and what to do next; then a line for each warning."""
        return "\n".join([f"{self._verdict.headline} {self._verdict.reason}", *self._warnings])

    @property
    def gate(self) -> Row | None:
        """As in verdict.json, with `outcome`, `exit_code` and `designs`. None unless compared with `gate=True`."""
        return self._gate

    @property
    def recommendation(self) -> pl.DataFrame:
        return self.table("recommendation")

    @property
    def summary(self) -> pl.DataFrame:
        return self.table("summary")

    @property
    def comparisons(self) -> pl.DataFrame:
        return self.table("comparisons")

    def table(self, name: str) -> pl.DataFrame:
        """Any table of docs/reference.md, such as `episodes`."""
        # The results of the `dev` target share the questions of the folder above.
        inputs = [self.folder.parent] if self.folder.name == "dev" else []
        found = {path.stem: folder for folder in (*inputs, self.folder) for path in folder.glob("*.parquet")}
        if (stem := name.removesuffix(".parquet")) not in found:
            raise BakeoffError(f'{self.folder} has no table "{name}"; {suggest(name, found)}')
        # With its schema, a column that the file lacks reads as null.
        known = {table.name: table for table in (*RECORDS, OUTCOMES, *ANALYSIS, *OF_WAVES, GATE)}
        return known.get(stem, Table(stem, {})).read(found[stem])

    def __repr__(self) -> str:
        found = self._verdict
        answer = (f"{label}: {text}" for label, text in found.answer.items())
        return "\n".join([*self._gate_lines, *(f"Warning: {text}" for text in self._warnings), found.headline, *answer])

    def _repr_html_(self) -> str:
        def listed(points: dict[str, str]) -> str:
            items = (f"<li><b>{html.escape(name)}:</b> {html.escape(text)}</li>" for name, text in points.items())
            return f"<ul>{''.join(items)}</ul>"

        found = self._verdict
        first = "".join(f"<p><b>{html.escape(text)}</b></p>" for text in (*self._gate_lines, *self._warnings))
        about = "".join(f"<p><small>{html.escape(text)}</small></p>" for text in self._about)
        more = f"<details><summary>Behind the verdict</summary>{about}{listed(found.details)}</details>"
        return f"{first}<h3>{html.escape(found.headline)}</h3>{listed(found.answer | found.notes)}{more}"


def load(folder: str | PathLike[str] = ".") -> Results:
    """From a study's folder, a results folder or a published study. Nothing is run."""
    given = Path(folder).expanduser()
    for place in (given, given / "results"):
        if (place / "manifest.json").is_file() and RECOMMENDATION.path(place).is_file():
            refuse_mixed(place)
            return Results(place)
    raise BakeoffError(f"{given} holds no finished results; make them with bakeoff.run, or `snakemake --cores 8`")


_LAST_WORDS = "\nbakeoff: "


def run(folder: str | PathLike[str] = ".", *, dev: bool = False, cores: int = 8) -> Results:
    """As `snakemake --cores 8` in that folder, or with `dev` as its target. A failure raises BakeoffError."""
    study = Path(folder).expanduser().resolve()
    read_config(study)
    snakefile = next(path for path in (study / "Snakefile", BUNDLE / "Snakefile") if path.exists())
    command = [sys.executable, "-P", "-m", "snakemake", "dev" if dev else "all", "--cores", str(cores)]
    command += ["--snakefile", str(snakefile), "--directory", str(study)]
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as job:
        for line in job.stdout or ():
            lines.append(line)
            if line.startswith("bakeoff: ") and " episodes" in line:
                print(line, end="", file=sys.stderr, flush=True)
    if job.returncode:
        raise BakeoffError(_cause("".join(lines)))
    return load(study / "results" / "dev" if dev else study / "results")


def _cause(output: str) -> str:
    """The pipeline's own last words, after an empty line; or else the end of Snakemake's."""
    _, found, last = f"\n{output}".partition(f"\n{_LAST_WORDS}")
    return last.replace(f"\n{_LAST_WORDS}", "\n").strip() if found else output[-2000:].strip()
