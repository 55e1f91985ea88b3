"""How states and kinds of node look. Each has a shape of its own, as well as a colour."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from markupsafe import Markup

from sqlmagic_models.core import results
from sqlmagic_models.core.nodes import MODEL, Node
from sqlmagic_models.frontends.views.markup import html

FAILED, WARNED, RUNNING, WAITING = "failed", "warned", "running", "waiting"
SKIPPED, STALE, UNRUN, DONE = "skipped", "stale", "unrun", "done"

# The glyph and the words of each state. A group of nodes is in the first that any of them is in.
STATES: Mapping[str, tuple[str, str]] = MappingProxyType(
    {
        RUNNING: ("◐", "running"),
        FAILED: ("✕", "failed"),
        WARNED: ("!", "warned"),
        WAITING: ("○", "waiting"),
        SKIPPED: ("»", "skipped"),
        STALE: ("↻", "out of date"),
        UNRUN: ("○", "not run"),
        DONE: ("✓", "done"),
    }
)

_FRAME = "M3.5 3h9a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1z"
# Paths to be stroked, in a square of 16.
ICONS: Mapping[str, str] = MappingProxyType(
    {
        "table": f"{_FRAME}M2.5 6.5h11M6.5 6.5V13",
        "view": "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8z"
        "M6.2 8a1.8 1.8 0 1 0 3.6 0 1.8 1.8 0 1 0-3.6 0",
        "incremental": "M2.5 4h11M2.5 8h6M2.5 12h4M11.5 8.5v5M9 11h5",
        "ephemeral": "M2.5 5.5V3H5M11 3h2.5v2.5M13.5 10.5V13H11M5 13H2.5v-2.5M7 8h2",
        "seed": "M8 14V8.5C8 5 10 3 13.5 3c0 3.5-2 5.5-5.5 5.5M8 10.5C8 7.5 6 6 2.5 6"
        "c0 3 2 4.5 5.5 4.5",
        "source": "M3 4.5c0-2.7 10-2.7 10 0s-10 2.7-10 0v7c0 2.7 10 2.7 10 0v-7"
        "M3 8c0 2.7 10 2.7 10 0",
        "snapshot": "M2.5 8a5.5 5.5 0 1 0 11 0 5.5 5.5 0 1 0-11 0M8 5v3l2 1.5",
        "exposure": "M2.5 13.5h11M4.5 11V8M8 11V3M11.5 11V6",
        "macro": "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
        "analysis": "M2.5 7a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0M10.3 10.3 14 14",
        "home": "M2.5 7.5 8 2.5l5.5 5v6h-11zM6.5 13.5v-4h3v4",
        "graph": "M2 6.5h3v3H2zM11 2.5h3v3h-3zM11 10.5h3v3h-3zM5 8c4 0 2-4 6-4M5 8c4 0 2 4 6 4",
        "folder": "M2 4.5a1 1 0 0 1 1-1h3L7.5 5H13a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1z",
    }
)

_STATE_OF = {
    results.SUCCESS: DONE,
    results.PASS: DONE,
    results.NO_OP: DONE,
    results.WARN: WARNED,
    results.SKIPPED: SKIPPED,
}


class Badge(NamedTuple):
    """A node's state, with a few words such as how long it took."""

    state: str
    note: str = ""


def state_of(status: str) -> str:
    return _STATE_OF.get(status, FAILED)


def mark_of(status: str, seconds: float) -> Badge:
    state = state_of(status)
    return Badge(state, duration(seconds) if state == DONE else status)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{seconds:.{2 if seconds < 10 else 1}f}s"


def kind_of(node: Node) -> str:
    """A model's kind is its materialization; another node's is its resource type."""
    kind = node.materialized if node.resource_type == MODEL else node.resource_type
    return kind.replace("_", " ")


def icon_of(kind: str) -> str:
    return kind if kind in ICONS else "view" if "view" in kind else "table"


def glyph(state: str) -> Markup:
    symbol, words = STATES[state]
    return html(t'<span class="mark is-{state}" role="img" aria-label="{words}">{symbol}</span>')


def icon(name: str) -> Markup:
    svg = t'<svg viewBox="0 0 16 16"><path d="{ICONS[name]}"></path></svg>'
    return html(t'<span class="icon kind-{name}">{svg}</span>')
