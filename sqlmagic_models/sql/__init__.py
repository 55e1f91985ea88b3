"""Everything that reads SQL: statements, table names, CTEs and columns."""
