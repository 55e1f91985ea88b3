"""The names that a node's own template has, and what they record while parsing."""

import copy
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jinja2

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.core.digests import digest
from sqlmagic_models.core.errors import SqlmagicError, UnknownName, suggest
from sqlmagic_models.core.nodes import GenericTest, Node, Ref, SourceRef, own_fields_read
from sqlmagic_models.parsing.configs import HOOKS, node_configs
from sqlmagic_models.parsing.dbt_versions import admits
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macro_scope import MacroScope
from sqlmagic_models.parsing.macros import package_macro, package_macros, visible_macro
from sqlmagic_models.parsing.node_dicts import node_dict
from sqlmagic_models.parsing.project_view import ProjectView
from sqlmagic_models.sql import sql_text
from sqlmagic_models.templating.helpers import DBT_VERSION
from sqlmagic_models.templating.macro import BUILTIN_PACKAGE, Macro
from sqlmagic_models.templating.template import render_value

# In a generic test's arguments, these calls need no braces.
_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*", re.DOTALL)
_OLD_TEST = re.compile(r"\{%[-+]?\s*macro")

# This is cached because many nodes use the same macro.
_fields_read_by_macro = functools.lru_cache(maxsize=2048)(own_fields_read)


class NodeConfig:
    """dbt's `config`. A call sets configs while parsing; later they can be read."""

    def __init__(
        self,
        scope: NodeScope,
        values: Mapping[str, Any] | None,
        record: Callable[[dict[str, Any]], None],
    ) -> None:
        self._scope = scope
        self._values = values
        self._record = record

    @property
    def model(self) -> dict[str, Any]:
        return self._scope.jinja_model

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        if len(args) + bool(kwargs) > 1 or (args and not isinstance(args[0], dict)):
            raise SqlmagicError("config() takes named arguments, such as materialized='table'.")
        values = args[0] if args else kwargs
        for hook in HOOKS:
            if {hook, other := hook.replace("-", "_")} <= values.keys():
                raise SqlmagicError(f'config() is given both "{other}" and "{hook}".')
        self._record(values)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, name: str, default: Any = None, validator: object = None) -> Any:
        if self._values is None:
            return ""
        key = name.replace("_", "-") if name in ("pre_hook", "post_hook") else name
        return copy.deepcopy(self._values[key]) if key in self._values else default

    def require(self, name: str, validator: object = None) -> Any:
        if self._values is not None and name not in self._values:
            raise SqlmagicError(f"The config `{name}` is required here.")
        return self.get(name)

    def meta_get(self, name: str, default: Any = None, validator: object = None) -> Any:
        return "" if self._values is None else self.get("meta", {}).get(name, default)

    def meta_require(self, name: str, validator: object = None) -> Any:
        if self._values is not None and name not in self.get("meta", {}):
            raise SqlmagicError(f"The config `meta.{name}` is required here.")
        return self.meta_get(name)

    def persist_relation_docs(self) -> bool:
        return bool((self.get("persist_docs") or {}).get("relation"))

    def persist_column_docs(self) -> bool:
        return bool((self.get("persist_docs") or {}).get("columns"))


class _WithConfig:
    """Wraps `ref`, because packages read dbt's settings from `builtins.ref.config`."""

    def __init__(self, function: Callable[..., Any], inputs: Inputs) -> None:
        self._function = function
        self._inputs = inputs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    @property
    def config(self) -> ProjectView:
        return ProjectView(self._inputs)


def _selects_a_count(sql: str, dialect: Dialect) -> bool:
    """Whether the query selects one count. It always gives a row, so it is an old-style test."""
    outer, depth = [], 0
    for token in sql_text.tokens(sql, dialect):
        depth -= token[0] == ")"
        outer += [token[0].lower()] * (depth == 0)
        depth += token[0] == "("
    text = " ".join(outer)
    return bool(re.search(r"select count \( \)( as \w+)? from", text)) and not re.search(
        r"\b(group|having|union)\b", text
    )


class NodeScope(MacroScope):
    def __init__(self, inputs: Inputs, node: Node) -> None:
        super().__init__(inputs, node.package)
        self.node = node

    def relation_of(self, reference: Ref | SourceRef) -> Any:
        raise NotImplementedError

    def generic_test_sql(self, test: GenericTest) -> str:
        name = f"test_{test.name}"
        if test.namespace:
            macro = package_macro(self.inputs, test.namespace, name)
        else:
            macro = visible_macro(self.inputs, self.package, name)
        if macro is None:
            owners = (BUILTIN_PACKAGE, test.namespace or self.package)
            known = {name for owner in owners for name in package_macros(self.inputs, owner)}
            hint = suggest(test.name, (n[5:] for n in known if n.startswith("test_")))
            written = ".".join(filter(None, (test.namespace, test.name)))
            message = f"There is no generic test named '{written}'."
            raise SqlmagicError(message, hint=hint, unknown=UnknownName(written))
        try:
            sql = str(self.bound(macro)(**self.test_arguments(test)))
        except TypeError as error:
            raise SqlmagicError(
                f"The test '{test.name}' has the wrong arguments: {error}."
            ) from None

        return self._counting(sql) if self._gives_a_count(macro, sql) else sql

    def _gives_a_count(self, macro: Macro, sql: str) -> bool:
        """Before dbt 0.20, a test selected the number of its failures and not the rows."""
        if not _OLD_TEST.match(macro.text):
            return False
        is_old_package = not any(
            admits(self.inputs, macro.package, v)
            for v in ("0.20.0", "0.21.1", "1.0.0", DBT_VERSION)
        )
        return (
            is_old_package and admits(self.inputs, macro.package, "0.18.1")
        ) or _selects_a_count(sql, self.dialect)

    def _counting(self, sql: str) -> str:
        self["config"](fail_calc="coalesce(sum(failures), 0)")
        query = sql_text.enclosed("".join(sql_text.statements(sql, self.dialect)[:1]))
        return f"select failures from (select {query} as failures) as counted where failures <> 0"

    def test_arguments(self, test: GenericTest) -> dict[str, Any]:
        return {
            name: value if name == "column_name" else self._argument(value)
            for name, value in test.arguments.items()
        }

    def _argument(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._argument(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._argument, value))
        if not isinstance(value, str):
            return value
        return render_value(f"{{{{ {value} }}}}" if _BARE_CALL.fullmatch(value) else value, self)

    @property
    def jinja_ref(self) -> Callable[..., Any]:
        return _WithConfig(self._ref, self.inputs)

    def _ref(self, *names: str, version: object = None, v: object = None) -> Any:
        if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
            raise SqlmagicError("ref() takes the name of a model in quotes, such as ref('orders').")
        version = v if version is None else version
        package = names[0] if len(names) == 2 else None
        return self.relation_of(Ref(names[-1], package, None if version is None else str(version)))

    def jinja_source(self, *names: str, source_name: str = "", table_name: str = "") -> Any:
        names += tuple(filter(None, (source_name, table_name)))
        if len(names) != 2 or not all(isinstance(name, str) for name in names):
            raise SqlmagicError(
                "source() takes two names in quotes, such as source('shop', 'orders')."
            )
        return self.relation_of(SourceRef(*names))

    @property
    def jinja_this(self) -> Any:
        return self.node.relation

    @property
    def jinja_schema(self) -> str | None:
        return self.node.relation.schema

    @property
    def jinja_database(self) -> str | None:
        return self.node.relation.database

    @functools.cached_property
    def jinja_model(self) -> dict[str, Any]:
        return copy.deepcopy(node_dict(self.node))

    @property
    def jinja_pre_hooks(self) -> Any:
        return copy.deepcopy(self.node.config.get(HOOKS[0], []))

    @property
    def jinja_post_hooks(self) -> Any:
        return copy.deepcopy(self.node.config.get(HOOKS[1], []))


class ParseResult(NamedTuple):
    """What a template used and called while it was rendered with `execute` false."""

    references: tuple[Ref | SourceRef, ...]
    configs: tuple[dict[str, Any], ...]
    macros: tuple[str, ...]
    # This holds a digest of each macro, var and environment variable that the template used.
    uses: dict[str, str]
    problem: SqlmagicError | None


class ParseScope(NodeScope):
    def __init__(self, inputs: Inputs, node: Node) -> None:
        super().__init__(inputs, node)
        self._references: dict[Ref | SourceRef, None] = {}
        self._configs: list[dict[str, Any]] = []

    def record(self, render: Callable[[], object]) -> ParseResult:
        """Call `render`, and return what it used.

        Refs made before an error are kept, so that a broken node keeps its place in the DAG.
        """
        problem = None
        try:
            render()
        except SqlmagicError as error:
            problem = error.at()
        references, configs = tuple(self._references), tuple(self._configs)
        uses = {name: digest(value) for name, value in self.uses.items() if value != ""}
        for name in [name for name in uses if name.startswith("macro.")]:
            uses |= dict.fromkeys(_fields_read_by_macro(self.uses[name]), "")
        macros = tuple(self.macros_used)
        self.release()
        return ParseResult(references, configs, macros, uses, problem)

    def relation_of(self, reference: Ref | SourceRef) -> Any:
        self._references[reference] = None
        return self.node.relation

    def missing_var(self, name: str) -> None:
        return None

    @functools.cached_property
    def jinja_model(self) -> dict[str, Any]:
        """The node's own config is not known yet, so `model` shows that of dbt_project.yml."""
        node = self.node
        if node.fqn and not node.config:
            node = node.changed(
                config=node_configs(self.inputs, node.resource_type, node.fqn, ())[0]
            )
        return copy.deepcopy(node_dict(node))

    @property
    def jinja_config(self) -> NodeConfig:
        return NodeConfig(self, None, lambda values: self._configs.append(_plain(values)))


def _plain(value: Any) -> Any:
    """Copy a config as plain data, without Jinja's objects, so it can be compared and pickled."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, jinja2.Undefined):
        return None
    is_plain = isinstance(value, str | int | float | None) or hasattr(value, "isoformat")
    return value if is_plain else str(value)
