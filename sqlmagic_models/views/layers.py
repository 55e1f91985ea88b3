"""A small layered layout, for the still picture of a graph: no browser is there to run dagre."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import fmean

_SWEEPS = 4
_GAP = 12
# Boxes with no edge fill the columns to at least this height, and at least this many columns.
_LEAST_ROWS, _LEAST_COLUMNS = 6, 4


@dataclass(eq=False)
class Slot:
    """The place of a box, or with no height, of a line that passes between boxes."""

    column: int
    height: float = 0
    y: float = 0  # of its middle
    left: list[Slot] = field(default_factory=list)
    right: list[Slot] = field(default_factory=list)


def arranged(
    parents: Sequence[Collection[int]], height: float
) -> tuple[list[Slot], list[list[Slot]]]:
    """A slot for each box, and for each edge the slots that it leads through. The top is at 0."""
    boxes = [Slot(column, height) for column in _with_lone_boxes_spread(_columns(parents), parents)]
    routes = [
        [boxes[p], *map(Slot, range(boxes[p].column + 1, box.column)), box]
        for box, above in zip(boxes, parents, strict=True)
        for p in sorted(above)
    ]
    for route in routes:
        for left, right in itertools.pairwise(route):
            left.right.append(right)
            right.left.append(left)
    slots = [*boxes, *(slot for route in routes for slot in route[1:-1])]
    columns: list[list[Slot]] = [[] for _ in range(max(box.column for box in boxes) + 1)]
    for slot in slots:
        columns[slot.column].append(slot)
    for sweep in range(_SWEEPS * 2 + 1):
        for column in columns[:: -1 if sweep % 2 else 1]:
            _settle(column, backwards=bool(sweep % 2))
    top = min(slot.y - slot.height / 2 for slot in slots)
    for slot in slots:
        slot.y -= top
    return boxes, routes


def _columns(parents: Sequence[Collection[int]]) -> list[int]:
    """Each box lies right of its parents, but for one edge of each cycle."""
    columns: dict[int, int] = {}
    while pending := [box for box in range(len(parents)) if box not in columns]:
        unplaced = {box: sum(p not in columns for p in parents[box]) for box in pending}
        for box in [b for b in pending if not unplaced[b]] or [
            min(pending, key=unplaced.__getitem__)
        ]:
            columns[box] = max((columns[p] + 1 for p in parents[box] if p in columns), default=0)
    first_read: dict[int, int] = {}
    for box in sorted(columns, key=columns.__getitem__, reverse=True):
        first_read |= dict.fromkeys(parents[box], columns[box])
    # A box that reads nothing moves up to its first reader, which keeps the edges short.
    return [
        columns[box] if above else max(0, first_read.get(box, 0) - 1)
        for box, above in enumerate(parents)
    ]


def _with_lone_boxes_spread(columns: list[int], parents: Sequence[Collection[int]]) -> list[int]:
    read = set().union(*parents)
    lone = [box for box, above in enumerate(parents) if not above and box not in read]
    filled = Counter(columns) - Counter(columns[box] for box in lone)
    even = math.ceil(len(columns) / max(_LEAST_COLUMNS, len(filled)))
    rows = max(_LEAST_ROWS, even, *filled.values())
    free = (column for column in itertools.count() for _ in range(rows - filled[column]))
    moved = dict(zip(lone, free, strict=False))
    return [moved.get(box, column) for box, column in enumerate(columns)]


def _settle(column: list[Slot], *, backwards: bool) -> None:
    """Stack the slots in the order of their neighbours, and level with them on average."""
    wanted = {
        slot: fmean(near.y for near in neighbours) if neighbours else slot.y
        for slot in column
        for neighbours in [slot.right if backwards else slot.left]
    }
    column.sort(key=wanted.__getitem__)
    bottom = 0.0
    for slot in column:
        slot.y = bottom + slot.height / 2
        bottom += slot.height + (_GAP if slot.height else _GAP / 2)
    shift = fmean(wanted[slot] - slot.y for slot in column)
    for slot in column:
        slot.y += shift
