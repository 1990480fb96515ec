"""Which shards Snakemake is to run. In waves it learns that look by look, from the checkpoint `take_look`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bakeoff.core.tables import RECORDS
from bakeoff.study import layout
from bakeoff.study.folder import Study


class Shards:
    """The methods that take wildcards are input functions."""

    def __init__(self, study: Study, in_waves: bool, checkpoints: Any) -> None:
        self._study, self._in_waves, self._checkpoints = study, in_waves, checkpoints

    def of_look(self, wildcards: Any) -> list[str]:
        if not (look := int(wildcards.look)):
            return []
        return [*self._taken(look - 1), *self._records(layout.asked_for(self._study.results, look - 1)[1])]

    def last_look(self, wildcards: Any) -> list[str]:
        if not self._in_waves or Path(wildcards.out) != self._study.results:
            return []
        look = 0
        while (files := self._taken(look)) and not layout.asked_for(self._study.results, look)[0]:
            look += 1
        return files

    def of_study(self, wildcards: Any) -> list[str]:
        if last := self.last_look(wildcards):
            return [*last, *self._records(layout.parts_of_waves(self._study.results))]
        return self._records(layout.whole_parts(Path(wildcards.out), self._study.config))

    def _taken(self, look: int) -> list[str]:
        """Until the look has been taken, this raises what makes Snakemake take it and then ask again."""
        return list(self._checkpoints.take_look.get(look=look).output)

    def _records(self, parts: Iterable[layout.Part]) -> list[str]:
        return [
            str(table.path(folder)) for folder in layout.shard_folders(parts, self._study.config) for table in RECORDS
        ]
