"""Connections, transactions and the two dialects of SQL."""
