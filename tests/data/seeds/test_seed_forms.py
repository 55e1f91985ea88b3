"""Files as people save them."""

import csv
import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

CLEAN = 'id,name,price\n1,"Zoë ""Z""\nMüller",1.5\n2,,20\n'
TABLE = {"id": ["1", "2"], "name": ['Zoë "Z"\nMüller', None], "price": ["1.5", "20"]}
SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("1.5\n", "1.5\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("1.5\n", "1.5\n\n  \n") + "\n\n",
    "rows of separators": ",,\n" + CLEAN + ",,\n,\n",
    "trailing columns": CLEAN.replace("e\n", "e,,\n").replace("5\n", "5,,\n")[:-1] + ",,\n",
    "trailing separator on the header": CLEAN.replace("price", "price,"),
    "trailing separator on rows": CLEAN.replace("5\n", "5,\n").replace("20", "20,"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "\ufeffsep=;\r\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces round names": CLEAN.replace("id,name,price", " id ,name ,price "),
    "all quoted": '"id","name","price"\n"1","Zoë ""Z""\nMüller","1.5"\n"2","NULL","20"\n',
    "title": "Prices\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "title with a comma over semicolons": "Prices, 2024\n\n" + SEMICOLONS,
    "export details": "Exported,2024-01-02\nBy,Al\n\n" + CLEAN,
}


@pytest.mark.parametrize("form", FORMS)
def test_same_table_as_the_clean_file(read, form):
    seed = read(FORMS[form])
    assert seed.names == ["id", "name", "price"]
    assert seed.types == ["integer", "text", "float8"]
    assert seed.rows.to_pydict() == TABLE


@pytest.mark.parametrize("delimiter", [";", "^", "]", "\\", "§", " "])
def test_configured_delimiter(read, delimiter):
    seed = read("a_b\nx,y_2\n".replace("_", delimiter), delimiter)
    assert seed.rows.to_pydict() == {"a": ["x,y"], "b": ["2"]}


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("tags\na;b\nc;1\n", {"tags": ["a;b", "c;1"]}),
        ("id,tags\nx,a|b|c\ny,a|1|2\n", {"id": ["x", "y"], "tags": ["a|b|c", "a|1|2"]}),
        ("a|b,c\nx|y,1\n", {"a|b": ["x|y"], "c": ["1"]}),
        ("item;price, net\nx;1,5\n", {"item": ["x"], "price, net": ["1.5"]}),
        ('a,b\n5" nail,x\n', {"a": ['5" nail'], "b": ["x"]}),
        ('a,b\n"x\ry",z\n', {"a": ["x\ry"], "b": ["z"]}),
        ("a,b\n1,2\n,\n3,\n", {"a": ["1", "3"], "b": ["2", None]}),
        ("a,b\n,2\n,\n3,4\n,\n", {"a": [None, None, "3"], "b": ["2", None, "4"]}),
        ("a, b\n, 2\n,\n\n3, 4\n,\n", {"a": [None, None, "3"], "b": ["2", None, "4"]}),
        ("a,b\nnull,\n,\n", {"a": [None], "b": [None]}),
        ('a\n1\n\n \n""\nnull\n', {"a": ["1", None, None]}),
        ('a\n" "\n \nx\n', {"a": [" ", "x"]}),
        ('a,b\n" ",\n , \nx,y\n', {"a": [" ", "x"], "b": [None, "y"]}),
        ('a, b\n1, " x, y"\n', {"a": ["1"], "b": [" x, y"]}),
        ('"a\nb",c\n1,2\n', {"a\nb": ["1"], "c": ["2"]}),
        ('"a","b"\n"null",\n"x",\n', {"a": ["null", "x"], "b": [None, None]}),
        (",x\np,q\nr,1\n", {"a": ["p", "r"], "x": ["q", "1"]}),
        (",A\n0,q\n", {"a_": ["0"], "A": ["q"]}),
    ],
)
def test_lookalikes_are_read_as_written(read, content, table):
    assert read(content).rows.to_pydict() == table


@pytest.mark.parametrize("content", ["a,b", "a,b\n", "a;b\r\n\r\n"])
def test_header_only(read, content):
    seed = read(content, b="date")
    assert (seed.rows.to_pydict(), seed.types) == ({"a": [], "b": []}, ["integer", "date"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (FORMS["title"], "Skipped line 1, above the header: 'Prices'."),
        (CLEAN + ",,\n", "Skipped 1 row(s) of only separators"),
        ("a,b\n,2\n,\n3,4\n", "Loaded 1 row(s) of only separators as NULLs"),
        ("a\n1\n\n2\n", "Blank lines are not rows"),
        ('"a,b"\n"x,y"\n', "If ',' separates columns"),
        ("Our staff\nname;team\nAl;Ops\n", "If ';' separates columns"),
    ],
)
def test_what_is_set_aside_gets_a_note(read, content, words):
    (note,) = read(content).notes
    assert words in note


def test_a_clean_file_gets_no_note(read):
    assert read(CLEAN + "\n").notes == []


def test_a_thousand_columns_and_a_long_value(read):
    names, long = [f"c{number}" for number in range(1000)], "x" * 3_000_000
    seed = read(f"{','.join(names)}\n{'1,' * 999}{long}\n")
    assert (seed.names, seed.types) == (names, ["integer"] * 999 + ["text"])
    assert seed.rows["c999"].to_pylist() == [long]


def test_imports_stay_light():
    script = """
import sys
from sqlmagic_models.data.seeds.seed_reader import read_seed
assert "pyarrow" not in sys.modules
content = "a;b;c;d;e\\n1,5;x;31.01.2024;1e3;2024-1-2\\n;;;;\\n2;;;;"
assert read_seed(content, "s.csv", delimiter=None, column_types={}).rows.num_rows == 2
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.text('é ,;|\t"\n', max_size=5).map("{0}x{0}".format)] * 3), max_size=4),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_back_what_the_csv_module_writes(read, rows, delimiter, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("a", "b", "c"), *rows])
    assert read(file.getvalue()).rows.to_pylist() == [
        dict(zip("abc", row, strict=True)) for row in rows
    ]
