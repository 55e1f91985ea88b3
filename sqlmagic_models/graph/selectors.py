"""dbt's selector syntax: graph operators, unions, intersections and the tests that come along."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sqlmagic_models.errors import SqlmagicError, suggest
from sqlmagic_models.graph.dag import Dag
from sqlmagic_models.graph.methods import method_for
from sqlmagic_models.nodes import SOURCE, TEST

_CRITERION = re.compile(
    r"(?P<at>@)?(?P<up>\d{0,9}\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+@]+)(?P<down>\+\d{0,9})?"
)


@dataclass
class Selection:
    ids: set[str] = field(default_factory=set)
    # One message for each criterion that matched nothing.
    unmatched: list[str] = field(default_factory=list)


def select(dag: Dag, include: Iterable[str], exclude: Iterable[str] = ()) -> Selection:
    """With nothing to `include`, everything is."""
    wanted = [word for text in include for word in text.split()]
    selection = _union(dag, wanted) if wanted else Selection(set(dag.nodes))
    excluded = _union(dag, [word for text in exclude for word in text.split()])
    return Selection(selection.ids - excluded.ids, selection.unmatched)


def _union(dag: Dag, words: list[str]) -> Selection:
    selection = Selection()
    for word in words:
        matches = [_criterion(dag, text, selection.unmatched) for text in word.split(",")]
        selection.ids |= set.intersection(*matches)
    return selection


def _criterion(dag: Dag, text: str, unmatched: list[str]) -> set[str]:
    parsed = _CRITERION.fullmatch(text)
    if not parsed or (parsed["at"] and (parsed["up"] or parsed["down"])):
        hint = "Selectors look like orders, +orders, orders+2, @orders, tag:daily or a,b."
        raise SqlmagicError(f"'{text}' is not a selector.", hint=hint)
    value = parsed["value"]
    if (parsed["method"], value) == ("package", "this"):
        value = dag.manifest.name
    matches = method_for(parsed["method"], value)
    found = {unique_id for unique_id, node in dag.nodes.items() if matches(node, value)}
    if not found:
        named = ":".join(filter(None, (parsed["method"], value)))
        unmatched.append(f"'{text}' matches nothing. {suggest(named, set(_names(dag)))}".strip())
    chosen = set(found)
    if parsed["at"]:
        chosen = dag.ancestors(dag.descendants(found))
    if parsed["up"]:
        chosen |= dag.ancestors(found, _depth(parsed["up"]))
    if parsed["down"]:
        chosen |= dag.descendants(found, _depth(parsed["down"]))
    children = (child for unique_id in chosen for child in dag.children(unique_id))
    return chosen | {child for child in children if dag.nodes[child].resource_type == TEST}


def _depth(operator: str) -> int | None:
    return int(digits) if (digits := operator.strip("+")) else None


def _names(dag: Dag) -> Iterator[str]:
    for node in dag.nodes.values():
        yield from (f"tag:{tag}" for tag in node.tags)
        if not node.test:
            yield node.label
        if node.resource_type != SOURCE:
            yield from (".".join(node.fqn[1:end]) for end in range(2, len(node.fqn)))
