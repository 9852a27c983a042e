"""Queries that only read, and span several tables."""
