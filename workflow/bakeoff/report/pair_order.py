"""The one order in which the report names each pair: `design_b` against `design_a`."""

from collections.abc import Collection

from bakeoff.core.metrics import COST_RATIOS
from bakeoff.core.tables import Row

_OPPOSITE = {"a_better": "b_better", "b_better": "a_better"}


def with_baseline_second(pair: Row, gated: Collection[tuple[str, str]]) -> Row:
    """The gate sets a design against its baseline, whichever was read first. `gated` has each with its baseline."""
    return _turned(pair) if (pair["design_a"], pair["design_b"]) in gated else pair


def _turned(pair: Row) -> Row:
    def minus(name: str) -> float | None:
        return None if pair[name] is None else -pair[name]

    def inverse(name: str) -> float | None:
        return 1 / pair[name] if pair[name] else None

    turned = {name: minus(name) for name in ("difference", "tokens_difference")}
    for stem in ("design", "only"):
        turned |= {f"{stem}_a": pair[f"{stem}_b"], f"{stem}_b": pair[f"{stem}_a"]}
    for stem in ("difference", "corrected", "equivalence"):
        turned |= {f"{stem}_low": minus(f"{stem}_high"), f"{stem}_high": minus(f"{stem}_low")}
    for stem in COST_RATIOS.values():
        turned |= {stem: inverse(stem), f"{stem}_low": inverse(f"{stem}_high"), f"{stem}_high": inverse(f"{stem}_low")}
    relative = pair["relative_difference"]
    turned["relative_difference"] = None if relative in (None, -1) else -relative / (1 + relative)
    return pair | turned | {"verdict": _OPPOSITE.get(pair["verdict"], pair["verdict"])}
