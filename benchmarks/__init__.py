"""Tactful beside what a Python user would pick instead. README.md has the method."""
