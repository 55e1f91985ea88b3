"""Locking a relation and all the views on it, among readers and other swaps, without deadlock.

No order of locks is safe, since each transaction comes with read locks from building its model.
Even a place in the queue for a lock blocks others as the lock would. So swaps take turns, and in
its turn a swap asks for all its locks with a short timeout. If one is busy, it lets go of all of
them and of the turn, waits outside any queue for the holders to finish, and starts over.
"""

import itertools
import time
from collections.abc import Callable, Sequence

from psycopg2 import errorcodes

from sqlmagic_models.core.errors import WarehouseError
from sqlmagic_models.core.relations import Relation, literal
from sqlmagic_models.warehouses.postgres.dependents import Member, family_of, family_query
from sqlmagic_models.warehouses.postgres.session import ServerError, Session

CONTENTION = (errorcodes.LOCK_NOT_AVAILABLE, errorcodes.DEADLOCK_DETECTED)

_FIRST_TIMEOUT_MS = 20
_MAX_TIMEOUT_MS = 60_000
_MAX_POLL_SECONDS = 0.2
# These advisory locks are the turn to take table locks, and the marks of who is waiting.
_TURN = int.from_bytes(b"sqlmagic")
_WAITER = int.from_bytes(b"swap")
_END_TURN = f"select pg_advisory_unlock({_TURN})"
_SAVE_TIMEOUT = "select set_config('sqlmagic.lock_timeout', current_setting('lock_timeout'), true)"
_RESTORE_TIMEOUT = (
    "select set_config('lock_timeout', current_setting('sqlmagic.lock_timeout'), true)"
)


def with_family_locked[Value](
    session: Session, relation: Relation, work: Callable[[list[Member]], Value]
) -> Value:
    """Do `work` in the open transaction. It is undone, and called again, if it meets a lock."""
    query = family_query(relation.include(database=False).render())
    started, timeout = time.monotonic(), _FIRST_TIMEOUT_MS
    while True:
        family: list[Member] = []
        held: set[str] = set()
        try:
            found = session.run(f"""
                {_SAVE_TIMEOUT}; savepoint swap; select pg_advisory_lock({_TURN});
                set local lock_timeout = {timeout}; {query}
            """)
            family = family_of(found.rows)
            # Lock outer views first, as readers do. New views can appear until parents are locked.
            while wanted := [m for m in reversed(family) if _needs_lock(m, held)]:
                steps = [*map(_lock, wanted), *([] if held else [_END_TURN]), query]
                family = family_of(session.run("; ".join(steps)).rows)
                held.update(member.name for member in wanted)
            result = work(family)
            session.defer(f"{_RESTORE_TIMEOUT}; release swap")
            return result
        except ServerError as error:
            session.run("rollback to swap; release swap")
            # Outside our turn, holders may be swaps that are about to let go, and wait for us.
            holders = {} if held else _end_turn_and_list_holders(session, family)
            if error.code not in CONTENTION:
                raise
        _wait_for(session, list(holders), relation, started)
        # A longer wait outlasts a stream of readers, but never a swap that needs our turn.
        timeout = _FIRST_TIMEOUT_MS if any(holders.values()) else min(2 * timeout, _MAX_TIMEOUT_MS)


def _needs_lock(member: Member, held: set[str]) -> bool:
    return (member.alterable or not member.parents) and member.name not in held


def _lock(member: Member) -> str:
    """Lock by a no-op move. `lock table` refuses materialized views and locks a view's tables."""
    schema = member.relation.without_identifier()
    return f"alter table if exists {member.name} set schema {schema}"


def _end_turn_and_list_holders(session: Session, family: Sequence[Member]) -> dict[str, bool]:
    """Each transaction with a lock on `family`, and whether it is waiting for a turn.

    The lock mode of autovacuum is left out, since that gives way only to those who queue.
    """
    holders = session.run(f"""
        select virtualtransaction, pg_backend_pid() = any (pg_blocking_pids(pid)) from pg_locks
        where relation = any (array{[member.oid for member in family]}::oid[])
            and database = (select oid from pg_database where datname = current_database())
            and granted and pid <> pg_backend_pid() and mode <> 'ShareUpdateExclusiveLock'
    """)
    session.run(_END_TURN)
    return dict(holders.rows)


def _wait_for(session: Session, holders: list[str], relation: Relation, started: float) -> None:
    """Until those transactions end, or the user's own `lock_timeout` does.

    Swaps wait for each other through advisory locks, so that Postgres sees a true deadlock.
    """
    listed = f"array[{', '.join(map(literal, holders))}]::text[]"
    for polls in itertools.count():
        ((busy, awaits_us, timeout_ms),) = session.run(f"""
            select pg_advisory_xact_lock({_WAITER}, hashtext(virtualtransaction))
            from pg_locks where pid = pg_backend_pid() limit 1;
            select pg_advisory_lock_shared({_WAITER}, hashtext(holder)),
                pg_advisory_unlock_shared({_WAITER}, hashtext(holder))
            from unnest({listed}) as holder;
            select pg_sleep({min(0.005 * polls, _MAX_POLL_SECONDS)});
            select count(*) > 0, bool_or(pg_backend_pid() = any (pg_blocking_pids(pid))),
                (select setting::int from pg_settings where name = 'lock_timeout')
            from pg_locks where locktype = 'virtualxid' and granted and virtualxid = any ({listed})
        """).rows
        if awaits_us:
            raise WarehouseError(f"Deadlock: a user of {relation} waits for this transaction.")
        if 0 < timeout_ms < (time.monotonic() - started) * 1000:
            raise WarehouseError(f"{relation}, or a view on it, is still in use at lock_timeout.")
        if not busy:
            return
