"""One output of a profile: which warehouse to use, and where in it to build."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    profile_name: str
    type: str
    database: str
    schema: str
    threads: int
    # Every field of the output, rendered, with synonyms resolved. It holds the passwords.
    settings: dict[str, Any] = field(repr=False)
    # The fields that templates may read as `target`.
    public: dict[str, Any] = field(repr=False, default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name} ({self.type})"
