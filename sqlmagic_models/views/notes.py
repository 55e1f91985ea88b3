"""What a command says along the way, with its diffs, paths and commands set apart."""

import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from sqlmagic_models.events import Message
from sqlmagic_models.views.legend import WARNED, glyph
from sqlmagic_models.views.markup import h, joined

_MOST = 200
_LONGEST_PROSE = 3  # lines
_DIFF = re.compile(r"\n(@@ .*(?:\n[-+ @].*)*)\n?")
_LITERAL = re.compile(r"`([^`\n]+)`|(%dbt .*)|(?<!\S)([\w./-]+\.(?:sql|ya?ml|csv|py|html|json)\b)")
_DIFF_ELEMENTS = {"+": "ins", "-": "del", "@": "small"}


def has_diff(notes: Sequence[Message]) -> bool:
    return any(_DIFF.search(note.text) for note in notes)


def latest(notes: Sequence[Message]) -> list[Message]:
    """A macro may log for every node. Warnings are the last to be left out."""
    if len(notes) <= _MOST:
        return list(notes)
    ranked = sorted(range(len(notes)), key=lambda n: (notes[n].level == "warn", n))
    left_out = Message(f"{len(notes) - _MOST:,} earlier lines are not shown.")
    return [left_out, *(notes[n] for n in sorted(ranked[-_MOST:]))]


def notes_html(notes: Sequence[Message]) -> Markup:
    return h("div.notes", map(_note, latest(notes))) if notes else Markup()


def _note(note: Message) -> Markup:
    if note.level == "warn":
        return h("p.warning", glyph(WARNED), " ", prose(note.text))
    first, _, rest = note.text.partition("\n")
    if note.level == "print":
        return h("pre", note.text)
    if rest.count("\n") >= _LONGEST_PROSE and not has_diff([note]):  # a file, a table, some SQL
        return joined(h("p", prose(first)), h("pre", rest))
    parts = enumerate(_DIFF.split(note.text))
    return joined(_diff(part) if n % 2 else h("p", prose(part)) for n, part in parts if part)


def _diff(diff: str) -> Markup:
    lines = (h(_DIFF_ELEMENTS.get(line[0], "span"), line, "\n") for line in diff.split("\n"))
    return h("pre.diff", lines)


def prose(text: str) -> Markup:
    def pieces() -> Iterator[object]:
        end = 0
        for found in _LITERAL.finditer(text):
            yield text[end : found.start()], h("code", found[found.lastindex or 0])
            end = found.end()
        yield text[end:]

    return joined(pieces())
