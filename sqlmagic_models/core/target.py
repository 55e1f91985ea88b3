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
    # This is every field of the output, rendered and with synonyms resolved. It includes passwords.
    settings: dict[str, Any] = field(repr=False)
    # The fields that templates may read as `target`.
    public: dict[str, Any] = field(repr=False, default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name} ({self.type})"
