"""Work runs on other threads, so that the main one is free to notice an interrupt and cancel it."""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from sqlmagic_models.adapters.interrupts import uninterrupted
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.errors import Interrupted


def stop(warehouse: Warehouse, running: Collection[Future[Any]]) -> None:
    """Cancel until all work stops. A worker may be between statements, or not yet connected."""
    warehouse.cancel()
    while wait(running, timeout=0.05).not_done:
        warehouse.cancel()


def interruptibly[Value](warehouse: Warehouse, work: Callable[[], Value]) -> Value:
    pool = ThreadPoolExecutor(1, "Thread-")
    running: list[Future[Value]] = []
    try:
        uninterrupted(lambda: running.append(pool.submit(work)))
        return running[0].result()
    except KeyboardInterrupt:
        stop(warehouse, running)
        raise Interrupted from None
    finally:
        pool.shutdown(wait=False)
