"""Takes back the last save: of the files that were written together, or of one file."""

from pathlib import Path

from sqlmagic_models.authoring.batches import Batch, as_written
from sqlmagic_models.authoring.entries import reverted
from sqlmagic_models.authoring.guard import GuardedFile, in_style_of
from sqlmagic_models.authoring.history import version_of
from sqlmagic_models.authoring.journal import Journal
from sqlmagic_models.errors import SqlmagicError
from sqlmagic_models.parsing.files import decode


def undo_together(root: Path, batch: Batch, name: str) -> bool:
    """Take back the batch that last changed `name`, unless it was saved alone since."""
    record = next((r for r in reversed(Journal(root).standing()) if name in r.subjects), None)
    if not record or record.subjects[name] != batch.mark(record.subjects[name][0]):
        return False
    for path, versions in record.files.items():
        _take_back(batch, path, *versions)
    batch.commit_undoing(record.id)
    return True


def undo_alone(batch: Batch, file: GuardedFile) -> Path | None:
    """Gives where the version that was replaced is kept."""
    content, history = batch.content(file.path), batch.history(file.path)
    trail = history.trail()
    if content is not None and trail[-1:] == [version_of(content)]:
        trail.pop()
    if not trail:
        raise SqlmagicError(f"There is no earlier version of {file.path}.")
    earlier = in_style_of(content, decode(history.content(trail[-1]), file.path).encode())
    batch.put(file.path, earlier, "restored")
    batch.commit({file.path: file.path})
    file.see(earlier)
    return None if content is None else history.place_of(version_of(content))


def _take_back(batch: Batch, path: str, before: str | None, after: str | None) -> None:
    history, now = batch.history(path), batch.content(path)
    old = None if before is None else history.content(before)
    if (now if now is None else version_of(now)) == after:
        batch.put(path, old, "removed" if old is None else "restored")
    elif now is not None and after and path.endswith((".yml", ".yaml")):
        was, became, held = (as_written(c, path) for c in (old or b"", history.content(after), now))
        batch.put(path, reverted(was, became, held, path).encode())
    else:
        raise SqlmagicError(
            f"{path} was written along with it, and has changed since, so nothing was undone."
        )
