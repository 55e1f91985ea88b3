"""Matches the items of a list with those of its next version.

difflib takes up to cubic time on lists with many repeats, such as the YAML of many columns.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

Pair = tuple[int, int]


def matching(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The positions in `old` and `new` of the items that stay, rising in both.

    Items that occur once in each list are matched first, and then their equal neighbours.
    """
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    anchors = _longest_rising([(i, places[item]) for i, item in enumerate(old) if item in places])
    pairs = list(anchors)
    for (i, j), (end_i, end_j) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        while i + 1 < end_i and j + 1 < end_j and old[i + 1] == new[j + 1]:
            i, j = i + 1, j + 1
            pairs.append((i, j))
        while i + 1 < end_i and j + 1 < end_j and old[end_i - 1] == new[end_j - 1]:
            end_i, end_j = end_i - 1, end_j - 1
            pairs.append((end_i, end_j))
    return sorted(pairs)


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """Return the longest subsequence whose second numbers rise, found by patience sorting."""
    ends: list[Pair] = []  # For each length, the lowest pair that ends a run of that length.
    before: dict[Pair, Pair] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        ends[length : length + 1] = [pair]
        if length:
            before[pair] = ends[length - 1]
    run = ends[-1:]
    while run and run[-1] in before:
        run.append(before[run[-1]])
    return run[::-1]
