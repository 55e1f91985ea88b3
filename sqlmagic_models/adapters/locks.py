"""Locks on relations and files that hold among the threads and projects of this process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from sqlmagic_models.core.relations import Relation

# Every Project of this process shares them, since each may build the same relation.
_LOCKS: WeakValueDictionary[tuple[str, ...], threading.Lock] = WeakValueDictionary()
_LOCKS_GUARD = threading.Lock()
_POLL_SECONDS = 0.05


def named_lock(*name: str) -> threading.Lock:
    """Return the lock of this name. All callers share it for as long as any of them keeps it."""
    with _LOCKS_GUARD:
        return _LOCKS.setdefault(name, threading.Lock())


@contextmanager
def process_lock(relation: Relation, refuse_if_cancelled: Callable[[], None]) -> Iterator[None]:
    lock = named_lock((relation.database or "").lower(), *relation.key)
    while not lock.acquire(timeout=_POLL_SECONDS):
        refuse_if_cancelled()
    try:
        yield
    finally:
        lock.release()
