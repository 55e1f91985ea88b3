"""Keeps Python's garbage collector from walking a large cache again and again as it grows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS_PER_COLLECTION = 1_000_000
_MANY_OBJECTS = 100_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Make collections rare while one command runs. A long build still collects now and then."""
    before = gc.get_threshold()
    if not 0 < before[0] < _NEW_OBJECTS_PER_COLLECTION:  # Another command has paused it already.
        yield
        return
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS:
            # This moves the new objects to the oldest generation without visiting any of them.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*before)
