"""`persist_docs`: descriptions from YAML become comments in the warehouse."""

from collections.abc import Mapping
from typing import Any

from sqlmagic_models.core.relations import Relation, literal
from sqlmagic_models.templating.scope import Scope


def default__persist_docs(
    scope: Scope,
    relation: Relation,
    model: Mapping[str, Any],
    for_relation: bool = True,
    for_columns: bool = True,
) -> str:
    config, execute = scope["config"], scope["adapter"].execute
    if for_relation and config.persist_relation_docs() and model.get("description"):
        execute(scope.call("alter_relation_comment", relation, model["description"]), True)
    if for_columns and config.persist_column_docs() and model.get("columns"):
        execute(scope.call("alter_column_comment", relation, model["columns"]), True)
    return ""


def default__alter_relation_comment(scope: Scope, relation: Relation, relation_comment: str) -> str:
    typed = relation if relation.type else scope.call("load_relation", relation) or relation
    return f"comment on {typed.keyword} {relation} is {literal(str(relation_comment))}"


def default__alter_column_comment(
    scope: Scope, relation: Relation, column_dict: Mapping[str, Mapping[str, Any]]
) -> str:
    columns = scope["adapter"].get_columns_in_relation(relation)
    exact, folded = ({fold(c.name): c for c in columns} for fold in (str, str.lower))
    comments, absent = [], []
    for name, described in column_dict.items():
        column = exact.get(name) or (None if described.get("quote") else folded.get(name.lower()))
        if column is None:
            absent.append(name)
        elif text := described.get("description"):
            comments.append(f"comment on column {relation}.{column.quoted} is {literal(str(text))}")
    if absent:
        scope["exceptions"].warn(
            f"YAML describes columns that {relation.identifier} lacks: {', '.join(absent)}."
        )
    return ";\n".join(comments)
