"""Shows how a save would change a file, as a short unified diff."""

import difflib
from collections.abc import Iterator

from sqlmagic_models.core.text_files import decode
from sqlmagic_models.services.authoring.list_matching import matching

_LINES_SHOWN = 60
_LONGEST_COMPARED = 10_000
# difflib finds smaller diffs than `matching` does, but is too slow for more lines than this.
_LONGEST_FOR_DIFFLIB = 100


def diff_of(old: bytes, new: bytes) -> str:
    before, after = (decode(content, "", lossy=True).splitlines() for content in (old, new))
    if max(len(before), len(after)) > _LONGEST_COMPARED:
        return f"{len(before):,} lines become {len(after):,}."
    lines = list(_unified(before, after))
    more = [f"... and {len(lines) - _LINES_SHOWN} more lines"] * (len(lines) > _LINES_SHOWN)
    return "\n".join(lines[:_LINES_SHOWN] + more)


class _Matcher(difflib.SequenceMatcher[str]):
    a: list[str]
    b: list[str]

    def get_matching_blocks(self) -> list[difflib.Match]:
        if max(len(self.a), len(self.b)) <= _LONGEST_FOR_DIFFLIB:
            return super().get_matching_blocks()
        blocks: list[difflib.Match] = []
        for i, j in matching(self.a, self.b):
            size = blocks[-1].size if blocks else 0
            if blocks and blocks[-1] == (i - size, j - size, size):  # It continues the last block.
                blocks[-1] = blocks[-1]._replace(size=size + 1)
            else:
                blocks.append(difflib.Match(i, j, 1))
        return [*blocks, difflib.Match(len(self.a), len(self.b), 0)]


def _unified(before: list[str], after: list[str]) -> Iterator[str]:
    """`difflib.unified_diff` cannot be given another matcher."""
    for hunk in _Matcher(None, before, after).get_grouped_opcodes(1):
        yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@"
        for change, start, end, new_start, new_end in hunk:
            yield from ((" " if change == "equal" else "-") + line for line in before[start:end])
            if change != "equal":
                yield from ("+" + line for line in after[new_start:new_end])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
