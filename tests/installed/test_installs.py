"""The package as users install it, outside the checkout, on the oldest and the newest Python."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
import uv

CHECKOUT = Path(__file__).parents[2]
ABOUT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
CLAIMED = [c.rpartition(" ")[2] for c in ABOUT["classifiers"] if ":: Python :: 3." in c]
# Taken now: each test gets a HOME of its own, where no Python and no package index is set up.
USERS_ENVIRONMENT = dict(os.environ)

pytestmark = pytest.mark.timeout(900)


def run(*command, cwd, env=USERS_ENVIRONMENT):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module", params=[CLAIMED[0], CLAIMED[-1]])
def programs(request, tmp_path_factory):
    """The folder of an environment's programs."""
    folder = tmp_path_factory.mktemp("environment")
    python = run("sh", CHECKOUT / "scripts/find-python.sh", request.param, cwd=folder).strip()
    run(uv.find_uv_bin(), "venv", "--seed", "--python", python, folder, cwd=folder)
    run(uv.find_uv_bin(), "build", "--wheel", "--out-dir", folder, CHECKOUT, cwd=folder)
    [wheel] = folder.glob("*.whl")
    install = [uv.find_uv_bin(), "pip", "install", "--python", folder]
    run(*install, wheel, "ipykernel", "nbclient", "pytest", cwd=folder)
    return folder / "bin"


def repository_in(folder):
    """Of the files as they are now, so that it needs no commit, nor a checkout with history."""
    for name in ("sqlmagic_models", "web"):
        built = shutil.ignore_patterns("static", "node_modules")
        shutil.copytree(CHECKOUT / name, folder / name, ignore=built)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ("init", "add .", "commit --no-gpg-sign --message all"):
        run(*git, *words.split(), cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_example_with_its_widgets_and_docs_site(programs, source, tmp_path):
    [wheel] = programs.parent.glob("*.whl")
    wanted = wheel if source == "wheel" else repository_in(tmp_path / "repository")
    run(programs / "pip", "install", "--force-reinstall", "--no-deps", wanted, cwd=tmp_path)
    own = os.environ | {"PATH": f"{programs}{os.pathsep}{os.defpath}", "PYTHONPATH": ""}
    own.pop("PYTHONDONTWRITEBYTECODE", None)
    where = "import sqlmagic_models; print(sqlmagic_models.__file__)"
    assert str(programs.parent) in run(programs / "python", "-c", where, cwd=tmp_path, env=own)

    notebook = Path(shutil.copy(CHECKOUT / "example_notebooks/wikipedia.ipynb", tmp_path))
    # They are off by default where no one is watching.
    settings = tmp_path / "ipython/profile_default/ipython_config.py"
    settings.parent.mkdir(parents=True)
    settings.write_text("c.DbtMagics.widgets = True")
    own["IPYTHONDIR"] = str(tmp_path / "ipython")
    # With TCP, another test could take the kernel's port.
    by_socket = ("--KernelManager.transport=ipc", "--KernelManager.ip=socket")
    run(programs / "jupyter-execute", "--inplace", *by_socket, notebook, cwd=tmp_path, env=own)
    executed = json.loads(notebook.read_text())
    shown = [
        output.get("data", {}) for cell in executed["cells"] for output in cell.get("outputs", ())
    ]
    assert any("application/vnd.jupyter.widget-view+json" in bundle for bundle in shown)
    assert any("image/svg+xml" in "".join(bundle.get("text/html", "")) for bundle in shown)
    assert "Find a node" in json.dumps(executed["metadata"]["widgets"])

    sqlmagic, project = programs / "sqlmagic", tmp_path / "wiki"
    assert "Jupiter" in run(sqlmagic, "ref", "top_pages", cwd=project, env=own)
    run(sqlmagic, "docs", "generate", cwd=project, env=own)
    assert "model.wiki.top_pages" in (project / "target/index.html").read_text()


def test_values_keep_their_types_on_each_python(programs, tmp_path):
    """Drivers and Python's own types are where a new Python changes what a user gets."""
    shutil.copytree(CHECKOUT / "tests", tmp_path / "tests")
    files = (
        "warehouses/postgres/test_postgres_transfer",
        "data/test_exact_frames",
        "templating/test_jinja",
    )
    chosen = [f"tests/{name}.py" for name in (*files, "parsing/test_settings_files")]
    pytest_ = (programs / "python", "-m", "pytest", "--import-mode=importlib", "-q")
    own = USERS_ENVIRONMENT | {"PYTHONPATH": ""}
    assert " passed" in run(*pytest_, "-k", "not bigquery", *chosen, cwd=tmp_path, env=own)


def test_a_wheel_made_from_the_sdist_has_the_front_end(tmp_path):
    run(uv.find_uv_bin(), "build", "--out-dir", tmp_path, CHECKOUT, cwd=tmp_path)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        built = {Path(name).name for name in wheel.namelist() if "/static/" in name}
    assert built >= {"widget.js", "loader.js", "site.js", "image-layout.js", "theme.css"}


def test_building_without_node_says_what_is_missing(tmp_path):
    command = [uv.find_uv_bin(), "build", "--wheel", "--python", sys.executable, "-o", tmp_path]
    env = USERS_ENVIRONMENT | {"PATH": str(tmp_path)}
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)
    assert done.returncode and "needs Node.js 26" in done.stderr and "Traceback" not in done.stderr


def test_the_oldest_python_that_it_claims_is_the_one_that_it_requires():
    assert ABOUT["requires-python"] == f">={CLAIMED[0]}"
