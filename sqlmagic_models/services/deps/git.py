"""One commit of a git repository, as a tar archive. No clone is kept, and git never prompts."""

import os
import posixpath
import re
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.services.deps.requirements import Requirement
from sqlmagic_models.services.deps.urls import scrubbed

SECONDS = 600
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",  # `ext::` would run a command
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Inside a git hook, these point into the user's own repository.
_INHERITED = ("GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class _GitFailedError(SqlmagicError):
    pass


def export_commit(requirement: Requirement, root: Path, file: IO[bytes]) -> str:
    """Write the archive to `file`, and return the commit. A relative URL starts at `root`."""
    url, revision = requirement.source, requirement.text("revision") or "HEAD"
    if url.startswith("-"):
        raise SqlmagicError(f"'{requirement.label}' is not a git URL.")
    if re.search(r"^[-+]|[\x00-\x20:*^~]", revision):
        raise SqlmagicError(f"'{revision}' is not a git tag, branch or commit.")
    subdirectory = posixpath.normpath(requirement.text("subdirectory")).strip("/")
    if subdirectory.split("/")[0] == "..":
        raise SqlmagicError(f"The subdirectory '{subdirectory}' is not inside the repository.")
    with tempfile.TemporaryDirectory(prefix="sqlmagic-git-") as folder:
        repository = _Repository(Path(folder), root, requirement)
        if isinstance(requirement.fields.get("revision"), float):
            repository.refuse_other_spellings(url, revision)
        commit = repository.fetch(url, revision)
        tree = commit if subdirectory == "." else f"{commit}:{subdirectory}"
        repository.run("archive", "--format=tar", tree, output=file)
    return commit


class _Repository:
    def __init__(self, folder: Path, root: Path, requirement: Requirement) -> None:
        self._root = root
        self._requirement = requirement
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        self._environment = inherited | _ENVIRONMENT | {"GIT_DIR": str(folder)}
        self.run("init", "--quiet", "--bare", "--template=")
        # The archive must hold what a checkout would.
        (folder / "info").mkdir(exist_ok=True)
        (folder / "info" / "attributes").write_text("* -export-ignore -export-subst\n")

    def refuse_other_spellings(self, url: str, number: str) -> None:
        """YAML reads `1.10` as the number 1.1, which may be a tag too."""
        listed = self.run("ls-remote", "--tags", "--heads", "--", url)
        for name in re.findall(rf"\trefs/\w+/({re.escape(number)}0+)$", listed, re.MULTILINE):
            raise SqlmagicError(
                f"The revision of {self._requirement.label} could be {number} or {name}, which"
                " YAML reads as one number.",
                hint="Put it in quotes.",
            )

    def fetch(self, url: str, revision: str) -> str:
        found = "FETCH_HEAD"
        try:
            self.run("fetch", "--quiet", "--depth=1", "--", url, revision)
        except _GitFailedError:
            if not re.fullmatch(r"[0-9a-f]{7,40}", revision):
                raise
            # No server can fetch by a shortened commit, and some cannot fetch by commit at all.
            self.run("fetch", "--quiet", "--tags", "--", url, "refs/heads/*:refs/heads/*")
            found = revision
        return self.run("rev-parse", "--verify", f"{found}^{{commit}}")

    def run(self, *arguments: str, output: IO[bytes] | int = subprocess.PIPE) -> str:
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self._root,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # with no terminal, ssh cannot ask either
            )
        except FileNotFoundError:
            raise SqlmagicError(f"Install git, to fetch {self._requirement.label}.") from None
        with process:
            try:
                printed, complaint = process.communicate(timeout=SECONDS)
            except subprocess.TimeoutExpired:
                message = f"Fetching {self._requirement} took more than {SECONDS} seconds."
                raise SqlmagicError(message) from None
            finally:
                _stop(process)
        if process.returncode:
            cause = scrubbed(complaint, self._requirement.source).strip().split("\n")[0]
            raise _GitFailedError(f"Cannot fetch {self._requirement}. Git says: {cause}")
        return (printed or "").strip()


def _stop(process: subprocess.Popen[str]) -> None:
    """Kill git together with the programs that it started, such as ssh."""
    if process.poll() is None:
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
