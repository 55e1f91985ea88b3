"""What one command's events add up to so far."""

import time
from dataclasses import dataclass, field, replace

from sqlmagic_models.core.events import (
    Event,
    Message,
    NodeFinished,
    NodeStarted,
    RunFinished,
    RunPlanned,
    RunStarted,
)
from sqlmagic_models.core.nodes import Manifest, Node
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.frontends.views.node_states import RUNNING, WAITING, Badge, mark_of


@dataclass
class RunProgress:
    """An event listener that keeps the messages, the nodes and their results."""

    title: str
    target: str = ""
    target_name: str = ""
    # The target, if the command named it: one that follows it up must name it too.
    named_target: str = ""
    notes: list[Message] = field(default_factory=list)
    # All that the command set out to run, which may be in several runs.
    nodes: dict[str, Node] = field(default_factory=dict)
    results: dict[str, NodeResult] = field(default_factory=dict)
    started: dict[str, float] = field(default_factory=dict)
    manifest: Manifest | None = None
    began: float = 0.0
    ended: float | None = None

    def __call__(self, event: Event) -> None:
        match event:
            case NodeStarted(node):
                self.started[node.unique_id] = time.perf_counter()
            case NodeFinished(result):
                self.target = self.target or result.target
                self.nodes.setdefault(result.node.unique_id, result.node)
                self.results[result.node.unique_id] = result
            case Message():
                self.notes.append(event)
            case RunPlanned(manifest):
                self.manifest = manifest
            case RunStarted(target, nodes):
                self.target, self.target_name, self.ended = str(target), target.name, None
                self.began = self.began or time.perf_counter()
                self.nodes |= {node.unique_id: node for node in nodes}
            case RunFinished():
                self.end()

    def end(self) -> None:
        """A run that stopped early is taken to have been of the nodes that it got to."""
        self.ended = self.ended or time.perf_counter()
        self.nodes = {key: node for key, node in self.nodes.items() if key in self.results}

    def copy(self) -> RunProgress:
        growing = ("notes", "nodes", "results", "started")
        return replace(self, **{name: getattr(self, name).copy() for name in growing})

    @property
    def seconds(self) -> float | None:
        """None if the results are recalled, and not of a run that this has followed."""
        return (self.ended or time.perf_counter()) - self.began if self.began else None

    def marks(self) -> dict[str, Badge]:
        waiting, running = Badge(WAITING, WAITING), Badge(RUNNING, RUNNING)
        return {
            key: mark_of(result.status, result.seconds)
            if (result := self.results.get(key))
            else running
            if key in self.started
            else waiting
            for key in self.nodes
        }
