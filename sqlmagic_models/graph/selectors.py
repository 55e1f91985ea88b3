"""Evaluates dbt's selectors, from a command line or selectors.yml, with indirect selection."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError, UnknownName, suggest
from sqlmagic_models.core.nodes import SOURCE, TEST, UNIT_TEST
from sqlmagic_models.graph.dag import Dag
from sqlmagic_models.graph.selector_methods import method_for
from sqlmagic_models.graph.state_comparison import StateComparison

INDIRECT_MODES = ("eager", "cautious", "buildable", "empty")

_CRITERION = re.compile(
    r"(?P<at>@)?(?P<up>\d{0,9}\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+@]+)(?P<down>\+\d{0,9})?"
)
_GRAPH_KEYS = ("parents", "parents_depth", "children", "children_depth", "childrens_parents")


@dataclass(frozen=True, slots=True)
class _Chosen:
    nodes: set[str]
    # These tests have a selected parent, and are selected once their other parents are too.
    waiting: set[str] = field(default_factory=set)


def line_definition(include: Iterable[str], exclude: Iterable[str]) -> dict[str, Any]:
    """Turn `--select` and `--exclude` into a definition like those of selectors.yml."""
    wanted, unwanted = (
        [word for text in side for word in text.split()] for side in (include, exclude)
    )
    return {"union": [{"union": wanted} if wanted else {"everything": None}, {"exclude": unwanted}]}


@dataclass
class Selector:
    dag: Dag
    named: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    indirect: str = "eager"
    comparison: Callable[[], StateComparison] | None = None
    # One message for each criterion that should have matched something, and did not.
    unmatched: list[SqlmagicError] = field(default_factory=list)
    _open: list[str] = field(default_factory=list)

    def select(self, definition: Any) -> set[str]:
        return self._evaluate(definition).nodes

    def _evaluate(self, definition: Any) -> _Chosen:
        if isinstance(definition, str):
            words = definition.split()
            if len(words) != 1:
                return self._combine(set.union, words)
            if "," in definition:
                return self._combine(set.intersection, list(map(_parse, words[0].split(","))))
            return self._criterion(_parse(words[0]))
        if not isinstance(definition, dict):
            raise SqlmagicError(f"{definition!r} is not a selector.")
        if "everything" in definition:
            return _Chosen(set(self.dag.nodes))
        for name, operation in (("union", set.union), ("intersection", set.intersection)):
            if name in definition:
                return self._combine(operation, definition[name])
        if "exclude" in definition:
            rest = {key: value for key, value in definition.items() if key != "exclude"}
            return self._combine(set.union, [rest, {"exclude": definition["exclude"]}])
        if "value" not in definition and len(definition) == 1:  # such as `tag: daily`
            [(method, value)] = definition.items()
            return self._criterion(_parse(str(value)) | {"method": method})
        return self._criterion(definition)

    def _combine(self, operation: Callable[..., set[str]], parts: Any) -> _Chosen:
        if not isinstance(parts, list):
            raise SqlmagicError("`union`, `intersection` and `exclude` each take a list.")
        exclusions = [p for p in parts if isinstance(p, dict) and p.keys() == {"exclude"}]
        chosen = [self._evaluate(part) for part in parts if part not in exclusions] or [
            _Chosen(set())
        ]
        nodes = operation(*(each.nodes for each in chosen))
        waiting = operation(*(each.nodes | each.waiting for each in chosen)) - nodes
        nodes |= self._ready(waiting, nodes, self.indirect)
        reported = len(self.unmatched)
        for exclusion in exclusions:
            excluded = self._combine(set.union, exclusion["exclude"])
            nodes, waiting = nodes - excluded.nodes, waiting - excluded.nodes - excluded.waiting
        del self.unmatched[reported:]  # An exclusion that matches nothing needs no warning.
        return _Chosen(nodes, waiting - nodes)

    def _criterion(self, criterion: Mapping[str, Any]) -> _Chosen:
        if "value" not in criterion:
            raise SqlmagicError("A selector's definition needs a `method` and a `value`.")
        method, value, dag = criterion.get("method"), str(criterion["value"]), self.dag
        if not isinstance(method, str | None):
            raise SqlmagicError(f"{method!r} is not a selector's method.")
        if method == "selector" and not any(criterion.get(key) for key in _GRAPH_KEYS):
            return self._named(value)
        found = self._named(value).nodes if method == "selector" else self._matching(method, value)
        nodes = (
            dag.ancestors(dag.descendants(found))
            if criterion.get("childrens_parents")
            else set(found)
        )
        if criterion.get("parents"):
            nodes |= dag.ancestors(found, _depth(criterion, "parents_depth"))
        if criterion.get("children"):
            nodes |= dag.descendants(found, _depth(criterion, "children_depth"))
        mode = criterion.get("indirect_selection") or self.indirect
        if mode not in INDIRECT_MODES:
            raise SqlmagicError(f"indirect_selection is one of {', '.join(INDIRECT_MODES)}.")
        children = {child for key in nodes for child in dag.children(key)} - nodes
        tests = {key for key in children if dag.nodes[key].resource_type in (TEST, UNIT_TEST)}
        ready = tests if mode == "eager" else self._ready(tests, nodes, mode)
        return _Chosen(nodes | ready, set() if mode == "empty" else tests - ready)

    def _ready(self, tests: set[str], nodes: set[str], mode: str) -> set[str]:
        if mode == "empty" or not tests:
            return set()
        if mode == "buildable":
            sources = {key for key, node in self.dag.nodes.items() if node.resource_type == SOURCE}
            nodes = self.dag.ancestors(nodes) | sources
        return {test for test in tests if nodes.issuperset(self.dag.parents(test))}

    def _matching(self, method: str | None, value: str) -> set[str]:
        if (method, value) == ("package", "this"):
            value = self.dag.manifest.name
        matches = method_for(method, value, self.comparison)
        found = {key for key, node in self.dag.nodes.items() if matches(node, value)}
        # It is normal for nothing to have changed or failed, so those methods give no warning.
        if not found and method not in ("state", "result", "source_status"):
            named = ":".join(filter(None, (method, value)))
            hint = suggest(named, set(_names(self.dag)))
            message = f"'{named}' matches nothing. {hint}".strip()
            self.unmatched.append(SqlmagicError(message, unknown=UnknownName(named, is_node=True)))
        return found

    def _named(self, name: str) -> _Chosen:
        if name not in self.named:
            raise SqlmagicError(
                f"selectors.yml has no selector '{name}'.", hint=suggest(name, self.named)
            )
        if name in self._open:
            raise SqlmagicError(f"The selector '{name}' is defined by way of itself.")
        self._open.append(name)
        chosen = self._evaluate(self.named[name]["definition"])
        self._open.pop()
        return chosen


def _depth(criterion: Mapping[str, Any], key: str) -> int | None:
    if (depth := criterion.get(key)) is not None and not re.fullmatch("[0-9]{1,9}", str(depth)):
        raise SqlmagicError(f"A selector's `{key}` must be a whole number, not {depth!r}.")
    return None if depth is None else int(depth)


def _parse(text: str) -> dict[str, Any]:
    parsed = _CRITERION.fullmatch(text)
    if not parsed or (parsed["at"] and (parsed["up"] or parsed["down"])):
        hint = "Selectors look like orders, +orders, orders+2, @orders, tag:daily or a,b."
        raise SqlmagicError(f"'{text}' is not a selector.", hint=hint)
    criterion = {
        "method": parsed["method"],
        "value": parsed["value"],
        "childrens_parents": parsed["at"],
    }
    for key, operator in (("parents", parsed["up"]), ("children", parsed["down"])):
        digits = (operator or "").strip("+")
        criterion |= {key: operator, f"{key}_depth": int(digits) if digits else None}
    return criterion


def _names(dag: Dag) -> Iterator[str]:
    for node in dag.nodes.values():
        yield from (f"tag:{tag}" for tag in node.tags)
        if not node.test:
            yield node.label
        if node.resource_type != SOURCE:
            yield from (".".join(node.fqn[1:end]) for end in range(2, len(node.fqn)))
