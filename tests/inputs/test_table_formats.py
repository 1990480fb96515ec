import io
import json
import zipfile

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs import workbook
from bakeoff.inputs.table import read_table
from bakeoff.inputs.text import MOST, MOST_BYTES, check_size

HEADER = ["id", "question", "answer"]
ROWS = [["007", "灯台は, どこですか", "None"], ["008", 'Is "NA" one?', "0"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}
CSV = 'id,question,answer\n007,"灯台は, どこですか",None\n008,"Is ""NA"" one?",0\n'
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def xlsx(*rows, formats=None, edit=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, shown in (formats or {}).items():
        book.active[cell].number_format = shown
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(*edit) if edit else old.read(name))
    return edited.getvalue()


def parquet():
    pl.DataFrame(COLUMNS).write_parquet(saved := io.BytesIO())
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        rows = read_table(path, [["question"], ["answer"]])
        return [[row.text("id"), row.required("question"), row.required("answer")] for row in rows]

    return read


SAME = {
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp932", "euc_jp", "iso2022_jp")},
    "crlf": CSV.replace("\n", "\r\n"),
    "sep line": 'sep=;\nID;Question;ANSWER\n007;灯台は, どこですか;None\n008;"Is ""NA"" one?";0\n',
    "unquoted tabs": "".join("\t".join(row) + "\n" for row in [HEADER, *ROWS]),
    "title and blank rows": '"Our" questions\n\n' + CSV.replace("\n", "\n,,\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": CSV.replace("\n", ",\n").replace("answer,", "answer"),
    "index column": "".join(f"{n},{line}\n" for n, line in zip(["", 0, 1], CSV.splitlines(), strict=True)),
    "short rows": CSV.replace("answer", "answer,note"),
    "total row": CSV + "Total,,2\n",
    "joined in another order": CSV.split("008")[0] + 'answer,id,question\n0,008,"Is ""NA"" one?"\n',
    "fenced": f"```csv\n{CSV}```\n",
    "no-break spaces": CSV.replace(" ", "\xa0"),
    "lines": LINES,
    "lines below a comment": "# exported\n" + LINES,
    "list": json.dumps(RECORDS, indent=1),
    "wrapped": json.dumps({"version": 1, "authors": [{"name": "A"}], "data": RECORDS}),
    "lists by column": json.dumps(COLUMNS),
    "pandas columns": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "pandas index": json.dumps(dict(enumerate(RECORDS))),
    "pandas split": json.dumps({"columns": HEADER, "index": [0, 1], "data": ROWS}),
    "parquet": parquet(),
    "xlsx": xlsx(["Title"], [], HEADER, [7, *ROWS[0][1:], None, "=1+1"], ["008", ROWS[1][1], 0], formats={"A4": "000"}),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_table(read, form):
    assert read(SAME[form]) == ROWS


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [(0.25, "0%", "25%"), (False, "General", "False"), (3.0, "General", "3"), (0.00001, "General", "0.00001")],
)
def test_a_cell_reads_as_its_sheet_shows_it(read, value, shown, text):
    assert read(xlsx(HEADER, [1, "q", value], formats={"C2": shown})) == [["1", "q", text]]


def test_a_calculated_formula_gives_its_value(read):
    assert read(xlsx(HEADER, [1, "q", "=6*7"], edit=(b"</f><v></v>", b"</f><v>42</v>")))[0][2] == "42"


def test_stray_quotes_in_tab_separated_text_swallow_no_row(read):
    assert [row[1] for row in read('question\tanswer\n"a\t1\nb"\t2\n')] == ['"a', 'b"']


FAULTS = {
    "row 2: more cells than columns": "question,answer\nWhat is 1,000?,5\n",
    "row 3: more cells than columns": "question,answer,note\na,b,\nWhat is 1,000?,5,\n",
    "row 4: more cells than columns": "question,answer,\na,b,\n\nWhat is 1,000?,5,\n",
    "row 3: a quote .* is left open": 'question,answer\na,b\n"c,d\ne,f\n',
    'row 1: two columns are called "answer"': "question,answer,Answer\na,b,c\n",
    'row 3: "Total" looks like a row of totals': "question,answer\na,1\nTotal,1\n",
    "row 2: answer is empty": "question,answer\na\n",
    "row 2: answer is #REF!": "question,answer\na,#REF!\n",
    "row 2: answer is a formula that was never": xlsx(HEADER, [1, "q", "=6*7"]),
    "row 2: answer is a formula": xlsx(HEADER, [1, "q", "=6*7"], edit=(b"</f><v></v>", b"</f><v>0</v>")),
    "row 2: answer holds the date": xlsx(HEADER, [1, "q", 45000], formats={"C2": "d-mmm"}),
    "XML entities": xlsx(HEADER, edit=(b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet')),
    "not an .xlsx workbook": b"PK\x03\x04 cut short",
    "not a Parquet file": parquet()[:-20],
    "row 3: not valid JSON": LINES + '{"question": "a"\n' + LINES,
    'row 1: the key "answer" is given twice': '{"question": "a", "answer": 1, "answer": 2}',
    "dev and test both hold such a table": json.dumps({"dev": RECORDS, "test": RECORDS}),
    "nested deeper than the limit of 50": "[" * 100_000,
    "row 1: nested deeper": "[" * 51 + "]" * 51,
    r"no column answer \(found: question, reply\)": "question,reply\na,b\n",
    "the file is empty": "",
    "it has no rows": "question,answer\n",
    "line 4: it holds a NUL": CSV + "009,a\0,b\n",
    "save it as UTF-8": "question,answer\nГде маяк,там\n".encode("cp1251"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_an_error_names_the_file_the_row_and_the_cause(read, message):
    with pytest.raises(BakeoffError, match=f"table[,:] .*{message}"):
        read(FAULTS[message])


def test_a_folder_is_no_table(tmp_path):
    with pytest.raises(BakeoffError, match="Is a directory"):
        read_table(tmp_path, [])


def test_input_past_a_limit_is_refused(tmp_path):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(BakeoffError, match="over the limit of 500 MB"):
        read_table(huge, [])


@pytest.mark.parametrize("form", SAME)
def test_each_format_is_held_to_the_limit_of_rows(read, monkeypatch, form):
    monkeypatch.setitem(MOST, "rows", 1)
    with pytest.raises(BakeoffError, match="over the limit of 1 rows"):
        read(SAME[form])


def test_json_values_are_counted_outside_its_strings(read, monkeypatch):
    monkeypatch.setitem(MOST, "values", 20)
    monkeypatch.setattr("bakeoff.inputs.table._CHUNK", 7)
    assert len(read(json.dumps([{"question": '\\",[{' * 30 + "\\", "answer": "," * 30}]))) == 1
    with pytest.raises(BakeoffError, match="over the limit of 20 values"):
        read(json.dumps([{"question": "\\", "answer": [{}] * 10}]))


REPEATED = pa.DictionaryArray.from_arrays([0] * 600, ["x" * 1_000_000])
LISTED = pa.ListArray.from_arrays([0, 600], REPEATED)


@pytest.mark.parametrize("typed", [False, True], ids=["text", "categorical"])
@pytest.mark.parametrize(
    "column",
    [
        REPEATED,
        LISTED,
        pa.StructArray.from_arrays([LISTED], ["a"]),
        pa.MapArray.from_arrays([0, 600], REPEATED, REPEATED),
    ],
    ids=["plain", "list", "struct", "map"],
)
def test_parquet_is_measured_before_it_is_unpacked(tmp_path, column, typed):
    pq.write_table(pa.table({"question": column}), file := tmp_path / "t", store_schema=typed, compression="zstd")
    with pytest.raises(BakeoffError, match=r"unpacked: [\d,]+ MB is over the limit of 500 MB"):
        read_table(file, [])


def test_a_text_that_a_workbooks_cells_share_counts_for_each(read, monkeypatch):
    monkeypatch.setattr(workbook, "check_size", lambda path, size: check_size(path, size, 100_000))
    with pytest.raises(BakeoffError, match=r"unpacked: .* over the limit"):
        read(xlsx(HEADER, *([n, "x" * 30_000, "a"] for n in range(4))))
