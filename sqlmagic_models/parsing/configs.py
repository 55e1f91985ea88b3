"""A node's config: the defaults, the layers that set it, and how the layers combine."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import (
    ANALYSIS,
    EXPOSURE,
    METRIC,
    MODEL,
    OPERATION,
    QUERY,
    SAVED_QUERY,
    SEED,
    SEMANTIC,
    SEMANTIC_MODEL,
    SNAPSHOT,
    SOURCE,
    TEST,
    UNIT_TEST,
)
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.packages import root_name, setting, written_setting

Config = dict[str, Any]
Read = Callable[[Inputs, str, str], Any]
HOOKS = ("pre-hook", "post-hook")
SECTIONS = {
    MODEL: "models",
    ANALYSIS: "models",
    SEED: "seeds",
    SNAPSHOT: "snapshots",
    TEST: "data_tests",
    SOURCE: "sources",
    EXPOSURE: "exposures",
    UNIT_TEST: "unit_tests",
    METRIC: "metrics",
    SEMANTIC_MODEL: "semantic-models",
    SAVED_QUERY: "saved-queries",
}

_SPELLINGS = {
    "pre_hook": "pre-hook",
    "post_hook": "post-hook",
    "project": "database",
    "dataset": "schema",
    "target_project": "target_database",
    "target_dataset": "target_schema",
}
_APPENDED = ("tags", "packages", *HOOKS)
_UPDATED = ("meta", "column_types", "quoting", "docs", "contract", "grants")
_TYPES: dict[str, type | tuple[type, ...]] = {
    "enabled": bool,
    "full_refresh": bool,
    "store_failures": bool,
    "materialized": str,
    "unique_key": (str, list, tuple),
    "persist_docs": dict,
    **dict.fromkeys(_UPDATED, dict),
}

_ANY_NODE: Config = {
    "enabled": True,
    "alias": None,
    "schema": None,
    "database": None,
    "tags": [],
    "meta": {},
    "group": None,
}
_BUILT_NODE: Config = _ANY_NODE | {
    "materialized": "view",
    "incremental_strategy": None,
    "batch_size": None,
    "lookback": 1,
    "begin": None,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "full_refresh": None,
    "unique_key": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
    "event_time": None,
    "concurrent_batches": None,
}
DEFAULTS: Mapping[str, Config] = {
    MODEL: _BUILT_NODE | {"access": "protected"},
    ANALYSIS: _BUILT_NODE,
    OPERATION: _BUILT_NODE,
    QUERY: _BUILT_NODE,
    SEED: _BUILT_NODE | {"materialized": "seed", "quote_columns": None},
    SNAPSHOT: _BUILT_NODE | {"materialized": "snapshot"},
    EXPOSURE: {"enabled": True, "tags": [], "meta": {}},
    UNIT_TEST: {"enabled": True, "tags": [], "meta": {}},
    **{kind: {"enabled": True, "group": None, "tags": [], "meta": {}} for kind in SEMANTIC},
    SOURCE: {"enabled": True, "event_time": None, "tags": [], "meta": {}},
    TEST: _ANY_NODE
    | {
        "schema": "dbt_test__audit",
        "materialized": "test",
        "severity": "ERROR",
        "store_failures": None,
        "store_failures_as": None,
        "where": None,
        "limit": None,
        "fail_calc": "count(*)",
        "warn_if": "!= 0",
        "error_if": "!= 0",
    },
}


class Configs(NamedTuple):
    merged: Config
    # This is dbt's `unrendered_config`, in which each layer simply replaces the one before.
    written: Config


class _ProjectConfigs(NamedTuple):
    """The configs that dbt_project.yml files give to a folder or a node."""

    # The node's own configs override those of its package, and the root project overrides both.
    package: Configs
    root: list[Config]
    written_root: Config
    # These are the names directly inside the folder that have configs of their own.
    named: frozenset[object]


def node_configs(
    inputs: Inputs, kind: str, fqn: tuple[str, ...], own_layers: Iterable[Mapping[str, Any]]
) -> Configs:
    """Combine a node's configs. `own_layers` come weakest first.

    Nodes that have no layers of their own share one result.
    """
    project = _project_configs(inputs, kind, fqn[:-1])
    if fqn[-1] in project.named:
        project = _project_configs(inputs, kind, fqn)
    config, written = project.package
    if (own := list(filter(None, own_layers))) or project.root:
        config = merged(config, [*own, *project.root])
        written = _flattened([written, *own, project.written_root])
    if stored_as := config.get("store_failures_as"):
        config = config | {"store_failures": stored_as != "ephemeral"}
    return Configs(config, written)


def combined_calls(calls: Iterable[Mapping[str, Any]]) -> Config:
    """Combine several calls of `config()` into one, with keys spelled as in dbt's manifest."""
    combined: Config = {}
    for call in calls:
        is_first = not combined
        for written, value in call.items():
            key = _SPELLINGS.get(written, written) if written.endswith("_hook") else written
            if key in _APPENDED and not is_first:
                value = [*as_list(combined.get(key)), *as_list(value)]
            elif (
                key in _UPDATED and isinstance(combined.get(key), dict) and isinstance(value, dict)
            ):
                value = combined[key] | value
            combined[key] = value
    return combined


@memoised
def _project_configs(inputs: Inputs, kind: str, path: tuple[str, ...]) -> _ProjectConfigs:
    package, root = path[0], root_name(inputs)
    named: set[object] = set()

    def layers(owner: str, read: Read) -> Iterator[Config]:
        level = read(inputs, owner, SECTIONS[kind]) if kind in SECTIONS else None
        for name in (*path, None):
            if not isinstance(level, dict):
                return
            configs = ((key, value) for key, value in level.items() if is_config(key, value))
            yield {str(key).removeprefix("+").strip(): value for key, value in configs}
            named.update(level if name is None else ())
            level = level.get(name)

    below = Configs(
        merged(DEFAULTS[kind], layers(package, setting)),
        _flattened(layers(package, written_setting)),
    )
    above = list(filter(None, layers(root, setting))) if package != root else []
    written_above = _flattened(layers(root, written_setting)) if above else {}
    return _ProjectConfigs(below, above, written_above, frozenset(named))


def _flattened(layers: Iterable[Mapping[str, Any]]) -> Config:
    return {key: value for layer in layers for key, value in layer.items()}


def is_config(key: object, value: object) -> bool:
    """Tell a config from a folder in dbt_project.yml, where a mapping without `+` is a folder."""
    return str(key).startswith("+") or not isinstance(value, dict | None)


def merged(base: Config, layers: Iterable[Mapping[str, Any]]) -> Config:
    config = dict(base)
    for layer in layers:
        for written, value in layer.items():
            key = _SPELLINGS.get(written, written)
            if value is None and key in (*_APPENDED, *_UPDATED, "enabled"):
                continue
            if value is not None and not isinstance(value, _TYPES.get(key, object)):
                is_bool_as_text = _TYPES[key] is bool and str(value).lower() in ("true", "false")
                hint = "Add `| as_bool` to its Jinja." if is_bool_as_text else ""
                raise SqlmagicError(f"The config `{key}` cannot be {value!r}.", hint=hint)
            config[key] = _combined(key, config.get(key), value)
    return config


def _combined(key: str, old: Any, new: Any) -> Any:
    if key in _APPENDED:
        return [*(old or ()), *map(_hook if key in HOOKS else str, as_list(new))]
    if key == "grants":
        grants = dict(old or {})
        for privilege, names in new.items():
            bare = privilege.lstrip("+")
            inherited = grants.get(bare, []) if privilege != bare else []
            grants[bare] = [*inherited, *as_list(names)]
        return grants
    return {**(old or {}), **new} if key in _UPDATED else new


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _hook(hook: Any) -> dict[str, Any]:
    if isinstance(hook, str) and hook.lstrip().startswith('{"sql"'):  # from before_begin()
        hook = json.loads(hook)
    if not isinstance(hook, dict):
        hook = {"sql": hook}
    if "sql" not in hook:
        raise SqlmagicError("A hook is SQL, or a mapping with the key `sql`.")
    return {"sql": str(hook["sql"]), "transaction": hook.get("transaction", True), "index": None}
