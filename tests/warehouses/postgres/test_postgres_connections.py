import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sqlmagic_models.core.errors import UnreachableError, WarehouseError
from sqlmagic_models.core.relations import Policy, Relation, literal
from tests.support.postgres import activity, cancelled, run

ORDERS = Relation(None, "public", "orders")


def test_a_response_has_the_status_and_python_values(db):
    response = db.execute(r"select '100%s' as a, '\x00'::bytea, '{}'::json from (values (1)) v")
    assert (response.message, response.rows_affected) == ("SELECT 1", 1)
    assert response.names == ["a", "bytea", "json"]
    assert repr(response.rows) == repr([("100%s", b"\0", "{}")])
    assert db.execute("create table t ()").rows_affected is None


@pytest.mark.parametrize("method", ["execute", "fetch", "describe"])
@pytest.mark.parametrize(
    ("sql", "message", "line"),
    [
        ("select 'éééééé',\nnope\n,1", 'column "nope" does not exist', 2),
        ("select 1,\n2 +", "syntax error at end of input", 2),
        ("select 1\n\0; drop table t", "NUL", 2),
    ],
)
def test_an_error_blames_a_line_of_the_sql_given(db, method, sql, message, line):
    with pytest.raises(WarehouseError, match=message) as caught:
        getattr(db, method)(sql)
    assert (caught.value.sql, caught.value.line) == (sql, line)


def test_a_commit_after_a_swallowed_error_is_not_a_success(db):
    with pytest.raises(WarehouseError, match="Nothing was committed"), db.transaction():  # noqa: SIM117
        with pytest.raises(WarehouseError):
            db.execute("select 1 / 0")


def test_a_connection_is_reused_and_keeps_nothing_from_its_last_user(cluster, database, warehouse):
    state = """select pg_backend_pid(), current_user, current_setting('work_mem'),
        to_regclass('scratch'), (select count(*) from pg_locks where locktype = 'advisory')"""
    before = run(warehouse, state)
    run(
        warehouse,
        """create temp table scratch (); select pg_advisory_lock(1); set work_mem = '77MB';
        set role pg_monitor; commit; begin; select 1""",
    )
    warehouse.rest()
    cluster.wait_until("not " + activity(database, "state = 'idle in transaction'"))
    assert run(warehouse, state) == before


def test_the_profile_sets_up_every_use_of_a_connection(cluster, database, db):
    db.execute(f"alter database {database} set standard_conforming_strings = off")
    fields = {"role": "pg_monitor", "search_path": 'a, "B c"', "keepalives_idle": 0}
    backslash = literal("\\")
    state = f"""select current_user, current_setting('search_path'),
        current_setting('application_name'), {backslash}"""
    with cluster.warehouse(database, **fields) as warehouse:
        for _ in range(2):
            assert run(warehouse, state) == [("pg_monitor", 'a, "B c"', "dbt", "\\")]
            run(warehouse, "reset role; reset all")


def test_connections_come_back_after_a_restart(cluster, warehouse):
    with warehouse.connection(), warehouse.connection():
        pass
    cluster.restart()
    assert run(warehouse, "select 1") == [(1,)]


def test_a_statement_is_not_sent_again_when_its_connection_is_lost(warehouse):
    run(warehouse, "create sequence sent")
    with pytest.raises(UnreachableError, match=r"Lost the connection to Postgres at 127\.0\.0\.1:"):
        run(warehouse, "select nextval('sent'), pg_terminate_backend(pg_backend_pid())")
    assert run(warehouse, "select last_value from sent") == [(1,)]


def test_a_refused_login_never_shows_the_password(cluster, database, db):
    user, right, wrong = f"secret_{database}", "it's right", "hunter2-wrong"
    db.execute(f"create role {user} login password {literal(right)}")
    login = {"user": user, "port": cluster.port}  # The pooler has a list of users of its own.
    with cluster.warehouse(database, **login, password=right) as warehouse:
        assert run(warehouse, "select current_user") == [(user,)]
    with (
        cluster.warehouse(database, **login, password=wrong) as warehouse,
        pytest.raises(UnreachableError) as caught,
    ):
        run(warehouse, "select 1")
    assert caught.value.message == (
        f"Cannot connect to Postgres at 127.0.0.1:{cluster.port}: "
        f'password authentication failed for user "{user}"'
    )
    assert caught.value.__context__ is None
    assert wrong not in "".join(traceback.format_exception(caught.value)) + repr(vars(warehouse))


def test_cancelling_stops_a_query_and_the_next_one_works(cluster, database, warehouse):
    with ThreadPoolExecutor() as threads:
        work = threads.submit(run, warehouse, "select pg_sleep(60)")
        cluster.wait_until(activity(database, "wait_event = 'PgSleep'"))
        assert "due to user request" in str(cancelled(warehouse, work))
    cluster.wait_until("not " + activity(database, "state = 'active'"))
    assert run(warehouse, "select 1") == [(1,)]


@pytest.mark.parametrize("listens", [True, False], ids=["silent server", "between retries"])
def test_cancelling_stops_the_attempts_to_connect(cluster, listens):
    with socket.socket() as server, ThreadPoolExecutor() as threads:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        # Nothing but the cancel can end these attempts.
        endless = {"port": server.getsockname()[1], "retries": 10**6, "connect_timeout": 0}
        with cluster.warehouse("x", **endless) as warehouse:
            work = threads.submit(run, warehouse, "select 1")
            assert not wait([work], 0.2).done
            assert str(cancelled(warehouse, work)) == "Cancelled."


def test_a_lock_keeps_others_waiting_until_they_are_cancelled(cluster, database, db):
    def build(warehouse, relation):
        with warehouse.connection() as connection, connection.lock(relation):
            pass

    with cluster.warehouse(database) as other, ThreadPoolExecutor() as threads:
        with db.lock(ORDERS):
            build(other, ORDERS.replace_path(schema="elsewhere"))
            work = threads.submit(build, other, ORDERS)
            cluster.wait_until(activity(database, "wait_event = 'advisory'"))
            assert "due to user request" in str(cancelled(other, work))
        threads.submit(build, other, ORDERS).result(5)


def test_nothing_keeps_running_when_the_process_is_killed(cluster, database):
    script = f"""
from sqlmagic_models.core.target import Target
from sqlmagic_models.adapters.registry import open_warehouse
target = Target("dev", "test", "postgres", {database!r}, "main", 1, {cluster.output(database)!r})
with open_warehouse(target, None).connection() as connection:
    connection.execute("select pg_sleep(60)")
"""
    sleeping = activity(database, "wait_event = 'PgSleep'")
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            cluster.wait_until(sleeping)
        finally:
            process.kill()
    cluster.wait_until(f"not {sleeping}", seconds=5)


def test_losing_the_race_to_create_a_schema_is_no_error(cluster, database, warehouse, db):
    def create():
        with warehouse.connection() as other, other.transaction():
            other.create_schema(Relation(database, "Raced"))
            return other.schemas(database)

    with ThreadPoolExecutor() as threads:
        with db.transaction():
            db.create_schema(Relation(database, "Raced"))
            work = threads.submit(create)
            cluster.wait_until(activity(database, "wait_event_type = 'Lock'"))
        assert "Raced" in work.result()


def test_a_schema_that_exists_needs_no_right_to_create(db):
    db.execute("set role pg_monitor")
    db.create_schema(Relation(None, "PUBLIC", quote_policy=Policy(schema=False)))
    with pytest.raises(WarehouseError, match="permission denied"):
        db.create_schema(Relation(None, "PUBLIC"))


def test_every_kind_of_relation_is_found(database, db):
    db.execute("""
        create table "It's" (); create table parted (a int) partition by list (a);
        create view v as select 1; create materialized view m as select 1; create sequence s;
        create foreign data wrapper w; create server x foreign data wrapper w;
        create foreign table f () server x
    """)
    kinds = {"It's": "table", "f": "table", "m": "materialized_view", "parted": "table"}
    expected = [Relation(database, "public", *pair) for pair in (kinds | {"v": "view"}).items()]
    assert db.relations(Relation(database, "public")) == expected
    assert [db.find(relation.incorporate(type=None)) for relation in expected] == expected
    for schema, name in [("public", "it's"), ("public", "V"), ("public", "s"), ("no", "v")]:
        assert db.find(Relation(database, schema, name)) is None
    assert db.find(Relation(database.upper(), "PUBLIC", "V", None, Policy(False, False, False)))


def test_another_database_is_refused(db):
    with pytest.raises(WarehouseError, match=r'"other"\."public"\."orders" is not in the database'):
        db.find(ORDERS.replace_path(database="other"))


def test_columns_have_their_whole_types(db):
    types = ["numeric(10,2)", "numeric", "character varying(5)", "character(2)", "text[]", "cents"]
    types += ["timestamp(3) with time zone", "numeric(5,1)[]", "bit(3)", "numeric(3,-2)"]
    columns = ", ".join(f"c{position} {kind}" for position, kind in enumerate(types))
    db.execute(f"create domain cents as int; create temp table t (gone int, {columns})")
    db.execute("alter table t drop gone")
    assert [column.data_type for column in db.columns(Relation(identifier="t"))] == types
    assert db.describe("select * from t -- all") == db.columns(Relation(identifier="t"))
    assert db.columns(ORDERS) == []


def test_describing_runs_nothing_and_needs_no_right_to_write(db):
    query = "select 1.5::numeric(4,1) as a, 'x'::varchar(3) as a, 1 / (random() * 0)::int as b"
    for mode in ("read write", "read only"):
        with db.transaction():
            db.execute(f"set transaction {mode}")
            assert [(column.name, column.data_type) for column in db.describe(query)] == [
                ("a", "numeric(4,1)"),
                ("a", "character varying(3)"),
                ("b", "integer"),
            ]
