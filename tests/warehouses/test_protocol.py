"""What every warehouse's connections do alike."""

from contextlib import closing

import pytest

from sqlmagic_models.relations import Relation
from sqlmagic_models.target import Target
from sqlmagic_models.warehouses import open_warehouse


@pytest.fixture(params=["duckdb", "postgres"])
def db(request, tmp_path):
    if request.param == "postgres":
        cluster = request.getfixturevalue("cluster")
        opened = cluster.warehouse(cluster.create_database())
    else:
        target = Target("dev", "test", "duckdb", "memory", "main", 1, {"path": ":memory:"})
        opened = closing(open_warehouse(target, tmp_path))
    with opened as warehouse, warehouse.connection() as connection:
        yield connection


def test_the_catalog_lists_each_column_of_one_schema(db):
    db.execute("""
        create schema s; create table s.t (a integer, b date); create view s.v as select b from s.t;
        comment on table s.t is 'of t'; comment on column s.t.b is 'of b';
        create table other (n int)
    """)
    rows = [
        (*row[:3], *row[4:6], row[6].lower(), row[7]) for row in db.catalog(Relation(None, "s"))
    ]
    assert rows == [
        ("t", "BASE TABLE", "of t", "a", 1, "integer", None),
        ("t", "BASE TABLE", "of t", "b", 2, "date", "of b"),
        ("v", "VIEW", None, "b", 1, "date", None),
    ]


@pytest.mark.parametrize("first", [True, False])
def test_the_comment_reaches_the_warehouse(db, first):
    sent = []
    db.comment, db.comment_first, db.echo = "whose", first, sent.append
    [(received,)] = db.execute("select current_query() -- the end").rows
    assert "/* whose */" in received
    assert [sql.startswith("/*") for sql in sent] == [first]
