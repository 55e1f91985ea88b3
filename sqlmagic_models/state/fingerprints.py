"""Names each thing that a build depends on, so that a change can be both noticed and explained.

Parsing sees only the branches that it takes. What hooks, materializations and branches such as
`{% if is_incremental() %}` use is known only after a build, and is kept as that build's `Uses`.
"""

import re
from collections.abc import Iterable

from sqlmagic_models.compilation.compiler import Compiled
from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import TEST, UNIT_TEST, Node
from sqlmagic_models.parsing.inputs import Inputs, environment_variable
from sqlmagic_models.parsing.macros import package_macro
from sqlmagic_models.parsing.packages import find_var, package_folders
from sqlmagic_models.parsing.profiles import warehouse_type

# This maps a package, and then a name that it used such as `var start`, to a digest of the value.
Uses = dict[str, dict[str, str]]


def fingerprint_parts(node: Node) -> dict[str, str]:
    """Return the node's own fingerprint parts, and those that its YAML adds to a build."""
    found, config = dict(node.fingerprint_parts), node.config
    if node.resource_type in (TEST, UNIT_TEST):
        return found | {"definition": digest(node.test and node.test.arguments, node.properties)}
    if config.get("grants"):
        found["grants"] = digest(config["grants"])
    if config.get("persist_docs"):
        found["descriptions"] = digest(config["persist_docs"], _described(node, "description"))
    if (config.get("contract") or {}).get("enforced"):
        found["contract"] = digest(_described(node, "data_type"), _described(node, "constraints"))
    return found


def _described(node: Node, key: str) -> list[object]:
    return [(holder.get("name"), holder.get(key)) for holder in (node.properties, *node.columns)]


def plain_name(inputs: Inputs, name: str) -> str:
    """Turn `macro.shop.default__cents` into `macro cents`. Other names are returned unchanged."""
    return re.sub(rf"^macro\.[^.]+\.(?:(?:default|{warehouse_type(inputs)})__)?", "macro ", name)


def names_used(compiled: Compiled) -> set[tuple[str, str]]:
    """Return the macros, vars and environment variables used so far, as (package, name) pairs."""
    scopes = (each.scope for each in (compiled, *compiled.inlined))
    return {
        (scope.package, plain_name(scope.inputs, name)) for scope in scopes for name in scope.uses
    }


def current_uses(inputs: Inputs, used: Iterable[tuple[str, str]]) -> Uses:
    uses: Uses = {}
    for package, name in sorted(used):
        uses.setdefault(package, {})[name] = _current(inputs, package, name)
    return uses


def changed_uses(inputs: Inputs, uses: Uses) -> list[str]:
    return [
        name
        for package, values in uses.items()
        for name, value in values.items()
        if _current(inputs, package, name) != value
    ]


@memoised
def _current(inputs: Inputs, package: str, used: str) -> str:
    kind, _, name = used.partition(" ")
    if kind == "var":
        return digest(find_var(inputs, package, name))[:12]
    if kind == "env_var":
        return digest(environment_variable(inputs, name))[:12]
    # Include every macro that the name could resolve to, so that a new override counts as a change.
    prefixes = ("", "default__", f"{warehouse_type(inputs)}__")
    rivals = (
        package_macro(inputs, owner, prefix + name)
        for owner in package_folders(inputs)
        for prefix in prefixes
    )
    texts = [macro.text for macro in rivals if macro]
    return digest(texts)[:12] if texts else ""
