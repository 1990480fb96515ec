"""Writes a fictional corpus and questions on it, in HotpotQA's layout: `python make_questions.py FILE`.

Each question has three documents of its own: a product, the firm that makes it, and that firm's town. So questions are
independent, and no test question names anything that a dev question does.
"""

# ruff: noqa: SIM905
import json
import random
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

SEED = 0
SIZES = {"dev": 200, "test": 120}

STARTS = "Bal Bren Cal Cor Dal Dun El Fen Gal Hol Kel Lan Mar Mor Nor Pel Quin Ros Sel Tal Tor Ul Var Wen".split()
MIDDLES = "a e i o u ar en il or".split()
ENDS = "bry dale den ford ley mek mont nick rin sary ston tha vik wick".split()
KINDS = "kettle lamp clock".split()
FIRMS = "Works Foundry Forge".split()
CROPS = "plums apples pears cherries barley hops walnuts onions olives grapes".split()

# The documents that answer a question, the fact that it asks for, and its wordings.
FORMS = [
    (["town"], "crop", [
        "What is grown in {town}?",
        "Which crop is {town} known for?",
        "Name the crop of {town}.",
    ]),
    (["product"], "firm", [
        "Which firm makes the {product}?",
        "The {product} is a product of which firm?",
        "Name the maker of the {product}.",
    ]),
    (["firm"], "year", [
        "When did {firm} open?",
        "In which year was {firm} founded?",
        "{firm} has been in business since when?",
    ]),
    (["town"], "river", [
        "On which river does {town} lie?",
        "Which river flows through {town}?",
        "Name the river at {town}.",
    ]),
    (["product", "firm"], "year", [
        "When did the firm that makes the {product} open?",
        "In which year was the maker of the {product} founded?",
        "The {product} comes from a firm that opened in which year?",
    ]),
    (["product", "firm"], "town", [
        "In which town is the maker of the {product}?",
        "Where is the firm that makes the {product} based?",
        "Name the home town of the firm behind the {product}.",
    ]),
    (["firm", "town"], "river", [
        "On which river lies the town where {firm} is based?",
        "Which river flows through the home town of {firm}?",
        "{firm} is in a town on which river?",
    ]),
    (["firm", "town"], "crop", [
        "What is grown in the town where {firm} is based?",
        "Which crop is the home town of {firm} known for?",
        "{firm} is in a town that grows what?",
    ]),
]  # fmt: skip
# With more words in common, or a year twice, a search for a document's text would find its kind and not what it names.
DOCUMENTS = {
    "product": "{firm} makes the {product}.",
    "firm": "{firm}, of {town}, opened in {year}.",
    "town": "{town} lies on the river {river} and grows {crop}.",
}


def questions(seed: int = SEED) -> Iterator[dict[str, Any]]:
    draw = random.Random(seed)
    names = sorted({"".join(parts) for parts in product(STARTS, MIDDLES, ENDS)})
    draw.shuffle(names)
    years = draw.sample(range(1600, 2000), sum(SIZES.values()))
    for split, size in SIZES.items():
        for number in range(size):
            facts = {
                "product": f"{names.pop()} {draw.choice(KINDS)}",
                "firm": f"{names.pop()} {draw.choice(FIRMS)}",
                "town": names.pop(),
                "river": names.pop(),
                "crop": draw.choice(CROPS),
                "year": str(years.pop()),
            }
            evidence, asked, wordings = FORMS[number % len(FORMS)]
            yield {
                "id": f"{split}-{number:03}",
                "split": split,
                "type": "one_hop" if len(evidence) == 1 else "two_hop",
                "question": draw.choice(wordings).format_map(facts),
                "answer": facts[asked],
                "context": [[facts[name], [text.format_map(facts)]] for name, text in DOCUMENTS.items()],
                "supporting_facts": [[facts[name], 0] for name in evidence],
            }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(json.dumps(row) + "\n" for row in questions()), encoding="utf-8")
