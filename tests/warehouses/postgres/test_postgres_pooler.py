"""Through a real PgBouncer in transaction mode, which hands out its backends in turn."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pandas as pd
import pytest

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation
from tests.execution.building.support import table
from tests.execution.faults import support
from tests.support.kernel import Kernel
from tests.support.postgres import PooledCluster, activity, cancelled, run

POOL_SIZE = 3
ORDERS = Relation(None, "public", "orders")
STATE = """
    select name, setting from pg_settings where name not like 'plpgsql.%' -- These come with `do`.
    union all select 'role', current_user
    union all select 'table', relname from pg_class where relnamespace = pg_my_temp_schema()
    union all select 'cursor', name from pg_cursors
    union all select 'prepared', name from pg_prepared_statements
    union all select 'channel', pg_listening_channels()
    union all select 'lock', mode from pg_locks where locktype = 'advisory'
"""
MESS = """
    set work_mem = '77MB'; set timezone = 'Asia/Tokyo'; create temp table kept as select 7 as n;
    declare held cursor with hold for select 8; prepare ready as select 9; listen news;
    select pg_advisory_lock(1); set role pg_monitor
"""


@pytest.fixture(scope="module")
def cluster():
    with PooledCluster(pool_size=POOL_SIZE) as running:
        yield running


def strangers(cluster, database, count, stack):
    """Cursors of other clients, each of which holds one of the pool's backends."""
    clients = [stack.enter_context(closing(cluster.other_client(database))) for _ in range(count)]
    cursors = [client.cursor() for client in clients]
    for cursor in cursors:
        cursor.execute("begin")
        stack.callback(cursor.execute, "rollback")
    return cursors


def states(cluster, database):
    """What other clients find on each backend of the pool."""
    with ExitStack() as stack:
        cursors = strangers(cluster, database, POOL_SIZE, stack)
        return [dict(cursor.execute(STATE) or cursor.fetchall()) for cursor in cursors]


@pytest.fixture
def untouched(cluster, database):
    before = states(cluster, database)
    assert before[0]["vacuum_cost_limit"] == "321"
    yield
    cluster.wait_until("not " + activity(database, "state <> 'idle'"))
    assert states(cluster, database) == before


def test_a_session_lasts_across_commits_and_errors_and_leaves_nothing(untouched, warehouse):
    for _ in range(POOL_SIZE):
        with warehouse.connection() as db:
            pid = db.execute("select pg_backend_pid()").rows
            db.execute(MESS)
            with db.transaction():
                db.execute("reset role")
            with pytest.raises(WarehouseError, match="division"):
                db.execute("select 1 / 0")
            with db.transaction(rehearsal=True):
                db.execute("delete from kept")
            assert db.fetch("select n from kept").to_pylist() == [{"n": 7}]
            asked = ["fetch held", "execute ready", "show work_mem", "select pg_backend_pid()"]
            assert [db.execute(sql).rows for sql in asked] == [[(8,)], [(9,)], [("77MB",)], pid]
            db.execute("set role pg_monitor; begin; set search_path = nowhere")


@pytest.mark.parametrize(
    "texts",
    [
        ["insert into t values (1)", "insert into t values (2); select 1 / 0"],
        ["insert into t values (1); commit; insert into t values (2); select 1 / 0"],
        ["insert into t values (1); rollback; insert into t values (2)"],
        ["insert into t values (1); begin; insert into t values (2)", "abort", "commit"],
        ["begin", "insert into t values (1)", "select 1 / 0", "select 1", "commit", "select 1"],
        ["begin read only", "insert into t values (1)", "end", "insert into t values (2)"],
        ["begin; insert into t values (1); commit and chain", "insert into t values (2)"],
        ["begin; insert into t values (1); savepoint s; delete from t; rollback to s; commit"],
        ["insert into t values (1), (1)", "begin; insert into t values (2), (2)", "commit", "end"],
        ["insert into t values (1)", "vacuum t", "create index concurrently on t (n)"],
        ["begin", "vacuum t", "rollback", "insert into t values (1); commit; vacuum t; select 1"],
        ["do $$ begin insert into t values (1); commit; insert into t values (2); end $$"],
        ["create or replace function f() returns int begin atomic select 1; end", "select f()"],
        ["commit prepared 'none'", "set local work_mem = '77MB'", "show work_mem"],
    ],
)
def test_transactions_end_as_on_a_direct_connection(untouched, cluster, database, texts):
    def outcome(db, text):
        try:
            return list(db.execute(text).rows)
        except WarehouseError as error:
            return error.message

    def story(port):
        with cluster.warehouse(database, port=port) as warehouse:
            run(warehouse, "drop table if exists t")
            run(warehouse, "create table t (n int unique deferrable initially deferred)")
            with warehouse.connection() as db:
                told = [outcome(db, text) for text in texts]
            return told, run(warehouse, "select n from t order by n")

    assert story(cluster.pooler_port) == story(cluster.port)


def test_a_lock_holds_across_commits_and_a_vacuum(untouched, cluster, database, warehouse):
    def build():
        with warehouse.connection() as other, other.lock(ORDERS):
            return other.execute("select count(*) from orders").rows

    with ThreadPoolExecutor() as threads, warehouse.connection() as db:
        with db.lock(ORDERS):
            work = threads.submit(build)
            cluster.wait_until(activity(database, "wait_event = 'advisory'"))
            for sql in ("create table orders ()", "vacuum orders", "insert into orders select"):
                db.execute(sql)
        assert work.result() == [(1,)]


def test_a_vacuum_never_runs_without_the_profile_s_role_and_path(untouched, cluster, database):
    with (
        cluster.warehouse(database, role="pg_monitor", search_path="a") as warehouse,
        pytest.raises(WarehouseError, match="without this session's role, search_path"),
    ):
        run(warehouse, "vacuum")


def test_a_pooler_in_session_mode_can_be_declared():
    with PooledCluster(mode="session") as cluster:
        fields = {"search_path": "information_schema", "pool_mode": "session"}
        with cluster.warehouse("postgres", **fields) as warehouse:
            assert run(warehouse, "vacuum sql_parts") == []


def test_a_commit_that_fails_leaves_nothing_in_the_pool(untouched, warehouse):
    run(warehouse, "create table t (n int)")
    with warehouse.connection() as first, warehouse.connection() as second:
        second.execute("set work_mem = '77MB'; select pg_advisory_lock(1)")
        for db in (first, second):
            db.execute("begin isolation level serializable; insert into t select count(*) from t")
        first.execute("commit")
        with pytest.raises(WarehouseError, match="could not serialize"):
            second.execute("commit")
    assert run(warehouse, "select n from t") == [(0,)]


@pytest.mark.parametrize(
    "sql", ["select pg_sleep(60)", "do $$ begin commit; perform pg_sleep(60); end $$"]
)
def test_cancelling_stops_the_query(untouched, cluster, database, warehouse, sql):
    with ThreadPoolExecutor() as threads:
        work = threads.submit(run, warehouse, sql)
        cluster.wait_until(activity(database, "wait_event = 'PgSleep'"))
        assert cancelled(warehouse, work)
    assert run(warehouse, "select 1") == [(1,)]


def test_cancelling_among_commits_leaves_nothing(untouched, cluster, database, warehouse):
    def commit_for_ever():
        with warehouse.connection() as db, db.lock(ORDERS):
            db.execute(MESS)
            while True:
                db.execute("select 'for ever'")

    with ThreadPoolExecutor() as threads:
        for _ in range(10):
            work = threads.submit(commit_for_ever)
            cluster.wait_until(activity(database, "query like '%for ever%'"))
            assert isinstance(cancelled(warehouse, work), WarehouseError)
            cluster.wait_until("not " + activity(database, "state <> 'idle'"))


def test_cancelling_ends_the_wait_for_a_backend(untouched, cluster, database, warehouse):
    run(warehouse, "select 1")
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        with warehouse.connection() as db:
            strangers(cluster, database, POOL_SIZE - 1, stack)
            for waiting in (lambda: db.execute("vacuum"), lambda: run(warehouse, "select 1")):
                work = threads.submit(waiting)
                assert not wait([work], 0.2).done
                assert cancelled(warehouse, work)
        run(warehouse, "select 1")
        strangers(cluster, database, 1, stack)
        work = threads.submit(run, warehouse, "select 1")  # This one has a session already.
        assert not wait([work], 0.2).done
        assert str(cancelled(warehouse, work)) == "Cancelled."


def test_every_kind_of_node_builds_with_more_threads_than_backends(postgres):
    before = states(postgres.cluster, postgres.database)
    kinds = support.kinds_on(postgres)
    support.set_up(postgres, kinds)
    for version in (0, 1):
        support.advance(postgres, version)
        postgres.project.build(threads=2 * POOL_SIZE, **support.SPAN)
        for kind in kinds:
            assert support.contents(postgres, kind) == support.expected(kind, version)
    assert states(postgres.cluster, postgres.database) == before


def test_previews_and_diffs_have_the_profile_s_role_and_exact_values(postgres):
    postgres.sql(f"""
        create role analyst superuser; create table main.raw as select 0.1::float8 + 0.2 as x;
        alter database {postgres.database} set datestyle = 'German';
        alter database {postgres.database} set extra_float_digits = -5
    """)
    before = states(postgres.cluster, postgres.database)
    postgres.profile(role="analyst", search_path="main")
    postgres.write({"seeds/days.csv": "day\n2024-02-03\n"})
    select = "select current_user::text as who, x, day from raw, {{ ref('days') }}"
    postgres.models(m=table(select))
    project, row = postgres.project, ["analyst", 0.1 + 0.2, pd.Timestamp("2024-02-03")]
    assert project.show("m").astype({"day": "datetime64[s]"}).values.tolist() == [row]
    project.build()
    assert postgres.sql("select tableowner from pg_tables where tablename = 'm'") == [("analyst",)]
    postgres.models(m=table(select.replace(" x,", " 2 * x as x,")))
    assert len(project.diff("m", key="day")) == 1
    frames = {"df": pd.DataFrame({"n": [5]})}
    assert project.query("select n from df", frames)["n"].tolist() == [5]
    assert states(postgres.cluster, postgres.database) == before


def test_an_interrupted_or_killed_kernel_leaves_nothing(postgres):
    cluster, database = postgres.cluster, postgres.database
    before, sleeping = states(cluster, database), activity(database, "wait_event = 'PgSleep'")
    outside = {"sql": "set work_mem = '77MB'", "transaction": False}
    postgres.models(m=table("select 1 as n from pg_sleep(60)", pre_hook=outside))
    with Kernel(postgres.root) as kernel:
        cell = kernel.start("%dbt run")
        cluster.wait_until(sleeping, seconds=60)
        kernel.interrupt()
        assert "Interrupted" in kernel.finish(cell).error
        support.wait_until_quiet(postgres)
        assert states(cluster, database) == before
    with support.start(postgres, "run") as process:
        try:
            cluster.wait_until(sleeping, seconds=60)
        finally:
            process.kill()
    support.wait_until_quiet(postgres)
    assert states(cluster, database) == before
