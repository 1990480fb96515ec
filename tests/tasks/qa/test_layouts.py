"""Question files in the layouts of well-known sets. The rows are made up."""

import json
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.rows import FileRow
from bakeoff.study.folder import load_study
from bakeoff.tasks.corpus import CORPUS
from bakeoff.tasks.qa.answers import read_gold
from bakeoff.tasks.qa.grading import grade_reply
from bakeoff.tasks.qa.options import Choice, Option, chosen_letters
from bakeoff.tasks.settings import Scoring
from scripted import Say, in_turn
from study_folder import one_episode

CASES = Path(__file__).with_name("questions")
METAL, OPTIONS = "Which is a metal?", ["wax", "tin", "salt"]
LETTERED = f"{METAL}\nA. wax\nB. tin\nC. salt"
LABELLED = [{"text": text, "label": label} for text, label in zip(OPTIONS, "ABC", strict=True)]
KEEPS, WHO = "Ada keeps the light.", "Who keeps it?"
MAY_DECLINE = '\n\nIf the question cannot be answered from the text, answer "unanswerable".'


class Read(NamedTuple):
    asked: list[tuple[str, list[str]]]
    documents: list[tuple[str, str]]
    table: pl.DataFrame
    warnings: str
    preview: list[str]


@pytest.fixture
def read(tmp_path):
    def read(*content, config=None, **settings):
        (first, *_), file = content, tmp_path / "q"
        if isinstance(first, pl.DataFrame):
            first.write_parquet(file)
        else:
            text = first.read_text() if isinstance(first, Path) else first
            file.write_text(text if isinstance(text, str) else "\n".join(map(json.dumps, content)))
        given = {"task": "qa", "questions": {"path": "q", **settings}, "model": {"name": "m"}, "designs": ["cot"]}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(given | (config or {})))
        study = load_study(tmp_path, afresh=True)
        table, task = study.table(QUESTIONS), study.extended
        documents = study.table(CORPUS).select("article", "text").rows() if task.own_tables.prepared else []
        asked = table.select("question", "gold").rows()
        return Read(asked, documents, table, "\n".join(task.warnings(table)), list(task.preview(table)))

    return read


@pytest.mark.parametrize(
    ("name", "question", "gold", "documents"),
    [
        ("body_column.jsonl", "A shed holds four rows of nine crates.\n\nHow many crates are there?", ["36"], []),
        (
            "options_in_columns.csv",
            "Which gas do leaves take in?\nA. neon\nB. carbon dioxide\nC. argon\nD. helium",
            ["B"],
            [],
        ),
        (
            "passage_and_boolean.jsonl",
            "The ferry began in 1890, the bridge in 1932.\n\nis the ferry older than the bridge",
            ["True"],
            [],
        ),
        (
            "aliases_and_paragraphs.jsonl",
            "Who keeps the light?",
            ["Ada Voss", "Voss"],
            [("Light", "Ada Voss keeps it.")],
        ),
        ("bars_in_gold.jsonl", "Differentiate to get 1/x. What was the function?", [r"$\ln |x|+C$"], []),
        ("squad_nested.json", "Who keeps the light?", ["Ada"], [("Light", KEEPS)]),
        ("unanswerable.jsonl", f"Ada keeps it.\n\nWho?{MAY_DECLINE}", ["Ada"], [("t", "Ada keeps it.")]),
    ],
)
def test_no_column_that_a_question_needs_is_dropped(read, name, question, gold, documents):
    found = read(CASES / name)
    assert (found.asked[0], found.documents, found.warnings) == ((question, gold), documents, "")
    assert found.preview[-1].endswith(": none.")


CHOICES = {
    "MMLU-Pro": {"question": METAL, "options": OPTIONS, "answer": "B", "answer_index": 1, "cot_content": "It is tin."},
    "ARC": {"id": "x", "question": {"stem": METAL, "choices": LABELLED}, "answerKey": "B"},
    "ARC, on Hugging Face": {"question": METAL, "choices": {"text": OPTIONS, "label": [*"123"]}, "answerKey": "2"},
    "CommonsenseQA": {
        "answerKey": "B",
        "question": {"question_concept": "m", "choices": LABELLED[::-1], "stem": METAL},
    },
    "OpenBookQA": {"question_stem": METAL, "choices": LABELLED, "answerKey": "B", "fact1": "Tin is one of the metals."},
    "AQuA": {
        "question": METAL,
        "options": ["A)wax", "B)tin", "C)salt"],
        "rationale": "So B, as tin is",
        "correct": "B",
    },
    "MathQA": {"Problem": METAL, "options": "a ) wax , b ) tin , c ) salt", "correct": "b"},
    "JCommonsenseQA": {"q_id": 1, "question": METAL, "choice0": "wax", "choice1": "tin", "choice2": "salt", "label": 1},
    "MedQA": {"question": METAL, "options": dict(zip("ABC", OPTIONS, strict=True)), "answer": "tin", "answer_idx": "B"},
    "AGIEval": {
        "passage": None,
        "question": METAL,
        "options": ["(A)wax", "(B)tin", "(C)salt"],
        "label": "B",
        "answer": None,
    },
    "in a cell": f"question,choices,answer\n{METAL},\"['wax' 'tin' 'salt']\",(b)",
    "between bars": f"question,options,answer\n{METAL},wax | tin | salt,B) tin",
    "in columns": f"Question,Option A,Option B,Option C,Option D,Correct Answer\n{METAL},wax,tin,salt,,Option B",
    "in Japanese": f"問題,選択肢１,選択肢２,選択肢３,正解\n{METAL},wax,tin,salt,Ｂ",
    "lettered already": {"question": LETTERED, "A": "wax", "B": "tin", "C": "salt", "answer": "B"},
    "Parquet": pl.DataFrame([{"question": METAL, "choices": {"label": [*"ABC"], "text": OPTIONS}, "answerKey": "B"}]),
}


@pytest.mark.parametrize("name", CHOICES)
def test_options_are_lettered_and_the_gold_is_the_letter(read, name):
    found = read(CHOICES[name])
    assert (found.asked, found.warnings) == ([(LETTERED, ["B"])], "")


def test_mmlus_own_files_have_no_header(read):
    assert read(f'{METAL},wax,tin,salt,None,B\n"Which, then?",1,2,3,4,D').asked == [
        (f"{LETTERED}\nD. None", ["B"]),
        ("Which, then?\nA. 1\nB. 2\nC. 3\nD. 4", ["D"]),
    ]


def test_dprs_natural_questions_have_no_header_either(read):
    assert read(f"{WHO}\t['Ada', 'Voss']\n \n").asked == [(WHO, ["Ada", "Voss"])]


@pytest.mark.parametrize("options", [["1 : 2", "2 : 3"], ["1.5", "2.5"], ["(1) only", "(2) only"]])
def test_an_option_that_only_looks_labelled_stays_whole(read, options):
    assert read(*indexed("A", options=options)).asked[0][0] == f"{METAL}\nA. {options[0]}\nB. {options[1]}"


def test_musiques_twins_are_one_item_and_each_is_asked_with_its_paragraphs(read):
    rows = [
        {"id": "x", "question": WHO, "answer": "Ada", "answerable": able, "paragraphs": [{"title": "L", "text": text}]}
        for able, text in ((True, KEEPS), (False, "It is old."))
    ]
    found = read(*rows)
    assert found.asked[1] == (f"L\nIt is old.\n\n{WHO}{MAY_DECLINE}", ["unanswerable"])
    assert found.table["item_id"].to_list() == ["x", "x"]


@pytest.mark.parametrize(
    ("second", "settings", "warning"),
    [
        ({"body": ""}, {}, "1 of 2 questions have no body (first: row 2)"),
        ({"choices": [None, "Ada", "Bo"]}, {}, "1 of 2 questions have an empty option"),
        ({"answer": []}, {"ignore": "body"}, '1 of 2 questions list no answer, so their gold is "unanswerable"'),
        ({"answer_1": "Ada", "answer_2": "Voss"}, {}, "never sees answer_1, answer_2."),
        ({"file_name": "a.xlsx"}, {}, "1 of 2 questions name a file in file_name (first: row 2)"),
        ({"reference": "Bo"}, {}, "reference is not taken for the right answer"),
        ({"rationale": "Ada does."}, {"columns": {"passage": "rationale"}}, "shown rationale, which may give"),
    ],
)
def test_what_may_not_be_as_meant_is_warned_of(read, second, settings, warning):
    row = {"question": WHO, "body": KEEPS, "answer": "Ada"}
    assert warning in read(row, row | second, **settings).warnings


def test_hellaswag_asks_how_a_text_goes_on(read):
    row = {"ctx_a": "He lifts the oar.", "ctx_b": "he", "ctx": "He lifts the oar. he", "split": "val", "label": "1"}
    found = read(row | {"endings": ["flies.", "rows.", "melts."]})
    question = "He lifts the oar. he\nWhich option is the most likely continuation?\nA. flies.\nB. rows.\nC. melts."
    assert (found.asked, found.table["split"][0], found.warnings) == ([(question, ["B"])], "test", "")


@pytest.mark.parametrize(
    "layout",
    [
        lambda right, a, b: {"Correct Answer": right, "Incorrect Answer 1": a, "Incorrect Answer 2": b},
        lambda right, a, b: {"target_scores": {right: 1, a: 0, b: 0}},
        lambda right, a, b: {"mc1_targets": {"choices": [right, a, b], "labels": [1, 0, 0]}},
    ],
)
def test_a_right_option_that_always_comes_first_is_moved(read, layout):
    asked = read(*({"question": METAL, **layout(f"tin {n}", "wax", "salt")} for n in range(20))).asked
    assert all(f"\n{letter}. tin" in text for text, (letter,) in asked)
    assert {letter for _, (letter,) in asked} == set("ABC")


def indexed(*answers, options=OPTIONS):
    return [{"question": METAL, "choices": options, "answer": answer} for answer in answers]


@pytest.mark.parametrize(
    ("rows", "stated", "letters"),
    [
        (indexed(0, 2), None, "AC"),
        (indexed(1, "3.0"), None, "AC"),
        (indexed(1, 2), "index_from_0", "BC"),
        (indexed(1, 2), "index_from_1", "AB"),
        (indexed(2, 7, options=[7, 2, 1]), None, "BA"),
        (indexed(2, options=[2, 7, 1]), "text", "A"),
        (indexed("A|C"), None, "AC"),
    ],
)
def test_the_whole_file_tells_how_an_answer_names_its_option(read, rows, stated, letters):
    assert [letter for _, gold in read(*rows, answer_is=stated).asked for letter in gold] == [*letters]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.integers(0, 1), st.permutations(range(6)))
def test_an_index_is_read_as_meant_or_refused(places, first, numbers):
    row, options = FileRow(Path("q"), 1, {}), [Option(str(number)) for number in numbers[:4]]
    try:
        letters = chosen_letters([Choice(row, options, [str(place + first)]) for place in places], "answer", None)
    except BakeoffError as error:
        assert f"index_from_{first}" in str(error)
    else:
        assert letters == [["ABCD"[place]] for place in places]


DATE = {"day": "", "month": "", "year": ""}
SPAN = {"text": "Ada", "answer_start": 0}
OPEN = {
    "TriviaQA": (
        {"Data": [{"Question": WHO, "Answer": {"Value": "Ada", "Aliases": ["Voss", "Ada"]}}], "Split": "train"},
        (WHO, ["Ada", "Voss"]),
    ),
    "NQ-open": ({"question": WHO, "answer": ["Ada", "Voss"]}, (WHO, ["Ada", "Voss"])),
    "MRQA": (
        {"context": KEEPS, "qas": [{"qid": 1, "question": WHO, "answers": ["Ada"]}]},
        (f"{KEEPS}\n\n{WHO}", ["Ada"]),
    ),
    "DROP": (
        {
            "light_1": {
                "passage": KEEPS,
                "qa_pairs": [
                    {
                        "question": WHO,
                        "answer": {"number": "", "date": DATE, "spans": ["Ada", "Bo"]},
                        "validated_answers": [
                            {"number": "0", "date": DATE, "spans": []},
                            {"number": "", "date": {"day": "7", "month": "May", "year": "1890"}, "spans": []},
                        ],
                    }
                ],
            }
        },
        (f"{KEEPS}\n\n{WHO}", ["Ada, Bo", "0", "7 May 1890"]),
    ),
    "DROP, on Hugging Face": (
        {"passage": KEEPS, "question": WHO, "answers_spans": {"spans": ["Ada", "Ada"], "types": ["span", "span"]}},
        (f"{KEEPS}\n\n{WHO}", ["Ada"]),
    ),
    "BoolQ, in SuperGLUE": ({"passage": KEEPS, "question": "Ada?", "label": 1}, (f"{KEEPS}\n\nAda?", ["True"])),
    "MATH": (
        {"problem": "Solve.", "level": "Level 1", "solution": r"Not $\boxed{2}$ but $\boxed{\frac{|a|}{2}\}}$."},
        ("Solve.", [r"\frac{|a|}{2}\}"]),
    ),
    "MATH-500": ({"problem": "Solve.", "solution": r"One and one make $\boxed{2}$.", "answer": "2"}, ("Solve.", ["2"])),
    "SVAMP, joined already": ({"Body": KEEPS, "Question": f"{KEEPS} {WHO}", "Answer": 1}, (f"{KEEPS} {WHO}", ["1"])),
    "RAGAS": (
        {"question": WHO, "contexts": ["A.", KEEPS], "ground_truth": "Ada"},
        (f"A.\n\n{KEEPS}\n\n{WHO}", ["Ada"]),
    ),
    "operands": ({"question": "3 or 5?", "a": 3, "b": 5, "answer": 5}, ("3 or 5?", ["5"])),
    "a place, not a passage": ({"question": WHO, "article": "Article 5 of the rules", "answer": "Ada"}, (WHO, ["Ada"])),
}


@pytest.mark.parametrize("name", OPEN)
def test_a_short_answer_is_found_and_its_working_stays_unseen(read, name):
    assert read(OPEN[name][0]).asked == [OPEN[name][1]]


@pytest.mark.parametrize(
    "content",
    [
        {"question": WHO, "answer": "Ada", "context": {"title": ["Light"], "content": [[KEEPS]]}}
        | {"supporting_facts": {"title": ["Light"], "sent_id": [0]}, "evidences": [["Light", "keeper", "Ada"]]},
        {
            "question": WHO,
            "answer": "Ada",
            "answerable": True,
            "question_decomposition": [{"question": "Of the light?"}],
        }
        | {"paragraphs": [{"idx": 0, "title": "Light", "paragraph_text": KEEPS, "is_supporting": True}]},
    ],
)
def test_supporting_paragraphs_are_the_evidence(read, content):
    found = read(content)
    assert (found.asked, found.documents, found.warnings) == ([(WHO, ["Ada"])], [("Light", KEEPS)], "")
    assert found.table["evidence"].to_list() == [["Light"]]


def test_squad_2_is_the_same_nested_flat_and_saved_by_pandas(read):
    qas = [
        {"id": "a", "question": WHO, "answers": [SPAN], "is_impossible": False},
        {"id": "b", "question": "When?", "answers": [], "plausible_answers": [SPAN], "is_impossible": True},
    ]
    nested = read({"version": "v2.0", "data": [{"title": "Light", "paragraphs": [{"qas": qas, "context": KEEPS}]}]})
    assert nested.asked == [
        (f"{KEEPS}\n\n{WHO}{MAY_DECLINE}", ["Ada"]),
        (f"{KEEPS}\n\nWhen?{MAY_DECLINE}", ["unanswerable"]),
    ]
    cell = "\"{{'text': array({}, dtype=object), 'answer_start': array([0], dtype=int32)}}\"".format
    saved = (
        f"id,title,context,question,answers\na,Light,{KEEPS},{WHO},{cell(['Ada'])}\nb,Light,{KEEPS},When?,{cell([])}"
    )
    assert read(saved)[:2] == read(*(qa | {"title": "Light", "context": KEEPS} for qa in qas))[:2] == nested[:2]


@pytest.mark.parametrize(
    "text",
    [
        r"$\ln |x|+C$",
        "ln|x| + C",
        "2|x|+1",
        "y = |x| - 1",
        "$a|b$",
        r"\left|x\right|^2",
        "x|x|/2",
        r"2\|v\|x",
        "$2|x|y$",
    ],
)
def test_the_bars_of_a_formula_separate_nothing(text):
    assert read_gold(FileRow(Path("q"), 1, {"answer": text}), "answer") == [text]


@pytest.mark.parametrize(
    "text", ["a|b|c", "$5|$6", "$5 | 5 dollars | 5$", "C++|cpp|C plus plus", "1|-1|+1", "$x$|$y$", "log|wood|timber"]
)
def test_other_bars_separate_alternatives(text):
    assert read_gold(FileRow(Path("q"), 1, {"answer": text}), "answer") == [part.strip() for part in text.split("|")]


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ([CASES / "answer_beside_ground_truth.jsonl"], {}, "answer and ground_truth differ.*{answer: ground_truth}"),
        (indexed(1, 2), {}, "may be a place counted from 0 or a place counted from 1; .*questions.answer_is"),
        (indexed(0, 1, 3), {}, 'row 3: answer "3" names none of its 3 options'),
        (indexed("A", "A, B"), {}, 'row 2: answer "A, B" names none'),
        (indexed(["A", "B"]), {}, "lists several options"),
        (indexed("tin", options="wax, tin"), {}, "choices cannot be told apart"),
        ([*indexed("A"), {"question": METAL, "answer": "B"}], {}, "row 2: its answer is the letter B, but"),
        (indexed(""), {}, "answer is empty"),
        ([{"question": WHO, "context": KEEPS, "answers": []}], {}, "no row has an answer"),
        ([{"question": WHO, "answer": {"value": "<unk>", "aliases": []}}], {}, "answer is empty"),
        ([{"question": WHO, "answers_spans": {"spans": ["A", "B"], "types": ["span"] * 2}}], {}, "parts of one answer"),
        ([{"question": WHO, "label": 2}], {}, "label is a number"),
        ([{"problem": WHO, "solution": "We look at the list of keepers, and so find Ada."}], {}, "is worked out"),
        ([{"question_text": WHO, "document_text": KEEPS, "annotations": []}], {}, "use NQ-open"),
        ([{"q": WHO, "a": "Ada"}], {}, r"no column question or .*found: q, a\).*questions.columns"),
        (indexed("A"), {"columns": {"anwser": "answer"}}, '"anwser" is no role; did you mean "answer"'),
        (indexed("A"), {"columns": {"options": "choises"}}, 'has no column "choises"; did you mean "choices"'),
        (indexed("A"), {"template": "{{ question }} {{ answer }}"}, "answer holds the answer"),
        (indexed("A"), {"template": "{{ question }} {{ bdy }}"}, 'template: q has no column "bdy"'),
        (indexed("A"), {"template": "{{ question "}, "questions.template, line 1"),
        (indexed("A"), {"template": "Guess."}, "names no column"),
        (indexed("A"), {"template": "{{ question.stem }}"}, "row 1: questions.template fails"),
    ],
)
def test_a_doubtful_layout_is_refused_with_its_cause(read, content, settings, cause):
    with pytest.raises(BakeoffError, match=cause):
        read(*content, **settings)


def test_columns_name_the_roles_of_any_other_layout(read):
    row = {"Key": 7, "qa": {"Ask": METAL, "Right": "tin"}, "x": "wax", "y": "tin", "z": "salt", "answer": "Wax, I say."}
    columns = {"id": "Key", "question": "qa.Ask", "answer": "qa.Right", "options": [*"xyz"]}
    found = read(row, columns=columns)
    assert (found.asked, found.table["question_id"][0]) == ([(LETTERED, ["B"])], "7")
    assert json.loads(found.table["data"][0])["answer"] == "Wax, I say."


@pytest.mark.parametrize("template", ["{{ Shed_Notes }} / {{ n }} / {{ q }}", "{Shed Notes} / {n} / {q}"])
def test_a_template_shows_cells_as_text(read, template):
    row = {"Shed Notes": "{{ answer }} {answer} {% raw %} <b>&", "n": 36.0, "q": "[1, 2]", "answer": "Ada"}
    assert read(row, template=template).asked == [("{{ answer }} {answer} {% raw %} <b>& / 36 / [1, 2]", ["Ada"])]


def test_a_template_places_the_options(read):
    assert (
        read(*indexed("B"), template="{{ question }}\n{{ options }}\nOne letter.").asked[0][0]
        == f"{LETTERED}\nOne letter."
    )


def test_an_own_tasks_file_takes_columns_and_a_template(read, tmp_path):
    (tmp_path / "t.py").write_text("import bakeoff\nclass T(bakeoff.Task):\n    def score(self, q, e): return True")
    row = {"ticket": "It leaks.", "wanted": {"A7": "refunded"}, "later": ["It was A7."], "orders": [1]}
    settings = {"columns": {"gold": "wanted", "turns": "later"}, "template": "Help: {{ ticket }}"}
    assert read(row, config={"task": "t.py:T"}, **settings).preview[1:] == [
        "    Help: It leaks.",
        "And then:",
        "    It was A7.",
        'Its gold: {"A7": "refunded"}',
        "In its data, which the model never sees: ticket, wanted, later, orders.",
    ]


def test_check_shows_a_question_whole_its_kind_and_the_columns_left_over(read):
    row = {
        "ID": "s1",
        "Body": "Four rows of nine.",
        "Question": "How many?",
        "Equation": "4 * 9",
        "Answer": "36|3 dozen",
    }
    assert read(row).preview == [
        'Question "s1", as the model gets it:',
        "    Four rows of nine.\n\n    How many?",
        'Its gold: "36" or "3 dozen"',
        "It is judged as: number.",
        "Unused columns, which the model never sees: equation.",
    ]


def test_check_warns_of_a_gold_that_fails_as_its_own_answer_unless_a_scorer_judges(study):
    study.write("q.csv", "id,question,answer\na,Who?,Ada\nb,Which tag?,the <think> tag\n")
    study.set(task="qa", corpus=None, questions=None).set(questions={"path": "q.csv"}, designs=["direct"])
    shown = study.bakeoff("check")
    assert "It is judged as: text." in shown
    assert "in 1 of 2 questions a gold is not credited when it is given as the answer (first: b)" in shown
    shown = study.write("s.py", "def score(answer):\n    return False").set(scorer="s.py:score").bakeoff("check")
    assert ["judged as" in shown, "not credited" in shown, 'Its gold: "Ada"' in shown] == [False, False, True]


@pytest.mark.parametrize(
    ("config", "is_warned"),
    [
        *(({"scoring": {"correct": rule}}, rule != "f1") for rule in ("auto", "number", "exact_match", "f1")),
        ({"scorer": "s.py:score"}, False),
    ],
)
def test_a_long_gold_is_warned_of_only_where_it_must_be_given_in_the_same_words(read, tmp_path, config, is_warned):
    (tmp_path / "s.py").write_text("def score(answer):\n    return False")
    row = {"question": WHO, "answer": "Ada, who has kept it since the ferry first ran"}
    assert ("1 of 1 gold answers are over 8 words" in read(row, config=config).warnings) == is_warned
    assert ("over 8" in read(row | {"answer": "a + b + c + d + 1"}, config=config).warnings) == (
        "exact_match" in str(config)
    )


@pytest.mark.parametrize(
    "options",
    [
        ["x = 1\nprint(x)", "A. fig\nB. pear", "x = 1\nprint(2)"],
        [f"crate {n}" for n in range(14)],
        ["3", "-3", "0.3", "2"],
        ["wax", "", "salt", "tin"],
    ],
)
def test_options_are_judged_as_the_reader_lays_them_out(read, options):
    letter = chr(ord("A") + len(options) - 1)
    found = read({"question": "Which?", "choices": options, "answer": letter})
    (question, gold), shown = found.asked[0], found.asked[0][0].rpartition(f"\n{letter}. ")[2]
    assert "It is judged as: choice." in found.preview
    right, wrong = [letter, f"{letter}. {shown}", options[-1]], ["A", options[0], f"A. {options[-1]}"]
    verdicts = [grade_reply(f"Answer:\n```\n{said}\n```", gold, question, Scoring()).correct for said in right + wrong]
    assert verdicts == [True] * 3 + [False] * 3


def test_an_unknown_column_of_prose_is_warned_of_until_it_is_ignored(read):
    row = {"question": WHO, "answer": "Ada", "setting": "Ada keeps the light on the skerry.", "image": "1.png"}
    assert "never sees setting, image." in read(row).warnings
    assert read(row, ignore=["Setting", "image"]).warnings == ""


def test_a_passage_out_of_the_corpus_is_left_for_the_designs_to_find(read, tmp_path):
    (tmp_path / "light.txt").write_text("It is old. Ada keeps\nthe light on the skerry.")
    row, config = {"question": WHO, "answer": "Ada"}, {"corpus": {"path": "light.txt"}}
    found = read(row | {"passage": "Ada keeps the light on the skerry."}, config=config)
    assert (found.asked[0][0], "never sees passage" in found.warnings) == (WHO, True)
    assert read(row | {"passage": "Bo rows the ferry."}, config=config).asked[0][0] == f"Bo rows the ferry.\n\n{WHO}"


def test_with_an_own_scorer_no_answer_is_needed(study, model):
    study.write("s.py", "def score(answer, gold, data):\n    return data['word'] in answer and gold == []")
    study.write("q.csv", "question,word\nGreet me.,Hello\n").set(task="qa", corpus=None, questions=None)
    model.script = in_turn(Say("Hello there."))
    assert one_episode(study, questions={"path": "q.csv"}, scorer="s.py:score", designs=["direct"])["correct"]
