"""The service behind the cells that are checked, previewed and saved as files."""

import contextlib
import functools
import posixpath
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import ANALYSIS, CELL, MODEL, SECTION_OF
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import entries_named
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.checks import check_entry, checked_node
from sqlmagic_models.services.authoring.destinations import (
    MACRO,
    YAML,
    cell_name,
    destination,
    elsewhere_error,
    is_in_folder,
    split_name,
    stem_of,
)
from sqlmagic_models.services.authoring.front_matter import (
    YamlEntry,
    split_front_matter,
    yaml_file_for,
)
from sqlmagic_models.services.authoring.guard import Decision, SaveAction
from sqlmagic_models.services.authoring.moving import following_moves
from sqlmagic_models.services.cell_checks import CellRequest, build_saved, text_to_save, try_out
from sqlmagic_models.services.file_changes import entry_guard, file_guard, new_batch, own_entry
from sqlmagic_models.services.outcomes import Outcome
from sqlmagic_models.services.previews import shown
from sqlmagic_models.services.task import Task
from sqlmagic_models.state.build_record import BuiltRecord


@dataclass(frozen=True, kw_only=True)
class SaveRequest(CellRequest):
    name: str
    text: str
    kind: str = MODEL
    python: bool = False
    # Also build it, with any parents that are behind, and run its tests.
    build: bool = False
    overwrite: str | None = None


def save(task: Task, request: SaveRequest) -> Outcome:
    """All that a cell does: check its text, preview it, save it and, if asked, build it."""
    kind = request.kind
    inputs, cell = task.inputs, request.text.replace("\r\n", "\n")
    _refuse_misuse(request)
    front_matter, text = (None, cell) if kind == YAML else split_front_matter(cell)
    path = _path_for(task, request)
    name, batch = stem_of(path), new_batch(task, request.overwrite)
    fitted = text_to_save(task, kind, path, text)
    # A text that was once saved with its semicolon keeps it, or an old cell would seem new.
    if fitted != text and not file_guard(task, kind, path).was_saved(text):
        text = fitted
    # A conflict is reported before any query runs.
    decision = None if request.draft else _decide(task, request, batch, path, text)
    saves = decision is not None and decision.action is not SaveAction.OLDER
    is_old = decision is not None and not saves
    unsaved = {path: following_moves(inputs, text, path) if is_old else text}
    said = [_what_happened(task, kind, path, decision)]
    # For errors: which lines of each file are in the cell, and how much lower they are there.
    stretches = {path: (range(sys.maxsize), cell.count("\n") - text.count("\n"))}
    entry = None
    if front_matter is not None and not is_old:
        entry = _entry_for(task, kind, path)
        whole = entry.with_front_matter(batch.text(entry.path), front_matter)
        kept = False
        if saves:
            about = _save_entry(task, batch, entry, whole)
            said.append(_what_happened_to(entry, about))
            kept, whole = about.action is SaveAction.OLDER, batch.text(entry.path)
        if not kept:
            unsaved[entry.path] = decode(whole.encode(), entry.path)
            first, rule = entry.line(whole), cell.count("\n", 0, cell.index("---")) + 1
            stretches[entry.path] = range(first, first + front_matter.count("\n") + 1), rule - first
    # Warnings take a parse of the whole project, so only a change to YAML looks for new ones.
    changes_yaml = any(changed.endswith((".yml", ".yaml")) for changed in batch.changed)
    known = _warnings(task) if changes_yaml else None
    try:
        with inputs.overlay(unsaved), _blaming_cell(stretches):
            node = checked_node(inputs, kind, path, name)
            if entry:
                check_entry(inputs, kind, name, entry.path)
            tried = try_out(task, request, node) if node else None
            warnings = [] if known is None else [w for w in _warnings(task) if w not in known]
    except SqlmagicError as error:
        if not is_old:
            raise
        node, tried = None, "this old cell no longer runs"
        warnings = [f"There is no preview, since {tried}: {error.message}"]
    if decision:
        batch.commit({name: path})
    if is_old and request.build:
        said.append("--build was skipped.")
    task.say("\n".join(said))
    for warning in warnings:
        task.say(warning, "warn")
    if node and decision and decision.writes:
        BuiltRecord(inputs.root, task.target).note_edited(node)
    outcome = Outcome()
    if node and isinstance(tried, tuple):
        outcome = rows = shown(task, request, tried[0])
        rows.sql = tried[1]
        if decision and decision.action is SaveAction.REPLACE:
            rows.outdated = BuiltRecord(inputs.root, task.target).built_below(node)
    if request.build and node and saves:
        outcome.error = build_saved(task, request, node)
    if request.out and isinstance(tried, str):  # later cells must not go on with what it held
        raise SqlmagicError(f"`{request.out}` was not set, since {tried}.")
    return outcome


def _refuse_misuse(request: SaveRequest) -> None:
    kind = request.kind
    if request.draft and request.build:
        raise SqlmagicError("A --draft is not saved, so it cannot be built.")
    if request.build and kind in (ANALYSIS, MACRO, YAML):
        raise SqlmagicError(f"`%%dbt {kind}` has nothing to build.", hint="Leave out --build.")
    if request.out and kind in (MACRO, YAML):
        raise SqlmagicError(f"`%%dbt {kind}` has no rows.", hint="Leave out -o.")


def _decide(task: Task, request: SaveRequest, batch: Batch, path: str, text: str) -> Decision:
    title = functools.partial(cell_name, task.inputs, request.kind, path)
    if is_in_folder(path, folder := split_name(request.kind, request.name)[0]):
        return batch.save(path, text, title)
    with contextlib.suppress(SqlmagicError):
        if not (decision := batch.save(path, text, title)).writes:  # as in Run All after a move
            task.say(
                f"It is not in {folder}/. To move it: %dbt mv {stem_of(path)} {folder}/", "warn"
            )
            return decision
    raise elsewhere_error(path, folder)


def _save_entry(task: Task, batch: Batch, entry: YamlEntry, whole: str) -> Decision:
    """What `describe --save` added to the entry stays, though the cell does not show it."""
    guard, held = entry_guard(task, entry), entry.front_matter(batch.text(entry.path)) or ""
    typed = guard.as_typed(held)
    if typed == held or entry.front_matter(whole) == held:
        return batch.save_part(guard, entry.front_matter, whole)
    decision = batch.save_part(guard, entry.front_matter, whole, held=typed)
    if decision.writes:
        whole = entry.with_additions(whole, typed, held)
        batch.put(entry.path, whole.encode())
    if decision.action is not SaveAction.OLDER:
        batch.note(guard, "edited", entry.front_matter(batch.text(entry.path)) or "")
    return decision


def _path_for(task: Task, request: SaveRequest) -> str:
    kind, written = request.kind, request.name
    is_python = kind == MODEL and (request.python or written.endswith(".py"))
    path = destination(
        task.inputs, kind, written.removesuffix(".py") + ".py" if is_python else written
    )
    if kind == MODEL and path.endswith(".py") != is_python:
        language, change = ("SQL", "Leave out") if is_python else ("Python", "Add")
        raise SqlmagicError(
            f"{path} is a {language} model.",
            hint=f"{change} --python. To change its language, delete that file first.",
        )
    return path


def _warnings(task: Task) -> tuple[str, ...]:
    with contextlib.suppress(SqlmagicError):  # the cell may be what mends the project
        return manifest(task.inputs).warnings
    return ()


def _entry_for(task: Task, kind: str, path: str) -> YamlEntry:
    if entry := own_entry(task, kind, path):
        return entry
    section, name = SECTION_OF.get(kind), stem_of(path)
    if not section or entries_named(task.inputs, root_name(task.inputs), section, name):
        raise SqlmagicError(
            f"This {kind} has no YAML entry that is its alone, so it takes no front matter.",
            Place(CELL, 1),
            hint="Describe it in a cell of its own: %%dbt yaml FOLDER/schema.yml",
        )
    return YamlEntry(
        yaml_file_for(task.inputs, section, name, posixpath.dirname(path)), section, name
    )


def _what_happened_to(entry: YamlEntry, decision: Decision) -> str:
    match decision:
        case Decision(SaveAction.CREATE):
            return f"Described it in {entry.path}."
        case Decision(SaveAction.LEAVE):
            return f"Its entry in {entry.path} is unchanged."
        case Decision(SaveAction.REPLACE, diff):
            return f"Saved its entry in {entry.path}.\n{diff}"
    return (
        f"The front matter is an earlier version of its entry in {entry.path}, which was kept."
        f" Load it with `%model {entry.name}`."
        f"\nTo go back to this version instead, add --overwrite {decision.code}."
    )


def _what_happened(task: Task, kind: str, path: str, decision: Decision | None) -> str:
    match decision:
        case Decision(SaveAction.OLDER, code=code, moved_to=moved_to) if moved_to:
            return (
                f"'{stem_of(path)}' was moved to {moved_to}, so this cell is only a draft."
                f" Load it with `%model {stem_of(moved_to)}`."
                f"\nTo save it under the old name too, add --overwrite {code}."
            )
        case Decision(SaveAction.OLDER, code=code, is_gone=True):
            return (
                f"'{stem_of(path)}' was removed since this text was saved, so this cell is only a"
                f" draft.\nTo create it again, add --overwrite {code}."
            )
        case Decision(SaveAction.CREATE, moved_to=moved_to):
            earlier = f" The earlier '{stem_of(path)}' was moved to {moved_to}." if moved_to else ""
            return f"Created {path}.{earlier}"
        case Decision(SaveAction.LEAVE):
            return f"{path} is unchanged."
        case Decision(SaveAction.REPLACE, diff):
            return f"Saved {path}.\n{diff}"
        case Decision(SaveAction.OLDER, diff, code):
            return (
                f"{path} is newer than this cell, so it was kept and the cell is only a draft."
                f" The cell would change it so:\n{diff}"
                f"\nLoad the file with `%model {cell_name(task.inputs, kind, path)}`."
                f" To go back to this earlier version instead, add --overwrite {code}."
            )
    return f"This is a draft: {path} was not saved."


@contextlib.contextmanager
def _blaming_cell(stretches: dict[str, tuple[range, int]]) -> Iterator[None]:
    def in_cell(place: Place) -> Place:
        lines, lower = stretches.get(place.path, (range(0), 0))
        if (place.line or 0) not in lines:
            return place
        return replace(place, path=CELL, line=place.line and place.line + lower)

    try:
        yield
    except SqlmagicError as error:
        raise error.changed(places=tuple(map(in_cell, error.places))) from None
