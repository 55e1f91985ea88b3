"""Finishing a node: its config, and the database, schema and name that it is built under."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import SEED, Node
from sqlmagic_models.core.relations import Policy, Relation
from sqlmagic_models.parsing.configs import DEFAULTS, HOOKS, node_configs
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.node_scope import ParseResult, ParseScope
from sqlmagic_models.parsing.packages import root_setting
from sqlmagic_models.parsing.profiles import public_target
from sqlmagic_models.parsing.relation_names import final_relation
from sqlmagic_models.templating.template import render_text


@memoised
def default_schema(inputs: Inputs) -> Relation:
    target = public_target(inputs)
    quoting = Policy().updated(root_setting(inputs, "quoting") or {})
    return dialect_of(target["type"]).Relation(
        target["database"], target["schema"], None, None, quoting
    )


def provisional_relation(inputs: Inputs, name: str) -> Relation:
    """What `this` is while parsing, before the config that names it is known."""
    schema = default_schema(inputs)
    return type(schema)(schema.database, schema.schema, name, None, schema.quote_policy)


def finished(
    inputs: Inputs, node: Node, parsed: ParseResult, layers: Sequence[Mapping[str, Any]]
) -> Node:
    """Give a node its config and relation. An error is stored as the node's problem.

    `layers` are the node's own configs, weakest first.
    """
    problem = node.problem or parsed.problem
    node = node.changed(references=parsed.references, macros=parsed.macros)
    try:
        config, written = node_configs(inputs, node.resource_type, node.fqn, layers)
        tags = tuple(dict.fromkeys(map(str, (*node.tags, *config["tags"]))))
        node = node.changed(config=config, written_config=written, tags=tags)
        node = node.changed(relation=final_relation(inputs, node))
        if snippets := _snippets(node):
            scope = ParseScope(inputs, node)
            in_hooks = scope.record(lambda: [render_text(s, scope, parsing=True) for s in snippets])
            references = tuple(dict.fromkeys((*node.references, *in_hooks.references)))
            macros = tuple(dict.fromkeys((*node.macros, *in_hooks.macros)))
            node = node.changed(references=references, macros=macros)
            if references and node.resource_type == SEED:
                raise SqlmagicError(
                    "Seeds cannot depend on other nodes, but a hook of this one does."
                )
            if in_hooks.problem:
                raise in_hooks.problem.changed(message=f"In a hook: {in_hooks.problem.message}")
    except SqlmagicError as error:
        problem = problem or error.at(Place(node.file))
    config = node.config or DEFAULTS[node.resource_type]
    return node.changed(config=config, uses=parsed.uses, problem=problem)


def _snippets(node: Node) -> list[str]:
    """Return the Jinja of the node's hooks and foreign keys, whose refs are its parents too."""
    hooks = [hook["sql"] for when in HOOKS for hook in node.config.get(when, ())]
    keys = [
        f"{{{{ {constraint['to']} }}}}"
        for holder in (node.properties, *node.columns)
        for constraint in holder.get("constraints") or ()
        if isinstance(constraint, dict) and constraint.get("to")
    ]
    return hooks + keys
