"""Postgres, through psycopg2."""

from sqlmagic_models.warehouses.postgres.pool import PostgresWarehouse

__all__ = ["PostgresWarehouse"]
