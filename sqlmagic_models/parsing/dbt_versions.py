"""Checks a package's `require-dbt-version`."""

import re

from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import setting

# A prerelease such as 1.0.0-rc1 counts as its release.
_BOUND = re.compile(r"([<>]?=?)\s*v?(\d+(?:\.\d+)*)[-+\w.]*")


def admits(inputs: Inputs, package: str, version: str) -> bool:
    """Whether the package says that it works with this version of dbt."""
    required = " ".join(map(str, as_list(setting(inputs, package, "require-dbt-version"))))
    ours = _numbers(version)
    return all(
        (ours < _numbers(bound) and "<" in sign)
        or (ours > _numbers(bound) and ">" in sign)
        or (ours == _numbers(bound) and sign not in ("<", ">"))
        for sign, bound in _BOUND.findall(required)
    )


def _numbers(version: str) -> list[int]:
    return [*map(int, version.split(".")), 0, 0][:3]
