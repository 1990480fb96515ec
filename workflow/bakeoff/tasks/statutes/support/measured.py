"""How well support tells faithful descriptions from fabricated ones, as ``benchmarks/support.py`` measures it."""

from typing import NamedTuple

EXTRA_MODULES = ("safetensors", "tokenizers")
# A citation whose support is below this is called unsupported.
THRESHOLD = 0.4


class Figures(NamedTuple):
    """`low` and `high` bound the AUC at 95%, by item. All but `null` count only the labels that got a score."""

    auc: float
    low: float
    high: float
    faithful: int
    false_alarms: int
    fabricated: int
    missed: int
    null: int


# "asked" is the language of the question, and "written" that of the description: a model may answer in the other.
WITH_EXTRA = {
    "pooled": Figures(0.90, 0.82, 0.96, faithful=58, false_alarms=3, fabricated=32, missed=12, null=2),
    "asked ja": Figures(0.95, 0.87, 1.00, faithful=29, false_alarms=2, fabricated=18, missed=5, null=2),
    "asked en": Figures(0.85, 0.68, 0.97, faithful=29, false_alarms=1, fabricated=14, missed=7, null=0),
    "written ja": Figures(0.95, 0.89, 0.99, faithful=38, false_alarms=2, fabricated=19, missed=6, null=0),
    "written en": Figures(0.83, 0.64, 0.97, faithful=20, false_alarms=1, fabricated=13, missed=6, null=0),
}
WITHOUT_EXTRA = {
    "pooled": Figures(0.95, 0.89, 0.99, faithful=38, false_alarms=2, fabricated=19, missed=6, null=35),
    "asked ja": WITH_EXTRA["asked ja"],
    "asked en": Figures(0.89, 0.62, 1.00, faithful=9, false_alarms=0, fabricated=1, missed=1, null=33),
    "written ja": WITH_EXTRA["written ja"],
}

_ALL = WITH_EXTRA["pooled"]
CAVEAT = (
    f"Support is experimental: on {_ALL.faithful + _ALL.fabricated} model-labelled descriptions, which also guided "
    f"its design, a threshold of {THRESHOLD} missed {_ALL.missed} of {_ALL.fabricated} fabricated ones and wrongly "
    f"flagged {_ALL.false_alarms} of {_ALL.faithful} faithful ones (AUC {WITH_EXTRA['written ja'].auc:.2f} in "
    f"Japanese and {WITH_EXTRA['written en'].auc:.2f} in English, which is scored only with the support extra)."
)
