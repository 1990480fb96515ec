"""One rule for short answers and for prose, so that no framework gains by the form in which it answers."""

import re
import string


def _words(text: str) -> str:
    """As HotpotQA compares them, between spaces."""
    words = text.lower().translate(str.maketrans("", "", string.punctuation + "’")).split()
    return f" {' '.join(word for word in words if word not in ('a', 'an', 'the'))} "


def score(answer: str, gold: list[str], question: str) -> dict[str, bool]:
    """The answer is what follows the last "Answer:" or "the answer is", or else the whole reply."""
    marked = re.split(r"(?i)\banswer(?:\W{0,2}:| (?:to [^.\n]{1,40} )?is\b:?)", answer)[-1].strip()
    said, wanted = _words(marked), _words(gold[0])
    if wanted.strip() in ("yes", "no"):
        correct = said.startswith(wanted)
    elif wanted in _words(question):
        # The question offers a choice, and a reply may name both sides. Its first clause says which it takes.
        correct = wanted in _words(re.split(r"(?<=[a-z]{3})\. |\n| than |, (?:while|but|not) ", marked)[0])
    else:
        correct = wanted in said
    return {"correct": correct, "gold_alone": said == wanted}
