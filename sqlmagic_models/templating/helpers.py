"""The names that every template has, and that depend on nothing in the project."""

import datetime
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NoReturn

import yaml

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.core.yaml_text import load_yaml
from sqlmagic_models.templating.template import MacroReturn

# This is the dbt release whose behaviour we follow. Packages compare their requirements with it.
DBT_VERSION = "1.12.0"


def _return(data: Any) -> NoReturn:
    raise MacroReturn(data)


def _fromjson(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def _tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return json.dumps(value, sort_keys=sort_keys)
    except ValueError:
        return default


def _fromyaml(value: str, default: Any = None) -> Any:
    try:
        return load_yaml(value, "fromyaml()")
    except SqlmagicError, TypeError:
        return default


def _toyaml(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return yaml.safe_dump(value, sort_keys=sort_keys)
    except yaml.YAMLError:
        if default is None:  # it would be written into the SQL as the word None
            raise SqlmagicError(f"toyaml() cannot write this {type(value).__name__}.") from None
        return default


def _set(value: Iterable[Any], default: Any = None) -> Any:
    try:
        return set(value)
    except TypeError:
        return default


def _zip(*args: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*args, strict=False)
    except TypeError:
        return default


def md5(value: str) -> str:
    return hashlib.md5(value.encode(), usedforsecurity=False).hexdigest()


def _diff_of_two_dicts(
    dict_a: Mapping[str, list[str]], dict_b: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """What each list of `dict_a` has that the same list of `dict_b` lacks, ignoring case."""
    known = {(key.casefold(), item.casefold()) for key, items in dict_b.items() for item in items}
    extra = {
        key: [item for item in items if (key.casefold(), item.casefold()) not in known]
        for key, items in dict_a.items()
    }
    return {key: items for key, items in extra.items() if items}


def _try_or_compiler_error(message: str, func: Callable[..., Any], *args: Any, **kw: Any) -> Any:
    try:
        return func(*args, **kw)
    except Exception:
        raise SqlmagicError(message) from None


HELPERS: Mapping[str, Any] = MappingProxyType(
    {
        "return": _return,
        "fromjson": _fromjson,
        "tojson": _tojson,
        "fromyaml": _fromyaml,
        "toyaml": _toyaml,
        "set": _set,
        "set_strict": lambda value: set(value),
        "zip": _zip,
        "zip_strict": lambda *args: zip(*args, strict=False),
        "local_md5": md5,
        "diff_of_two_dicts": _diff_of_two_dicts,
        "try_or_compiler_error": _try_or_compiler_error,
        "dbt_version": DBT_VERSION,
    }
)


def modules() -> dict[str, dict[str, Any]]:
    """Return dbt's `modules`. Whole modules would let a template reach `sys` and `os`."""
    import pytz

    exported = {
        datetime: "date datetime time timedelta timezone tzinfo",
        itertools: "count cycle repeat accumulate chain compress islice starmap tee zip_longest "
        "product permutations combinations combinations_with_replacement",
        re: " ".join(re.__all__),
        pytz: " ".join(pytz.__all__),
    }
    return {
        module.__name__: {name: getattr(module, name) for name in names.split()}
        for module, names in exported.items()
    }


class Exceptions:
    """dbt's `exceptions`."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    def warn(self, msg: str, node: object = None) -> str:
        self._warn(str(msg))
        return ""

    def raise_compiler_error(self, msg: str, node: object = None) -> NoReturn:
        raise SqlmagicError(str(msg).strip())

    raise_database_error = raise_not_implemented = raise_fail_fast_error = raise_compiler_error

    def relation_wrong_type(
        self, relation: Relation, expected_type: str, model: object = None
    ) -> NoReturn:
        raise SqlmagicError(f"{relation} is a {relation.type}, and should be a {expected_type}.")
