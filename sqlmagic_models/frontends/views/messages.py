"""A command's messages as HTML, with their diffs, paths and commands set apart."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from sqlmagic_models.core.events import Message
from sqlmagic_models.frontends.views.markup import html, joined
from sqlmagic_models.frontends.views.node_states import WARNED, glyph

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
    shown = map(_note, latest(notes))
    return html(t'<div class="notes">{shown}</div>') if notes else Markup()


def _note(note: Message) -> object:
    if note.level == "warn":
        return t'<p class="warning">{glyph(WARNED)} {prose(note.text)}</p>'
    first, _, rest = note.text.partition("\n")
    if note.level == "print":
        return t"<pre>{note.text}</pre>"
    if rest.count("\n") >= _LONGEST_PROSE and not has_diff([note]):  # a file, a table, some SQL
        return t"<p>{prose(first)}</p><pre>{rest}</pre>"
    parts = enumerate(_DIFF.split(note.text))
    return (_diff(part) if n % 2 else t"<p>{prose(part)}</p>" for n, part in parts if part)


def _diff(diff: str) -> Markup:
    lines = ((_DIFF_ELEMENTS.get(line[0], "span"), line) for line in diff.split("\n"))
    marked = (t"<{element}>{line}\n</{element}>" for element, line in lines)
    return html(t'<pre class="diff">{marked}</pre>')


def prose(text: str) -> Markup:
    """Sets the commands, paths and words between backticks in `text` as code."""
    # Splitting gives the text before each match, and then the match's three groups.
    parts = enumerate(_LITERAL.split(text))
    return joined(t"<code>{part}</code>" if n % 4 else part for n, part in parts if part)
