import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation

KINDS = ["table", "view", "materialized_view"]
SWAP_IS_WAITING = "exists (select from pg_stat_activity where wait_event = 'PgSleep')"


@pytest.fixture
def role(db, database):
    def create(name):
        db.execute(f"create role {name}_{database}")
        return f"{name}_{database}"

    return create


def build(warehouse, name, query, kind="table", later=(), before="select", after="select"):
    target = Relation(warehouse.target.database, "public", name, kind)
    staged = target.replace_path(identifier=f"{name}__staged")
    with warehouse.connection() as db, db.lock(target), db.transaction():
        db.execute(before)
        db.execute(f"create {staged.keyword} {staged} as {query}")
        if existing := db.find(target):
            db.swap(staged, existing, lambda view: view.identifier in later)
        else:
            db.rename(staged, target)
        db.execute(after)


def rows(db, name):
    return db.execute(f"table {name}").rows


def names(db):
    found = db.execute("select relname from pg_class where relnamespace = 'public'::regnamespace")
    return {name for (name,) in found.rows}


@pytest.mark.parametrize("old", KINDS)
@pytest.mark.parametrize("new", KINDS)
def test_any_kind_replaces_any_other_under_its_views(warehouse, db, old, new):
    build(warehouse, "a", "select 0 as n", new)
    build(warehouse, "a", "select 1 as n", old)
    db.execute("create view v as table a")
    build(warehouse, "a", "select 2 as n", new)
    assert db.find(Relation(None, "public", "a")).type == new
    assert (rows(db, "v"), names(db)) == ([(2,)], {"a", "v"})


@pytest.mark.parametrize("new_type", ["integer", "bigint"])
def test_views_keep_all_that_pg_dump_sees(cluster, database, warehouse, db, role, new_type):
    def dump():
        command = [cluster.bin("pg_dump"), "-h", "127.0.0.1", "-p", str(cluster.port)]
        command += ["-U", "postgres", "--schema-only", '--schema="Theirs"', database]
        text = subprocess.check_output(command, text=True)
        return sorted(line for line in text.splitlines() if not line.startswith("\\"))

    owner, reader = role("owner"), role("reader")
    db.execute(f"""
        create table a as select 1 as n, '50%' as note; grant select on a to {owner};
        create schema "Theirs" authorization {owner}; set role {owner}; set search_path = "Theirs";
        create view "V 1" with (security_barrier) as
            select * from public.a where note like '%' with local check option;
        create materialized view m with (fillfactor = 50) as table "V 1";
        create materialized view unfilled as table public.a with no data;
        create view top as select m.n from m join "V 1" using (n);
        create unique index m_n on m (n); create statistics m_stats on n, note from m;
        create function noop() returns trigger language plpgsql as 'begin return new; end';
        create trigger ins instead of insert on top for each row execute function noop();
        create rule del as on delete to top do instead nothing;
        alter view "V 1" alter note set default 'x';
        grant select, insert on "V 1" to {reader} with grant option;
        grant select (n) on m to public;
        comment on view "V 1" is 'it''s'; comment on column m.n is 'n'; comment on index m_n is 'i';
        comment on materialized view m is 'm';
        reset role; reset search_path; alter default privileges grant select on tables to {reader}
    """)
    before = dump()
    build(warehouse, "a", f"select '5%' as note, 2::{new_type} as n, 0 as extra")
    assert dump() == before
    assert (rows(db, '"Theirs".top'), names(db)) == ([(2,)], {"a"})
    assert db.columns(Relation(None, "Theirs", "top"))[0].data_type == new_type
    with pytest.raises(WarehouseError, match="has not been populated"):
        rows(db, '"Theirs".unfilled')


def test_a_view_of_whole_rows_follows_the_new_row_type(warehouse, db):
    db.execute("create table a as select 1 as n; create view v as select a from a")
    db.execute("create view typed as select null::a as nothing")
    build(warehouse, "a", "select 2 as n, 3 as m")
    assert (rows(db, "v"), names(db)) == ([("(2,3)",)], {"a", "v", "typed"})


def test_views_that_would_break_are_all_named_and_nothing_changes(warehouse, db):
    db.execute("""
        create table a as select 1 as n, 1 as gone; create view v as select gone from a;
        create view fine as select n from a; create materialized view m as select n + 1 from fine
    """)
    with pytest.raises(WarehouseError) as caught:
        build(warehouse, "a", "select 'x' as n")
    message = caught.value.message.replace("a.gone", '"gone"')  # Postgres 15 names the table too.
    assert sorted(message.splitlines()) == [
        '  "public"."m": operator does not exist: text + integer',
        '  "public"."v": column "gone" does not exist',
        '"public"."a" cannot be replaced, since these views would break:',
    ]
    assert (rows(db, "fine"), names(db)) == ([(1,)], {"a", "v", "fine", "m"})


def test_a_view_that_this_role_cannot_alter_is_not_dropped(warehouse, db, role):
    builder = role("builder")
    db.execute(f"""
        grant create on schema public to {builder}; create table a as select 1 as n;
        alter table a owner to {builder}; create view theirs as table a
    """)
    with pytest.raises(WarehouseError, match=r'(?s)"theirs": must be owner.*its owner \(postgres'):
        build(warehouse, "a", "select 2 as n", before=f"set role {builder}")
    assert rows(db, "theirs") == [(1,)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_rebuilt_later_keeps_its_old_rows_until_then(warehouse, db, kind):
    build(warehouse, "a", "select 1 as old", kind)
    db.execute("create view v as select old as n from a; create view theirs as table v")
    build(warehouse, "a", "select 2 as new", kind, later={"v"})
    with pytest.raises(WarehouseError, match='"theirs": column'):
        build(warehouse, "v", "select new as renamed from a", "view")
    warehouse.rest()
    assert rows(db, "theirs") == [(1,)]
    assert [r.name for r in db.relations(Relation(None, "public"))] == ["a", "theirs", "v"]

    build(warehouse, "v", "select new as n from a", "view")
    warehouse.rest()
    assert (rows(db, "theirs"), names(db)) == ([(2,)], {"a", "v", "theirs"})


def test_a_rename_passes_along_a_chain_of_models(warehouse, db):
    db.execute("""
        create table a as select 1 as old; create index by_key on a (old);
        create view b as table a; create view c as table b
    """)
    build(warehouse, "a", "select 2 as new", later="bc", after="create index by_key on a (new)")
    build(warehouse, "b", "table a", "view", later="c")
    build(warehouse, "c", "table b", "view")
    warehouse.rest()
    assert (rows(db, "c"), names(db)) == ([(2,)], {"a", "b", "c", "by_key"})


def test_a_retired_view_does_not_block_its_table(warehouse, db):
    db.execute("create table a as select 1 as old; create view b as table a")
    db.execute("create view c as table b")
    build(warehouse, "b", "select 2 as n", "view", later="c")
    build(warehouse, "a", "select 3 as new")
    warehouse.rest()
    assert rows(db, "c") == [(1,)]


@pytest.mark.parametrize("view", ["", "select n from a", "select gone from a"])
def test_other_dependents_are_named_and_kept(warehouse, db, view):
    db.execute("""
        create table a (n int primary key, gone int);
        create function f(a) returns int language sql as 'select 1'
    """)
    db.execute(view and f"create view v as {view}")
    with pytest.raises(WarehouseError) as caught:
        build(warehouse, "a", "select 1 as n", later="v")
    assert "function f(a) depends on type a" in str(caught.value)


def test_a_view_cannot_read_what_it_replaces(warehouse):
    build(warehouse, "a", "select 1 as n")
    with pytest.raises(WarehouseError, match="itself"):
        build(warehouse, "a", "table a", "view")


def test_a_swap_that_waits_for_a_long_reader_blocks_no_other(cluster, warehouse, db):
    db.execute("create table a as select 1 as n; create view v as table a; create table b ()")
    with ThreadPoolExecutor() as threads:
        with db.transaction():
            rows(db, "a")
            work = threads.submit(build, warehouse, "a", "select 2 as n")
            cluster.wait_until(SWAP_IS_WAITING)
            threads.submit(build, warehouse, "b", "table v").result(5)
            assert not work.done()
        work.result()
    assert (rows(db, "v"), rows(db, "b")) == ([(2,)], [(1,)])


def test_a_swap_gives_up_at_the_users_lock_timeout(warehouse, db):
    db.execute("create table a as select 1 as n")
    with db.transaction(), pytest.raises(WarehouseError, match="still in use"):
        rows(db, "a")
        build(warehouse, "a", "select 2 as n", before="set lock_timeout = '100ms'")


def test_a_swap_gets_through_readers_that_always_overlap(warehouse, db):
    db.execute("create table a as select 1 as n; create view v as table a")
    finished = threading.Event()

    def read(name, seconds):
        with warehouse.connection() as reader:
            while not finished.is_set():
                reader.execute(f"select pg_sleep({seconds}) from {name}")

    with ThreadPoolExecutor(5) as threads:
        readers = [threads.submit(read, name, time) for name in "av" for time in (0.07, 0.11)]
        try:
            wait(readers, 0.2)
            threads.submit(build, warehouse, "a", "select 2 as n").result(20)
        finally:
            finished.set()
        assert [reader.exception() for reader in readers] == [None] * 4


def test_of_two_swaps_that_read_each_other_one_fails(warehouse, db):
    db.execute("create table a as select 1 as n; create table b as select 2 as n")
    both_staged = threading.Barrier(2)

    def rebuild(name, source):
        target = Relation(None, "public", name, "table")
        staged = target.replace_path(identifier=f"{name}__staged")
        with warehouse.connection() as own, own.transaction():
            own.execute(f"create table {staged} as table {source}")
            both_staged.wait()
            own.swap(staged, target, lambda _: False)

    with ThreadPoolExecutor() as threads:
        work = [threads.submit(rebuild, *pair) for pair in ("ab", "ba")]
    (failure,) = filter(None, (each.exception() for each in work))
    assert "deadlock" in str(failure).lower()
    assert rows(db, "a") == rows(db, "b")


def test_hooks_after_a_swap_have_the_users_lock_timeout(warehouse, db):
    db.execute("create table a as select 1 as n; create view v as table a")
    record = "create table seen as select current_setting('lock_timeout')"
    build(warehouse, "a", "select 2 as n", before="set lock_timeout = '7s'", after=record)
    assert rows(db, "seen") == [("7s",)]


def test_a_view_that_is_created_meanwhile_is_not_lost(cluster, warehouse, db):
    db.execute("create table a as select 1 as n; create view v as table a")
    with ThreadPoolExecutor() as threads:
        with db.transaction():
            db.execute("create materialized view late as table v")
            work = threads.submit(build, warehouse, "a", "select 2::bigint as n")
            cluster.wait_until(SWAP_IS_WAITING)
        work.result()
    assert rows(db, "late") == [(2,)]


def test_parallel_swaps_and_readers_neither_deadlock_nor_lose_views(warehouse, db):
    models = {
        "a": ("table", "select {n}::{type} as n"),
        "b": ("table", "select {n}::{type} as n"),
        "c": ("table", "select {n}::{type} as n from a, b"),
        "ab": ("view", "select a.n, b.n as m from a, b"),
        "cb": ("view", "select c.n, b.n as m from c, b"),
    }
    for name, (kind, query) in models.items():
        build(warehouse, name, query.format(n=0, type="int"), kind)
    db.execute("create materialized view m as select ab.n + cb.n + cb.m as total from cb, ab")
    db.execute("create view top as select total, ab.n from m, ab")
    rounds, finished = 6, threading.Event()

    def rebuild(name):
        kind, query = models[name]
        chance = random.Random(name)
        for n in range(1, rounds + 1):
            sql = query.format(n=n, type=chance.choice(["int", "bigint"]))
            build(warehouse, name, sql, kind, after=f"select count(*), pg_sleep(0.002) from {name}")

    def read():
        with warehouse.connection() as reader:
            while not finished.wait(0.005):
                assert len(rows(reader, "top")) == 1

    with ThreadPoolExecutor(len(models) + 1) as threads:
        reading = threads.submit(read)
        try:
            list(threads.map(rebuild, models))
        finally:
            finished.set()
        reading.result()
    assert (rows(db, "top"), names(db)) == ([(3 * rounds, rounds)], {*models, "m", "top"})
