"""dbt's `adapter` while parsing: it dispatches macros, and knows of no warehouse."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.relations import TABLE, VIEW
from sqlmagic_models.dialects import Dialect, dialect_of, layouts
from sqlmagic_models.dialects.partitions import Partitioning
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

    def parse_partition_by(self, raw_partition_by: object) -> Partitioning | None:
        return Partitioning.configured(raw_partition_by)

    def get_table_options(
        self, config: Any, node: Mapping[str, Any], temporary: bool = False
    ) -> dict[str, str]:
        if temporary:
            return layouts.stage_options(config)
        return layouts.options(config, TABLE, node.get("description"))

    def get_view_options(self, config: Any, node: Mapping[str, Any]) -> dict[str, str]:
        return layouts.options(config, VIEW, node.get("description"))


def _answering(answer: Callable[[], Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: answer()


class ParsingAdapter(Adapter):
    get_relation = verify_database = commit = _answering(lambda: None)
    ensure_schema = create_schema = drop_schema = drop_relation = rename_relation = _answering(
        lambda: None
    )
    truncate_relation = expand_target_column_types = add_query = _answering(lambda: None)
    cache_added = cache_dropped = cache_renamed = _answering(lambda: None)
    get_columns_in_relation = get_columns_in_table = get_missing_columns = _answering(list)
    list_schemas = list_relations = list_relations_without_caching = _answering(list)
    get_column_schema_from_query = columns_of = _answering(list)
    check_schema_exists = already_exists = _answering(bool)
    execute = _answering(lambda: ("", None))
    # BigQuery's.
    get_dataset_location = get_partitions_metadata = grant_access_to = _answering(lambda: None)
    copy_table = update_table_description = set_grants = _answering(lambda: None)
    alter_table_add_columns = alter_table_add_remove_columns = _answering(lambda: None)
    get_columns_in_select_sql = update_columns = _answering(list)
    is_replaceable = _answering(lambda: True)
