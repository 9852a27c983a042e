"""The tracker's own tables. Tactful keeps its tables in the same file, under names that start with `tactful_`."""

import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE IF NOT EXISTS members (workspace TEXT, person TEXT, PRIMARY KEY (workspace, person));
CREATE TABLE IF NOT EXISTS issues (id INTEGER PRIMARY KEY, workspace TEXT, title TEXT);
CREATE TABLE IF NOT EXISTS comments (id INTEGER PRIMARY KEY, issue INTEGER, author TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS watchers (issue INTEGER, person TEXT, PRIMARY KEY (issue, person));
"""


def connect(path="tracker.db"):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    db.executescript(SCHEMA)
    return closing(db)
