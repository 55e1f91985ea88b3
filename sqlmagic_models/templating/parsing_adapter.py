"""dbt's `adapter` while parsing: it dispatches macros, and knows of no warehouse."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlmagic_models.adapters.dialect import Dialect
from sqlmagic_models.adapters.registry import dialect_of
from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.templating.scope import Scope

Dispatch = Callable[[str, str | tuple[str, ...]], Callable[..., Any]]


def dialect_in(scope: Scope) -> Dialect:
    dialect: Dialect = scope["adapter"].dialect
    return dialect


class Behavior:
    """The `flags` of dbt_project.yml, each false unless it is set."""

    def __init__(self, flag: Callable[[str], Any]) -> None:
        self._flag = flag

    def __getattr__(self, name: str) -> bool:
        return bool(self._flag(name))


class Adapter:
    def __init__(
        self, warehouse: str, dispatch: Dispatch, flag: Callable[[str], Any], config: Any
    ) -> None:
        self.config = config
        self.dialect = dialect_of(warehouse)
        self.Relation, self.Column = self.dialect.Relation, self.dialect.Column
        self._warehouse = warehouse
        self._dispatch = dispatch
        self.behavior = Behavior(flag)

    def type(self) -> str:
        return self._warehouse

    def dispatch(
        self,
        macro_name: str,
        macro_namespace: str | Sequence[str] | None = None,
        packages: Sequence[str] | None = None,
    ) -> Callable[..., Any]:
        if "." in macro_name:
            package, _, name = macro_name.partition(".")
            hint = f"Write adapter.dispatch('{name}', '{package}')."
            raise SqlmagicError(f"Cannot dispatch '{macro_name}', which holds a dot.", hint=hint)
        where = packages or macro_namespace or ()
        return self._dispatch(macro_name, where if isinstance(where, str) else tuple(where))

    def quote(self, identifier: str) -> str:
        return self.dialect.quote(str(identifier))

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        return self.quote(identifier)

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        return column if quote_config is False else self.quote(column)

    def standardize_grants_dict(self, grants_table: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        grants: dict[str, list[str]] = {}
        for row in grants_table:
            grants.setdefault(row["privilege_type"], []).append(row["grantee"])
        return grants


def answering(answer: Callable[[], Any]) -> Callable[..., Any]:
    """Makes a method that gives this answer without asking the warehouse."""
    return lambda *args, **kwargs: answer()


class ParsingAdapter(Adapter):
    get_relation = verify_database = commit = answering(lambda: None)
    ensure_schema = create_schema = drop_schema = drop_relation = rename_relation = answering(
        lambda: None
    )
    truncate_relation = expand_target_column_types = add_query = answering(lambda: None)
    cache_added = cache_dropped = cache_renamed = answering(lambda: None)
    get_columns_in_relation = get_columns_in_table = get_missing_columns = answering(list)
    list_schemas = list_relations = list_relations_without_caching = answering(list)
    get_column_schema_from_query = columns_of = answering(list)
    check_schema_exists = already_exists = answering(bool)
    execute = answering(lambda: ("", None))
