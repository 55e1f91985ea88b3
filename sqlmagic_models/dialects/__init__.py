"""How each warehouse spells names, strings, types and the few expressions that we write."""

from sqlmagic_models.adapters.dialect import Dialect, Postgres
from sqlmagic_models.dialects.bigquery import GoogleSQL

__all__ = ["BIGQUERY", "POSTGRES", "STANDARD", "Dialect", "dialect_of"]

STANDARD = Dialect()
POSTGRES = Postgres()
BIGQUERY = GoogleSQL()


def dialect_of(warehouse: str) -> Dialect:
    """`warehouse` is a target's `type`."""
    return (
        BIGQUERY if warehouse == "bigquery" else POSTGRES if warehouse == "postgres" else STANDARD
    )
