"""The figures. Each is a module whose `draw(results)` gives a drawing, or None where it has no data."""

import warnings
from pathlib import Path

import matplotlib.style

from bakeoff.core.files import atomic, write_json
from bakeoff.report.figures import (
    accuracy_cost,
    bounds,
    breakdowns,
    conditions,
    differences,
    errors,
    grounded,
    nodes,
    noise,
)
from bakeoff.report.figures.canvas import style
from bakeoff.report.results import CAPTIONS, ResultsFolder

FIGURES = {
    "bounds": bounds.draw,
    "accuracy_cost": accuracy_cost.draw,
    "differences": differences.draw,
    "nodes": nodes.draw,
    "errors": errors.draw,
    "grounded": grounded.draw,
    "breakdowns": breakdowns.draw,
    "noise": noise.draw,
    "conditions": conditions.draw,
}

# Left to itself, Matplotlib stamps each file with the date and its own address.
_METADATA = {"svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]), "png": {"Software": None}}


def draw_all(out: Path) -> None:
    results, folder = ResultsFolder(out), out / CAPTIONS.parent
    captions, written = [], set()
    # Starting from the defaults keeps a user's matplotlibrc out of the result.
    with matplotlib.style.context(["default", style()]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, draw in FIGURES.items():
            if (drawing := draw(results)) is None:
                continue
            for suffix, metadata in _METADATA.items():
                written.add(path := folder / f"{name}.{suffix}")
                with atomic(path) as partial:
                    drawing.figure.savefig(partial, format=suffix, metadata=metadata)
            captions.append(
                {"name": name, "section": drawing.section, "title": drawing.title, "caption": drawing.caption}
            )
    # Only our own files go, since `bakeoff compare --out` may name a folder that has other figures in it.
    ours = {*FIGURES, *(entry["name"] for entry in results.captions)}
    for stale in {path for suffix in _METADATA for path in folder.glob(f"*.{suffix}") if path.stem in ours} - written:
        stale.unlink()
    write_json(out / CAPTIONS, captions)
