"""Records what cells have already done to the project, in a file that is committed with it.

Git does not keep a text that was replaced before it was committed. So in a clone, only this file
can tell a cell that is being run again from one that holds new work.
"""

import json
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.storage import LEDGER_FOLDER, inside, read_records, write_together
from sqlmagic_models.services.authoring.history import SHORT_HASH, version_of

PROMOTED = "promoted "
MOVED = "moved to "
DESCRIBED = "described"
OVERWROTE = "overwrote "

_FILE = f"{LEDGER_FOLDER}/done.jsonl"
# When two branches change one line, git keeps both versions of it, and `Ledger` reads both.
_ATTRIBUTES = b"done.jsonl merge=union text eol=lf linguist-generated\n"

# An entry is a file or node, and what was done to it: either the short hash of a text that was
# saved, or a phrase that starts with one of the words above.
type LedgerEntry = tuple[str, str]


@dataclass(frozen=True)
class _Line:
    to: str
    done: list[str]

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in [self.to] + self.done):  # noqa: RUF005
            raise ValueError("not a line of the ledger")


def key_of(path: str) -> str:
    """Return a file's key in the ledger. A node's file goes by name, so it can change folder."""
    return path if path.endswith((".yml", ".yaml")) else posixpath.basename(path)


class Ledger:
    def __init__(self, root: Path) -> None:
        self._file = root / _FILE
        if inside(root, _FILE) != self._file:
            raise SqlmagicError(f"{_FILE} is a link, so it was left alone.", hint="Delete it.")
        self._done: dict[str, list[str]] = {}
        for line in read_records(self._file, _Line):
            self._done[line.to] = self._done.get(line.to, []) + line.done

    def has(self, key: str, action: str) -> bool:
        return action in self._done.get(key, ())

    def starting(self, word: str) -> list[LedgerEntry]:
        """Return the entries that start with `word`, with that word removed."""
        entries = ((key, action) for key, done in self._done.items() for action in done)
        return [
            (key, action.removeprefix(word)) for key, action in entries if action.startswith(word)
        ]

    def code(self, key: str, version: str) -> str:
        """Return the code that `--overwrite` needs to replace `version`. It works only once."""
        while self.has(key, OVERWROTE + version[:SHORT_HASH]):
            version = version_of(version.encode())
        return version[:SHORT_HASH]

    def add(self, entries: Iterable[LedgerEntry]) -> None:
        """Add entries. The caller must have held the state folder's lock since this was read."""
        if not (new := [action for action in entries if not self.has(*action)]):
            return
        for key, action in new:
            self._done.setdefault(key, []).append(action)
        lines = "".join(
            json.dumps({"to": key, "done": list(dict.fromkeys(done))}) + "\n"
            for key, done in sorted(self._done.items())
        )
        attributes = self._file.with_name(".gitattributes")
        missing = {} if attributes.exists() else {attributes: _ATTRIBUTES}
        write_together(missing | {self._file: lines.encode()})
