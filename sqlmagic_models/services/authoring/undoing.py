"""Undoes the last save, whether of one file or of several that were written together."""

from pathlib import Path

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.services.authoring.batches import Batch
from sqlmagic_models.services.authoring.front_matter import reverted
from sqlmagic_models.services.authoring.guard import in_style_of
from sqlmagic_models.services.authoring.history import History, history_of, version_or_none
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.pending import file_state


def undo_together(root: Path, batch: Batch, name: str) -> str | None:
    """Plan to undo the batch that last changed `name`, and return its id.

    Return None if there is no such batch, or if the file has changed since.
    """
    record = next((r for r in reversed(Journal(root).standing()) if name in r.subjects), None)
    if not record or record.subjects[name] != file_state(root, record.subjects[name][0]):
        return None
    for path, versions in record.files.items():
        _take_back(batch, history_of(root, path), path, *versions)
    return record.id


def undo_alone(root: Path, batch: Batch, path: str) -> bool:
    """Plan to restore the previous version. Return whether that replaces an edit made elsewhere."""
    content, history = batch.content(path), history_of(root, path)
    trail = history.trail()
    last = trail.pop() if trail and trail[-1].version == version_or_none(content) else None
    if not trail:
        raise SqlmagicError(f"There is no earlier version of {path}.")
    earlier = decode(history.content(trail[-1].version), path)
    batch.put(path, in_style_of(content, earlier.encode()), "restored")
    return content is not None and not (last and last.action in ("saved", "promoted", "edited"))


def _take_back(
    batch: Batch, history: History, path: str, before: str | None, after: str | None
) -> None:
    now = batch.content(path)
    old = None if before is None else history.content(before)
    if version_or_none(now) == after:
        batch.put(path, old, "removed" if old is None else "restored")
    elif now is not None and after and path.endswith((".yml", ".yaml")):
        was, became, held = (
            decode(c, path, verbatim=True) for c in (old or b"", history.content(after), now)
        )
        batch.put(path, reverted(was, became, held, path).encode())
    else:
        raise SqlmagicError(
            f"{path} was written along with it, and has changed since, so nothing was undone."
        )
