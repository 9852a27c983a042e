"""The peers' own environment, which keeps them out of Tactful's."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.support.processes import ROOT

REQUIREMENTS = ROOT / "benchmarks" / "requirements.txt"


@cache
def peers_python() -> Path:
    home = ROOT / ".venv-peers"
    python, installed, wanted = home / "bin" / "python", home / "installed.txt", REQUIREMENTS.read_text()
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the peers in {home.name}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", "-r", REQUIREMENTS], check=True)
        installed.write_text(wanted)
    return python
