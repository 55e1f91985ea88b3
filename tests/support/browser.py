"""Headless Chromium, and a real JupyterLab to point it at."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90  # seconds; only a failing test ever waits this long
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium():
    """The system's own: Playwright is never asked to download one."""
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert program, "There is no Chromium on PATH. Run scripts/ensure-chromium.sh, or set CHROMIUM."
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def watched_page(browser, **options):
    """A page, and a list that gains its console's errors and its requests to other machines."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 1000}} | options)
    page.set_default_timeout(PATIENCE * 1000)
    faults = []

    def is_foreign(url):
        return url.startswith(("http", "ws")) and urlsplit(url).hostname != "127.0.0.1"

    def refuse(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    page.route(is_foreign, refuse)
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    return page, faults


@contextmanager
def jupyter_lab(folder):
    """Gives a function from the name of a notebook in `folder` to its address."""
    home, token = Path(folder, "home"), secrets.token_hex(16)
    spec = home / "data/kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True, exist_ok=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": argv, "display_name": "Python 3", "language": "python"}))
    quiet = home / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
    quiet.mkdir(parents=True, exist_ok=True)
    (quiet / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    env |= {"HOME": str(home), "JUPYTER_DATA_DIR": str(home / "data"), "DO_NOT_TRACK": "1"}
    runtime = tempfile.TemporaryDirectory()  # a socket's path must be short
    env |= {"JUPYTER_PREFER_ENV_PATH": "0", "JUPYTER_RUNTIME_DIR": runtime.name}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        f"--IdentityProvider.token={token}",
        "--KernelManager.transport=ipc",  # another test could take a kernel's port
        # These three would go online.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LanguageServerManager.autodetect=False",  # it would search the disk
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    log = home / "lab.log"
    with (
        runtime,
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + PATIENCE
            while "is running at" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            port = json.loads(Path(runtime.name, f"jpserver-{server.pid}.json").read_text())["port"]
            yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset"
        finally:
            server.terminate()


class Notebook:
    """An empty notebook, open in JupyterLab with a kernel."""

    def __init__(self, page, folder, address, name="test.ipynb"):
        self.page, self.path = page, Path(folder, name)
        kernel = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), self.path)
        page.goto(address(name))
        self.wait_for_kernel()
        self._on_panel("jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => {
                const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
                return kernel?.status === "idle" && kernel.connectionStatus === "connected";
            }"""
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def _on_panel(self, body, argument=None):
        script = f"async (argument) => {{ const panel = jupyterapp.shell.currentWidget; {body} }}"
        return self.page.evaluate(script, argument)

    def command(self, name, **arguments):
        self._on_panel("await jupyterapp.commands.execute(...argument)", [name, arguments])

    def start(self, source):
        """Run a new last cell, and give its outputs without waiting for them."""
        key = self._on_panel(
            """const { sharedModel } = panel.model, place = sharedModel.cells.length;
            sharedModel.insertCell(place, { cell_type: "code", source: argument, metadata: { trusted: true } });
            panel.content.activeCellIndex = place;
            const cell = panel.content.activeCell;
            await panel.content.scrollToItem(place, "start");
            window.running = jupyterapp.commands.execute("notebook:run-cell");
            return (cell.node.dataset.key = cell.model.id);""",
            source,
        )
        return self.page.locator(f"[data-key='{key}'] .jp-OutputArea")

    def finish(self):
        """Whether the cell that was last started ran without an error."""
        return self._on_panel("return await window.running")

    def run(self, source):
        outputs = self.start(source)
        assert self.finish(), outputs.inner_text()
        return outputs

    def clear(self):
        self._on_panel(
            "panel.model.sharedModel.deleteCellRange(1, panel.model.sharedModel.cells.length)"
        )

    def saved(self):
        self._on_panel("await panel.context.save()")
        return nbformat.read(self.path, 4)

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
