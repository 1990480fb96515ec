"""What was read, so that a user can check it against the harness's own figures."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.core.tables import Row
from bakeoff.inputs.outcomes.parts import CREDIT, Part

_NAMED = 4


def title_of(parts: Sequence[Part]) -> str:
    names = list(dict.fromkeys(part.given.name or part.given.path.resolve().name for part in parts))
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def _score(part: Part, record: Row) -> float | None:
    """`correct` is only whether the credit is full."""
    score: float | None = record.get(CREDIT if part.log or part.metric == "correct" else part.metric, record[CREDIT])
    return score


def what_was_read(parts: Sequence[Part]) -> list[Row]:
    """A row for each format and design, over all its episodes: also those of questions that another design lacks."""
    episodes: dict[tuple[str, str], list[tuple[Part, Row]]] = defaultdict(list)
    for part in parts:
        for record in part.records:
            episodes[part.format, record["design"]].append((part, record))
    rows = []
    for (layout, design), own in episodes.items():
        scored = [(part, record) for part, record in own if record[CREDIT] is not None]
        scores = [_score(part, record) for part, record in scored]
        tokens = [record["tokens"] for _, record in scored if record.get("tokens") is not None]
        rows.append(
            {
                "format": layout,
                "design": design,
                "metric": ", ".join(dict.fromkeys(part.metric for part, _ in own)),
                "items": len({(record["split"], record["item_id"]) for _, record in own}),
                "repeats": 1 + max(record["repeat"] for _, record in own),
                "episodes": len(scored),
                "total": float(sum(filter(None, scores))),
                "missing": len(own) - len(scored),
                "tokens": sum(tokens) if tokens else None,
            }
        )
    return rows
