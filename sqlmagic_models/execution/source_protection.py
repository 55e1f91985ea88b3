"""A model that has the name of a source that it is built from would replace the only raw rows."""

from collections.abc import Iterable, Iterator

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.nodes import MODEL, SOURCE, Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.references import links

Place = tuple[str, str, str]


def source_places(inputs: Inputs, nodes: Iterable[Node]) -> set[Place]:
    """Found once for a command, so that only a namesake's own ancestors are walked."""
    return set(map(_place, _sources_above(inputs, nodes)))


def refuse_replacing_source(scope: RunScope, places: set[Place]) -> None:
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


def _place(node: Node) -> Place:
    return ((node.relation.database or "").lower(), *node.relation.key)


def _sources_above(inputs: Inputs, nodes: Iterable[Node]) -> Iterator[Node]:
    pending = list(nodes)
    seen = {node.unique_id for node in pending}
    while pending:
        for parent in links(inputs, pending.pop()).parents:
            if parent.unique_id not in seen:
                seen.add(parent.unique_id)
                pending.append(parent)
                if parent.resource_type == SOURCE and not parent.relation.stand_in:  # not a file
                    yield parent
