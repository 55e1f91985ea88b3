"""What every warehouse's connections do alike."""

from contextlib import closing

import pyarrow as pa
import pytest

from sqlmagic_models.adapters.errors import MissingRelationError
from sqlmagic_models.adapters.registry import open_warehouse
from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.target import Target
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.profiles import current_target
from sqlmagic_models.warehouses.bigquery.dialect import BIGQUERY


@pytest.fixture(params=["duckdb", "postgres", "bigquery"])
def db(request, tmp_path):
    if request.param == "postgres":
        cluster = request.getfixturevalue("cluster")
        opened = cluster.warehouse(cluster.create_database())
    elif request.param == "bigquery":
        site = request.getfixturevalue("bigquery")
        target = current_target(Inputs(site.root, None))
        opened = closing(open_warehouse(target, tmp_path))
    else:
        target = Target("dev", "test", "duckdb", "memory", "main", 1, {"path": ":memory:"})
        opened = closing(open_warehouse(target, tmp_path))
    with opened as warehouse, warehouse.connection() as connection:
        yield connection


def test_the_catalog_lists_each_column_of_one_schema(db):
    db.execute("create schema s; create schema elsewhere; create table elsewhere.t (n int)")
    if db.dialect is BIGQUERY:
        columns = "a integer, b date options (description = 'of b')"
        db.execute(f"create table s.t ({columns}) options (description = 'of t')")
    else:
        db.execute("create table s.t (a integer, b date)")
        db.execute("comment on table s.t is 'of t'; comment on column s.t.b is 'of b'")
    db.execute("create view s.v as select b from s.t")
    table, view, integer = (
        ("table", "view", "int64") if db.dialect is BIGQUERY else ("BASE TABLE", "VIEW", "integer")
    )
    rows = [
        (*row[:3], *row[4:6], row[6].lower(), row[7]) for row in db.catalog(Relation(None, "s"))
    ]
    assert rows == [
        ("t", table, "of t", "a", 1, integer, None),
        ("t", table, "of t", "b", 2, "date", "of b"),
        ("v", view, None, "b", 1, "date", None),
    ]


@pytest.mark.parametrize("first", [True, False])
def test_the_comment_reaches_the_warehouse(db, first, request):
    sent = []
    with db.using(comment="whose", comment_first=first, echo=sent.append):
        if db.dialect is BIGQUERY:
            db.execute("select 1 -- the end")
            received = request.getfixturevalue("bigquery").statements[-1]
        else:
            [(received,)] = db.execute("select current_query() -- the end").rows
    assert "/* whose */" in received
    assert [sql.startswith("/*") for sql in sent] == [first]


def test_a_table_is_made_found_filled_and_dropped(db):
    table = db.dialect.Relation(None, "s", "t")
    assert (db.find(table), db.columns(table), db.relations(table)) == (None, [], [])
    for _ in range(2):
        db.create_schema(table)
    db.execute(f"create table {table} (n bigint, day date)")
    assert db.find(table).is_table and "s" in db.schemas(None)
    assert [relation.identifier for relation in db.relations(table)] == ["t"]
    assert db.columns(table) == db.describe(f"select * from {table}")
    db.load(table, pa.table({"x": ["9007199254740993", None], "y": ["2024-02-29", None]}))
    assert db.execute(f"delete from {table} where n is null").rows_affected == 1
    [row] = db.fetch(f"select * from {table}").to_pylist()
    assert (row["n"], str(row["day"])) == (2**53 + 1, "2024-02-29")
    for _ in range(2):
        db.drop(table)
    assert db.find(table) is None


def test_an_error_has_its_line_and_a_cancelled_connection_runs_nothing(db):
    with pytest.raises(WarehouseError) as raised:
        db.execute("select 1,\n2 +,\n3")
    assert raised.value.line == 2
    db.cancel()
    with pytest.raises(WarehouseError, match="Cancelled"):
        db.execute("select 1")


def test_a_missing_table_is_a_typed_error_and_a_missing_column_is_not(db):
    for read in (db.execute, db.fetch, db.describe):
        with pytest.raises(MissingRelationError):
            read("select * from nowhere.absent")
        with pytest.raises(WarehouseError) as caught:
            read("select absent from (select 1 as n) as t")
        assert not isinstance(caught.value, MissingRelationError)


def test_options_go_only_with_the_statements_of_their_block(db):
    sent = []
    with db.using(echo=sent.append):
        with pytest.raises(WarehouseError), db.using(comment="inner"):
            db.execute("select absent")
        db.execute("select 1")
    db.execute("select 2")
    assert sent == ["select absent\n/* inner */", "select 1"]
