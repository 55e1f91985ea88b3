"""Builds that are stopped from outside."""

from concurrent.futures import ThreadPoolExecutor

from tests.execution.building.support import ENDLESS, failure, table
from tests.execution.faults import support
from tests.execution.faults.support import SPAN, advance, contents, expected, sessions
from tests.support.kernel import Kernel


def test_a_killed_process_leaves_every_relation_whole(site):
    kinds = [kind for kind in support.kinds_on(site) if kind != "stored"]
    support.set_up(site, kinds)
    advance(site, 0)
    site.project.build(**SPAN)
    relations = site.relations()
    hook = "{{ print('all but committed') if execute }}select " + support.sleeping(site, 100)
    advance(
        site, 1, **{section: {"+post-hook": hook} for section in ("models", "seeds", "snapshots")}
    )
    span = [f"--{name.replace('_', '-')}={day}" for name, day in SPAN.items()]
    with support.start(site, "build", f"--threads={len(kinds)}", *span) as process:
        try:
            waiting = (line for line in process.stdout if "all but committed" in line)
            for _ in kinds:
                next(waiting)
        finally:
            process.kill()
    support.wait_until_quiet(site)
    # A file is outside the transaction, and takes its place just before the commit.
    for kind in kinds:
        assert contents(site, kind) == expected(kind, int(kind == "external"))
    assert site.relations() == relations
    advance(site, 1)
    site.project.build(**SPAN)
    for kind in kinds:
        assert contents(site, kind) == expected(kind, 1)
    assert not list(site.root.glob("out/.*"))


def test_an_interrupt_in_a_kernel_stops_both_running_models(site):
    site.models(**dict.fromkeys("abc", table("select 1 as n")))
    site.project.run()
    pause = f"select {support.sleeping(site, 0.3)}"  # by its end, the other one is in its query
    site.models(
        a=table(ENDLESS),
        b=table(ENDLESS, pre_hook=[pause, "{{ print('under way') if execute }}"]),
        c=table("select 2 as n"),
    )
    with Kernel(site.root) as kernel:
        cell = kernel.start("%dbt run")
        kernel.wait_for("under way")
        if site.cluster:
            endless = sessions(site, "state = 'active' and query like '%endless%'")
            site.cluster.wait_until(f"{endless} = 2")
        kernel.interrupt()
        assert "Interrupted" in kernel.finish(cell).error
        support.wait_until_quiet(site)
        # On DuckDB, another process can read only if every query has let go of the file.
        assert [site.rows(name) for name in "abc"] == [[(1,)]] * 3
        assert set(site.relations()) == {"main.a", "main.b", "main.c"}
        site.models(**dict.fromkeys("ab", table("select 2 as n")))
        kernel.run("%dbt run")
    assert [site.rows(name) for name in "abc"] == [[(2,)]] * 3


def test_the_server_restarts_between_commands_and_during_one(postgres):
    cluster = postgres.cluster
    postgres.models(m=table("select 1 as n"))
    postgres.project.run()
    cluster.restart()
    postgres.project.run()
    postgres.models(m=table("select 2 as n", post_hook="select pg_sleep(100)"))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(failure, postgres.project.run)
        cluster.wait_until(f"""{sessions(postgres, "wait_event = 'PgSleep'")} = 1""")
        cluster.restart()
        assert "Lost the connection" in running.result()
    assert postgres.rows("m") == [(1,)]
    postgres.models(m=table("select 3 as n"))
    postgres.project.run()
    assert postgres.rows("m") == [(3,)]
