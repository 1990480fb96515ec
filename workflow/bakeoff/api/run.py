"""Running a study from Python, through the same Snakemake pipeline."""

import subprocess
import sys
from os import PathLike
from pathlib import Path

from bakeoff.api.results import Results, load
from bakeoff.core.bundle import BUNDLE
from bakeoff.core.errors import BakeoffError
from bakeoff.study.folder import read_config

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
