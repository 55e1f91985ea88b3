"""The database, schema and name that a node is built under, as the project's macros give them."""

from contextlib import suppress
from typing import NoReturn

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.relations import Relation
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.macros import package_macro
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.templating.builtins.naming import default__generate_alias_name
from sqlmagic_models.templating.scope import Namespace, Scope


def final_relation(inputs: Inputs, node: Node) -> Relation:
    config, quoting = node.config, node.relation.quote_policy
    database, schema, alias = (_name(inputs, node, p) for p in ("database", "schema", "alias"))
    if not schema or not alias:
        raise SqlmagicError(f"generate_{'alias' if schema else 'schema'}_name gave an empty name.")
    return type(node.relation)(
        config.get("target_database") or database,
        config.get("target_schema") or schema,
        alias,
        None,
        quoting.updated(config["quoting"]) if config.get("quoting") else quoting,
    )


def _name(inputs: Inputs, node: Node, part: str) -> str:
    custom = node.config.get(part)
    if part == "alias" and _names_aliases_as_dbt_does(inputs, node.package):
        own = {"name": node.name, "version": node.version}
        return default__generate_alias_name(Scope(), custom, own).strip()
    is_shared = custom is None or (part != "alias" and isinstance(custom, str))
    if is_shared and (name := _name_for_any_node(inputs, node.package, part, custom)):
        return name
    scope = _scope(inputs, node.package, part)
    return _generated(scope, part, custom, Namespace.of(node_dict(node)))


def _scope(inputs: Inputs, package: str, part: str) -> MacroScope:
    """A naming macro sees the vars and macros of the package that defines it, not the node's."""
    is_own = package_macro(inputs, package, f"generate_{part}_name")
    return MacroScope(inputs, package if is_own else root_name(inputs))


@memoised
def _names_aliases_as_dbt_does(inputs: Inputs, package: str) -> bool:
    scope = _scope(inputs, package, "alias")
    with suppress(SqlmagicError):
        _generated(scope, "alias", "any", Namespace.of({}))
    return scope.used_only_built_ins


@memoised
def _name_for_any_node(inputs: Inputs, package: str, part: str, custom: str | None) -> str | None:
    """Generate a name that all nodes can share. Return None if the macro looks at the node."""
    looks = []

    def look(*name: str) -> NoReturn:
        looks.append(name)
        raise SqlmagicError("The name depends on the node.")

    try:
        name = _generated(_scope(inputs, package, part), part, custom, Namespace(look, look))
    except SqlmagicError:
        return None
    return None if looks else name


def _generated(scope: MacroScope, part: str, custom: object, node: Namespace) -> str:
    return str(scope.call(f"generate_{part}_name", custom, node)).strip()
