"""Unpacks a package's archive, without letting it write outside its folder."""

import lzma
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.parsing.profiles import PROJECT_FILE

MAX_BYTES = 2**30
MAX_ENTRIES = 100_000


def unpack(file: IO[bytes], folder: Path, label: str) -> Path:
    """Unpack into the empty `folder`, and return the folder that holds dbt_project.yml."""
    file.seek(0)
    try:
        with tarfile.open(fileobj=file) as archive:
            links = _write_files(archive, folder, label)
    except tarfile.TarError, EOFError, KeyError, zlib.error, lzma.LZMAError:
        raise SqlmagicError(f"{label} is not a tar archive, or is damaged.") from None
    found = [*folder.glob(PROJECT_FILE)] or [*folder.glob(f"*/{PROJECT_FILE}")]
    if len(found) != 1:
        raise SqlmagicError(f"{label} must hold one {PROJECT_FILE}, at its top or in one folder.")
    _make_links(links, found[0].parent)
    return found[0].parent


def _write_files(archive: tarfile.TarFile, folder: Path, label: str) -> dict[Path, str]:
    """Write the files, and only collect the links, so that no file is written through a link."""
    links, size = {}, 0
    for count, member in enumerate(archive, 1):
        name = PureWindowsPath(member.name)  # it splits at either kind of slash
        if name.anchor or ".." in name.parts:
            raise SqlmagicError(f"{label} holds {member.name!r}, which leads out of its folder.")
        path = folder.joinpath(*name.parts)
        original = archive.getmember(member.linkname) if member.islnk() else member
        size += original.size
        if size > MAX_BYTES or count > MAX_ENTRIES:
            limits = f"{MAX_BYTES // 2**20:,} MB and {MAX_ENTRIES:,} files"
            raise SqlmagicError(f"{label} unpacks to more than the limits of {limits}.")
        if ".git" in map(str.lower, name.parts):  # its config could run programs
            continue
        if member.issym():
            links[path] = member.linkname
        elif original.isfile() and (content := archive.extractfile(original)):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as copy:
                shutil.copyfileobj(content, copy)
    return links


def _make_links(links: dict[Path, str], package: Path) -> None:
    """Make the links, dropping any that lead outside. Real packages hold such stale links."""
    made = []
    for path, target in links.items():
        is_direct = Path(os.path.realpath(path.parent)) == path.parent
        if is_direct and path.is_relative_to(package) and not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
            made.append(path)
    outward = [path for path in made if not Path(os.path.realpath(path)).is_relative_to(package)]
    for path in outward:
        path.unlink()
