import re
from decimal import Decimal

import pytest

from tests.execution.building.support import (
    columns,
    configured,
    contract,
    failure,
    incremental,
    table,
    without_bigquery,
)
from tests.support.site import statuses

PRIMARY = {"type": "primary_key"}
UNENFORCED = pytest.mark.not_on_bigquery("BigQuery enforces only not_null")
TO_PARENT = {"type": "foreign_key", "to": "ref('parent')", "to_columns": ["id"]}


def ids(*numbers):
    return " union all ".join(f"select cast({n} as int) as id" for n in numbers)


@pytest.mark.parametrize("kind", ["view", "table", "incremental"])
@without_bigquery
def test_every_difference_is_named(site, kind):
    site.models(m=configured("select 'a' as id, 1 as extra", materialized=kind))
    site.write(contract("m", {"id": "int", "lost": "text"}))
    said = failure(site.project.run)
    assert "id: integer in the contract, text in the model" in said
    assert "lost: text, missing in definition" in said
    assert "extra: integer, missing in contract" in said
    assert site.relations() == {}


@without_bigquery
def test_the_contract_gives_the_order_and_sizes_and_all_text_is_alike(site):
    site.models(
        m=table("select 1 as n, 1.5 as price, cast('a' as text) as a, cast('b' as varchar) as b")
    )
    site.write(
        contract("m", {"a": "varchar(5)", "b": "string", "price": "numeric(8,2)", "n": "smallint"})
    )
    site.project.run()
    assert columns(site, "m") == ["a", "b", "price", "n"]
    assert str(site.rows("m")[0][2]) == "1.50"


def test_a_numeric_with_no_size_rounds_nothing(site):
    site.models(m=table("select cast('1.23456' as numeric(9,5)) as n"))
    site.write(contract("m", {"n": "numeric"}))
    site.project.run()
    assert site.rows("m") == [(Decimal("1.23456"),)]


@pytest.mark.parametrize("kind", ["table", "incremental"])
@pytest.mark.parametrize(
    ("constraint", "bad"),
    [
        ({"type": "not_null"}, ["null"]),
        pytest.param({"type": "unique", "name": "once"}, [2, 2], marks=UNENFORCED),
        pytest.param(PRIMARY, [2, 2], marks=UNENFORCED),
        pytest.param({"type": "check", "expression": "id > 0"}, [-1], marks=UNENFORCED),
    ],
)
@pytest.mark.parametrize("of_column", [True, False])
@pytest.mark.on_bigquery_every(3)
def test_constraints_are_enforced(site, kind, constraint, bad, of_column):
    site.write(
        contract("m", {"id": ["int", constraint]})
        if of_column
        else contract("m", {"id": "int"}, constraints=[constraint | {"columns": ["ID"]}])
    )
    site.models(m=configured(ids(1), materialized=kind))
    site.project.run()
    site.project.run(full_refresh=True)
    site.models(m=configured(ids(*bad), materialized=kind))
    assert re.search(
        "constraint|unique index|required field", failure(site.project.run), re.IGNORECASE
    )
    assert site.rows("m") == [(1,)]


def test_a_new_column_of_the_contract_is_not_ignored(site):
    site.models(m=incremental(ids(1)))
    site.write(contract("m", {"id": "int"}))
    site.project.run()
    site.models(m=incremental("select 2 as id, 3 as more"))
    site.write(contract("m", {"id": "int", "more": "int"}))
    assert "more is new" in failure(site.project.run)


def family(site, parent=table, child=table, key=TO_PARENT):
    site.write(
        contract("parent", {"id": ["int", PRIMARY]}) | contract("child", {"id": ["int", key]})
    )
    site.models(
        parent=parent(ids(1, 2), unique_key="id"),
        child=child("select id from {{ ref('parent') }}", unique_key="id"),
    )
    site.project.run()


def foreign_keys(site):
    return site.sql(
        "select conrelid::regclass::text, convalidated from pg_constraint where contype='f'"
    )


@pytest.mark.parametrize("key", [TO_PARENT, {"type": "foreign_key", "expression": "main.parent"}])
@without_bigquery
def test_a_foreign_key_refuses_orphans(site, key):
    family(site, key=key)
    site.project.run()
    site.models(child=table(ids(1, "null", 7)))
    assert "7" in failure(site.project.run, "child")
    assert site.rows("child") == [(1,), (2,)]


@pytest.mark.parametrize("parent", [table, incremental])
def test_a_foreign_key_follows_its_parent(postgres, parent):
    family(postgres, parent)
    postgres.sql("create table theirs (id int references parent on delete cascade)")
    postgres.sql("insert into theirs values (1)")
    postgres.project.run("parent")
    postgres.project.run()
    assert sorted(foreign_keys(postgres)) == [("child", True), ("theirs", True)]
    assert postgres.rows("theirs") == [(1,)]


def test_a_key_that_no_longer_holds_is_named_unless_the_child_is_rebuilt(postgres):
    family(postgres)
    postgres.models(parent=table(ids(1)))
    assert "child_id_fkey" in failure(postgres.project.run, "parent")
    assert postgres.rows("parent") == [(1,), (2,)]
    postgres.project.run()
    assert (postgres.rows("child"), foreign_keys(postgres)) == ([(1,)], [("child", True)])


def test_an_incremental_child_is_not_left_with_orphans(postgres):
    family(postgres, child=incremental)
    postgres.models(parent=table(ids(1)))
    assert statuses(postgres.project.run(no_raise=True))["parent"] == "error"
    postgres.project.run(full_refresh=True)
    assert (postgres.rows("child"), foreign_keys(postgres)) == ([(1,)], [("child", True)])


def test_a_seed_can_be_a_parent(postgres):
    postgres.configure({"seeds": {"+indexes": [{"columns": ["id"], "unique": True}]}})
    postgres.write({"seeds/parent.csv": "id\n1\n"} | contract("child", {"id": ["int", TO_PARENT]}))
    postgres.models(child=table(ids(1)))
    for full_refresh in (False, False, True):
        postgres.project.build(full_refresh=full_refresh)
        assert foreign_keys(postgres) == [("child", True)]


@pytest.mark.timeout(60)
def test_children_of_one_parent_do_not_deadlock(postgres):
    family(postgres)
    slow = table("select id from {{ ref('parent') }}, pg_sleep(0.2)")
    postgres.models(child=slow, twin=slow)
    postgres.write(contract("twin", {"id": ["int", TO_PARENT]}))
    postgres.project.run()
    postgres.project.run()
    assert sorted(foreign_keys(postgres)) == [("child", True), ("twin", True)]
