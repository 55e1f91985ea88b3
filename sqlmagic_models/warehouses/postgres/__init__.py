"""Postgres, through psycopg2."""
