"""The events that tell a frontend what the engine is doing, and the masking of secrets in them."""

import json
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.json_text import to_json
from sqlmagic_models.core.nodes import Manifest, Node
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.target import Target
from sqlmagic_models.core.yaml_text import load_yaml

_MASK = "*****"
_SHORT_SECRET = 8
# Shorter numbers are not masked, since every artifact holds them anyway as counts or versions.
_SHORTEST_SECRET_NUMBER = 4
_JSON_STRING_OR_NUMBER = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_LIKE_A_NUMBER = re.compile(r"\s*[-+]?\.?\d[\w.:+-]*\s*")

Level = Literal["debug", "info", "warn", "print"]


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    level: Level = "info"

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.level == "warn" else self.text


@dataclass(frozen=True, slots=True)
class RunPlanned:
    """This is emitted before any run that builds or tests nodes of the project."""

    manifest: Manifest


@dataclass(frozen=True, slots=True)
class RunStarted:
    target: Target
    nodes: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class NodeStarted:
    node: Node


@dataclass(frozen=True, slots=True)
class NodeFinished:
    result: NodeResult


@dataclass(frozen=True, slots=True)
class RunFinished:
    summary: str


Event = Message | RunPlanned | RunStarted | NodeStarted | NodeFinished | RunFinished
Listener = Callable[[Event], None]


class Redactor:
    """Replaces secrets with asterisks."""

    def __init__(self, secrets: Iterable[str]) -> None:
        written = set(filter(str.strip, secrets))
        self._numbers = {number for secret in written for number in _as_numbers(secret)}
        self._secrets = sorted(written | self._numbers, key=len, reverse=True)
        # A password such as `dbt` is masked as a word, not inside every name that contains it.
        patterns = [
            re.escape(secret)
            if len(secret) >= _SHORT_SECRET
            else rf"(?<!\w){re.escape(secret)}(?!\w)"
            for secret in self._secrets
        ]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    @property
    def has_secrets(self) -> bool:
        return self._pattern is not None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(_MASK, text) if self._pattern else text

    def in_json(self, content: bytes) -> bytes:
        """Mask each JSON value separately, so that a secret such as `0` cannot break the syntax."""
        if not any(to_json(secret)[1:-1] in content for secret in self._secrets):
            return content

        def mask(found: re.Match[bytes]) -> bytes:
            value = json.loads(found[0])
            return found[0] if (hidden := self.within(value)) == value else to_json(hidden)

        return _JSON_STRING_OR_NUMBER.sub(mask, content)

    def within(self, value: object) -> object:
        """Mask every key, string and number of a nested value."""
        if isinstance(value, dict):
            return {self.within(key): self.within(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.within(each) for each in value]
        if isinstance(value, int | float) and str(value) in self._numbers:
            return _MASK
        return self(value) if isinstance(value, str) else value


def _as_numbers(secret: str) -> set[str]:
    """Return the spellings that a secret has once it is read as a number: `0042.50` is `42.5`."""
    numbers: list[object] = []
    if _LIKE_A_NUMBER.fullmatch(secret):
        for read in (int, float, lambda text: load_yaml(text, "a secret")):
            with suppress(ValueError, SqlmagicError):
                numbers.append(read(secret))
    spellings = (str(number) for number in numbers if isinstance(number, int | float))
    return {text for text in spellings if len(text.removesuffix(".0")) >= _SHORTEST_SECRET_NUMBER}


def masked(text: str) -> str:
    """Mask the environment's secrets in text that does not pass through a `Reporter`.

    The profile's passwords need no masking here, because no template can read them.
    """
    return Redactor(environment_secrets())(text)


class Reporter:
    """Passes one command's events to its listener, one at a time, from any thread."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._lock = threading.Lock()
        self.keep_secret(())

    def keep_secret(self, passwords: Iterable[str]) -> None:
        self.redact = Redactor([*environment_secrets(), *passwords])

    def emit(self, event: Event) -> None:
        with self._lock:
            self._listener(event)

    def say(self, text: str, level: Level = "info") -> None:
        self.emit(Message(self.redact(text), level))
