"""Keeps Python's garbage collector from walking a large cache again and again as it grows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 100_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects, and little garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY:  # this counts them as old, without looking at any
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
