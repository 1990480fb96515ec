"""studies/frameworks: its scorer. tests/frameworks/test_replicate.py runs it."""

import runpy

import pytest

from study_folder import ROOT

WHO, WHICH, IS_IT = "Who lit the lamp?", "Which is older, Gull Rock or Skerry Light?", "Is Gull Rock a lighthouse?"


@pytest.mark.parametrize(
    ("question", "gold", "answer", "correct", "alone"),
    [
        (WHO, "Ada Voss", "Ada Voss.", True, True),
        (WHO, "Ada Voss", "I read two pages.\n\n**Answer:** ada voss", True, True),
        (WHO, "Ada Voss", "The lamp was lit by Ada Voss in 1887.", True, False),
        (WHO, "Ada Voss", "One page names Ada Voss. So the answer is Ben Holt.", False, False),
        (WHO, "Ada", "Answer: Adam", False, False),
        (WHO, "Ada Voss", "", False, False),
        (WHICH, "Gull Rock", "Gull Rock is older than Skerry Light.", True, False),
        (WHICH, "Gull Rock", "Skerry Light is older than Gull Rock.", False, False),
        (WHICH, "Gull Rock", "Skerry Light is older. Gull Rock came later.", False, False),
        (WHICH, "Gull Rock", "Gull Rock is of 1950. Skerry Light is of 1940. So Skerry Light is older.", False, False),
        (WHICH, "Gull Rock", "Between Gull Rock and Skerry Light, Skerry Light is older.", False, False),
        (WHICH, "Gull Rock", "Based on the search results:\n\nGull Rock is older.", True, False),
        (WHICH, "Gull Rock", "I could not find when Gull Rock was built.", False, False),
        (WHO, "Ada Voss", "Answer: “Ada Voss”\n\nThis answer is based on the search.", True, True),
        (WHO, "Ada Voss", "It was Ada Voss’s doing.", True, False),
        (WHO, "2 March 1972", "Answer: March 2, 1972", True, True),
        (WHO, "1990–1995", "1990-1995", True, True),
        (IS_IT, "no", "No information was found.", False, False),
        (IS_IT, "no", "Based on the search results, no, it is not.", True, False),
        (IS_IT, "no", "No, it is an island.", True, False),
        (IS_IT, "no", "Yes, there is no doubt.", False, False),
    ],
)
def test_short_answers_and_prose_are_scored_by_one_rule(question, gold, answer, correct, alone):
    score = runpy.run_path(str(ROOT / "studies/frameworks/scorer.py"))["score"]
    assert score(answer, [gold], question) == {"correct": correct, "gold_alone": alone}
