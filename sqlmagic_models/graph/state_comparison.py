"""The artifacts of an earlier run, ours or dbt-core's, and how the project differs from them."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError, suggest
from sqlmagic_models.core.nodes import EXPOSURE, NODE_SECTIONS, SEED, SOURCE, UNIT_TEST, Node
from sqlmagic_models.core.relations import Relation

Described = Mapping[str, Any]

_PLACEMENT = ("database", "schema", "alias")
_NOT_COMPARED = frozenset({*_PLACEMENT, "tags", "group", "docs"})
_OWN_FIELDS = {
    SOURCE: ("fqn", "loaded_at_field", "external"),
    EXPOSURE: ("fqn", "type", "owner", "maturity", "url", "description", "label"),
    UNIT_TEST: ("model", "given", "expect", "overrides"),
    "metric": ("type", "type_params", "filter", "label", "description"),
    "semantic_model": (
        *("model", "description", "defaults", "primary_entity"),
        *("entities", "dimensions", "measures"),
    ),
    "saved_query": ("query_params", "exports", "label", "description"),
}


class Artifacts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, name: str) -> Any:
        path = self.folder / name
        try:
            document = json.loads(path.read_bytes())
        except FileNotFoundError:
            raise SqlmagicError(f"There is no {name} in {self.folder}.") from None
        except ValueError as error:
            raise SqlmagicError(f"This is not JSON: {error}", Place(str(path))) from None
        if not isinstance(document, dict) or "metadata" not in document:
            raise SqlmagicError("This is not one of dbt's artifacts.", Place(str(path)))
        return document

    @functools.cached_property
    def manifest(self) -> Any:
        return self.read("manifest.json")

    @functools.cached_property
    def nodes(self) -> dict[str, Described]:
        sections = (self.manifest.get(section) or {} for section in NODE_SECTIONS)
        return {unique_id: node for section in sections for unique_id, node in section.items()}

    @functools.cached_property
    def statuses(self) -> dict[str, str]:
        return {r["unique_id"]: r["status"] for r in self.read("run_results.json")["results"]}

    @functools.cached_property
    def loaded_at(self) -> dict[str, str]:
        results = self.read("sources.json")["results"]
        return {r["unique_id"]: r["max_loaded_at"] for r in results if "max_loaded_at" in r}

    def relation(self, node: Node) -> Relation | None:
        """Return the relation that the earlier run built for this node, if any."""
        old = self.nodes.get(node.unique_id)
        if not old or not old.get("relation_name") or "alias" not in old:
            return None
        return node.relation.replace_path(
            database=old["database"], schema=old["schema"], identifier=old["alias"]
        )


class StateComparison:
    """Evaluates `state:` selectors.

    `describe` gives a node as manifest.json would hold it. `macros` has each macro's text by id.
    """

    def __init__(
        self,
        before: Artifacts,
        now: Artifacts,
        describe: Callable[[Node], Described],
        macros: Mapping[str, str],
    ) -> None:
        self.before = before
        self.now = now
        self._describe = describe
        self._macros = macros

    def matches(self, node: Node, state: str) -> bool:
        checks = {
            "body": _body,
            "configs": _configs,
            "relation": _placement,
            "persisted_descriptions": _persisted_descriptions,
            "contract": _contract,
        }
        states = ["new", "old", "modified", "unmodified", "modified.macros"]
        states += (f"modified.{check}" for check in checks)
        if state not in states:
            raise SqlmagicError(f"There is no state '{state}'.", hint=suggest(state, states))
        old = self.before.nodes.get(node.unique_id)
        if state in ("new", "old") or old is None:
            return (old is None) == (state not in ("old", "unmodified"))
        if state == "modified.macros":
            return self._macros_differ(node)
        new = json.loads(json.dumps(self._describe(node), default=str))
        if check := checks.get(state.removeprefix("modified.")):
            return bool(check(new) != check(old))
        fields = _OWN_FIELDS.get(node.resource_type, ("fqn", "access", "latest_version"))
        differs = (
            any(_filled(new.get(field)) != _filled(old.get(field)) for field in fields)
            or any(check(new) != check(old) for check in checks.values())
            or self._macros_differ(node)
        )
        return differs == (state == "modified")

    def _macros_differ(self, node: Node) -> bool:
        """Whether a macro has changed that the node uses, directly or through other macros."""
        recorded = self.before.manifest.get("macros") or {}
        pending, seen = list(node.macros), set(node.macros)
        while pending:
            if (key := pending.pop()) in self._macros:  # the built-in ones are not compared
                if self._macros[key] != _code(recorded.get(key, {}).get("macro_sql")):
                    return True
                called = set(recorded[key].get("depends_on", {}).get("macros", ())) - seen
                pending += called
                seen |= called
        return False


def _filled(value: Any) -> Any:
    """Drop empty values, because we and dbt-core differ in which defaults we write out."""
    if isinstance(value, dict):
        value = {key: _filled(item) for key, item in value.items()}
        return {key: item for key, item in value.items() if item is not None} or None
    return [_filled(item) for item in value] or None if isinstance(value, list) else value


def _code(text: str | None) -> str:
    """Normalise line endings. dbt-core keeps those of the file, but they are not a change."""
    return (text or "").replace("\r\n", "\n").strip()


def _body(node: Described) -> Any:
    if node["resource_type"] == SEED:
        return node["checksum"]["checksum"]
    if node["resource_type"] == EXPOSURE:
        return set(node["depends_on"]["nodes"])
    # A generic test's code only repeats its config, and its id covers its arguments.
    return None if node.get("test_metadata") else _code(node.get("raw_code"))


def _configs(node: Described) -> Any:
    written = node.get("unrendered_config") or {}
    return _filled(
        {k.replace("_hook", "-hook"): v for k, v in written.items() if k not in _NOT_COMPARED}
    )


def _placement(node: Described) -> Any:
    """Use the configs as written, so that another target's schema does not count as a change."""
    if node["resource_type"] == SOURCE:
        return [node.get(part) for part in ("database", "schema", "identifier")]
    return [(node.get("unrendered_config") or {}).get(part) for part in _PLACEMENT]


def _persisted_descriptions(node: Described) -> Any:
    persisted = node.get("config", {}).get("persist_docs") or {}
    columns = {name: column["description"] for name, column in node.get("columns", {}).items()}
    return persisted.get("relation") and node["description"], persisted.get("columns") and columns


def _contract(node: Described) -> Any:
    if not (node.get("contract") or {}).get("enforced"):
        return None
    holders = {"": node, **node["columns"]}
    return {
        name: (
            holder.get("data_type"),
            [(c["type"], c.get("expression")) for c in holder.get("constraints", ())],
        )
        for name, holder in holders.items()
    }
