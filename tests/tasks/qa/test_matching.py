import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.tasks.calculator import calculator
from bakeoff.tasks.qa.extraction import extract
from bakeoff.tasks.qa.grading import match
from bakeoff.tools.tool import Tool


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It is far.\nAnswer: Paris", "Paris"),
        ("Answer: Rome\nNo, wait.\n**Final Answer:** Paris\nHope that helps.", "Paris"),
        ("Answer:\n\n**Paris**", "Paris"),
        ("答え：東京。", "東京"),
        ("So the answer is 42.", "42."),
        (r"Answer: $\boxed{42}$", "42"),
        ("Paris", "Paris"),
        ("It may well be Paris, though some say Rome, and others say Madrid.", None),
        ("Answer:", None),
        ("", None),
    ],
)
def test_the_short_answer_is_extracted(reply, answer):
    found = extract(reply)
    assert (found.text if found and found.stated else None) == answer


@pytest.mark.parametrize(
    ("answer", "gold", "exact", "f1"),
    [
        ("the Eiffel Tower.", "Eiffel tower", True, 1),
        ("Barack Hussein Obama", "Barack Obama", False, 0.8),
        ("yes it is", "yes", False, 0),
        ("$2,125.00", "2125", True, 1),
        ("18 dollars", "18", True, 1),
        ("1/2", "0.5", True, 1),
        ("1.5", "15", False, 0),
        ("3", "-3", False, 0),
        ('"1.5"', "15", False, 0),
        ("18 million", "18", False, 2 / 3),
        ("18 or 19", "18", False, 0.5),
        ("1.5 million", "15 million", False, 0),
        ("-5 degrees", "5 degrees", False, 0),
        ("F16 jets, 1,200", "F-16 jets, 1200", True, 1),
        ("20 June", "20", False, 2 / 3),
        ("18 eggs/day", "18", True, 1),
        ("18個", "18", True, 1),
        ("A", "A", True, 1),
        ("the", "A", False, 0),
        ("C#", "C++", True, 1),
        ("伊勢湾入口", "伊勢湾の入口", False, 10 / 11),
        ("「NHK」放送", "NHK", False, 0.5),
        ("港口旁", "港口旁。", True, 1),
    ],
)
def test_exact_match_and_f1(answer, gold, exact, f1):
    assert match(answer, gold) == (exact, pytest.approx(f1))


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("$1,200 × 2 =", "2400"),
        ("2^10", "1024"),
        ("1/3", "0.333333333333"),
        ("20% * 50", "10"),
        ("max(1,200)", "200"),
    ],
)
def test_the_calculator_does_arithmetic(expression, result):
    assert calculator(expression) == result


@pytest.mark.parametrize(
    "expression",
    ["9**9**9**9", "__import__('os')", "1/0", "(" * 190 + "1", "1e999", "2 #E1", "(-8)**0.5", "'a' * 9", "1+" * 900],
)
def test_the_calculator_refuses_all_else(expression):
    assert not Tool(calculator)({"expression": expression}).ok


@given(st.text("0123456789+-*/^().,%e ", max_size=30) | st.text())
def test_no_text_makes_the_calculator_or_the_scorer_fail(text):
    assert Tool(calculator)({"expression": text}).text
    assert 0 <= match(text[::-1] or "x", text or "x")[1] <= 1
