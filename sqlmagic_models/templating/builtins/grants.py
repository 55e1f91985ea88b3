"""The `grants` config. A warehouse that has grants supplies its own `apply_grants`."""

from collections.abc import Mapping, Sequence

from sqlmagic_models.core.relations import Relation
from sqlmagic_models.templating.scope import Scope


def default__copy_grants(scope: Scope) -> bool:
    return False


def should_revoke(
    scope: Scope, existing_relation: Relation | None, full_refresh_mode: bool = True
) -> bool:
    return bool(existing_relation and (not full_refresh_mode or scope.call("copy_grants")))


def default__apply_grants(
    scope: Scope,
    relation: Relation,
    grant_config: Mapping[str, Sequence[str]] | None,
    should_revoke: bool = True,
) -> str:
    if grant_config:
        scope["exceptions"].warn(f"{relation.identifier} has grants, which this warehouse lacks.")
    return ""
