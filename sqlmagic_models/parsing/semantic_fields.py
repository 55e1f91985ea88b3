"""What YAML says of a metric, semantic model or saved query, in the form of dbt's manifest."""

import re
from collections.abc import Callable
from typing import Any

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.parsing.configs import as_list

Fields = dict[str, Any]
Rule = Callable[[Any], Any]

_WINDOW = re.compile(r"(\d+) (?:(\w*(?:second|minute|hour|day|week|month|quarter|year))s|(\w+))")


def _mapping(*plain: str, **rules: Any) -> Rule:
    """Make a rule that reads a YAML mapping. The `plain` keys are copied as they are.

    Each of `rules` is a function of the written value, or else a default. A string in place of the
    mapping is taken as its `name`.
    """

    def read(written: Any) -> Fields | None:
        if written is None:
            return None
        written = {"name": written} if isinstance(written, str) and "name" in plain else written
        if not isinstance(written, dict):
            raise SqlmagicError(
                f"Expected entries such as `{[*plain, *rules][0]}:`, not {written!r}."
            )
        return {key: written.get(key) for key in plain} | {
            key: rule(written.get(key)) if callable(rule) else written.get(key, rule)
            for key, rule in rules.items()
        }

    return read


def _each(rule: Rule) -> Rule:
    return lambda written: [rule(item) for item in as_list(written) if item is not None]


def _text(written: Any) -> str | None:
    return None if written is None else str(written)


def _word(written: Any) -> str | None:
    return None if written is None else str(written).lower()


def _filter(written: Any) -> Fields | None:
    filters = [{"where_sql_template": each} for each in as_list(written)]
    return None if written is None else {"where_filters": filters}


def _window(written: Any) -> Fields | None:
    if written is None:
        return None
    if not (found := _WINDOW.fullmatch(str(written).lower())):
        raise SqlmagicError(f"A window is a number and a unit, such as 7 days, not {written!r}.")
    return {"count": int(found[1]), "granularity": found[2] or found[3]}


_measure_input = _mapping(
    "name", filter=_filter, alias=None, join_to_timespine=False, fill_nulls_with=None
)
_metric_input = _mapping(
    "name", filter=_filter, alias=None, offset_window=_window, offset_to_grain=None
)
_cumulative = _mapping(window=_window, grain_to_date=None, period_agg="first")
_metric = _mapping(
    "label",
    "time_granularity",
    type=_word,
    filter=_filter,
    type_params=_mapping(
        measure=_measure_input,
        numerator=_metric_input,
        denominator=_metric_input,
        expr=_text,
        window=_window,
        grain_to_date=None,
        metrics=_each(_metric_input),
        conversion_type_params=_mapping(
            "entity",
            "constant_properties",
            base_measure=_measure_input,
            conversion_measure=_measure_input,
            calculation="conversion_rate",
            window=_window,
        ),
        cumulative_type_params=_cumulative,
    ),
)

_ELEMENT = ("name", "description", "label")
_meta = _mapping(meta=lambda written: written if isinstance(written, dict) else {})
_semantic_model = _mapping(
    "model",
    "description",
    "label",
    "primary_entity",
    defaults=_mapping("agg_time_dimension"),
    entities=_each(_mapping(*_ELEMENT, "role", type=_word, expr=_text, config=_meta)),
    dimensions=_each(
        _mapping(
            *_ELEMENT,
            type=_word,
            expr=_text,
            is_partition=False,
            type_params=_mapping(
                time_granularity=_word, validity_params=_mapping(is_start=False, is_end=False)
            ),
            config=_meta,
        )
    ),
    measures=_each(
        _mapping(
            *_ELEMENT,
            "agg_time_dimension",
            agg=_word,
            expr=_text,
            create_metric=False,
            agg_params=_mapping(
                "percentile", use_discrete_percentile=False, use_approximate_percentile=False
            ),
            non_additive_dimension=_mapping("name", window_choice=_word, window_groupings=as_list),
            config=_meta,
        )
    ),
)
_saved_query = _mapping(
    "description",
    "label",
    query_params=_mapping(
        metrics=_each(str), group_by=as_list, where=_filter, order_by=as_list, limit=None
    ),
    exports=_each(_mapping("name", config=_mapping("export_as", "schema", "alias", "database"))),
)


def metric_fields(written: Fields) -> Fields:
    fields: Fields = _metric(written | {"type_params": written.get("type_params") or {}})
    params = fields["type_params"]
    if fields["type"] == "cumulative":  # Older projects write these two keys a level higher.
        inner = params["cumulative_type_params"] or _cumulative({})
        outer = {key: inner[key] or params[key] for key in ("window", "grain_to_date")}
        params["cumulative_type_params"] = inner | outer
    return fields


def semantic_model_fields(written: Fields, meta: Fields) -> Fields:
    fields: Fields = _semantic_model(written)
    for element in (*fields["entities"], *fields["dimensions"], *fields["measures"]):
        element["config"] = {"meta": meta | (element["config"] or {}).get("meta", {})}
    return fields


def saved_query_fields(written: Fields, config: Fields, database: str, schema: str) -> Fields:
    fields: Fields = _saved_query(written | {"query_params": written.get("query_params") or {}})
    for export in fields["exports"]:
        own = {key: value for key, value in (export["config"] or {}).items() if value is not None}
        export["unrendered_config"] = own
        export["config"] = {
            "export_as": (config | own).get("export_as"),
            "schema_name": (config | own).get("schema") or schema,
            "alias": own.get("alias") or export["name"],
            "database": own.get("database") or database,
        }
    return fields
