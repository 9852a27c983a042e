"""The rows by name, in the order in which they run. Each takes the options, and gives what it measured."""

from benchmarks.rows import races

ROWS = {
    **races.RACES,
    "one-process": races.one_process,
    "templated": races.templated_email,
}
