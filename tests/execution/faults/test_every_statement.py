"""Whichever statement of a build goes wrong, the old relation stands whole or the new one does."""

import itertools
from contextlib import closing

import duckdb
import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.warehouses.duckdb.connection import DuckDBConnection
from sqlmagic_models.warehouses.postgres.session import Session
from tests.execution.faults import support
from tests.execution.faults.support import KINDS, SPAN, advance, contents, expected


class Fault:
    """Calls `strike` in place of one statement."""

    def __init__(self, monkeypatch, owner, method, strike):
        self.countdown = -1
        send = getattr(owner, method)

        def counted(sender, *arguments, **options):
            self.countdown -= 1
            if self.countdown == -1:
                strike(send, sender)
            return send(sender, *arguments, **options)

        monkeypatch.setattr(owner, method, counted)


def survive(site, kind, fault):
    support.set_up(site, [kind])
    advance(site, version := 0)
    site.project.build(kind, **SPAN)
    if site.cluster and kind != "stored":
        site.sql(f'create view theirs as select id, version from "{kind}"')
    relations = site.relations()
    advance(site, version := version + 1)
    for number in itertools.count():
        fault.countdown = number
        try:
            site.project.build(kind, **SPAN)
            allowed = [version]
        except SqlmagicError:
            allowed = [version - 1, version]
        struck, fault.countdown = fault.countdown < 0, -1
        found = contents(site, kind)
        assert found in [expected(kind, each) for each in allowed], f"at statement {number}"
        assert site.relations() == relations
        if not struck:
            break
        if found == expected(kind, version):
            advance(site, version := version + 1)
    assert allowed == [version]
    assert number > 4
    support.wait_until_quiet(site)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "refreshed"])
def test_a_failure_on_duckdb(duck, monkeypatch, kind):
    def fail(send, connection):
        send(connection, "select error('injected')")

    with duckdb.connect(duck.root / "shop.duckdb"):  # opening the file is most of a small run
        survive(duck, kind, Fault(monkeypatch, DuckDBConnection, "_execute", fail))
    assert not list(duck.root.glob("out/.*"))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "external"])
def test_a_failure_on_postgres(postgres, monkeypatch, kind):
    def fail(send, session):
        with send(session, "") as cursor:
            cursor.execute("select 1 / 0")

    survive(postgres, kind, Fault(monkeypatch, Session, "cursor", fail))


@pytest.mark.parametrize("kind", ["table", "delete_insert", "seed", "history"])
def test_a_killed_backend(postgres, monkeypatch, kind):
    with closing(postgres.cluster.connect("postgres")) as admin:

        def kill(_, session):
            pid = session._driver.info.backend_pid
            admin.cursor().execute(f"select pg_terminate_backend({pid})")
            postgres.cluster.wait_until(f"{pid} not in (select pid from pg_stat_activity)")

        survive(postgres, kind, Fault(monkeypatch, Session, "cursor", kill))
