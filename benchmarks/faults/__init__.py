"""Breaks a running cluster in seeded ways, and compares what was accepted with what the receivers saw."""
