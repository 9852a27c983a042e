"""Looking after the database: deleting what is spent, merging counts, and moving to PostgreSQL."""
