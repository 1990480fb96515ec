"""The replies in replies/ were written for these tests, and are model-labelled."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bakeoff.tasks.qa.grading import failing_golds, grade_reply, kind_of
from bakeoff.tasks.qa.kinds import algebra
from bakeoff.tasks.settings import Scoring
from study_folder import ROOT

CHOICE = "Which gas do leaves take in?\nA. neon\nB. carbon dioxide\nC. argon\nD. helium"
FORMS = [
    "{}",
    "Answer: {}",
    "Let me see.\n**Final Answer:** {}\n\nHope that helps!",
    "So the answer is {}.",
    "<think>Answer: 0</think>\\boxed{{{}}}",
    "<answer>{}</answer>",
    "```\n{}\n```",
    '{{"answer": "{}"}}',
]
forms = st.sampled_from(FORMS)
# Right, and not credited: each is too close to a wrong answer, or too rare for a rule.
MISSED = {
    "| Answer | 48 |",
    "Answer: 1 in 5",
    "Thought: I know it.\nAction: Finish[60]",
    "Answer: No, but he wrote a lot.",
    "Answer: Yes, although cooks call it a vegetable.",
    "Answer: Ghent, Belgium",
    "Un hexagone a 6 côtés.",
    "Result: Rhône",
    "Conclusion: Rhône",
    "A: Rhône",
    "Answer: the Rhône River",
    "Answer: 72\n\nActually, this is a classic subtraction problem.",
    "He baked 120 rolls and sold 48 of them, so that 72 rolls remain.",
    "Answer: Fe³⁺",
    "Answer: 3 out of 8",
}


def rows(name):
    return [json.loads(line) for line in (Path(__file__).parent / "replies" / name).read_text("utf-8").splitlines()]


def credited(reply, gold, question="What is it?", rule="auto"):
    return grade_reply(reply, [gold], question, Scoring(correct=rule)).correct


@pytest.mark.parametrize("name", ["answers.jsonl", "forms.jsonl"])
def test_replies_that_the_release_misjudged_are_judged_as_labelled(name):
    def verdict(row):
        return credited(row["reply"], row["gold"], row["question"], "f1" if row["kind"] == "f1_cjk" else "auto")

    assert [row for row in rows(name) if verdict(row) != row["should_be_correct"]] == []


@pytest.mark.parametrize("row", rows("habits.jsonl"), ids=lambda row: row["kind"])
def test_a_models_habits_neither_cost_a_right_answer_nor_excuse_a_wrong_one(row):
    given = [reply for reply in row["right"] + row["wrong"] if credited(reply, row["gold"], row["question"])]
    assert given == [reply for reply in row["right"] if reply not in MISSED]


MILLIONS, OPENED = "What was the capex (in USD millions)?", "When did it open?"


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        (
            MILLIONS,
            "$1577.00",
            "1,577|$1,577M|$1577m|1,577 MM|$1.577B|USD 1,577 million|1,577 million USD|1577 USD millions"
            "|$1,577 (in millions)|1,577 (USD millions)|$1,577,000,000|**$1,577 million**|1577 millions of dollars",
            "1,577 thousand|1.577 thousand|$1,577B|€1,577 million|1,577 (in billions)|1,577,000|1.577|-1,577 million"
            "|about $1,577 million|1,577 million or more|1577%",
        ),
        (MILLIONS, "$1,577 million", "1577|$1.577bn", "1.577|1577 billion"),
        (MILLIONS, "1577000000", "$1,577 million|1577000000", "1577 billion"),
        (MILLIONS, "2", "two million dollars", "two billion"),
        ("What were sales, in thousands of euros?", "5000", "€5 million|5,000 thousand", "5 thousand|$5 million"),
        ("How many million people live there?", "8.4", "8.4 million|8,400,000 people", "8.4 billion"),
        ("What is the debt ($bn)?", "4.2", "$4.2 billion|4,200 million", "4.2 million"),
        ("Sales are in millions.\n\nHow many shops are there?", "12", "12", "12 million"),
        ("Sales, in thousands, were 5. What is that in dollars?", "5000", "5 thousand", "5,000,000"),
        ("What is 5,000,000 in millions?", "5", "5 million", "5,000,000"),
        ("The table shows sales in thousands. How many shops are there?", "3", "3", "3 thousand|3000 shops"),
        ("Sales, in thousands, were 5. Give that in dollars.", "5000", "5 thousand", "$5,000,000"),
        ("If sales are 300 (in millions), what are they per share?", "5", "$5", "$5 million"),
        ("Answer in USD millions. What was the FY2018 capex?", "5", "$5 million", "$5 billion"),
        ("How many thousand hours does it take?", "17", "17 thousand hours|17,000 hours", "17000"),
        ("Prices have two decimal places. What is the mean count?", "5", "5.0", "5.004"),
        ("What is the margin? Round to one decimal place.", "0.1234", "12.34%", "12.4%"),
        ("What is the population?", "45", "45", "45.000"),
        ("What is 22.5 doubled?", "45", "45.000", "45,000"),
        ("How many litres are left?", "45.000", "45.000 litres|45", "45,000"),
        ("Which towns does it serve, north to south?", "Holm, Voe", "Holm, Voe", "Voe, Holm"),
        ("Which towns does it serve? List them by population.", "Holm, Voe", "Holm, Voe", "Voe, Holm"),
        ("What are the values of x, y?", "2, 3", "2, 3", "3, 2"),
        ("What are the RGB values of orange?", "255, 165, 0", "255, 165, 0", "0, 165, 255"),
        ("What is the list after one swap?", "a, c, b", "a, c, b", "a, b, c"),
        ("List the primes that divide 30.", "2, 3, 5", "5, 3 and 2", "2, 3"),
        ("What does it cost?", "5", "$5", "$5m|$5B"),
        ("How long is it? (Unit: m)", "5", "5 m|5 metres", "5 km|5 kg"),
        ("What is the margin? Round to one decimal place.", "1.9%", "1.94%|1.85%|1.9", "1.95%|2%|-1.94%"),
        ("Round 3.14159 to two decimal places.", "3.14", "3.14", "3.14159"),
        ("What is the ratio?", "0.67", "0.670", "0.6667"),
        ("¿Cuántas cajas hay?", "45000", "45.000|45.000 cajas", "45"),
        ("Wie viele Kisten sind es?", "45.000", "45000|45.000 Kisten", "45"),
        ("¿Cuánto es 9 entre 8?", "1.125", "9/8|1.125 litros", "1125"),
        (MILLIONS, "1577", "1577 ($1.577 billion)", "1577 (in millions of euros)"),
        ("Combien de caisses reste-t-il ?", "45", "45", "45.000"),
        ("How many crates are there?", "45", "45.0|45.00", "45.000"),
        ("How many litres are left?", "1.125", "1.125 litres", "1125"),
        (
            OPENED,
            "1987-03-14",
            "14/03/1987|3/14/1987|14.03.1987|14-Mar-1987|Saturday, March 14, 1987|It opened on 03/14/1987.",
            "March 1987|1987|14 March|Monday, March 14, 1987|14/03/1987 or 15/03/1987|before 14/03/1987|14/03/87",
        ),
        (OPENED, "1987-03-04 00:00:00", "4 March 1987", "03/04/1987|04/03/1987|3 April 1987"),
        (OPENED, "03/04/1987", "3/4/1987", "4 March 1987|3 April 1987|04/03/1987"),
        ("When did it open (DD/MM/YYYY)?", "03/04/1987", "1987-04-03", "1987-03-04"),
        (OPENED, "March 1987", "Mar. 1987", "1 March 1987|March 1988"),
        ("Convert March 14, 1987 to ISO 8601.", "1987-03-14", "1987-03-14", "March 14, 1987"),
        ("In which season?", "2003-04", "2003-04", "April 2003"),
        (
            "Which towns does the ferry serve?",
            "Skerry, Holm, Voe",
            "Voe; Holm; Skerry|Holm, Voe, and Skerry.|\n- Voe\n- Holm\n- Skerry",
            "Voe, Holm, Holm|Voe, Holm, Skerry, Wick|Voe, Holm or Skerry|Voe, Holm, not Skerry",
        ),
        ("Who were the founders?", "Ada Voss and Bo Holm", "Bo Holm, Ada Voss", "Bo Voss and Ada Holm"),
        ("Which are the two largest towns, from north to south?", "Holm, Voe", "Holm and Voe", "Voe, Holm"),
        ("What are x and y?", "2, 3", "2, 3", "3, 2"),
        ("What is the play called?", "Romeo and Juliet", "Romeo & Juliet", "Juliet and Romeo"),
        ("Give the years as a list.", "[2011, 2013]", "2011, 2013|[2011,2013]", "2013, 2011|2011 or 2013"),
    ],
)
def test_an_answer_is_read_as_its_question_says(question, gold, right, wrong):
    given = [one for one in f"{right}|{wrong}".split("|") if credited(f"Answer: {one}", gold, question)]
    assert given == right.split("|")


RETURNS, SSO = "How long do I have to return an item?", "Which plan includes SSO?"


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        (
            RETURNS,
            "30 days",
            [
                "You can return an item within 30 days of delivery. Keep the receipt!",
                "Thanks! You have 30 days to do so.",
            ],
            [
                "You can return an item within 30 weeks of delivery.",
                "You can return an item within 14 days. A refund takes 30 days. Keep the receipt!",
                "You cannot return an item after 30 days, as it is far too late by then.",
                "You have somewhere between 14 and 30 days to return an item.",
            ],
        ),
        (
            SSO,
            "Enterprise",
            [
                "SSO is included in the Enterprise plan.",
                "SSO is on our **Enterprise** plan. Would you like to upgrade?",
            ],
            [
                "SSO is included in the Basic, Team and Enterprise plans.",
                "SSO is included in the Team plan. Enterprise adds audit logs on top.",
                "SSO is included in the Enterprise Plus plan.",
                "SSO is included in the Enterprise plan. Actually, it is the one below that.",
                "SSO is probably included in the Enterprise plan.",
                "SSO is included in the Enterprise plan.\nAnswer: Team",
            ],
        ),
        (
            "What is 0 plus 1?",
            "1",
            ["Sure! It comes to **1**. Anything else?"],
            ["I was given 0 plus 1. Anything else?"],
        ),
        ("Which is larger, Oslo or Bergen?", "Oslo", [], ["Of Oslo vs Bergen, the larger city is the western one."]),
    ],
)
def test_in_prose_a_gold_counts_where_the_answering_sentence_states_it(question, gold, right, wrong):
    assert [one for one in right + wrong if grade_reply(one, [gold], question, Scoring(prose=True)).correct] == right


def test_prose_credits_no_reply_that_is_labelled_wrong():
    wrong = [(row["reply"], row) for row in rows("answers.jsonl") + rows("forms.jsonl") if not row["should_be_correct"]]
    wrong += [(reply, row) for row in rows("habits.jsonl") for reply in row["wrong"]]
    rule = Scoring(prose=True)
    assert [reply for reply, row in wrong if grade_reply(reply, [row["gold"]], row["question"], rule).correct] == []


@pytest.mark.parametrize(
    ("gold", "question", "rule", "kind"),
    [
        (["36.0"], "", "auto", "number"),
        (["$1,250"], "", "auto", "number"),
        (["x^2 + 1"], "", "auto", "expression"),
        (["True"], "", "auto", "yes_no"),
        (["B"], CHOICE, "auto", "choice"),
        (["argon"], CHOICE, "auto", "choice"),
        *(
            ([name], "", "auto", "text")
            for name in ("12 Angry Men", "F-16", "AC/DC", "1987-88", "007", "C++", "e-mail")
        ),
        (["3.10"], "", "text", "text"),
        (["Paris"], "", "number", "text"),
        (["36"], "", "f1", "f1"),
        ([], "", "auto", "none"),
        (None, "", "auto", "none"),
    ],
)
def test_the_kind_is_the_golds_unless_the_study_states_one_that_fits(gold, question, rule, kind):
    assert kind_of({"gold": gold, "question": question}, Scoring(correct=rule)) == kind


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        ("What is 12 times 3?", "36", "12 times 3 equals 36.", "12 times 3 is not 36."),
        ("Simplify x + x + 1.", "2x+1", "x + x + 1 simplifies to 1 + 2x.", "x + x + 1"),
        ("What is 2^{10}?", "1024", "2^{10} is 1024", "2^{10}"),
    ],
)
def test_repeating_the_question_neither_spoils_an_answer_nor_is_one(question, gold, right, wrong):
    assert [credited(f"Answer: {answer}", gold, question) for answer in (right, wrong)] == [True, False]


def test_a_stated_kind_decides_the_verdict():
    assert [credited("Answer: 3.1", "3.10", rule=rule) for rule in ("auto", "text")] == [True, False]


def test_golds_that_cannot_be_credited_are_named():
    golds = {"fine": ["36"], "lines": ["a\nb"], "tag": ["the <think> tag"], "one_of_two": ["x", " "], "none": []}
    questions = pl.DataFrame({"question_id": list(golds), "question": "What?", "gold": list(golds.values())})
    assert failing_golds(questions, Scoring()) == ["tag", "one_of_two"]


@pytest.mark.parametrize("rule", ["auto", "exact_match", "f1"])
@pytest.mark.parametrize("reply", ['{"query": "Ghent"}', '{"action": "search", "action_input": "Ghent"}'])
def test_a_tool_call_is_no_answer_by_any_rule(reply, rule):
    assert grade_reply(reply, ["Ghent"], "Where?", Scoring(correct=rule)) == (None, False, 0, False, False)


def test_without_gold_the_answer_is_still_extracted_for_a_scorer():
    assert grade_reply("Answer: Ada", [], "Who?", Scoring()) == ("Ada", None, None, False, True)


@pytest.mark.parametrize("rule", ["auto", "exact_match", "f1"])
@pytest.mark.parametrize("reply", ["Wrong answer: B", "Answer: A or Answer: B", "Answer: A\nAnswer: B"])
def test_a_label_that_is_denied_or_has_a_rival_is_wrong_by_any_rule(reply, rule):
    assert not credited(reply, "B", CHOICE, rule)


@pytest.mark.parametrize("rule", ["auto", "exact_match"])
@pytest.mark.parametrize(
    "reply",
    [
        "It is the capital.\n\n---\nAnswer: Paris",
        "I checked whether it is Rome or not\nAnswer: Paris",
        "Some think the answer is Rome. I doubt that.\nAnswer: Paris",
        "Answer: Paris\nThe answer is Paris because it is the capital.",
        "Answer: Paris\nThis answer is 100% certain.",
        "Answer: Paris\nPerhaps the most visited city, by U.S. or other tourists.",
        "答え：Paris\n回答は以上です。",
        "*Answer: Paris*",
        "**Answer: **\nParis",
        "Answer:\nParis\nConfidence: high",
        "Answer:\nParis\n---",
        "Answer:\nParis\n- it is the capital",
    ],
)
def test_what_the_release_rightly_credited_is_still_credited(reply, rule):
    assert credited(reply, "Paris", rule=rule)


@given(st.text(min_size=1, max_size=300).filter(str.strip), st.sampled_from(["auto", "exact_match", "f1"]))
def test_a_reply_that_is_the_gold_is_right(gold, rule):
    assume(not {"\u200b", "\ufeff"} & set(gold))
    assert credited(gold, gold, rule=rule)
    assert credited(f"Let me see.\nAnswer: {gold}", gold, rule=rule)


@st.composite
def numbers(draw):
    """A value, and one way to write it. Few digits, so that two often differ only in a point, a sign or a slash."""
    above, sign = draw(st.sampled_from([1, 2, 5, 12, 15, 25, 125, 1250, 12500])), draw(st.sampled_from(["", "-"]))
    if draw(st.booleans()):
        below = draw(st.sampled_from([2, 3, 5, 25]))
        return Fraction(f"{sign}{above}/{below}"), f"{sign}{above}/{below}"
    value = Decimal(f"{sign}{above}").scaleb(draw(st.sampled_from([0, 0, -1, -2, -3, -9, 3])))
    return Fraction(value), format(value, draw(st.sampled_from(["f", ",f", "e"])))


@settings(max_examples=500)
@given(numbers(), numbers(), forms)
def test_two_numbers_match_only_if_they_are_equal(gold, answer, form):
    assert credited(form.format(gold[1]), gold[1])
    assert credited(form.format(answer[1]), gold[1]) == (gold[0] == answer[0])


@given(numbers(), forms)
def test_a_number_never_matches_its_negative(gold, form):
    other = gold[1].removeprefix("-") if gold[0] < 0 else f"-{gold[1]}"
    assert not credited(form.format(other), gold[1])


@settings(max_examples=300)
@given(
    st.permutations(["A", "B", "C", "D"]),
    st.sampled_from(["{0}", "({0})", "Option {0}", "{0}. {1}", "{1}"]),
    st.sampled_from([" or ", ", ", " and ", "/"]),
    forms,
)
def test_an_option_matches_only_itself_and_only_alone(letters, style, joint, form):
    texts = {"A": "neon", "B": "carbon dioxide", "C": "argon", "D": "helium"}
    gold, other = (style.format(letter, texts[letter]) for letter in letters[:2])
    assert credited(form.format(gold), letters[0], CHOICE)
    for wrong in (other, gold + joint + other, other + joint + gold):
        assert not credited(form.format(wrong), letters[0], CHOICE)


@given(
    st.permutations(["<", ">", "<=", ">=", "=", "!=", "+", "-", "*", "/", "^"]),
    st.sampled_from(["n {} 5", "x{}y", "7{}3", "{}50K", "count {} limit", "AB{}"]),
    forms,
)
def test_two_operators_never_match(operators, phrase, form):
    gold, other = (phrase.format(operator) for operator in operators[:2])
    assert not credited(form.format(other), gold)


PIECES = [
    *("Answer:", "the answer is ", "\\boxed{", "}", "{", '"answer":', '"', "```", "\n", " ", "<think>", "</think>"),
    *(
        "1",
        "0",
        "9" * 30,
        "/",
        ".",
        ",",
        "e",
        "-",
        "%",
        "$",
        "(",
        ")",
        "[",
        "]",
        "*",
        "万",
        "十",
        "²",
        "½",
        "٣",
        "million",
    ),
    *("A", "B", " or ", "yes", "=", "\\frac", "≈", "March ", "K", "İ", "ſix", "\x00", "答え："),
]
scraps = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=40)


@settings(max_examples=400)
@given(scraps, st.sampled_from(["36", "0.5", "B", "yes", "x+1", "Skerry", "unanswerable"]) | scraps, forms)
def test_no_reply_and_no_gold_makes_scoring_fail(reply, gold, form):
    grade = grade_reply(form.format(reply), [gold], CHOICE, Scoring())
    assert 0 <= grade.f1 <= 1
    assert grade.readable or not grade.correct


@pytest.mark.parametrize(
    "phrase", ["9", " ", "\n", "*", "$a", "\\boxed{", '{"a":', "Answer: 1\n", "<think>", "a. ", "```\n"]
)
def test_a_reply_that_repeats_itself_for_pages_is_wrong(phrase):
    assert not any(credited("Answer: " + phrase * 20_000 + "z", gold, CHOICE) for gold in ("36", "B", "Skerry"))


@pytest.mark.parametrize(
    "formula", ["9^{9^{9^9}}", "(10^{9999})!", "((x+y+1)^{99})^{99}", "\\sqrt{10^{9000}+1}", "x^{99}+x+1=0"]
)
def test_a_huge_formula_is_refused_by_its_size_and_not_by_the_clock(formula):
    grade = grade_reply(f"Answer: {formula}", ["y=x+1"], "", Scoring())
    assert (grade.correct, grade.readable) == (False, True)


def test_a_comparison_that_runs_out_of_time_is_unread_in_any_thread_and_the_next_is_made(monkeypatch):
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(algebra, "CPU_SECONDS", 0.001)
        slow = "Answer: (x+y+z+1)^{9}(x-y)^{7}=0"
        grade = pool.submit(grade_reply, slow, ["(x+y+z+2)^{9}(x-y)^{7}=0"], "", Scoring()).result()
    assert (grade.correct, grade.readable) == (False, False)
    assert credited("Answer: 7+z", "z+7")


def test_a_reply_is_never_run_as_code(tmp_path):
    code = f"__import__('pathlib').Path('{tmp_path}/ran').touch()"
    assert not credited(f"Answer: {code}", "x+1")
    assert not algebra.equivalent(code, "x+1")
    assert not (tmp_path / "ran").exists()


def test_plain_numbers_need_neither_sympy_nor_a_process():
    code = (
        "import sys, psutil; from bakeoff.tasks.qa.grading import Scoring, grade_reply; "
        "print(grade_reply('Answer: 3/4', ['0.75'], '', Scoring()).correct, 'sympy' in sys.modules, "
        "psutil.Process().children())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False []\n"


def test_real_replies_are_judged_as_their_publishers_judged_them(shared, tmp_path):
    (tmp_path / "replies").symlink_to(shared / "replies")
    output = subprocess.check_output([sys.executable, ROOT / "benchmarks/replies.py", tmp_path], text=True)
    counts = [line.split()[1:4:2] for line in output.splitlines() if not line.startswith(" ")]
    assert [int(agreed) / int(total) >= 0.99 for agreed, total in counts] == [True, True]
