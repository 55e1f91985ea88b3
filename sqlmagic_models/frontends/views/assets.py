"""The scripts and stylesheets that web/ builds into `static/`."""

import functools
from pathlib import Path

from sqlmagic_models.core.errors import SqlmagicError

_FOLDER = Path(__file__).with_name("static")


def script(name: str) -> str:
    return _read(f"{name}.js")


def styles(*names: str) -> str:
    return "".join(_read(f"{name}.css") for name in names)


@functools.cache
def _read(name: str) -> str:
    try:
        return (_FOLDER / name).read_text("utf-8").strip()
    except FileNotFoundError:
        raise SqlmagicError(
            f"The front end has not been built: {_FOLDER / name} is missing.",
            hint="Run `make web` in the checkout of sqlmagic-models. It needs Node.js 26.",
        ) from None
