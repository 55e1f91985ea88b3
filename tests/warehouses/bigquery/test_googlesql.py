"""Reading and writing GoogleSQL as text."""

import random

import pytest

from sqlmagic_models.sql import sql_text
from sqlmagic_models.sql.table_names import table_names
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY, BigQueryColumn

STATEMENTS = [
    "select 'it\\'s;', \"\\\\\", r'\\d;', b';' as `a;\\``",
    "select '''one ' '' ;\ntwo''', \"\"\";\"\"\" # it's;\n",
    "select /* /* ; */ 1 -- ;\n",
    "begin transaction",
    "if a then select case when b then if(c, 1, 2) end; if d then select 1; end if; else select 2; end if",
    "begin select t.end from t; exception when error then select 2; end",
    "again: loop select 1; while a do select 2; end while; end loop",
    "for r in (select 1) do case r.a when 1 then repeat select 1; until b end repeat; end case; end for",
    "create procedure d.p() begin select 1; select 2; end",
    "drop table if exists t",
]


def test_any_two_statements_are_told_apart():
    for first in STATEMENTS:
        for second in STATEMENTS:
            assert sql_text.statements(f"{first};{second};", BIGQUERY) == [first, second]


def test_any_text_stays_text(bigquery):
    chance = random.Random(5)
    texts = ["".join(chance.choices("'\"`\\\n\r\t#-/*;xu0é\x01", k=8)) for _ in range(60)]
    sql = f"select {', '.join(map(BIGQUERY.literal, texts))}"
    assert sql_text.statements(f"{sql};", BIGQUERY) == [sql]
    assert bigquery.sql(sql) == [tuple(texts)]


def test_each_way_to_write_a_path():
    sql = "select * from `a-b.c.D` x join my-project-1.d.t using (k), unnest(x.l), `p`.`q`.r"
    assert [name.folded for name in table_names(sql, BIGQUERY)] == [
        ("a-b", "c", "D"),
        ("my-project-1", "d", "t"),
        ("p", "q", "r"),
    ]


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        ("integer", "INT64"),
        ("decimal(10,2)", "NUMERIC(10, 2)"),
        ("range<date>", "RANGE<DATE>"),
        (
            "array<struct<x numeric(5, 1), `y z` struct<k bool, m array<string(3)>>>>",
            "ARRAY<STRUCT<`x` NUMERIC(5, 1), `y z` STRUCT<`k` BOOLEAN, `m` ARRAY<STRING(3)>>>>",
        ),
    ],
)
def test_a_type_survives_the_rest_api(written, spelled):
    column = BigQueryColumn.from_description("c", written)
    assert column.data_type == spelled
    assert BigQueryColumn.from_field(column.to_field()) == column
