"""Semantic versions and bounds on them, as dbt spells them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from semver import Version

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.helpers import DBT_VERSION


def read_version(text: str) -> Version | None:
    """dbt lets a prerelease go without its hyphen, as in `1.0.0rc1`."""
    text = re.sub(r"^(\d+\.\d+\.\d+)(?=[A-Za-z])", r"\1-", text)
    return Version.parse(text) if Version.is_valid(text) else None


@dataclass(frozen=True)
class Bound:
    operator: str
    version: Version

    def allows(self, version: Version) -> bool:
        if self.operator == "<" and not self.version.prerelease:
            version = version.finalize_version()  # `<2.0.0` keeps out 2.0.0-rc1 too
        return "<=>"[version.compare(self.version) + 1] in self.operator


def read_bounds(written: object) -> tuple[Bound, ...]:
    """Read one bound, a list of bounds, or several separated by commas."""
    items = written if isinstance(written, list) else [written]
    return tuple(_bound(text.strip()) for item in items for text in str(item).split(","))


def within(version: Version, bounds: Iterable[Bound]) -> bool:
    return all(bound.allows(version) for bound in bounds)


def suits_our_dbt(required: object) -> bool:
    """Whether a `require-dbt-version` allows the release of dbt that we follow."""
    try:
        return not required or within(Version.parse(DBT_VERSION), read_bounds(required))
    except SqlmagicError:
        return False


def _bound(text: str) -> Bound:
    operator = next((sign for sign in (">=", "<=", ">", "<", "=") if text.startswith(sign)), "")
    version = read_version(text.removeprefix(operator).strip())
    if version is None:
        hint = "Write three numbers, such as 1.3.0, or a range, such as ['>=1.0.0', '<2.0.0']."
        raise SqlmagicError(f"'{text}' is not a version.", hint=hint)
    return Bound(operator or "=", version)
