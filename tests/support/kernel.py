"""A real IPython kernel, driven the way that a notebook drives it."""

import ast
import os
import re
import sys
import tempfile
from dataclasses import dataclass, field

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PATIENCE = 120


@dataclass
class Cell:
    """What a cell showed."""

    printed: str = ""
    #: The MIME bundle of each display, the cell's value included.
    displays: list = field(default_factory=list)
    #: The type and content of every other message, such as a widget's or a display's update.
    others: list = field(default_factory=list)
    #: The whole traceback as the user sees it, or None if the cell did not raise.
    error: str | None = None
    error_name: str | None = None
    #: The text that the cell asked the front end to put in its place.
    next_input: str | None = None

    @property
    def text(self):
        shown = [bundle.get("text/plain", "") for bundle in self.displays]
        return "\n".join(part for part in [self.printed, *shown, self.error] if part)

    @property
    def html(self):
        return "\n".join(bundle.get("text/html", "") for bundle in self.displays)


class _ThisPython(KernelManager):
    """Ignores installed kernel specs, which may name another environment."""

    @property
    def kernel_spec(self):
        return KernelSpec(
            argv=[
                sys.executable,
                "-m",
                "ipykernel_launcher",
                "-f",
                "{connection_file}",
                "--log-level=ERROR",
            ]
        )


class Kernel:
    """`with Kernel(folder) as kernel: kernel.run("%dbt ls")`. The extension is loaded."""

    def __init__(self, folder, *, env=None, load=True, watched=False):
        """Unless `watched`, it sends cells as nbconvert does, and so gets no widgets."""
        self.folder, self._env, self._load, self.watched = folder, env or {}, load, watched

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory()
        env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
        env |= {"HOME": self._home.name, "IPYTHONDIR": self._home.name, "DO_NOT_TRACK": "1"}
        # With TCP, another test could take a port between its choice and the kernel's start.
        self._manager = _ThisPython(transport="ipc", ip=f"{self._home.name}/socket")
        self._manager.start_kernel(cwd=str(self.folder), env=env | self._env)
        try:
            self._connect()
        except BaseException:
            self._manager.shutdown_kernel(now=True)
            raise
        return self

    def __exit__(self, *_):
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)
        self._home.cleanup()

    def _connect(self):
        self._client = self._manager.client()
        self._client.start_channels()
        self._client.wait_for_ready(timeout=_PATIENCE)
        if self._load:
            self.run("%load_ext sqlmagic_models")

    def start(self, code):
        """Send a cell without waiting for it. Give the result to `finish`."""
        return self._client.execute(code, allow_stdin=self.watched, stop_on_error=False)

    def wait_for(self, text):
        """Wait until the running cell prints `text`. `finish` gives only what follows."""
        printed = ""
        while text not in printed:
            message = self._client.get_iopub_msg(timeout=_PATIENCE)
            assert message["msg_type"] != "error", message["content"]["evalue"]
            printed += message["content"].get("text", "")

    def finish(self, request):
        cell = Cell()
        for kind, content in self._answers(self._client.get_iopub_msg, request):
            if kind == "stream":
                cell.printed += content["text"]
            elif kind in ("display_data", "execute_result"):
                cell.displays.append(content["data"])
            elif kind == "error":
                cell.error = _COLOUR.sub("", "\n".join(content["traceback"]))
                cell.error_name = content["ename"]
            elif kind == "status" and content["execution_state"] == "idle":
                break
            else:
                cell.others.append((kind, content))
        _, reply = next(self._answers(self._client.get_shell_msg, request))
        for payload in reply.get("payload", []):
            if payload["source"] == "set_next_input":
                cell.next_input = payload["text"]
        return cell

    @staticmethod
    def _answers(receive, request):
        while True:
            message = receive(timeout=_PATIENCE)
            if message["parent_header"].get("msg_id") == request:
                yield message["msg_type"], message["content"]

    def execute(self, code):
        """Run a cell, whether or not it raises."""
        return self.finish(self.start(code))

    def run(self, code):
        """Run a cell that must not raise."""
        cell = self.execute(code)
        assert cell.error is None, cell.text
        return cell

    def fail(self, code):
        """Run a cell that must raise."""
        cell = self.execute(code)
        assert cell.error is not None, f"The cell did not raise:\n{cell.text}"
        return cell

    def value(self, expression):
        """The value of an expression in the kernel. It must be made of Python literals."""
        return ast.literal_eval(self.run(f"print(repr({expression}))").printed)

    def complete(self, code, cursor):
        return self._client.complete(code, cursor, reply=True, timeout=60)["content"]

    def interrupt(self):
        self._manager.interrupt_kernel()

    def restart(self):
        self._client.stop_channels()
        self._manager.restart_kernel(now=True)
        self._connect()
