"""Renders templates that hold only text and literal calls, like `{{ ref('x') }}`, without Jinja.

About half of all models are like that, and compiling is most of what Jinja costs.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlmagic_models.templating.blocks import TAG_OPENING

# This matches only what Python and Jinja read alike, so it has no escapes, prefixes or operators.
_CALL = re.compile(
    r"""\{\{\s*+(
        [a-z_]\w*+[ ]*+\(
        (?:\s++ | '[^'\\\n\0]*+'(?!') | "[^"\\\n\0]*+"(?!") | [A-Za-z_]\w*+(?!['"]) | \d++(?![\w.])
           | [=,:\[\]] | \{(?!\s*+[^'"}\s]) | \} | \( | \)(?!\s*+\}\}))*+
        \)
    )\s*+\}\}""",
    re.VERBOSE | re.ASCII,
)
_ONE_NAME = re.compile(r"""(ref|var)\((?:'([\w.-]*)'|"([\w.-]*)")\)""")
_CONSTANTS = {"true": True, "false": False, "none": None}
_NOT_FUNCTIONS = frozenset({*_CONSTANTS, "self", "super", "caller", "loop"})


@dataclass(frozen=True, slots=True)
class PlainCall:
    name: str
    line: int
    args: list[Any]
    kwargs: dict[str, Any]

    def evaluate(self, resolve: Callable[[str], Any]) -> Any:
        return resolve(self.name)(*_fresh(self.args, resolve), **_fresh(self.kwargs, resolve))


def _fresh(value: Any, resolve: Callable[[str], Any]) -> Any:
    """Copy an argument and evaluate the calls in it. A macro may change a list that it is given."""
    if isinstance(value, list):
        return [item if isinstance(item, str) else _fresh(item, resolve) for item in value]
    if isinstance(value, dict):
        return {key: _fresh(item, resolve) for key, item in value.items()}
    return value.evaluate(resolve) if isinstance(value, PlainCall) else value


def plain_pieces(source: str) -> list[str | PlainCall] | None:
    """Split a template into text and calls. Return None if it holds anything else."""
    pieces: list[str | PlainCall] = []
    position, line = 0, 1
    while tag := TAG_OPENING.search(source, position):
        text = source[position : tag.start()]
        line += text.count("\n")
        match = _CALL.match(source, tag.start())
        if not match:
            return None
        below = source.count("\n", tag.start(), match.start(1))
        if not (call := _read_call(match[1], line + below)):
            return None
        pieces += [text, call]
        position, line = match.end(), line + match[0].count("\n")
    return [*pieces, source[position:].removesuffix("\n")]


def _read_call(text: str, line: int) -> PlainCall | None:
    if usual := _ONE_NAME.fullmatch(text):
        return PlainCall(usual[1], line, [usual[2] or usual[3] or ""], {})
    try:
        call = _value(ast.parse(text, mode="eval").body, line)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return None  # Jinja will compile it, and report any error.
    return call if isinstance(call, PlainCall) else None


def _value(node: ast.expr | None, line: int) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.List(items):
            return [_value(item, line) for item in items]
        case ast.Dict(keys, values):
            return {_value(k, line): _value(v, line) for k, v in zip(keys, values, strict=True)}
        case ast.Call(ast.Name(name), args, keywords) if name not in _NOT_FUNCTIONS:
            kwargs = {str(keyword.arg): _value(keyword.value, line) for keyword in keywords}
            if len(kwargs) == len(keywords):
                return PlainCall(name, line, [_value(each, line) for each in args], kwargs)
    raise ValueError("neither a literal nor a call")
