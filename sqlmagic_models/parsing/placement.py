"""Finishing a node: its config, and the database, schema and name that it is built under."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.memo import memoised
from sqlmagic_models.nodes import SEED, Node
from sqlmagic_models.parsing.configs import DEFAULTS, HOOKS, node_config, written_config
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.node_scope import Findings, ParseScope, digest
from sqlmagic_models.parsing.packages import root_setting
from sqlmagic_models.parsing.profiles import public_target
from sqlmagic_models.relations import Policy, Relation
from sqlmagic_models.templating.scope import Namespace
from sqlmagic_models.templating.template import render_text

# These change nothing in the rows that a node holds.
_COSMETIC = frozenset({"tags", "meta", "docs", "group", "access", "persist_docs", "grants"})


@memoised
def default_schema(inputs: Inputs) -> Relation:
    target = public_target(inputs)
    quoting = Policy().updated(root_setting(inputs, "quoting") or {})
    return Relation(target["database"], target["schema"], None, None, quoting)


def provisional_relation(inputs: Inputs, name: str) -> Relation:
    """What `this` is while parsing, before the config that names it is known."""
    return replace(default_schema(inputs), identifier=name)


def finished(
    inputs: Inputs, node: Node, findings: Findings, layers: Sequence[Mapping[str, Any]]
) -> Node:
    """`layers` are the node's own configs, weakest first. A fault becomes the node's problem."""
    problem = node.problem or findings.problem
    node = replace(node, references=findings.references, macros=findings.macros)
    try:
        config = node_config(inputs, node.resource_type, node.fqn, layers)
        written = written_config(inputs, node.resource_type, node.fqn, layers)
        tags = tuple(dict.fromkeys((*node.tags, *config["tags"])))
        node = replace(node, config=config, written_config=written, tags=tags)
        node = replace(node, relation=_relation(inputs, node))
        if snippets := _snippets(node):
            scope = ParseScope(inputs, node)
            in_hooks = scope.findings(
                lambda: [render_text(s, scope, parsing=True) for s in snippets]
            )
            references = tuple(dict.fromkeys((*node.references, *in_hooks.references)))
            node = replace(node, references=references)
            if references and node.resource_type == SEED:
                raise SqlmagicError(
                    "Seeds cannot depend on other nodes, but a hook of this one does."
                )
            if in_hooks.problem:
                raise in_hooks.problem.changed(message=f"In a hook: {in_hooks.problem.message}")
    except SqlmagicError as error:
        problem = problem or error.at(Place(node.file))
    config = node.config or DEFAULTS[node.resource_type]
    effective = {key: value for key, value in config.items() if key not in _COSMETIC}
    parts = {"sql": node.checksum[:24], "config": digest(effective), **findings.uses}
    return replace(
        node, config=config, fingerprint=digest(parts), ingredients=parts, problem=problem
    )


def _snippets(node: Node) -> list[str]:
    """Jinja outside the node's own code whose refs are its parents too: hooks, and foreign keys."""
    hooks = [hook["sql"] for when in HOOKS for hook in node.config.get(when, ())]
    keys = [
        f"{{{{ {constraint['to']} }}}}"
        for holder in (node.properties, *node.columns)
        for constraint in holder.get("constraints") or ()
        if isinstance(constraint, dict) and constraint.get("to")
    ]
    return hooks + keys


def _relation(inputs: Inputs, node: Node) -> Relation:
    scope, config = MacroScope(inputs, node.package), node.config
    described = node_dict(node)
    seen = Namespace.of(described)  # the macros cannot change the node
    database, schema, alias = (
        str(scope.call(f"generate_{part}_name", config.get(part), seen)).strip()
        for part in ("database", "schema", "alias")
    )
    if not schema or not alias:
        raise SqlmagicError(f"generate_{'alias' if schema else 'schema'}_name gave an empty name.")
    return Relation(
        config.get("target_database") or database,
        config.get("target_schema") or schema,
        alias,
        None,
        node.relation.quote_policy.updated(config.get("quoting") or {}),
    )
