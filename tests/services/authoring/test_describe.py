"""`describe` counts in the warehouse, and the tests that it saves pass."""

import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.adapters.warehouse import Connection

ORDERS = """
select n as id, n % 2 + 1 as customer_id, n as shop_id,
  case when n < 4 then 'new' else 'yes' end as "Status",
  case when n < 4 then 'it''s' else '{' || '{ x }}' end as "order",
  cast(case n when 1 then null when 2 then 'nan' when 3 then '0' else '8' end as float8) as amount,
  date '2024-01-01' + cast(n as int) as day, cast('{}' as json) as extra, cast(null as int) as blank
from generate_series(1, 6) as t(n)
"""
YAML = """\
models:
- name: orders  # ours
  columns:
  - name: ID
    description: Mine.
    tests: [{unique: {config: {severity: warn}}}]
"""


def test_the_profile_and_the_tests_that_it_saves(site):
    pair = "select 1 as id union all select 2"
    site.models(orders=ORDERS, stg_customers=pair, shops=pair)
    site.write({"models/s.yml": YAML})
    site.project.run("stg_customers shops")
    found = site.project.describe("orders").set_index("column")
    assert (site.root / "models/s.yml").read_text() == YAML
    assert found.tests.to_dict() == {
        "id": "unique, not_null",
        "customer_id": "not_null, relationships",
        "shop_id": "unique, not_null",
        "Status": "not_null, accepted_values",
        "order": "not_null",
        "amount": "",
        "day": "unique, not_null",
        "extra": "not_null",
        "blank": "",
    }
    assert list(found.loc["amount", ["nulls", "distinct", "histogram"]]) == [1, 3, "▃      █"]
    assert list(found.loc["day", ["type", "min", "max"]]) == ["date", "2024-01-02", "2024-01-07"]

    site.project.describe("orders", save=True)
    saved = (site.root / "models/s.yml").read_text()
    assert saved.startswith(YAML.replace("}}}]", "}}}, not_null]"))
    assert list(site.project.build("orders").status) == ["success"] + ["pass"] * 12
    site.project.describe("orders", save=True)
    assert (site.root / "models/s.yml").read_text() == saved
    site.project.undo("orders")
    assert (site.root / "models/s.yml").read_text() == YAML


def test_an_earlier_cell_does_not_take_saved_tests_away(duck):
    cell = "---\ndescription: One.\n---\nselect 1 as id"
    duck.project.model("m", cell)
    duck.project.describe("m", save=True)
    duck.project.model("m", cell)
    assert "not_null" in duck.project.load("m")


@pytest.mark.parametrize("first", ["", "---\ndescription: One.\n---\n"])
def test_a_cell_goes_on_editing_its_entry_and_the_saved_tests_stay(duck, first):
    duck.project.model("m", f"{first}select 1 as id")
    duck.project.describe("m", save=True)
    for word in ("Two.", "Three.", "Three.", "Three.", "Four."):
        entry = f"description: {word}  # why\ncolumns:\n- name: id\n  description: {word}\n"
        duck.project.model("m", f"---\n{entry}---\nselect 1 as id")
        saved = (duck.root / "models/schema.yml").read_text()
        assert saved.count(word) == 2 and saved.count("not_null") == saved.count("# why") == 1
    duck.project.model("m", duck.project.load("m").replace("not_null", "unique"))
    assert "not_null" not in duck.project.load("m")


def test_describing_does_not_hide_an_edit_that_was_made_elsewhere(duck):
    duck.project.model("m", "---\ndescription: One.\n---\nselect 1 as id")
    duck.write({"models/schema.yml": {"models": [{"name": "m", "description": "Theirs."}]}})
    duck.project.describe("m", save=True)
    with pytest.raises(SqlmagicError, match="changed elsewhere"):
        duck.project.model("m", "---\ndescription: Two.\n---\nselect 1 as id")


def test_a_source_is_described_in_its_own_table(duck):
    duck.sql("create table t as select 1 as id")
    duck.write({"models/s.yml": {"sources": [{"name": "main", "tables": [{"name": "t"}]}]}})
    duck.project.describe("source:main.t", save=True)
    assert list(duck.project.test().name) == ["source_not_null_main_t_id"]


UNTIDY = """\
models:
- name: m
  tests:
  - unique: {arguments: {column_name: id}}
  - not_null: {column_name: id}
  columns:
  - name: orderid
  - name: order date
  - name: '"Kind"'
    tests: [not_null]
  - name: n
    tests: [dbt.not_null]
"""


def test_tests_and_columns_that_are_spelled_otherwise_are_not_repeated_or_broken(site):
    sql = 'select 1 as id, 1 as "OrderId", 1 as "Order Date", 1 as "Kind", 1 as n'
    site.write({"models/m.sql": f"{sql} union all select 2, 2, 1, 1, 1", "models/s.yml": UNTIDY})
    site.project.describe("m", save=True)
    assert list(site.project.build().status) == ["success"] + ["pass"] * 7


def test_no_query_compares_every_row_with_every_other(postgres, monkeypatch):
    postgres.models(
        lines="{{ config(materialized='table') }} select generate_series(1, 2000) as line_id",
        unbuilt="select line_id + 0 as line_id from {{ ref('lines') }}",
        sales="select line_id from {{ ref('unbuilt') }}",
    )
    postgres.project.run("lines")
    postgres.sql("analyze lines")
    sent, execute = [], Connection.execute
    monkeypatch.setattr(Connection, "execute", lambda db, sql: sent.append(sql) or execute(db, sql))
    assert "relationships" in postgres.project.describe("sales").tests[0]
    plans = [postgres.sql(f"explain {sql}") for sql in sent if "line_id + 0" in sql]
    assert plans and "Nested Loop" not in str(plans)
