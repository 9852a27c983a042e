"""The hardware and versions that a result belongs to."""

import os
import platform
import re
import sqlite3
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmarks.support.databases import administer
from benchmarks.support.processes import ROOT


@cache
def describe(with_postgres: bool) -> dict[str, str]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    facts = {
        "Hardware": f"{len(os.sched_getaffinity(0))} cores of {models[0]}, {memory:.0f} GiB",
        "System": f"{platform.system()} {platform.release()}",
        "Python": platform.python_version(),
        "Tactful": f"{version('tactful')} {commit.stdout}".strip(),
        "SQLite": sqlite3.sqlite_version,
    }
    if with_postgres:
        facts["PostgreSQL"] = administer("SHOW server_version")[0][0].split()[0]
    return facts
