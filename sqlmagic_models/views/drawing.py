"""A still picture of a graph, for where no widget runs: a saved notebook, nbconvert, GitHub."""

import base64
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from sqlmagic_models.views.assets import styles
from sqlmagic_models.views.graphs import Graph, folder_of, name_of
from sqlmagic_models.views.layers import Slot, arranged
from sqlmagic_models.views.legend import FAILED, ICONS, STATES, WARNED, Mark, icon_of, kind_of
from sqlmagic_models.views.markup import h
from sqlmagic_models.wording import counted

_MOST_BOXES = 64
_HEIGHT, _BETWEEN, _MARGIN = 42, 56, 14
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


def drawing(graph: Graph, marks: Mapping[str, Mark]) -> Markup:
    """An image and not inline SVG, which Jupyter strips from a notebook that is not trusted."""
    if not graph.nodes:
        return Markup()
    groups, badges = _groups(graph), graph.badges(marks)
    box_of = {member: box for box, members in enumerate(groups.values()) for member in members}
    parents = [
        {box_of[parent] for member in members for parent in graph.parents[member]} - {box}
        for box, members in enumerate(groups.values())
    ]
    boxes = [_box(graph, name, members, badges) for name, members in groups.items()]
    slots, routes = arranged(parents, _HEIGHT)
    picture = _NOT_XML.sub(" ", _svg(boxes, slots, routes))
    # Rather than shrink until no name can be read, it scrolls.
    least = f"min-width:{_NARROWEST * max(slot.column for slot in slots)}px"
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.encode()).decode()}"
    described = f"A graph of {counted(len(graph.nodes), 'node')}"
    return h("div.drawing", h("img", src=source, alt=described, style=least))


def _groups(graph: Graph) -> dict[str, list[int]]:
    """Each node by itself or, if there are too many, the deepest folders that are few enough."""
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
        is_told = tests[1] and state not in (FAILED, WARNED)
        note = kind if is_told or not note else f"{kind} · {note}"
        return _Box(name_of(node), icon_of(kind), state, note, *tests)
    states = Counter(FAILED if badges[m][2] == FAILED else badges[m][0] for m in members)
    state = next((state for state in STATES if states[state]), "")
    among = f"{states[state]:,} {STATES[state][1]}" if 0 < states[state] < len(members) else ""
    name = folder.removeprefix("models/") or "project"
    name = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
    return _Box(name, "folder", state, counted(len(members), "node"), state, among)


def _svg(boxes: Sequence[_Box], slots: Sequence[Slot], routes: Sequence[Sequence[Slot]]) -> str:
    width = 74 + round(
        max(
            max(7.3 * min(len(box.name), _LONGEST_NAME), 5.7 * len(box.note + box.tests))
            for box in boxes
        )
    )
    step = width + _BETWEEN
    right = max(slot.column for slot in slots) * step + width + 2 * _MARGIN
    bottom = round(max(s.y + s.height / 2 for s in itertools.chain(slots, *routes))) + 2 * _MARGIN

    def edge(route: Sequence[Slot]) -> str:
        path = f"M{route[0].column * step + width} {route[0].y:.0f}"
        for last, slot in itertools.pairwise(route):
            start, end = last.column * step + width, slot.column * step
            bend = _BETWEEN // 2
            path += f"C{start + bend} {last.y:.0f} {end - bend} {slot.y:.0f} {end} {slot.y:.0f}"
            path += "m-5-3 5 3-5 3" if slot is route[-1] else f"h{width}"
        return path

    used = dict.fromkeys(box.icon for box in boxes)
    return h(
        "svg.sm",
        h("style", Markup(styles("theme", "kinds", "drawing"))),
        h("defs", (h("path", id=name, d=ICONS[name]) for name in used)),
        h("path.edges", d="".join(map(edge, routes))),
        (
            h(
                f"g.is-{box.state}",
                _contents(box, width),
                transform=f"translate({slot.column * step} {slot.y - _HEIGHT / 2:.0f})",
            )
            for box, slot in zip(boxes, slots, strict=True)
        ),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"{-_MARGIN} {-_MARGIN} {right} {bottom}",
        width=right,
        height=bottom,
    )


def _contents(box: _Box, width: int) -> list[object]:
    name = box.name if len(box.name) <= _LONGEST_NAME else f"{box.name[: _LONGEST_NAME - 1]}…"
    tests = box.tests and h(f"tspan.is-{box.tests_state}", box.tests, dx=7)
    return [
        h("rect", width=width, height=_HEIGHT, rx=8),
        h(f"use.kind-{box.icon}", href=f"#{box.icon}", x=11, y=13),
        h("text.name", name, x=36, y=18),
        h("text.note", box.note, tests, x=36, y=33),
        box.state and h("text.glyph", STATES[box.state][0], x=width - 15, y=26),
    ]
