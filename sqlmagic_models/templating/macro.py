"""A macro, written in Jinja by a user or in Python by us, and how it is called."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.blocks import Block
from sqlmagic_models.templating.template import Locate, MacroReturn, Names, Template

BUILTIN_PACKAGE = "dbt"
MACRO_KINDS = ("macro", "test", "materialization")
# Every macro is compiled under this name. Under its own name, Jinja would bind its recursive calls
# directly, which would bypass `return()` and overrides.
_LOCAL_NAME = "sqlmagic_macro"
_ADAPTER = re.compile(r"""adapter\s*=\s*['"](\w+)['"]""")


@dataclass(frozen=True)
class Macro:
    name: str
    package: str
    file: str = ""
    text: str = ""  # as the user wrote it
    source: str = ""  # the same lines, as plain Jinja
    builtin: Callable[..., Any] | None = None
    problem: SqlmagicError | None = None
    margins: tuple[str, str] = ("", "")
    warehouse_type: str = ""  # Each warehouse has its own set of built-in macros.

    @classmethod
    def from_block(cls, block: Block, package: str, file: str) -> Macro:
        signature = block.signature
        if block.kind == "materialization" or not signature.strip():
            signature = "()"
        lines = "\n" * (block.opening.count("\n") - signature.count("\n"))
        trim_after = "-" if block.opening.endswith("-%}") else ""
        trim_before = "-" if block.closing.startswith("{%-") else ""
        source = (
            f"{{% macro {_LOCAL_NAME}{signature}{lines} {trim_after}%}}"
            f"{block.body}{{%{trim_before} endmacro %}}"
        )
        name = macro_name(block.kind, block.name, block.signature)
        return cls(name, package, file, block.text, source, margins=block.margins)

    @property
    def unique_id(self) -> str:
        return f"macro.{self.package}.{self.name}"

    @functools.cached_property
    def template(self) -> Template:
        return Template(self.source)


def macro_name(kind: str, name: str, signature: str = "") -> str:
    if kind == "materialization":
        adapter = _ADAPTER.search(signature)
        return f"materialization_{name}_{adapter[1] if adapter else 'default'}"
    return f"test_{name}" if kind == "test" else name


class BoundMacro:
    """A macro that can be called, and that looks up its names in one scope."""

    def __init__(self, macro: Macro, names: Names, locate: Locate) -> None:
        self._macro = macro
        self._names = names
        self._locate = locate
        self._function: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        macro = self._macro
        if macro.builtin:
            return macro.builtin(self._names, *args, **kwargs)
        if macro.problem:
            raise macro.problem.at()
        try:
            if self._function is None:
                self._function = macro.template.exports(self._names)[_LOCAL_NAME]
                self._function.name = macro.name
            return self._function(*args, **kwargs)
        except MacroReturn as returned:
            return returned.value
        except Exception as error:
            raise macro.template.explain(error, self._locate) from None

    def get_name(self) -> str:
        return self._macro.name

    def __repr__(self) -> str:
        return f"<macro {self._macro.name}>"
