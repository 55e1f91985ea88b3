"""A seeded state machine over notebooks: Run All never harms the files, here or in a git clone.

Each step adds a cell to the notebook and runs it, or does something outside the notebook. A text
holds the number of the step that wrote it, so the files themselves tell which text is older.
"""

import builtins
import os
import random
import re
import subprocess
from contextlib import suppress

import pandas as pd
import pytest

from sqlmagic_models import Project, SqlmagicError

NAMES = ("a", "b", "c")
STEPS = 45
SEEDS = int(os.environ.get("REPLAY_SEEDS", "10"))


def git(root, *words):
    who = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    done = subprocess.run(["git", *who, *words], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Notebook:
    def __init__(self, root, rng):
        self.root, self.rng, self.clock = root, rng, 0
        self.cells, self.log, self.said = [], [], []
        self.project = Project(root)
        # The steps whose text was written in another editor.
        self.outside = set()
        # The files as they were before the latest --overwrite.
        self.overwritten = {}

    def files(self):
        tops = ("models", "seeds", ".sqlmagic-ledger")
        found = (path for top in tops for path in (self.root / top).rglob("*.*"))
        return {path.relative_to(self.root).as_posix(): path.read_text() for path in found}

    def models(self):
        return sorted((self.root / "models").rglob("*.sql"))

    def ages(self):
        """The step that wrote each model's SQL, and each description."""
        texts = self.files()
        sql = {p: t for p, t in texts.items() if p.endswith(".sql")}
        ages = {path: int(re.search(r"\d+", text)[0]) for path, text in sql.items()}
        for path, text in texts.items():
            for name, age in re.findall(r"name: (\w)\n +description: Step (\d+)", text):
                ages[f"{path} {name}"] = int(age)
        return ages

    def a_name(self):
        known = [path.stem for path in self.models()]
        return self.rng.choice(known if known and self.rng.random() < 0.8 else NAMES)

    def run(self, cell):
        verb, arguments, options = cell
        if verb == "promote":
            name, sql, rows = arguments
            self.project.query(sql, {f"df_{name}": pd.DataFrame({"x": rows})}, out=name)
            arguments = [name]
        before = self.ages()
        getattr(self.project, verb)(*arguments, **options)
        return before

    def add(self, verb, *arguments):
        """A cell that raises is deleted. One that is offered --overwrite sometimes takes it."""
        cell, is_kept = (verb, arguments, {"save": True} if verb == "describe" else {}), False
        self.log.append(cell)
        self.said.clear()
        try:
            self.run_harmlessly(cell)
            is_kept = True
        except SqlmagicError as error:
            self.said.append(str(error))
        codes = re.findall(r"--overwrite ([\w,]+)", " ".join(self.said))
        if codes and self.rng.random() < 0.4:
            forced = (verb, arguments, cell[2] | {"overwrite": ",".join(codes)})
            self.log.append(forced)
            self.overwritten = self.files()
            with suppress(SqlmagicError):
                self.run(forced)
                cell, is_kept = forced, True
        if is_kept:
            self.cells.append(cell)

    def run_harmlessly(self, cell):
        before, after = self.run(cell), self.ages()
        for path, age in before.items():
            if age in self.outside:
                assert after.get(path, age) >= age, f"{cell} replaced the edit to {path}"

    def save(self):
        text, name = f"select {self.clock} as n", self.a_name()
        if (parents := [p.stem for p in self.models() if p.stem < name]) and self.chance(0.3):
            text += f" from {{{{ ref('{self.rng.choice(parents)}') }}}} limit 1"
        if self.chance(0.3):
            text = f"---\ndescription: Step {self.clock}\n---\n{text}"
        self.add("model", self.rng.choice(["", "", "", "x/"]) + name, text)

    def load(self):
        """`%model` takes the place of its own cell, so only what it loaded is run again."""
        with suppress(SqlmagicError):
            text = self.project.load(name := self.a_name())
            self.log.append(("load", name))
            if self.chance(0.5):
                self.add("model", name, text)

    def undo(self):
        last = self.cells[-1][1][0].removeprefix("x/") if self.cells else "a"
        self.add("undo", last if self.chance(0.7) else self.a_name())

    def mv(self):
        self.add("mv", self.a_name(), self.rng.choice([*NAMES, "d", "e", "x/", "y/"]))

    def promote(self):
        name = self.rng.choice(NAMES)
        frame = f" from df_{name}" if self.chance(0.5) else ""
        self.add("promote", name, f"select {self.clock} as n{frame}", [1])

    def describe(self):
        self.add("describe", self.a_name())

    def edit_outside(self):
        self.outside.add(self.clock)
        if self.chance(0.25):
            for path in (self.root / "models").rglob("*.yml"):
                text = re.sub(r"Step \d+", f"Step {self.clock}", path.read_text())
                path.write_text(text.replace("not_null", "unique"))
        elif models := self.models():
            path = self.rng.choice(models)
            path.write_text(re.sub(r"\d+", str(self.clock), path.read_text(), count=1))

    def revert_outside(self):
        """As `git checkout` would, so that a file again has the hash that a cell names."""
        for path in self.models():
            text = self.overwritten.get(path.relative_to(self.root).as_posix())
            if text and "ref(" not in text:
                path.write_text(text)

    def delete_outside(self):
        read = " ".join(self.files().values())
        if unread := [path for path in self.models() if f"ref('{path.stem}')" not in read]:
            self.rng.choice(unread).unlink()

    def rerun_one(self):
        if saves := [cell for cell in self.cells if cell[0] == "model"]:
            self.log.append(cell := self.rng.choice(saves))
            before = self.files()
            self.run(cell)
            assert self.files() == before

    def restart(self):
        self.project.close()
        self.project = Project(self.root)

    def run_all(self):
        """Each cell has been run before, so not even the first Run All may change a file."""
        before = self.files()
        self.project._workspace.author.start_over()  # as `%dbt use` at the top does
        for cell in self.cells:
            self.run_harmlessly(cell)
            assert self.files() == before, cell

    def clone(self):
        """A teammate runs all cells, and takes over."""
        git(self.root, "add", "--all")
        git(self.root, "commit", "--quiet", "--allow-empty", "--message", "Work")
        git(self.root, "clone", "--quiet", ".", copy := self.root.with_name(f"{self.root.name}+"))
        self.root = copy
        assert not (copy / ".sqlmagic").exists()
        self.restart()
        self.run_all()
        assert git(copy, "status", "--porcelain") == ""

    def chance(self, share):
        return self.rng.random() < share

    def step(self):
        weights = {
            self.save: 10,
            self.load: 3,
            self.undo: 5,
            self.mv: 3,
            self.promote: 2,
            self.describe: 2,
            self.edit_outside: 4,
            self.delete_outside: 1,
            self.rerun_one: 2,
            self.restart: 2,
            self.run_all: 1.5,
            self.clone: 0.5,
            self.revert_outside: 2,
        }
        self.clock += 1
        (act,) = self.rng.choices(list(weights), list(weights.values()))
        self.log.append(f"{self.clock} {act.__name__}")
        act()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_run_all_changes_nothing_and_no_outside_edit_is_lost(duck, seed, monkeypatch, caplog):
    monkeypatch.setattr(builtins, "__IPYTHON__", True, raising=False)
    duck.profile(path=":memory:")
    duck.write({".gitignore": "target/\nlogs/\n"})
    git(duck.root, "init", "--quiet")
    notebook = Notebook(duck.root, random.Random(seed))
    caplog.set_level("INFO", "sqlmagic_models")
    monkeypatch.setattr(caplog.handler, "emit", lambda said: notebook.said.append(said.msg))
    try:
        for _ in range(STEPS):
            notebook.step()
        notebook.run_all()
        notebook.clone()
    except BaseException:
        print(*notebook.log, sep="\n")
        raise
    finally:
        notebook.project.close()
