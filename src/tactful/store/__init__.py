"""Everything that is SQL: one set of queries, and a thin dialect each for SQLite and PostgreSQL."""
