from decimal import Decimal

import pytest

from tests.execution.building.support import columns, failure


def seed(site, content, **config):
    site.configure({"seeds": {f"+{name}": value for name, value in config.items()}})
    site.write({"seeds/s.csv": content.encode()})
    site.project.seed()
    return site.rows("s")


def test_text_stays_as_typed_and_integers_stay_exact(site):
    rows = seed(
        site,
        "a,b,c,d,e,big\n007,12_34,+44 20,Mon,NA,9007199254740993\nnull,,,,,3000000000\n,,,,x,\n",
    )
    assert rows == [
        ("007", "12_34", "+44 20", "Mon", "NA", 9007199254740993),
        (None, None, None, None, "x", None),
        (None, None, None, None, None, 3000000000),
    ]


def test_a_declared_column_gets_the_raw_text(site):
    types = {"a": "text", "b": "varchar(9)", "c": "numeric(5,2)"}
    assert seed(site, "a,b,c\n1.50,TRUE,1.5\n", column_types=types) == [("1.50", "TRUE", 1.5)]


@pytest.mark.parametrize("value", ["1.5", "0.0000012345", "-12345678901234567890.12345", "1e-7"])
def test_a_numeric_with_no_size_rounds_nothing(site, value):
    rows = seed(site, f"id,n\n1,{value}\n2,\n", column_types={"n": "numeric"})
    assert rows == [(1, Decimal(value)), (2, None)]


def test_a_numeric_too_long_for_duckdb_is_refused(duck):
    assert "38 digits" in failure(seed, duck, f"n\n0.{'1' * 39}\n", column_types={"n": "numeric"})


def test_files_from_spreadsheets_give_the_clean_table(site):
    for content in ("\ufeffa,b\r\n\r\n1,x\r\n\r\n", "a;b\n1;x\n", "a\tb\n1\tx\n"):
        assert (seed(site, content), columns(site, "s")) == ([(1, "x")], ["a", "b"])
    assert seed(site, "a:b\n1:x,y\n", delimiter=":") == [(1, "x,y")]


@pytest.mark.parametrize(
    ("content", "config", "said"),
    [
        ("a,b\n1,2\n3\n", {}, "line 3"),
        ("a,a\n1,2\n", {}, "line 1"),
        ("a,b\n3,oops\n", {"column_types": {"b": "integer"}}, "seeds/s.csv"),
    ],
)
def test_a_bad_file_leaves_the_old_table(site, content, config, said):
    seed(site, "a,b\n1,2\n")
    assert said in failure(seed, site, content, **config)
    assert site.rows("s") == [(1, 2)]


def test_each_value_stays_under_its_name_when_the_header_changes(site):
    seed(site, "a,b\n1,2\n")
    site.sql("create view v as select a from s")
    for content in ("b,a\n4,3\n", "c,a\nx,3\n", "c,a\ny,3\n"):
        seed(site, content)
        assert site.rows("v") == [(3,)]
    assert site.rows("s") == [("y", 3)]


def test_a_file_with_only_a_header_empties_the_table(site):
    seed(site, "a\n1\n")
    assert seed(site, "a\n") == []


def test_an_empty_build_loads_seeds_whole(site):
    site.write({"seeds/s.csv": "a\n1\n"})
    site.project.build(empty=True)
    assert site.rows("s") == [(1,)]


def test_quote_columns(postgres):
    seed(postgres, "Id,order\n1,2\n")
    assert columns(postgres, "s") == ["Id", "order"]
    seed(postgres, "Id\n1\n", quote_columns=False)
    assert columns(postgres, "s") == ["id"]
