"""The files in `static/`, made ready for a page. There is no build step."""

import functools
import json
import re
from pathlib import Path

_FOLDER = Path(__file__).with_name("static")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_EXPORT_LIST = re.compile(r"\bexport\{([^}]*)\};")


def read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


@functools.cache
def styles(*names: str) -> str:
    """Without comments and indentation, since every output of a notebook stores them."""
    text = re.sub(r"(?s)/\*.*?\*/", "", "".join(read(f"{name}.css") for name in names))
    return re.sub(r"\s*([{};])\s*|([:,])\s+", r"\1\2", text).strip()


@functools.cache
def script(entry: str) -> str:
    """The module `entry` and all that it imports, as one script that sets `exported`.

    A widget or a lone HTML file has no address from which a browser could fetch imports.
    """
    linked: dict[str, str] = {}

    def link(name: str) -> str:
        if name not in linked:
            source = _IMPORT.sub(lambda found: f"const {found[1]} = {link(found[2])};", read(name))
            linked[name] = _enclosed(name, source)
        return f"modules[{json.dumps(name)}]"

    result = link(entry)
    body = "".join(f"modules[{json.dumps(name)}] = {code};\n" for name, code in linked.items())
    return f'"use strict";\nconst modules = {{}};\n{body}const exported = {result};\n'


def _enclosed(name: str, source: str) -> str:
    """A module as an expression, whose value is its exports."""
    if name.startswith("vendor/"):
        source = read(f"{name}.LEGAL.txt") + source.partition("//# sourceMappingURL")[0]
    names = [found[2] for found in _EXPORT.finditer(source)]
    names += [
        re.sub(r"([\w$]+) as (\w+)", r"\2: \1", each) for each in _EXPORT_LIST.findall(source)
    ]
    body = _EXPORT_LIST.sub("", _EXPORT.sub(r"\1", source))
    return f"(() => {{\n{body}\nreturn {{ {', '.join(names)} }};\n}})()"
