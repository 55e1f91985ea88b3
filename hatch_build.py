"""Builds the front end in web/ whenever a wheel is made, an editable one included."""

import json
import shutil
import subprocess
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontEndHook(BuildHookInterface):
    def initialize(self, version, build_data):
        web, npm = Path(self.root, "web"), shutil.which("npm")
        if not npm:
            self.app.abort(
                "Installing sqlmagic-models from source needs Node.js 26, and npm is not on PATH. "
                "Install Node.js, or install a wheel, which needs none."
            )
        needed = json.loads((web / "package.json").read_bytes())["dependencies"]
        is_installed = all((web / "node_modules" / name).exists() for name in needed)
        # `npm ci` would remove the tools that a contributor has installed there.
        install = [] if is_installed else [["ci", "--omit=dev"]]
        for words in [*install, ["run", "build"]]:
            if subprocess.run([npm, *words], cwd=web).returncode:
                self.app.abort(f"`npm {' '.join(words)}` failed in {web}. It needs Node.js 26.")
