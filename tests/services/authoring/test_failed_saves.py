"""A kill, a full disk, a read-only folder, a rival or a damaged history loses no saved work."""

import ctypes
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sqlmagic_models import Project, SqlmagicError
from tests.support.separate_process import apart


def cell(number):
    return f"---\ndescription: Version {number}.\n---\nselect {number}\n"


def files(root):
    return {path.name: path.read_text() for path in (root / "models").iterdir()}


def kept(root):
    return {path.read_text() for path in root.glob(".sqlmagic/versions/[!.]*")}


@pytest.fixture
def saved(duck):
    """Its one model was saved from a cell, and its YAML edited since."""
    duck.project.model("m", cell(1))
    with (duck.root / "models/schema.yml").open("a") as file:
        file.write("# by hand\n")
    return duck


# For n = 0, 1, ...: in a copy of the project and of this process, fail from the nth change to a file.
AT_EVERY_STEP = """
    import errno, itertools, shutil, traceback
    how, verb, arguments = given
    Project(root).model("m", "select 0", draft=True)  # imports all that is needed

    def attempt(copy, left):
        def hook(event, args):
            nonlocal left
            writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
            if (writes or event in ("os.rename", "os.remove")) and str(args[0]).startswith(copy):
                left -= 1
                if left < 0 and how == "kill":
                    os.kill(os.getpid(), 9)
                if left < 0 and writes:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), args[0])

        project = Project(copy)
        project.load("m")
        sys.addaudithook(hook)
        tell([copy, outcome(getattr(project, verb), *arguments)])
        return left >= 0

    for step in itertools.count():
        shutil.copytree(root, copy := f"{root}-{step}")
        if not os.fork():
            try:
                os._exit(0 if attempt(copy, step) else 3)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == -9:
            tell([copy, "killed"])
        elif status != 3:
            sys.exit(status)
"""
COMMANDS = {"model": ["m", cell(2)], "mv": ["m", "n"], "undo": ["m"]}


@pytest.mark.parametrize("verb", COMMANDS)
@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_a_failure_at_any_step_leaves_whole_files(saved, tmp_path, how, verb):
    saved.models(child="from {{ ref('m') }}", other="from {{ ref('m') }}")
    before = files(saved.root)
    *failed, (last, said) = apart(saved.root, AT_EVERY_STEP, [how, verb, COMMANDS[verb]])
    after = files(tmp_path / last)
    assert said == "ok" and after != before and len(failed) > 4
    for copy, said in failed:
        root = tmp_path / copy
        now = files(root)
        if how == "full disk":
            assert said == "ok" or "No space left" in said
            assert now == (after if said.startswith(("ok", "Saved")) else before), said
        whole = {name: text for name, text in now.items() if not name.startswith(".")}
        assert all(text in (before.get(name), after.get(name)) for name, text in whole.items())
        assert set(before.values()) <= {*whole.values(), *kept(root)}
        assert verb == "undo" or whole.keys() & {"m.sql", "n.sql"}
        with Project(root) as later:
            later.ls()
            mended = {name: text for name, text in files(root).items() if name[0] != "."}
            assert mended in (before, after), copy
            if mended == after and verb != "undo":  # the records are whole too
                later.undo("m")
                assert files(root) == before
            later.save("yaml", "other", "models: []")
            assert later.load("other.yml") == "models: []"
        assert not list(root.glob("models/.*"))


def test_a_killed_move_is_finished_around_what_was_edited_since(saved, tmp_path, caplog):
    saved.models(child="from {{ ref('m') }}")
    killed = (tmp_path / copy for copy, _ in apart(saved.root, AT_EVERY_STEP, ["kill", "mv", "mn"]))
    root = next(root for root in killed if {"m.sql", "n.sql"} <= files(root).keys())
    (root / "models/child.sql").write_text("select 'by hand'")
    with Project(root) as later:
        assert sorted(later.ls()["name"]) == ["child", "n"]
    assert files(root)["child.sql"] == "select 'by hand'"
    assert "cut short" in caplog.text and "left as it is: models/child.sql" in caplog.text


def test_a_write_that_is_cut_short_names_the_file_and_can_be_repeated(saved):
    before = files(saved.root)
    code = """
    project = Project(root)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, -1))
    tell(outcome(project.model, "m", given))
    tell(sorted(os.listdir(root + "/models")))
    tell(project.load("m"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    tell(outcome(project.model, "m", given))
    """
    long = cell(2).replace("Version", "V" * 30_000)
    error, names, loaded, again = apart(saved.root, code, long)
    assert "Nothing was saved" in error and "File too large: " in error
    assert (names, loaded, again) == (sorted(before), cell(1), "ok")


def obeying_modes():
    """Root writes whatever a file's mode, unless it gives up that capability."""
    if os.getuid() == 0:
        drop_capability, overriding_modes = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, overriding_modes, 0, 0, 0) == 0


@pytest.mark.parametrize("part", ["models", "models/schema.yml", ".sqlmagic", "."])
def test_what_is_read_only_can_be_read_and_is_not_half_saved(saved, part):
    before = files(saved.root)
    code = """
    project = Project(root)
    tell([project.load("m"), list(project.ls()["name"]), len(project.history("m")) > 0])
    tell([outcome(project.model, "m", text) for text in given])
    """
    subprocess.run(["chmod", "-R", "a-w", saved.root / part], check=True)
    try:
        read, (same, changed) = apart(
            saved.root, code, [cell(1), cell(2)], preexec_fn=obeying_modes
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", saved.root], check=True)
    assert read == [cell(1), ["m"], True] and same == "ok"
    assert "Permission denied" in changed or "read-only" in changed
    assert files(saved.root) == before


def test_processes_that_save_at_once_never_replace_what_they_have_not_seen(duck):
    duck.profile(path=":memory:")
    duck.project.model("m", "select 0\n")
    code = """
    project = Project(root)
    for number in range(10):
        line = f"-- {os.getpid()} {number}\\n"
        own = f"---\\ndescription: '{number}'\\n---\\nselect 1"
        added = outcome(project.model, "m", project.load("m") + line)
        tell([line, added, outcome(project.model, f"own_{os.getpid()}_{number}", own)])
    """
    with ThreadPoolExecutor(3) as pool:
        told = [
            each for run in pool.map(lambda _: apart(duck.root, code), range(3)) for each in run
        ]
    lines = (duck.root / "models/m.sql").read_text().splitlines(keepends=True)[1:]
    assert sorted(lines) == sorted(line for line, added, _ in told if added == "ok")
    assert all("changed elsewhere" in added for _, added, _ in told if added != "ok")
    assert all(own == "ok" or "changed elsewhere" in own for _, _, own in told)
    described = (duck.root / "models/schema.yml").read_text().count("name: own_")
    assert described == len(list(duck.root.glob("models/own_*")))
    assert described == sum(own == "ok" for _, _, own in told)


DAMAGE = [b"null", b"[]", b"{}", b"7", b'"x"', b"[[1]]", b'{"a": 1}', b"[" * 5000, b"\xff\0"]


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_state_folder_gives_no_traceback_and_loses_no_file(saved, seed):
    rng, project = random.Random(seed), saved.project
    project.run()
    project.model("m", cell(2))
    project.mv("m", "n")
    for path in sorted(saved.root.glob(".sqlmagic/**/*.json*")):
        value = rb'(?<=: )(?:"[^"]*"|\[[^][]*\]|\{[^{}]*\}|\w+)'
        text = re.sub(
            value, lambda m: rng.choice(DAMAGE) if rng.random() < 0.15 else m[0], path.read_bytes()
        )
        path.write_bytes(text[: rng.choice([None, None, -9])])
    before = files(saved.root)
    with Project(saved.root) as later:
        for verb, *arguments in (
            *(["history", "n"], ["status"], ["show", "n"], ["model", "m", cell(1)]),
            *(["undo", "n"], ["undo", "m"], ["mv", "m", "n"]),
        ):
            with suppress(SqlmagicError):
                getattr(later, verb)(*arguments)
        later.model("other", "select 1", build=True)
    assert set(before.values()) <= {*files(saved.root).values(), *kept(saved.root)}
