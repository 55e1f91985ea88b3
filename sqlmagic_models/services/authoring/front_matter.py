"""Moves one node's YAML entry between its file and the front matter of a cell."""

import posixpath
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import CELL, SECTION_OF
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import (
    all_entries,
    entries_named,
    raise_if_in_broken_yaml,
)
from sqlmagic_models.services.authoring.list_matching import matching
from sqlmagic_models.services.authoring.yaml_edits import dumped, edited, holds, values_of
from sqlmagic_models.services.authoring.yaml_spans import (
    YamlItem,
    column_of,
    line_end,
    member_end,
    newline_of,
    open_ended,
    root_span,
)

NEW_FILE = "version: 2\n"

# A line of dashes is also a SQL comment, so front matter must start with a `key:`.
_OPENING = r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*[\"']?\w[\w-]*[\"']? *:(?!:))"
_FRONT_MATTER = re.compile(rf"{_OPENING}((?s:.*?)\n)---[ \t]*$\n?", re.M)


def split_front_matter(cell: str) -> tuple[str | None, str]:
    """Split a cell into the YAML between `---` lines at its top, if any, and the rest."""
    if not (found := _FRONT_MATTER.match(cell)):
        if opening := re.match(_OPENING, cell):
            place = Place(CELL, opening[0].count("\n"))
            raise SqlmagicError("This front matter never ends.", place, hint="Put `---` below it.")
        return None, cell
    repeats: list[SqlmagicError] = []
    load_mapping("\n" * cell.count("\n", 0, found.start(1)) + found[1], CELL, warnings=repeats)
    if repeats:
        raise repeats[0]
    is_indented = found[1].startswith(" ")
    return textwrap.dedent(found[1]) if is_indented else found[1], cell[found.end() :]


def yaml_file_for(inputs: Inputs, section: str, name: str, folder: str) -> str:
    """Choose the YAML file for `name`: its own, one that its folder shares, or else a new one."""
    root = root_name(inputs)
    if own := entries_named(inputs, root, section, name):
        return own[0].file.file
    raise_if_in_broken_yaml(inputs, root, name)
    for other, entry in all_entries(inputs, root, section):
        is_shared = entry.file.stem.strip("_") != other
        if is_shared and posixpath.dirname(entry.file.file) == folder:
            return entry.file.file
    return posixpath.join(folder, "sources.yml" if section == "sources" else "schema.yml")


def _items(holder: dict[str, Any], key: str, *places: Place) -> list[dict[str, Any]]:
    items = holder.get(key) or []
    if not isinstance(items, list) or not all(isinstance(i, dict) and "name" in i for i in items):
        raise SqlmagicError(f"`{key}` must be a list whose items each have a `name`.", *places)
    return items


def named(holder: dict[str, Any], key: str, name: str) -> dict[str, Any]:
    """Return the item called `name` in the list at `key`, adding the item or list if missing."""
    items = holder[key] = _items(holder, key)
    if not (item := next((each for each in items if str(each["name"]) == name), None)):
        items.append(item := {"name": name})
    return item


@dataclass(frozen=True)
class YamlEntry:
    path: str
    section: str
    name: str

    def values(self, text: str) -> dict[str, Any] | None:
        items = _items(load_mapping(text, self.path), self.section, Place(self.path))
        return next((item for item in items if str(item["name"]) == self.name), None)

    def line(self, text: str) -> int:
        member = self._member(text)
        return text.count("\n", 0, member.start) + 1 if member else 1

    def front_matter(self, text: str) -> str | None:
        """Return the entry as front matter, or None if it holds nothing but the node's name."""
        values = self.values(text) or {}
        if not (rest := {key: value for key, value in values.items() if key != "name"}):
            return None
        return self._as_written(open_ended(text), values) or f"{dumped(rest)}\n"

    def _as_written(self, text: str, values: dict[str, Any]) -> str | None:
        """Return the entry's own lines, or None if it is in brackets or uses outside anchors."""
        if not (block := self._block(text)):
            return None
        written = "".join(f"{line}\n" for line in block.lines[block.starts_with_name :])
        rest = {key: value for key, value in values.items() if key != "name"}
        is_whole = holds(written, rest) or holds(written, values)
        fits_cell = not rest or _FRONT_MATTER.fullmatch(f"---\n{written}---")
        return written if is_whole and fits_cell else None

    def with_front_matter(self, text: str, front_matter: str) -> str:
        if front_matter == self.front_matter(text):
            return text
        typed = load_mapping(front_matter, CELL)
        if str(typed.get("name", self.name)) != self.name:
            message = f"The front matter names '{typed['name']}', but this is '{self.name}'."
            raise SqlmagicError(message, Place(CELL), hint="Leave out `name`.")
        if self.section in typed:
            message = f"Front matter describes one node, so it has no `{self.section}:`."
            raise SqlmagicError(message, Place(CELL), hint="Start at `description:` or `columns:`.")
        wanted = values_of(text, self.path)
        entry = named(wanted, self.section, self.name)
        text = edited(text, wanted, self.path)
        name = entry["name"]
        # If the cell could not show the entry's comments, saving it must not remove them.
        is_shown = self._as_written(open_ended(text), entry) is not None
        entry.clear()
        entry.update({"name": name} | typed)
        if is_shown and (block := self._block(text)):
            lines = front_matter.removesuffix("\n").split("\n")
            if "name" not in typed:
                lines.insert(
                    0, block.lines[0] if block.starts_with_name else dumped({"name": name})
                )
            if holds(as_typed := block.replaced(lines), wanted):
                return as_typed
        return edited(text, wanted, self.path)

    def with_additions(self, text: str, base: str, extended: str) -> str:
        """Add to the entry in `text` whatever the front matter `extended` adds to `base`."""
        wanted = values_of(text, self.path)
        entry = named(wanted, self.section, self.name)
        entry |= _with_additions(entry, load_mapping(base, CELL), load_mapping(extended, CELL))
        return edited(text, wanted, self.path)

    def _member(self, text: str) -> YamlItem | None:
        section = (root := root_span(text)) and root.get(self.section)
        return section.value.get(self.name) if section else None

    def _block(self, text: str) -> _Block | None:
        if not (member := self._member(text)) or member.value.is_flow:
            return None
        first = member.value.members[0]
        is_name = first.key == "name" and first.value.end <= line_end(text, first.start)
        return _Block(text, first.start, member_end(text, member), is_name)


@dataclass(frozen=True)
class _Block:
    """The lines of a mapping, from its first key on."""

    text: str
    start: int
    end: int
    starts_with_name: bool

    @property
    def _column(self) -> int:
        return column_of(self.text, self.start)

    @property
    def _written(self) -> list[str]:
        ending = "\r\n" if self.text.startswith("\r", self.end) else "\n"
        return re.findall(r".*\n", " " * self._column + self.text[self.start : self.end] + ending)

    @property
    def lines(self) -> list[str]:
        margin = re.compile(rf"^ {{0,{self._column}}}|\r?\n")
        return [margin.sub("", line) for line in self._written]

    def replaced(self, lines: list[str]) -> str:
        """Return the text with these lines. Unchanged lines keep their indent and line ending."""
        margin, newline, written = " " * self._column, newline_of(self.text), self._written
        new = [(margin + line if line else "") + newline for line in lines]
        for old_at, new_at in matching(self.lines, lines):
            new[new_at] = written[old_at]
        body = "".join(new).lstrip(" ").removesuffix("\n").removesuffix("\r")
        return self.text[: self.start] + body + (self.text[self.end :] or newline)


def _with_additions(mine: Any, base: Any, extended: Any) -> Any:
    """`mine`, plus what `extended` adds to `base`. Items with a `name` are matched by it."""
    if isinstance(mine, dict) and isinstance(extended, dict):
        base = base if isinstance(base, dict) else {}
        return mine | {
            key: _with_additions(mine.get(key), base.get(key), value)
            for key, value in extended.items()
            if value != base.get(key) and (key in mine or key not in base)
        }
    if isinstance(mine, list) and isinstance(extended, list):
        lists = (mine, base if isinstance(base, list) else [], extended)
        return list(_with_additions(*({_label(i): i for i in items} for items in lists)).values())
    return extended if mine is None else mine


def _label(item: Any) -> str:
    return f"name {item['name']}" if isinstance(item, dict) and "name" in item else repr(item)


def reverted(before: str, after: str, now: str, path: str) -> str:
    """Undo in `now` the changes to entries that were made between `before` and `after`."""
    old, new = values_of(before, path), values_of(after, path)
    for section in (*SECTION_OF.values(), "sources", "exposures", "unit_tests"):
        was, became = ({str(i["name"]): i for i in _items(v, section)} for v in (old, new))
        for name in was | became:
            if was.get(name) == became.get(name):
                continue
            entry = YamlEntry(path, section, name)
            if entry.values(now) != became.get(name):
                raise SqlmagicError(f"'{name}' in {path} has changed since, so nothing was undone.")
            if front_matter := entry.front_matter(before):
                now = entry.with_front_matter(now, front_matter)
                continue
            wanted = values_of(now, path)
            rest = (was.get(name) if str(i["name"]) == name else i for i in wanted[section])
            now = edited(now, wanted | {section: list(filter(None, rest))}, path)
    return now
