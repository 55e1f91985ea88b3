"""Writes the stub from which editors complete `Project`: `python -m tests.support.project_stub`."""

import inspect
import textwrap
from annotationlib import Format
from pathlib import Path

from sqlmagic_models import project

STUB = Path(project.__file__).with_suffix(".pyi")
_START = """\
# Made from project.py and the verbs' options by `python -m tests.support.project_stub`. Do not edit.

from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pandas import DataFrame

from sqlmagic_models.frontends.views.cards import Card
from sqlmagic_models.services.workspace import Workspace

class Project:
"""


def stub():
    lines = [f'    """{project.Project.__doc__}"""']
    for name, member in vars(project.Project).items():
        if name.startswith("_") and name not in ("__init__", "__enter__", "__exit__"):
            continue
        lines.append("")
        if isinstance(member, classmethod | property):
            lines.append(f"    @{type(member).__name__}")
        function = getattr(member, "fget", None) or getattr(member, "__func__", None)
        lines += _method(name, function or getattr(project.Project, name))
    return _START + "\n".join(lines) + "\n"


def _method(name, function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    one_on_each_line = signature.format(max_width=0, quote_annotation_strings=False)
    _, *parameters, end = one_on_each_line.split("\n")
    # Lines break only between parameters, so the spaces within one are hidden from textwrap.
    words = " ".join(parameter.strip().replace(" ", "\0") for parameter in parameters)
    wrapped = textwrap.fill(words, 92, break_long_words=False).replace("\0", " ")
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    body = textwrap.indent(f'"""{summary}"""' if summary else "...", " " * 8)
    return [f"    def {name}(", textwrap.indent(wrapped, " " * 8), f"    {end}:", body]


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
