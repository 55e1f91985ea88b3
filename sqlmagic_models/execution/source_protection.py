"""Refuses to build a model over a source that it reads, which would destroy the raw rows."""

from collections.abc import Iterable, Iterator

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, SOURCE, Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.state.build_record import walk_ancestors

# This is a relation's database, schema and name, in lower case.
RelationKey = tuple[str, str, str]


def source_places(inputs: Inputs, nodes: Iterable[Node]) -> set[RelationKey]:
    """Find these once for a command, so that only a model with a source's name is examined."""
    return set(map(_place, _sources_above(inputs, nodes)))


def refuse_replacing_source(scope: RunScope, places: set[RelationKey]) -> None:
    node = scope.node
    if node.resource_type != MODEL or _place(node) not in places:
        return
    for source in _sources_above(scope.inputs, [node]):
        if _place(source) == _place(node) and scope.existing and not scope.builds_incrementally():
            raise SqlmagicError(
                f"This model would replace {node.relation}, which is the source"
                f" '{source.label}' that it is built from.",
                hint="Give it another name, alias or schema. To read its own last build,"
                " use {{ this }}.",
            )


def _place(node: Node) -> RelationKey:
    return ((node.relation.database or "").lower(), *node.relation.key)


def _sources_above(inputs: Inputs, nodes: Iterable[Node]) -> Iterator[Node]:
    ancestors, _ = walk_ancestors(inputs, nodes)
    # A source with a `stand_in` is an external file, which no model can replace.
    return (n for n in ancestors.values() if n.resource_type == SOURCE and not n.relation.stand_in)
