"""The levels of each design, from the columns that the user names as factors, or from a study's own sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bakeoff.analysis.factors import Levels, Sweeps
from bakeoff.comparison.parts import Part
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import FileRow

LEVELS, SWEEP = "\0levels", "\0sweep"
"""Keys of a record, which no column can have."""


def take_levels(
    rows: list[FileRow], factors: Sequence[str], named: Mapping[str, str]
) -> tuple[list[FileRow], list[Levels]]:
    """The rows without those columns, and each row's levels. Where no column names the designs, their levels do.

    A design with a name may leave all of them empty, and so stand outside the sweep.
    """
    if not factors:
        return rows, []
    design, kept, levels = named.get("design", "design"), [], list[Levels]()
    for row in rows:
        has_name = design in row.cells
        is_outside = has_name and not any(map(row.text, factors))
        levels.append(own := {} if is_outside else {name: row.required(name) for name in factors})
        cells = {name: cell for name, cell in row.cells.items() if name not in own or name in ("model", design)}
        if not has_name:
            cells[design] = ",".join(level if level[0].isalpha() else f"{name}_{level}" for name, level in own.items())
        kept.append(replace(row, cells=cells))
    return kept, levels


def sweeps_in(parts: Sequence[Part]) -> Sweeps:
    """Files are one sweep, unless the user named them apart."""
    sweeps: dict[str, dict[str, Levels]] = {}
    for part in parts:
        for row, record in zip(part.rows, part.records, strict=False):
            if levels := record.get(LEVELS):
                # Two studies' designs are told apart by a prefix, and so are their sweeps.
                prefix = record["design"].rpartition("/")[0] if part.is_study else part.given.name
                name = "/".join(filter(None, [prefix, record.get(SWEEP)])) or "the table"
                if (before := sweeps.setdefault(name, {}).setdefault(record["design"], levels)) != levels:
                    raise row.fault(
                        f'the design "{record["design"]}" has {_listed(levels)} here, but {_listed(before)} before; '
                        "give --factor only for columns that have one value for each design"
                    )
    for designs in sweeps.values():
        seen: dict[frozenset[tuple[str, str]], str] = {}
        for design, levels in designs.items():
            if (twin := seen.setdefault(frozenset(levels.items()), design)) != design:
                raise BakeoffError(
                    f'the designs "{twin}" and "{design}" both have {_listed(levels)}; add a --factor for the column '
                    "that tells them apart, or give each file a name as NAME=PATH"
                )
    return sweeps


def _listed(levels: Levels) -> str:
    return ", ".join(f"{factor} {level}" for factor, level in levels.items())
