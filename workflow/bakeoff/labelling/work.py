"""One split of a study, opened for labelling: what is left to grade, and saving each grade. Page and sheet share it."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl
from filelock import FileLock

from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import read_bytes
from bakeoff.labelling.labels import Label, excerpt, in_order, read_labels, standing, with_times, write_labels
from bakeoff.labelling.sample import Answer, samples_of
from bakeoff.study.analysis_plan import FEWEST_LABELLED
from bakeoff.study.folder import LABELS, Study
from bakeoff.study.preregistration import FILE, read_preregistration

_USUAL_BATCH = 100
"""In items, where the verdict names no number."""


def cells_of(answer: Answer) -> dict[str, str]:
    texts = {"question_id": answer.question_id, "question": answer.question, "answer": answer.messages[-1]}
    return {name: excerpt(text) for name, text in texts.items()}


class Work:
    def __init__(self, study: Study, dev: bool = False) -> None:
        if read_preregistration(study.path(FILE)).plan.in_waves:
            raise BakeoffError(
                f"{FILE}: waves stop on the scores that are known during the run, so labels cannot correct them "
                "afterwards; to label, set `stopping: fixed`"
            )
        self._path = study.path(LABELS)
        if self._path.exists() and not study.has_labels and b"\n" in read_bytes(self._path).strip():
            raise BakeoffError(f"{LABELS} is where bakeoff keeps your grades, but it holds something else; rename it")
        folders = [study.dev] if dev else [study.results, study.dev]
        if not (out := next((folder for folder in folders if tables.EPISODES.path(folder).exists()), None)):
            raise BakeoffError(f"{folders[0]} has no answers to label yet; run: snakemake --cores 8{' dev' * dev}")
        # The questions as they were asked, even if their file has been edited since.
        samples = samples_of(replace(study, afresh=False), out)
        self.study, self.rubric, self._out, self._split = study, study.rubric, out, max(samples)
        self.sample = samples[self._split]
        if not self.sample.answers:
            raise BakeoffError(f"no episode in {out} ended in an answer, so there is nothing to label")
        self._saved: list[Label] = []
        self._read: tuple[tuple[int, int, int] | None, list[Label]] = None, []
        done, needed = self.sample.labelled(self.grades), self._verdict().get("labels_needed") or 0
        self.goal = min(needed if needed > done else (done // _USUAL_BATCH + 1) * _USUAL_BATCH, len(self.sample.items))
        """The labelled items at which to look at the verdict again."""

    def _version(self) -> tuple[int, int, int] | None:
        status = self._path.stat() if self._path.exists() else None
        return status and (status.st_ino, status.st_size, status.st_mtime_ns)

    @property
    def labels(self) -> list[Label]:
        """As the file has them now: another page, a spreadsheet or git may have written it."""
        if (version := self._version()) != self._read[0]:
            self._read = version, read_labels(self._path)
        return self._read[1]

    @property
    def grades(self) -> dict[str, bool]:
        return standing(self.labels)

    def _verdict(self) -> tables.Row:
        rows = tables.RECOMMENDATION.scan_if_there(self._out).filter(pl.col("split") == self._split).collect()
        return rows.row(0, named=True) if rows.height else {}

    def _batch(self) -> int:
        """A new one begins once an analysis that could establish something has seen the last."""
        batches, verdict = self.sample.batches(self.labels), self._verdict()
        seen = (verdict.get("labelled") or 0) >= FEWEST_LABELLED and verdict["batches_taken"] >= len(batches)
        return max(batches) + seen if batches else 1

    def save(self, given: Iterable[Label] = ()) -> None:
        with FileLock(self.study.journal / "labels.lock"):
            # A spreadsheet that had the file open saves it as it was then, without the grades given here since.
            there = {(label.id, label.time) for label in self.labels}
            lost = [label for label in self._saved if (label.id, label.time) not in there]
            batch = self._batch()
            new = [replace(label, batch=batch) for label in given]
            if lost or new:
                labels = with_times([*in_order([*self.labels, *lost]), *new])
                write_labels(self._path, labels)
                self._saved += labels[len(labels) - len(new) :]
                self._read = self._version(), labels

    def progress(self) -> str:
        grades = self.grades
        done, waiting = self.sample.labelled(grades), self.sample.waiting(grades)
        lines = [f"{done:,} of {len(self.sample.items):,} items are labelled, in {LABELS}."]
        lines += [f"{waiting}."] if waiting else []
        when = f"Once there are {self.goal:,}" if done < self.goal else "Next"
        command = "snakemake --cores 8" + " dev" * (self._out == self.study.dev)
        return "\n".join([*lines, f"{when}, for the corrected verdict: {command}"])
