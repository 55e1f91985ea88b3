import datetime
import subprocess
import sys
import traceback

import duckdb
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.adapters.registry import open_warehouse
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.target import Target
from sqlmagic_models.warehouses.duckdb import catalog
from tests.execution.building.support import failure, incremental, table

SECRET = "hunter2hunter2"


@pytest.fixture
def db(tmp_path):
    target = Target("dev", "test", "duckdb", "memory", "main", 1, {"path": ":memory:"})
    warehouse = open_warehouse(target, tmp_path)
    with warehouse.connection() as connection:
        yield connection
    warehouse.close()


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_lookup_does_not_read_the_whole_catalog(db, monkeypatch, in_transaction):
    db.execute("""
        create table "It's.T" (n int); create table gone (n int); create view v as from gone;
        drop table gone; create temporary table scratch (n int)
    """)
    monkeypatch.delattr(catalog, "listing")

    def kinds():
        names = ("it's.t", "V", "gone", "scratch")
        relations = [
            *(Relation("memory", "main", n) for n in names),
            Relation(identifier="scratch"),
        ]
        return [(found := db.find(relation)) and found.type for relation in relations]

    if in_transaction:
        with db.transaction():
            found = kinds()
    else:
        found = kinds()
    assert found == ["table", "view", None, None, "table"]


def test_a_missing_schema_or_database_holds_nothing(db):
    with db.transaction():
        assert db.find(Relation("memory", "absent", "t")) is None
        assert db.find(Relation("absent", "main", "t")) is None
        assert db.execute("select 1").rows == [(1,)]


def test_settings_and_extensions_hold_in_every_model(duck):
    duck.profile(settings={"TimeZone": "Asia/Tokyo"}, extensions=["json", {"name": "icu"}])
    duck.models(**dict.fromkeys("ab", table("select current_setting('TimeZone') as zone")))
    duck.project.run()
    assert duck.rows("a") == duck.rows("b") == [("Asia/Tokyo",)]


@pytest.mark.parametrize("path", ["shop.duckdb", ":memory:"])
def test_an_attached_file_is_built_in_and_free_afterwards(duck, path):
    duck.profile(path=path, attach=[{"path": "other.duckdb"}])
    duck.models(m=incremental("select 1 as n", database="other", schema="x"))
    duck.project.run()
    duck.project.run()
    reading = "import duckdb; print(duckdb.connect('other.duckdb').sql('from main_x.m').fetchall())"
    read = subprocess.check_output([sys.executable, "-c", reading], cwd=duck.root, text=True)
    assert read.strip() == "[(1,), (1,)]"


def test_a_file_attached_read_only_is_not_written(duck):
    duckdb.connect(duck.root / "other.duckdb").close()
    duck.profile(attach=[{"path": "other.duckdb", "alias": "ro", "read_only": True}])
    duck.models(m=table("select 1 as n", database="ro"))
    assert "read-only" in failure(duck.project.run)


def test_the_process_that_holds_the_file_is_named(duck):
    holding = "import duckdb; c = duckdb.connect('shop.duckdb'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding], cwd=duck.root, **pipes) as holder:
        holder.stdout.readline()
        said = failure(duck.project.query, "select 1")
        holder.communicate(b"\n")
    assert f"PID {holder.pid}" in said


def test_connect_attempts_outlast_the_holder(duck):
    duck.profile(retries={"connect_attempts": 5})
    holding = "import duckdb, time; c = duckdb.connect('shop.duckdb'); print(); time.sleep(0.5)"
    command = [sys.executable, "-uc", holding]
    with subprocess.Popen(command, cwd=duck.root, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert duck.project.query("select 1 as n")["n"][0] == 1


def test_a_preview_runs_nothing_that_outlasts_its_rollback(db, tmp_path):
    for sql in ("explain analyze copy (select 1) to 'x.csv'", "force checkpoint"):
        with db.transaction(rehearsal=True):
            assert "cannot be rolled back" in failure(db.execute, sql)
    assert list(tmp_path.iterdir()) == []


def test_an_error_in_a_fetch_has_its_line(db):
    with pytest.raises(SqlmagicError) as caught, db.transaction(rehearsal=True):
        db.fetch("select 1,\n nope")
    assert caught.value.line == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"settings": {"memory_limit": f"token={SECRET}"}},
        {"secrets": [{"type": "http", "extra_http_headers": SECRET}]},
        {"secrets": [{"type": "http", "not a name": SECRET}]},
        {"attach": [{"path": f"absent/dbname=x password={SECRET}", "alias": "a"}]},
        {"attach": [{"path": f"absent/x?motherduck_token={SECRET}"}]},
        {"attach": [{"path": "a.duckdb", "options": {"read_only": f"key={SECRET}"}}]},
        {"path": f"absent/x.duckdb?token={SECRET}"},
    ],
)
def test_a_failed_connection_shows_no_secret(duck, fields):
    duck.profile(**fields, config_options={"autoinstall_known_extensions": False})
    with pytest.raises(SqlmagicError, match="Cannot open") as caught:
        duck.project.query("select 1")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_failed_statement_shows_no_secret(duck):
    duck.profile(secrets=[{"type": "http", "extra_http_headers": {"Authorization": SECRET}}])
    duck.models(m=table(f"select error(reverse('{SECRET[::-1]}')) as n"))
    assert "Error: *****" in failure(duck.project.run)


@pytest.mark.parametrize("fields", [{"plugins": [{"module": "excel"}]}, {"attach": ["a.duckdb"]}])
def test_a_field_that_cannot_be_honoured_is_refused(duck, fields):
    duck.profile(**fields)
    assert f"`{next(iter(fields))}`" in failure(duck.project.query, "select 1")


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("to_hours(3000001)", datetime.timedelta(hours=3_000_001)),
        ("to_hours(-3000001)", datetime.timedelta(hours=-3_000_001)),
        ("'12:00:00.123456789'::time_ns", "12:00:00.123456789"),
        ("'BIT,'::enum('BIT,', 'b')", "BIT,"),
    ],
)
def test_values_that_the_export_to_arrow_would_garble(duck, sql, value):
    assert duck.project.query(f"select {sql} as v")["v"].tolist() == [value]


def test_a_connection_of_this_process_that_cannot_be_shared_is_explained(duck):
    duck.sql("select 1")
    with (
        duckdb.connect(duck.root / "shop.duckdb", read_only=True),
        pytest.raises(SqlmagicError, match="open in this process"),
    ):
        duck.project.query("select 1")


def test_an_interval_too_long_for_a_timedelta_keeps_its_days(duck):
    assert duck.project.query("select to_days(2000000000) as span").span[0].days == 2_000_000_000


@pytest.mark.parametrize("nested", ["[{}]", "{{'a': {}}}", "map {{1: {}}}"])
def test_a_nested_interval_is_refused_before_it_wraps_around(duck, nested):
    query = f"select {nested.format('to_hours(n)')} as span from (select {{}} as n)"
    fits, wraps = (query.replace("{}", hours) for hours in ("999999", "9000000"))
    assert str(999_999 * 3600 * 10**9) in str(duck.project.query(fits).span[0])
    assert "Cast it to text" in failure(duck.project.query, wraps)
