"""Faulty and ambiguous files: the cause, and its line."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import MAX_SEED_BYTES

MANY_ROWS = "a,b\n" + "1,x\n" * 100


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("a,b\n1,2\n3\n", 3, "has 1 value(s), but the header on line 1 has 2"),
        ("a,b\n1,2,3\n4,5,6\n", 2, "has 3 value(s)"),
        ("a,b\n1,2\n3,4,\n", 3, "has 3 value(s)"),
        ("a;b\r\n1;2\r\n3\r\n", 3, "has 1 value(s)"),
        ('a,b\n"x\ny",2\n\n3\n', 5, "has 1 value(s)"),
        ("full name\nSmith, Al\nDoe, Jo\n", 2, "has 2 value(s)"),
        (MANY_ROWS + "1\n", 102, "has 1 value(s)"),
        ("a,b,a\n1,2,3\n", 1, "repeats the name 'a', in columns 1 and 3"),
        ("\nid,ID \n1,2\n", 2, "repeats the name 'ID'"),
        ("a,b,\n1,2,\n3,4,x\n", 1, "Column 3 has no name, but holds 'x' on line 3"),
        ('a,b\n1,"x\n2,y\n', 2, "does not close"),
        ('a;b\n1;"x\n2;y\n', 2, "does not close"),
        (MANY_ROWS + '1,"x\n2,y\n', 102, "does not close"),
        (MANY_ROWS + '1,"x\n2,"y"\n', 102, "does not close"),
        ("a;b\n1;2\n1,234;2\n", 3, "'1,234' in column 'a' could have a decimal mark"),
        ("a;b\n1;2\n;\n\n1,234;2\n", 5, "could have a decimal mark"),
        ("a;b\n1.234;2,5\n", 2, "'1.234' in column 'a' could have a decimal mark"),
        ("a;b\n1.234;x\n12.500;y\n", 2, "'1.234' in column 'a' could have a decimal mark"),
        ("sep=;\na;b\n7 €;x\n12.500 €;y\n", 4, "could have a decimal mark"),
        ("a\n1\n \n\n2,3\n", 5, "has 2 value(s)"),
        ('a, b\n1, "x,\ny"\n2\n', 4, "has 1 value(s)"),
        ("", 1, "empty"),
        ("\ufeff\n \n", 1, "empty"),
        ("a," * 20_000, 1, "limit of 16,384 columns"),
        (b"PK\x03\x04\x14\x00", 1, "CSV UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 1\n", 1, "Git LFS"),
        ("a\r\nb\r\nZoë\r\n".encode("cp1252"), 3, "CSV UTF-8"),
        (b"\xef\xbb\xbfa\n\xeb", 2, "0xEB"),
        ("a,b\n".encode("utf-16"), 1, "CSV UTF-8"),
        ("a,b\n".encode("utf-16-le"), 1, "0x00"),
        ("a\nx\0\n", 2, "0x00"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_faulty_file(refusal, content, line, words):
    error = refusal(content)
    assert error.places[0].line == line
    assert words in str(error)


@pytest.mark.parametrize(
    ("sql_type", "value", "words"),
    [
        ("integer", "1.5", "is not a whole number"),
        ("BIGINT", "15e-1", "is not a whole number"),
        ("int8", "9007199254740993.01", "is not a whole number"),
        ("date", "01/02/2024", "could have the day or the month first"),
        ("date", "1/31/24", "cannot be read"),
        ("timestamp", "31/02/2024", "cannot be read"),
    ],
)
def test_value_that_its_declared_type_would_misread(refusal, sql_type, value, words):
    error = refusal(f'Title\n\nv,w\n,"x\ny"\n,\n\n{value},z\n', v=sql_type)
    assert error.message.startswith(f"'{value}' in column 'v' {words}")
    assert (error.places[0].line, error.places[0].excerpt) == (8, f"{value},z")


@pytest.mark.parametrize("delimiter", ["", "\\t", "||", '"'])
def test_unusable_delimiter(refusal, delimiter):
    assert "one character" in refusal("a,b\n", delimiter).message


def test_sep_line_against_the_configured_delimiter(refusal):
    assert "says its delimiter is ';'" in refusal("sep=;\na;b\n", "|").message


def test_size_limit(duck):
    duck.write({"seeds/s.csv": "a\n"})
    os.truncate(duck.root / "seeds/s.csv", MAX_SEED_BYTES + 1)
    assert "limit of 256 MiB" in duck.project.seed(no_raise=True)["message"][0]


PIECES = [*',,;\t"\n\n\r -.e10a$%\u00a0\ufeff', "null", "sep=", "2024-01-02", "T03", "1/2/2024"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(
    st.sampled_from(["", "a\n", "a,b\n", "a;b\n"]),
    st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
    st.sampled_from([{}, {"a": "integer"}, {"a": "date"}]),
)
def test_any_text_gives_a_table_or_an_error_with_a_line(read, header, body, column_types):
    try:
        seed = read(header + body, **column_types)
    except SqlmagicError as error:
        assert error.places[0].line
    else:
        assert len(seed.types) == len(seed.names) == seed.rows.num_columns > 0
