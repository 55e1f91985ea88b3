"""Runs nodes on threads in DAG order, and skips what lies below a failure."""

import graphlib
import heapq
import queue
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from sqlmagic_models.adapters.interrupts import uninterrupted
from sqlmagic_models.adapters.warehouse import Warehouse
from sqlmagic_models.core.errors import Interrupted
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.results import SKIPPED, NodeResult
from sqlmagic_models.execution.workers import stop


class Scheduler:
    def __init__(
        self,
        nodes: Sequence[Node],
        waits: Mapping[str, set[str]],
        finish: Callable[[NodeResult], None],
    ) -> None:
        """`waits` may hold nodes that are not in `nodes`. Those only pass on order and failure."""
        self._nodes = nodes
        self._unstarted = {node.unique_id: number for number, node in enumerate(nodes)}
        self._waits = waits
        self._finish = finish
        self._order = graphlib.TopologicalSorter(waits)
        self._order.prepare()
        self._ready: list[int] = []  # This is a heap, so that the order is the same each time.
        self._blamed: dict[str, Node] = {}

    def run(
        self,
        work: Callable[[Node], NodeResult],
        warehouse: Warehouse,
        threads: int,
        fail_fast: bool,
    ) -> None:
        """Calls `finish` once for each node, on this thread, even when interrupted."""
        pool = ThreadPoolExecutor(threads, "Thread-")
        running: set[Future[NodeResult]] = set()
        finished: queue.SimpleQueue[Future[NodeResult]] = queue.SimpleQueue()
        reason = "Not started, since the command stopped."

        def start_next() -> None:
            node = self._nodes[heapq.heappop(self._ready)]
            del self._unstarted[node.unique_id]
            running.add(future := pool.submit(work, node))
            future.add_done_callback(finished.put)

        try:
            while self._advance() or running:
                # Submit only as many as can start at once, so that an interrupt leaves nothing
                # queued.
                while self._ready and len(running) < threads:
                    uninterrupted(start_next)
                running.remove(future := finished.get())
                self._settle(result := future.result())
                if fail_fast and result.failed:
                    reason = f"Not started, since {result.node.label} failed."
                    break
        except KeyboardInterrupt:
            raise Interrupted from None
        finally:
            if running:
                stop(warehouse, running)
            pool.shutdown(wait=False)
            for future in running:
                self._finish(future.result())
            for number in self._unstarted.values():
                self._finish(NodeResult(self._nodes[number], SKIPPED, reason))

    def _advance(self) -> bool:
        """Skip the nodes that need no work, and return whether any node is ready to start."""
        while unblocked := self._order.get_ready():
            for unique_id in sorted(unblocked):
                failed = (
                    sorted(self._waits[unique_id] & self._blamed.keys()) if self._blamed else []
                )
                if failed:
                    self._blamed[unique_id] = self._blamed[failed[0]]
                if unique_id not in self._unstarted:
                    self._order.done(unique_id)
                elif failed:
                    node = self._nodes[self._unstarted.pop(unique_id)]
                    reason = f"Skipped, since {self._blamed[unique_id].label} failed."
                    self._settle(NodeResult(node, SKIPPED, reason))
                else:
                    heapq.heappush(self._ready, self._unstarted[unique_id])
        return bool(self._ready)

    def _settle(self, result: NodeResult) -> None:
        if result.failed:
            self._blamed[result.node.unique_id] = result.node
        self._order.done(result.node.unique_id)
        self._finish(result)
