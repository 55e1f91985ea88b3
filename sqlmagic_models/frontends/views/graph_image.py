"""A still picture of a graph, for where no widget runs: a saved notebook, nbconvert, GitHub."""

import base64
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from sqlmagic_models.core.wording import counted
from sqlmagic_models.frontends.views.assets import script, styles
from sqlmagic_models.frontends.views.graphs import Graph, folder_of, name_of
from sqlmagic_models.frontends.views.markup import html
from sqlmagic_models.frontends.views.node_states import (
    FAILED,
    ICONS,
    STATES,
    WARNED,
    Badge,
    icon_of,
    kind_of,
)

_MOST_BOXES = 64
_HEIGHT, _MARGIN = 42, 14
_LONGEST_NAME = 36
_NARROWEST = 150  # pixels for each layer
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Box:
    name: str
    icon: str
    state: str
    note: str
    tests_state: str = ""
    tests: str = ""


def graph_image(graph: Graph, marks: Mapping[str, Badge]) -> Markup:
    """This is an `img`, since Jupyter strips inline SVG from a notebook that is not trusted."""
    if not graph.nodes:
        return Markup()
    groups, badges = _groups(graph), graph.badges(marks)
    box_of = {member: box for box, members in enumerate(groups.values()) for member in members}
    parents = [
        sorted({box_of[parent] for member in members for parent in graph.parents[member]} - {box})
        for box, members in enumerate(groups.values())
    ]
    boxes = [_box(graph, name, members, badges) for name, members in groups.items()]
    width = _box_width(boxes)
    layout = _layout(parents, width)
    svg = _NOT_XML.sub(" ", _svg(boxes, layout, width))
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    described = f"A graph of {counted(len(graph.nodes), 'node')}"
    # The image scrolls, rather than shrinking until no name can be read.
    least = _NARROWEST * (len({place["x"] for place in layout["boxes"]}) - 1)
    image = t'<img src="{source}" alt="{described}" style="min-width:{least}px">'
    return html(t'<div class="drawing">{image}</div>')


def _layout(parents: list[list[int]], width: int) -> Any:
    """Runs the live graph's own layout, web/src/graph/image-layout.ts, and gives its `Layout`."""
    import quickjs

    # A context must stay on one thread, so each image gets its own.
    context = quickjs.Context()
    context.eval(script("image-layout"))
    return json.loads(context.get("imageLayout")(json.dumps(parents), width, _HEIGHT))


def _groups(graph: Graph) -> dict[str, list[int]]:
    """The nodes of each box: one node each or, if there are too many, a folder each."""
    paths = [[*folder_of(node).split("/"), node.unique_id] for node in graph.nodes]
    for depth in range(max(map(len, paths)), -1, -1):
        groups: dict[str, list[int]] = {}
        for place, path in enumerate(paths):
            groups.setdefault("/".join(path[:depth]), []).append(place)
        if len(groups) <= _MOST_BOXES:
            break
    return groups


def _box(
    graph: Graph, folder: str, members: list[int], badges: Sequence[tuple[str, str, str, str]]
) -> _Box:
    if len(members) == 1:
        node, (state, note, *tests) = graph.nodes[members[0]], badges[members[0]]
        kind = kind_of(node)
        shows_tests = tests[1] and state not in (FAILED, WARNED)
        note = kind if shows_tests or not note else f"{kind} · {note}"
        return _Box(name_of(node), icon_of(kind), state, note, *tests)
    states = Counter(FAILED if badges[m][2] == FAILED else badges[m][0] for m in members)
    state = next((state for state in STATES if states[state]), "")
    among = f"{states[state]:,} {STATES[state][1]}" if 0 < states[state] < len(members) else ""
    name = folder.removeprefix("models/") or "project"
    name = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
    return _Box(name, "folder", state, counted(len(members), "node"), state, among)


def _box_width(boxes: Sequence[_Box]) -> int:
    """An estimate for the longest text, since there is no font here to measure it in."""
    names = max(min(len(box.name), _LONGEST_NAME) for box in boxes)
    notes = max(len(box.note + box.tests) for box in boxes)
    return 74 + round(max(7.3 * names, 5.7 * notes))


def _svg(boxes: Sequence[_Box], layout: Any, width: int) -> str:
    right, bottom = (round(layout[side]) + 2 * _MARGIN for side in ("width", "height"))
    used = dict.fromkeys(box.icon for box in boxes)
    icons = (t'<path id="{name}" d="{ICONS[name]}"/>' for name in used)
    drawn = (
        _box_svg(box, round(place["x"] - width / 2), round(place["y"] - _HEIGHT / 2), width)
        for box, place in zip(boxes, layout["boxes"], strict=True)
    )
    return html(
        t'<svg class="sm" xmlns="http://www.w3.org/2000/svg" width="{right}" height="{bottom}"'
        t' viewBox="{-_MARGIN} {-_MARGIN} {right} {bottom}">'
        t"<style>{styles('theme', 'kinds', 'graph-image')}</style><defs>{icons}</defs>"
        t'<path class="edges" d="{"".join(layout["paths"])}"/>{drawn}</svg>'
    )


def _box_svg(box: _Box, left: int, top: int, width: int) -> Markup:
    name = box.name if len(box.name) <= _LONGEST_NAME else f"{box.name[: _LONGEST_NAME - 1]}…"
    tests = box.tests and t'<tspan class="is-{box.tests_state}" dx="7">{box.tests}</tspan>'
    symbol = box.state and STATES[box.state][0]
    return html(
        t'<g class="is-{box.state}" transform="translate({left} {top})">'
        t'<rect width="{width}" height="{_HEIGHT}" rx="8"/>'
        t'<use class="kind-{box.icon}" href="#{box.icon}" x="11" y="13"/>'
        t'<text class="name" x="36" y="18">{name}</text>'
        t'<text class="note" x="36" y="33">{box.note}{tests}</text>'
        t'<text class="glyph" x="{width - 15}" y="26">{symbol}</text></g>'
    )
