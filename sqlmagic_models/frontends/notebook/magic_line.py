"""The line of a magic, split into words as a shell would."""

import re
import shlex
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from sqlmagic_models.commands.grammar import PythonValue
from sqlmagic_models.core.errors import SqlmagicError

# A backslash outside quotes is kept, for the sake of Windows paths.
_WORD = re.compile(r"""(?:[^\s'"]++|'[^']*+'|"(?:[^"\\]++|\\.)*+")++|(?P<unclosed>['"])""")


def split_line(line: str, namespace: Mapping[str, Any]) -> list[str]:
    """A whole unquoted word `$name` stands for that Python value. `#` starts a comment."""
    words: list[str] = []
    for match in _WORD.finditer(line):
        text = match[0]
        if text.startswith("#"):
            break
        if match["unclosed"]:
            raise SqlmagicError(f"A quote is never closed: {line[match.start() :]}")
        if text.startswith("$") and text[1:].isidentifier():
            words.append(_python_value(text, namespace))
        else:
            words += shlex.split(text) if "'" in text or '"' in text else [text]
    return words


def without_semicolon(line: str) -> str:
    """Less the one at its end, which in IPython asks that the value not be shown."""
    words = list(takewhile(lambda word: not word[0].startswith("#"), _WORD.finditer(line)))
    return line[: words[-1].end() - 1] if words and words[-1][0].endswith(";") else line


def _python_value(text: str, namespace: Mapping[str, Any]) -> PythonValue:
    if text[1:] not in namespace:
        raise SqlmagicError(
            f"{text} stands for a Python variable, but `{text[1:]}` is not defined."
        )
    word = PythonValue(text)
    word.value = namespace[text[1:]]
    return word
