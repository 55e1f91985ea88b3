"""Warns of keys that look misspelled. dbt allows any key, so `uniqe_key` silently does nothing."""

import difflib
import functools
from collections.abc import Iterable, Iterator

from sqlmagic_models.core.nodes import REFERABLE, Node
from sqlmagic_models.parsing.configs import DEFAULTS

_CONFIGS = frozenset(
    {key for defaults in DEFAULTS.values() for key in defaults}
    | {"pre_hook", "post_hook", "sql_header", "indexes", "delimiter", "incremental_predicates"}
    | {"merge_update_columns", "merge_exclude_columns", "target_schema", "target_database"}
    | {"strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes"}
    | {"partition_by", "cluster_by", "partitions", "labels", "labels_from_meta", "resource_tags"}
    | {"hours_to_expiration", "kms_key_name", "require_partition_filter", "grant_access_to"}
    | {"partition_expiration_days", "enable_change_history", "enable_refresh", "max_staleness"}
    | {"refresh_interval_minutes", "copy_materialization", "partitioned_by"}
)
_PROPERTIES = frozenset(
    {"name", "description", "columns", "config", "data_tests", "tests", "constraints", "data_type"}
    | {"versions", "version", "meta", "tags"}
)


def typos_in_node(node: Node) -> Iterator[str]:
    if node.resource_type in REFERABLE:
        yield from typos(node.config, _CONFIGS, f"The config of {node.label}")
        for holder in (node.properties, *node.columns):
            yield from typos(holder, _PROPERTIES, f"The YAML of {node.label}")


def typos(keys: Iterable[object], known: frozenset[str], where: str) -> Iterator[str]:
    for key in keys:
        if key not in known and (meant := _meant(str(key), known)):
            yield f"{where} has `{key}`, which does nothing. Did you mean `{meant}`?"


@functools.lru_cache(maxsize=1024)
def _meant(key: str, known: frozenset[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), sorted(known), n=1, cutoff=0.85)), None)
